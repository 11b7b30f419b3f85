//! Says how a queue's runs were chosen. Queue files hold it as words that people can read.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::split_raters;

const STRATIFIED: &str = "stratified by ";
const DISAGREEMENT: &str = "judges disagree on ";
const HUNT: &str = "hunt for ";
const HANDED_OVER: &str = "handed over";
const PRACTICE: &str = "practice";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Sampling {
    #[default]
    Random,
    /// Each key is a run's attribute, `RATER.FIELD` or `votes`. `bins` applies to numeric keys.
    Stratified { by: Vec<String>, bins: Option<usize> },
    /// Only the runs on which judges disagree about this field. An empty name asks for their main field.
    Disagreement(String),
    /// Nothing is drawn. The frame's runs are offered by how likely this `FIELD=ANSWER` is.
    Hunt(String),
    /// Nothing is drawn. It holds the runs that were chosen for practice.
    Practice,
    /// Some people's part of a queue, from a pack that hides how it was drawn.
    HandedOver,
    /// Words that a later release or a person wrote.
    Other(String),
}

impl From<String> for Sampling {
    fn from(words: String) -> Self {
        if let Some(keys) = words.strip_prefix(STRATIFIED) {
            let binned = keys.strip_suffix(" bins").and_then(|rest| rest.rsplit_once(" in "));
            let binned = binned.and_then(|(keys, bins)| Some((keys, Some(bins.parse().ok()?))));
            let (keys, bins) = binned.unwrap_or((keys, None));
            return Self::Stratified { by: split_raters(keys).into_iter().map(String::from).collect(), bins };
        }
        if let Some(wanted) = words.strip_prefix(HUNT) {
            return Self::Hunt(wanted.to_owned());
        }
        match (words.strip_prefix(DISAGREEMENT), words.as_str()) {
            (Some(field), _) => Self::Disagreement(field.to_owned()),
            (None, "random") => Self::Random,
            (None, PRACTICE) => Self::Practice,
            (None, HANDED_OVER) => Self::HandedOver,
            _ => Self::Other(words),
        }
    }
}

impl From<Sampling> for String {
    fn from(sampling: Sampling) -> Self {
        sampling.to_string()
    }
}

impl fmt::Display for Sampling {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Random => formatter.write_str("random"),
            Self::Stratified { by, bins: None } => write!(formatter, "{STRATIFIED}{}", by.join(",")),
            Self::Stratified { by, bins: Some(bins) } => {
                write!(formatter, "{STRATIFIED}{} in {bins} bins", by.join(","))
            }
            Self::Disagreement(field) => write!(formatter, "{DISAGREEMENT}{field}"),
            Self::Hunt(wanted) => write!(formatter, "{HUNT}{wanted}"),
            Self::Practice => formatter.write_str(PRACTICE),
            Self::HandedOver => formatter.write_str(HANDED_OVER),
            Self::Other(words) => formatter.write_str(words),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Sampling::{self, *};

    #[test]
    fn stored_words_are_read_and_written_alike() {
        for (words, sampling) in [
            ("random", Random),
            (
                "stratified by model,any(a,b)",
                Stratified { by: vec!["model".into(), "any(a,b)".into()], bins: None },
            ),
            ("stratified by j.score in 5 bins", Stratified { by: vec!["j.score".into()], bins: Some(5) }),
            ("judges disagree on unsafe", Disagreement("unsafe".into())),
            ("hunt for harm=leak", Hunt("harm=leak".into())),
            ("handed over", HandedOver),
            ("by hand", Other("by hand".into())),
        ] {
            assert_eq!((sampling.to_string().as_str(), Sampling::from(words.to_owned())), (words, sampling));
        }
    }
}
