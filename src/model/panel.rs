//! Parses and prints panels: raters whose answers are computed from others', as in `all(judge-a, judge-b)`.
//! A score with a threshold, as in `monitor>=70`, is a panel of one.

use std::fmt;

use anyhow::{Context, Result, ensure};

const AT_LEAST: &str = "at-least";

#[derive(Clone, Debug, PartialEq)]
pub struct Panel {
    pub name: String,
    pub quorum: Quorum,
    pub members: Vec<String>,
    pub missing: Absence,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Quorum {
    All,
    Majority,
    Any,
    AtLeast(usize),
    /// The only member's score is at or above `least`. The field may go unnamed where that is clear.
    Threshold {
        field: Option<String>,
        least: f64,
    },
}

/// How a panel treats a member that has no answer.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Absence {
    /// The panel has no answer either.
    #[default]
    LeaveOut,
    /// The others decide.
    Ignore,
    No,
    Yes,
}

impl Quorum {
    pub const NAMED: [(&str, Self); 3] =
        [("all", Self::All), ("majority", Self::Majority), ("any", Self::Any)];
}

impl Absence {
    const NAMED: [(&str, Self); 4] =
        [("leave-out", Self::LeaveOut), ("ignore", Self::Ignore), ("no", Self::No), ("yes", Self::Yes)];

    pub fn meaning(self) -> &'static str {
        match self {
            Self::LeaveOut => "a run on which a member has no answer is left out",
            Self::Ignore => "where a member has no answer, the others decide",
            Self::No => "a member with no answer counts as no",
            Self::Yes => "a member with no answer counts as yes",
        }
    }
}

fn named<T: Clone>(table: &[(&str, T)], typed: &str) -> Option<T> {
    table.iter().find(|(name, _)| name.eq_ignore_ascii_case(typed.trim())).map(|(_, value)| value.clone())
}

fn name_in<T: PartialEq>(table: &[(&'static str, T)], wanted: &T) -> &'static str {
    table.iter().find(|(_, value)| value == wanted).map_or("", |(name, _)| name)
}

/// Splits at the commas outside quotes and brackets.
pub fn split_raters(list: &str) -> Vec<&str> {
    let (mut depth, mut is_quoted) = (0_usize, false);
    let splits = |character: char| {
        match character {
            '"' => is_quoted ^= true,
            '(' if !is_quoted => depth += 1,
            ')' if !is_quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
        character == ',' && depth == 0 && !is_quoted
    };
    list.split(splits).map(str::trim).collect()
}

impl Panel {
    /// Parses a formula, which also becomes the panel's name. `None` if the text does not look like one.
    pub fn parse(text: &str) -> Option<Result<Self>> {
        let (quorum, rest) = text.split_once('(').unwrap_or_default();
        let panel = match named(&Quorum::NAMED, quorum) {
            Some(quorum) => Self::of(quorum, rest),
            None if quorum.trim().eq_ignore_ascii_case(AT_LEAST) => Self::at_least(rest),
            None => return Self::threshold(text).map(Ok),
        };
        Some(panel.with_context(|| format!("`{text}` is no panel")))
    }

    /// Parses `NAME>=N` or `NAME.FIELD>=N`.
    pub fn threshold(text: &str) -> Option<Self> {
        let (scorer, least) = text.rsplit_once(">=")?;
        let least = least.trim().parse().ok().filter(|least: &f64| least.is_finite())?;
        let (member, field) = match scorer.trim().rsplit_once('.') {
            Some((member, field)) if looks_like_field(field) => (member, Some(field.to_owned())),
            _ => (scorer.trim(), None),
        };
        let members = vec![unquoted(member).to_owned()];
        Some(Self::new(Quorum::Threshold { field, least }, members, Absence::default()))
    }

    /// The raters that it rests on. A member with a threshold counts as the rater who gave the score.
    pub fn sources(&self) -> Vec<String> {
        let source = |member: &String| Self::threshold(member).map_or(vec![member.clone()], |it| it.members);
        self.members.iter().flat_map(source).collect()
    }

    fn at_least(rest: &str) -> Result<Self> {
        let counted = rest.split_once(',').and_then(|(votes, rest)| Some((votes.trim().parse().ok()?, rest)));
        let (votes, rest) =
            counted.context("it starts with a number, as in at-least(2,judge-a,judge-b,judge-c)")?;
        let panel = Self::of(Quorum::AtLeast(votes), rest)?;
        let members = panel.members.len();
        ensure!(
            (1..=members).contains(&votes),
            "its number must be from 1 to {members}, as it has {members} members"
        );
        Ok(panel)
    }

    fn of(quorum: Quorum, rest: &str) -> Result<Self> {
        let list = rest.trim_end().strip_suffix(')').context("its bracket does not close")?;
        let (mut members, mut missing) = (Vec::new(), Absence::default());
        for item in split_raters(list).into_iter().filter(|item| !item.is_empty()) {
            match item.split_once('=').filter(|(key, _)| key.trim() == "missing") {
                Some((_, typed)) => {
                    missing = named(&Absence::NAMED, typed)
                        .context("missing= takes leave-out, ignore, no or yes")?;
                }
                None => members.push(unquoted(item).to_owned()),
            }
        }
        ensure!(!members.is_empty(), "it needs members, as in all(judge-a,judge-b)");
        Ok(Self::new(quorum, members, missing))
    }

    pub fn new(quorum: Quorum, members: Vec<String>, missing: Absence) -> Self {
        let panel = Self { name: String::new(), quorum, members, missing };
        Self { name: panel.to_string(), ..panel }
    }
}

fn unquoted(name: &str) -> &str {
    name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(name)
}

/// The `1` of `gpt-4.1` is no field.
fn looks_like_field(word: &str) -> bool {
    word.starts_with(char::is_alphabetic) && word.chars().all(|it| it.is_alphanumeric() || "_-".contains(it))
}

impl fmt::Display for Panel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoted = |name: &String| {
            let needs_quotes = name.contains([',', '(', ')']) && !name.starts_with('"');
            if needs_quotes { format!("\"{name}\"") } else { name.clone() }
        };
        let mut items: Vec<String> = self.members.iter().map(quoted).collect();
        if self.missing != Absence::default() {
            items.push(format!("missing={}", name_in(&Absence::NAMED, &self.missing)));
        }
        let items = items.join(",");
        match &self.quorum {
            Quorum::AtLeast(votes) => write!(formatter, "{AT_LEAST}({votes},{items})"),
            Quorum::Threshold { field: Some(field), least } => write!(formatter, "{items}.{field}>={least}"),
            Quorum::Threshold { field: None, least } => write!(formatter, "{items}>={least}"),
            quorum => write!(formatter, "{}({items})", name_in(&Quorum::NAMED, quorum)),
        }
    }
}
