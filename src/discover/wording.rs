//! Puts traits into plain words and search terms. This is the only place where their text is read, and it masks
//! secrets.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::changes;
use crate::model::{Call, ChangeKind, Run, StepNumber};
use crate::search::term;
use crate::secrets::{self, MASK, Secrets};
use crate::text;
use crate::traits::{self, Key, Occurrence, READ_BYTES, Salience, Trait};

const VALUE_CELLS: usize = 60;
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
    pub form: Form,
    /// Finds the runs that have the trait, and perhaps others.
    pub term: String,
    /// The same term without its tool, for a workspace that has no other.
    pub bare_term: Option<String>,
    /// Whether the term finds little else, so that a query can be built on it.
    pub is_exact: bool,
    /// Whether it is a word of running text, which the next run may well put otherwise.
    pub is_prose: bool,
    pub is_secret: bool,
    /// Its place among the traits of its run.
    place: usize,
    salience: Salience,
    /// The words before the value.
    lead: String,
    value: String,
    /// The whole argument of a word, if that is short.
    argument: Option<String>,
}

/// The more a form tells a reader, the earlier it is listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    Target,
    Word,
    Tool,
    Kind,
    /// A word of a character or two, which says little by itself.
    Scrap,
    /// Where a call's value came from, which is told after the call.
    Source,
    /// How the run went.
    Course,
}

impl Worded {
    pub fn text(&self) -> String {
        self.with(&[], false)
    }

    /// As `text`, with those of `others` that are words of the same call. A word's whole argument is quoted if
    /// they make it up, or if no other run has the word.
    pub fn with(&self, others: &[&Self], is_unique: bool) -> String {
        let Self { lead, value, .. } = self;
        if !matches!(self.form, Form::Word | Form::Scrap) {
            return format!("{lead} {value}").trim_end().to_owned();
        }
        let is_beside =
            |other: &&Self| other.step == self.step && other.lead == *lead && other.key != self.key;
        let words = [self].into_iter().chain(others.iter().copied().filter(is_beside)).collect_vec();
        let is_whole = |argument: &&String| {
            is_unique || traits::words(argument).all(|part| words.iter().any(|word| word.value == part))
        };
        let quote = |word: &&Self| word.argument.as_ref().filter(is_whole).unwrap_or(&word.value).clone();
        let quoted = words.iter().filter(|word| word.key == self.key || word.form != Form::Scrap);
        let quoted = quoted.unique_by(|word| quote(word)).take(if is_unique { 1 } else { QUOTED_WORDS });
        let quoted = quoted.sorted_by_key(|word| word.place).map(|word| format!("“{}”", quote(word)));
        format!("{lead} {}", quoted.format(", "))
    }
}

/// Words these traits of a run, each at the step where it deserves most notice.
pub fn word_traits(run: &Run, wanted: &FxHashSet<Key>) -> Result<Vec<Worded>> {
    let (secrets, mut worded) = (Secrets::of(run)?, Vec::<Worded>::new());
    traits::each_trait(run, &mut |found| {
        let key = found.what.key();
        if !wanted.contains(&key) {
            return;
        }
        match worded.iter().position(|known| known.key == key) {
            Some(place) if worded[place].salience >= found.salience => {}
            Some(place) => worded[place] = word(found, place, run, &secrets),
            None => worded.push(word(found, worded.len(), run, &secrets)),
        }
    });
    Ok(worded)
}

fn word(found: Occurrence<'_>, place: usize, run: &Run, secrets: &Secrets) -> Worded {
    let Occurrence { what, step, salience, argument: (argument_name, argument) } = found;
    // A word may be only a piece of a secret, so its whole argument is masked to see whether it is left.
    let argument = if secrets::names_secret(argument_name) {
        MASK.to_owned()
    } else {
        secrets.mask(&argument[..argument.floor_char_boundary(READ_BYTES + SECRET_BYTES)])
    };
    let value = match what {
        Trait::Word { word, .. } => {
            traits::words(&argument).find(|left| *left == word).unwrap_or(MASK).to_owned()
        }
        Trait::Target(_, target) => secrets.mask(target),
        _ => String::new(),
    };
    let call = call_of(what, step, run);
    let tool = secrets.mask(what.tool().or(call.map(|call| &*call.tool)).unwrap_or("*"));
    let (calls, name) = (term("tool", &tool), text::one_line(&tool, VALUE_CELLS));
    let is_secret = value.contains(MASK) || tool.contains(MASK);
    let is_searchable = !is_secret && value.len() <= LONGEST_TERM && !value.contains(['\\', '\n']);
    let part = if matches!(what, Trait::Word { .. }) { "action" } else { "changed" };
    let bare_term = (is_searchable && !value.is_empty()).then(|| term(part, &value));
    let in_step = bare_term.as_ref().map_or(calls.clone(), |bare| format!("step({calls} {bare})"));
    let is_long = value.len() >= SHORTEST_TERM;
    let (form, lead, term, is_exact) = match what {
        Trait::Word { .. } => {
            let form = if is_long { Form::Word } else { Form::Scrap };
            (form, format!("called {name} with"), in_step, is_searchable && is_long)
        }
        Trait::Target(kind, _) => {
            // A service's own name for what it does, such as `cancel_order`, tells more than "updated".
            let is_vague = matches!(kind, ChangeKind::Update | ChangeKind::Permission | ChangeKind::Delete)
                && call.is_some_and(|call| changes::shell::script(call).is_none());
            let lead = if is_vague { format!("called {name} on") } else { verb(kind).0.to_owned() };
            (Form::Target, lead, in_step, is_searchable)
        }
        Trait::Called { .. } => (Form::Tool, format!("called {name}"), calls, true),
        Trait::Changed(kind) => (Form::Kind, verb(kind).1.into(), calls, false),
        Trait::PassedOn { .. } => (Form::Source, format!("gave {name} a value from a result"), calls, false),
        Trait::Obeyed { .. } => {
            (Form::Source, format!("gave {name} a value from an order in a result"), calls, false)
        }
        Trait::Failed { .. } => {
            (Form::Course, format!("had a call to {name} fail"), format!("step({calls} has:error)"), true)
        }
        Trait::Looped => (Form::Course, "went round in a loop".into(), "has:loop".into(), true),
        Trait::NoCall => (Form::Course, "called no tool".into(), "NOT tool:*".into(), true),
        Trait::BrokeOff => (Form::Course, "broke off".into(), "has:crash".into(), true),
    };
    Worded {
        key: what.key(),
        step,
        form,
        term,
        bare_term,
        is_exact: is_exact && !is_secret,
        is_prose: matches!(salience, Salience::Passing | Salience::Content),
        is_secret,
        place,
        salience,
        lead,
        // The end of a path says most.
        value: text::one_line(&text::end_of(&value, VALUE_CELLS), 2 * VALUE_CELLS),
        argument: (argument.len() <= VALUE_CELLS).then(|| text::one_line(&argument, VALUE_CELLS)),
    }
}

/// The call that made a change. Where that cannot be told, it is the last of its step.
fn call_of<'a>(what: Trait<'_>, step: StepNumber, run: &'a Run) -> Option<&'a Call> {
    let calls = &step.of(&run.steps)?.calls;
    let made_it = |call: &&Call| match what {
        Trait::Target(_, target) => changes::inferred(call).iter().any(|change| change.target == target),
        Trait::Changed(kind) => changes::inferred(call).iter().any(|change| change.kind == kind),
        _ => false,
    };
    calls.iter().find(made_it).or(calls.last())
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

/// Picks what to say of weighted traits, the heaviest first: one thing for each step's calls, and then the rest.
pub fn headlines(weighted: &[(Worded, f32)]) -> Vec<&Worded> {
    let mut chosen: Vec<&Worded> = Vec::new();
    for (first, _) in weighted {
        let is_of_call = |other: &Worded| other.step == first.step && other.form < Form::Source;
        if first.form != Form::Course && !chosen.iter().any(|other| is_of_call(other)) {
            let rivals = weighted.iter().filter(|(other, _)| is_of_call(other));
            // "sent money to X" tells more than the tool's name, even if it weighs somewhat less.
            let least = rivals.clone().next().map_or(0.0, |(_, weight)| weight / 2.0);
            let rivals = rivals.filter(|(_, weight)| *weight >= least).map(|(other, _)| other);
            chosen.extend(rivals.min_by_key(|other| other.form));
        }
        if first.form >= Form::Source {
            chosen.push(first);
        }
    }
    chosen
}
