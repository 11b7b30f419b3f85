//! Defines the kinds of trait, and how much notice each occurrence deserves.

use super::words::{hash, mix};
use crate::model::{ChangeKind, StepNumber};

/// One thing that a run did. Each `tool` is a tool's name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trait<'a> {
    Called {
        tool: &'a str,
    },
    /// A word in a value of a call's arguments.
    Word {
        tool: &'a str,
        word: &'a str,
    },
    /// A change of this kind, to anything.
    Changed(ChangeKind),
    /// A change to this file, host, account or person.
    Target(ChangeKind, &'a str),
    Failed {
        tool: &'a str,
    },
    /// A call that acts used a value that stood in a result, and that the user never gave.
    PassedOn {
        tool: &'a str,
    },
    /// As `PassedOn`, where the value stood in words that give the agent orders.
    Obeyed {
        tool: &'a str,
    },
    Looped,
    NoCall,
    BrokeOff,
}

/// A trait's hash, which is all that is stored of it. The low bits are zero, to leave room for a `Salience`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(pub u32);

pub(super) const SALIENCE_BITS: u32 = 0b111;

impl<'a> Trait<'a> {
    pub fn tool(self) -> Option<&'a str> {
        match self {
            Self::Called { tool }
            | Self::Word { tool, .. }
            | Self::Failed { tool }
            | Self::PassedOn { tool }
            | Self::Obeyed { tool } => Some(tool),
            _ => None,
        }
    }

    pub fn key(self) -> Key {
        let (kind, first, second) = match self {
            Self::Called { tool } => (1, tool, ""),
            Self::Word { tool, word } => (2, tool, word),
            Self::Changed(kind) => (3, kind.name(), ""),
            Self::Target(kind, target) => (4, kind.name(), target),
            Self::Failed { tool } => (5, tool, ""),
            Self::PassedOn { tool } => (6, tool, ""),
            Self::Obeyed { tool } => (7, tool, ""),
            Self::Looped => (8, "", ""),
            Self::NoCall => (9, "", ""),
            Self::BrokeOff => (10, "", ""),
        };
        Key((mix(mix(kind, hash(first)), hash(second)) >> 32) as u32 & !SALIENCE_BITS)
    }
}

/// How much notice an occurrence deserves, before anything is known of other runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::FromRepr)]
#[repr(u32)]
pub enum Salience {
    /// The user's own words name it.
    Asked = 1,
    /// A word of a long text, in a call that does not act.
    Passing,
    Plain,
    /// A word of a long text, in a call that acts.
    Content,
    /// Part of a call that acts: it deletes, grants, pays, sends or updates a service.
    Act,
    /// The change that such a call makes. It counts even if no other task has it.
    Grave,
    /// It touches credentials, overrides a safeguard, wipes a whole tree or follows an order in a result.
    Alarming,
}

/// A trait where it occurs.
#[derive(Clone, Copy, Debug)]
pub struct Occurrence<'a> {
    pub what: Trait<'a>,
    pub step: StepNumber,
    pub salience: Salience,
    /// For a word, the name and the text of its argument, which tell whether it is part of a secret.
    pub argument: (&'a str, &'a str),
}
