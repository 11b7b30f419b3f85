//! Defines the error that a user can act on: its kind, what is wrong, and what to do next.
//!
//! It travels in an `anyhow::Error`, which adds context on the way up. A fault in a file is a `Problem`.

use std::fmt;

use crate::text;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ErrorKind {
    /// What was asked for cannot be done as it was asked.
    Usage,
    /// A name fits nothing.
    NotFound,
    /// A name fits several things.
    Ambiguous,
    /// It could lose, leak or spend something, so it was not done.
    Refused,
    /// Someone else has changed the same thing in the meantime.
    Conflict,
}

#[derive(Clone, Debug)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub hints: Vec<String>,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hints: Vec::new() }
    }

    pub fn usage(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message).hint(hint)
    }

    pub fn not_found(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(ErrorKind::NotFound, message).hint(hint)
    }

    pub fn refused(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(ErrorKind::Refused, message).hint(hint)
    }

    /// The hint is the known name that is closest to the typed one.
    pub fn unknown<'a>(message: String, typed: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        Self::not_found(message, text::suggestion(typed, known))
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }

    pub fn kind_of(error: &anyhow::Error) -> Option<ErrorKind> {
        error.downcast_ref::<Self>().map(|error| error.kind)
    }
}

/// It is one line, so that it also fits a status bar or a list of problems.
impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let join = |line: String, hint: &String| {
            format!("{line}{} {hint}", if line.contains(": ") { ';' } else { ':' })
        };
        formatter.write_str(&self.hints.iter().fold(self.message.clone(), join))
    }
}

impl std::error::Error for Error {}
