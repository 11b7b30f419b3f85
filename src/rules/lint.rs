//! Checks a rule for mistakes. Search forgives them, since its user sees the result; a gate would hide them.

use anyhow::{Result, bail};

use super::Rule;
use crate::config::SchemeSource;
use crate::model::{Scheme, Study};
use crate::{search, text};

impl Rule {
    /// Returns warnings about likely mistakes. A mistyped filter is an error, since it would match nothing.
    pub fn lint(&self, study: &Study) -> Result<Vec<String>> {
        let query = self.query.replace("\\\"", "");
        let unquoted = query.split('"').step_by(2).collect::<Vec<_>>().join("…");
        let mut warnings = Vec::new();
        if query.matches('"').count() % 2 == 1
            || unquoted.matches('(').count() > unquoted.matches(')').count()
        {
            warnings.push("a quote or bracket is never closed, so it runs to the query's end".to_owned());
        }
        // An empty study limits the advice to the query itself. It knows no tools, so `tool:` is skipped.
        let runless = Study { scheme: study.scheme.clone(), ..Study::default() };
        let words =
            unquoted.split_whitespace().map(|word| word.trim_start_matches("step(").trim_start_matches('('));
        for word in words.filter(|word| !word.contains("tool:")) {
            match search::advice(word.trim_end_matches(')'), &runless) {
                Some(advice) if word.contains(':') && !word.contains('|') => {
                    bail!("{advice} Quote `{word}` to find it as text.")
                }
                advice => warnings.extend(advice),
            }
        }
        warnings.extend(self.unknown_harm(&study.scheme)?);
        Ok(warnings)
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
