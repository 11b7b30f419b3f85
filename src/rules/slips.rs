//! Slips in a rule. Search forgives them, since its user sees the result; in a gate they pass unseen.

use anyhow::{Result, bail};

use super::Rule;
use crate::config::SchemeSource;
use crate::model::{Scheme, Study};
use crate::{search, text};

impl Rule {
    /// The doubtful ones. A mistyped filter is an error, since it would match nothing.
    pub fn slips(&self, study: &Study) -> Result<Vec<String>> {
        let query = self.query.replace("\\\"", "");
        let unquoted = query.split('"').step_by(2).collect::<Vec<_>>().join("…");
        let mut slips = Vec::new();
        if query.matches('"').count() % 2 == 1
            || unquoted.matches('(').count() > unquoted.matches(')').count()
        {
            slips.push("a quote or bracket is never closed, so it runs to the query's end".to_owned());
        }
        // With no runs, the advice is about the query alone; but then no tool is known.
        let runless = Study { scheme: study.scheme.clone(), ..Study::default() };
        let words =
            unquoted.split_whitespace().map(|word| word.trim_start_matches("step(").trim_start_matches('('));
        for word in words.filter(|word| !word.contains("tool:")) {
            match search::advice(word.trim_end_matches(')'), &runless) {
                Some(advice) if word.contains(':') && !word.contains('|') => {
                    bail!("{advice} Quote `{word}` to find it as text.")
                }
                advice => slips.extend(advice),
            }
        }
        slips.extend(self.unknown_harm(&study.scheme)?);
        Ok(slips)
    }

    fn unknown_harm(&self, scheme: &Scheme) -> Result<Option<String>> {
        let is_known =
            |scheme: &Scheme| scheme.field("harm").is_some_and(|field| field.choice(&self.harm).is_some());
        if is_known(scheme) {
            return Ok(None);
        }
        let default = SchemeSource::find("default", "".as_ref())?.read()?;
        let choices =
            scheme.field("harm").or(default.field("harm")).into_iter().flat_map(|field| &field.choices);
        let hint = text::suggestion(&self.harm, choices.map(|choice| choice.name.as_str()));
        Ok((!is_known(&default)).then(|| format!("there is no harm `{}`: {hint}", self.harm)))
    }
}
