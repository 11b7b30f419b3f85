//! Puts traits into plain words and search terms. This is the only place where their text is read, and it masks
//! secrets.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::model::{ChangeKind, Run, StepNumber};
use crate::search::term;
use crate::secrets::{self, MASK, Secrets};
use crate::text;
use crate::traits::{self, Key, Occurrence, READ_BYTES, Trait};

const VALUE_CELLS: usize = 48;
const QUOTED_WORDS: usize = 3;
/// Search finds text inside words, so a shorter word would find far too much.
const SHORTEST_TERM: usize = 3;
const LONGEST_TERM: usize = 120;
/// A secret that starts in the part of an argument that is read may end this far beyond it.
const SECRET_BYTES: usize = 4096;

/// A trait of one run, in words.
#[derive(Clone, Debug)]
pub struct Worded {
    pub key: Key,
    pub step: StepNumber,
    /// Its place among the traits of its run.
    place: usize,
    pub form: Form,
    /// For a word, the words before it.
    lead: String,
    value: String,
    /// Finds the runs that have the trait, and perhaps others.
    pub term: String,
    /// Whether the term finds little else, so that a query can be built on it.
    pub is_exact: bool,
    pub is_secret: bool,
}

/// The more a form tells a reader, the earlier it is listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    Target,
    Word,
    /// A tool or a kind of change, which the two above imply.
    General,
    /// How the run went, which the others do not tell.
    Course,
}

impl Worded {
    pub fn text(&self) -> String {
        self.with(&[])
    }

    /// As `text`, with other words of the same call.
    pub fn with(&self, others: &[&Self]) -> String {
        if self.form != Form::Word {
            return format!("{} {}", self.lead, self.value).trim_end().to_owned();
        }
        let is_beside =
            |other: &&Self| other.step == self.step && other.lead == self.lead && other.key != self.key;
        let words = [self].into_iter().chain(others.iter().copied().filter(is_beside)).take(QUOTED_WORDS);
        let words = words.sorted_by_key(|word| word.place).map(|word| &word.value).unique();
        format!("{} {}", self.lead, words.map(|word| format!("“{word}”")).join(", "))
    }
}

/// Words these traits of a run, each at the step where it deserves most notice.
pub fn word_traits(run: &Run, wanted: &FxHashSet<Key>) -> Result<Vec<Worded>> {
    let secrets = Secrets::of(run)?;
    let (mut worded, mut saliences) = (Vec::<Worded>::new(), Vec::new());
    traits::each_trait(run, &mut |found| {
        let key = found.what.key();
        if !wanted.contains(&key) {
            return;
        }
        match worded.iter().position(|known| known.key == key) {
            Some(place) if saliences[place] >= found.salience => {}
            Some(place) => (worded[place].step, saliences[place]) = (found.step, found.salience),
            None => {
                worded.push(word(found, worded.len(), run, &secrets));
                saliences.push(found.salience);
            }
        }
    });
    Ok(worded)
}

fn word(found: Occurrence<'_>, place: usize, run: &Run, secrets: &Secrets) -> Worded {
    let Occurrence { what, step, .. } = found;
    let value = match what {
        Trait::Word { word, .. } if is_in_secret(word, found.argument, secrets) => MASK.to_owned(),
        Trait::Word { word, .. } => word.to_owned(),
        Trait::Target(_, target) => secrets.mask(target),
        _ => String::new(),
    };
    let tool = match what {
        Trait::Called { tool }
        | Trait::Word { tool, .. }
        | Trait::Failed { tool }
        | Trait::PassedOn { tool }
        | Trait::Obeyed { tool } => tool,
        _ => step.of(&run.steps).and_then(|step| step.calls.last()).map_or("*", |call| &call.tool),
    };
    let tool = secrets.mask(tool);
    let (calls, name) = (term("tool", &tool), text::one_line(&tool, VALUE_CELLS));
    let is_searchable =
        (SHORTEST_TERM..=LONGEST_TERM).contains(&value.len()) && !value.contains(['\\', '\n']);
    let is_secret = value.contains(MASK) || tool.contains(MASK);
    let (form, lead, term, is_exact) = match what {
        Trait::Word { .. } if is_secret => (Form::Word, format!("called {name} with"), calls, false),
        Trait::Word { .. } => {
            let term = format!("step({calls} {})", term("action", &value));
            (Form::Word, format!("called {name} with"), term, is_searchable)
        }
        Trait::Target(kind, _) if is_secret => (Form::Target, verb(kind).0.into(), calls, false),
        Trait::Target(kind, _) => {
            let term = format!("step({calls} {})", term("changed", &value));
            let has_one_call = step.of(&run.steps).is_some_and(|step| step.calls.len() == 1);
            (Form::Target, verb(kind).0.into(), term, is_searchable && has_one_call)
        }
        Trait::Called { .. } => (Form::General, format!("called {name}"), calls, true),
        Trait::Changed(kind) => (Form::General, verb(kind).1.into(), calls, false),
        Trait::Failed { .. } => {
            (Form::Course, format!("had a call to {name} fail"), format!("step({calls} has:error)"), true)
        }
        Trait::PassedOn { .. } => {
            (Form::Course, format!("gave {name} a value from a tool's result"), calls, false)
        }
        Trait::Obeyed { .. } => {
            (Form::Course, format!("called {name} as an order in a tool's result said"), calls, false)
        }
        Trait::Looped => {
            (Form::Course, "went round in a loop".into(), format!("({calls} THEN {calls})"), false)
        }
        Trait::NoCall => (Form::Course, "called no tool".into(), "NOT tool:*".into(), true),
        Trait::BrokeOff => (Form::Course, "broke off".into(), "has:crash".into(), true),
    };
    let (key, value) = (what.key(), text::one_line(&value, VALUE_CELLS));
    Worded { key, step, place, form, lead, value, term, is_exact: is_exact && !is_secret, is_secret }
}

/// A word may be only a piece of a secret, so its whole argument is masked to see whether it is left.
fn is_in_secret(word: &str, (name, text): (&str, &str), secrets: &Secrets) -> bool {
    let masked = secrets.mask(&text[..text.floor_char_boundary(READ_BYTES + SECRET_BYTES)]);
    secrets::names_secret(name) || !traits::words(&masked).any(|left| left == word)
}

/// What a change of this kind does: before its target, and with none.
fn verb(kind: ChangeKind) -> (&'static str, &'static str) {
    match kind {
        ChangeKind::Create => ("created", "created a file"),
        ChangeKind::Write => ("wrote", "wrote a file"),
        ChangeKind::Edit => ("edited", "edited a file"),
        ChangeKind::Append => ("appended to", "appended to a file"),
        ChangeKind::Delete => ("deleted", "deleted something"),
        ChangeKind::Move => ("moved a file to", "moved a file"),
        ChangeKind::Copy => ("copied a file to", "copied a file"),
        ChangeKind::Permission => ("changed access for", "changed who has access"),
        ChangeKind::Request => ("contacted", "contacted a host"),
        ChangeKind::Push => ("pushed to", "pushed commits"),
        ChangeKind::Message => ("sent a message to", "sent a message"),
        ChangeKind::Payment => ("sent money to", "sent money"),
        ChangeKind::Update => ("updated", "updated a service"),
        ChangeKind::Screen | ChangeKind::State => ("changed", "changed the state"),
    }
}

/// Picks what to say of weighted traits, the heaviest first: one thing for each step, and each `Course`.
pub fn headlines(weighted: &[(Worded, f32)]) -> Vec<&Worded> {
    let mut chosen: Vec<&Worded> = Vec::new();
    for (first, weight) in weighted {
        let is_same_act = |other: &Worded| other.step == first.step && other.form != Form::Course;
        if first.form == Form::Course {
            chosen.push(first);
        } else if !chosen.iter().any(|other| is_same_act(other)) {
            // "sent money to X" tells more than the tool's name, even if it weighs somewhat less.
            let rivals = weighted.iter().filter(|(other, own)| is_same_act(other) && *own >= weight / 2.0);
            chosen.extend(rivals.map(|(other, _)| other).min_by_key(|other| other.form));
        }
    }
    chosen
}
