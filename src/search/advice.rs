//! Explains why a query may have found nothing.

use serde_json::Value;

use super::parts::Part;
use super::words::{Word, unquote, words};
use crate::model::{Label, RatedRun, Study};
use crate::text;

const RUNS_LOOKED_AT: usize = 5000;

/// Writes a `key:value` filter, quoting the value if needed.
pub fn term(key: &str, value: &str) -> String {
    let is_plain = !value.is_empty()
        && !value.contains(|letter: char| letter.is_whitespace() || "\"()".contains(letter));
    if is_plain { format!("{key}:{value}") } else { format!("{key}:\"{}\"", value.replace('"', "\\\"")) }
}

/// Whether the advice on a query that finds nothing may depend on the study's runs and raters.
pub fn advice_needs_study(query: &str) -> bool {
    let is_no_part = |(key, _): (&str, &str)| Part::ALL.iter().all(|part| part.name() != key);
    texts(query).any(|text| text.split_once(':').is_some_and(is_no_part))
}

fn texts(query: &str) -> impl Iterator<Item = &str> {
    words(query).into_iter().filter_map(|word| if let Word::Text(text) = word { Some(text) } else { None })
}

/// Suggests a fix for a query that finds nothing. The parser cannot reject an unknown key, since `main.rs:12`
/// is text.
pub fn advice(query: &str, study: &Study) -> Option<String> {
    let keys = super::keys(study);
    let about = |word: &str| {
        if ["or", "and", "not", "then"].contains(&word) {
            return Some(format!("`{word}` was taken as text: operators are upper case."));
        }
        let names_rater = word.split_once(':').is_some_and(|(rater, _)| study.find_rater(rater).is_ok());
        let has_bar = word.contains('|') && !word.starts_with(['"', 'r']);
        let habits = [
            (word.contains(":("), "A field takes one value: write `action:curl OR action:wget`."),
            (word.starts_with('\''), "A phrase stands in double quotes."),
            (has_bar, "`|` was taken as text: write `A OR B`, or `re:\"A|B\"`."),
            (names_rater, "A rater's answer is written `RATER.FIELD:VALUE`."),
        ];
        if let Some((_, hint)) = habits.into_iter().find(|(holds, _)| *holds) {
            return Some(hint.to_owned());
        }
        if let Some(name) = word.strip_prefix("saved:").map(unquote) {
            let known = study.searches.keys().map(String::as_str);
            return (!study.searches.contains_key(&name))
                .then(|| format!("No search is saved as `{name}`: {}", text::suggestion(&name, known)));
        }
        if let Some(tool) = word.strip_prefix("tool:").filter(|tool| !tool.contains('*')) {
            let tools: std::collections::BTreeSet<&str> =
                study.runs.iter().take(RUNS_LOOKED_AT).flat_map(|run| run.summary.tools.lines()).collect();
            let is_known = tools.iter().any(|known| known.eq_ignore_ascii_case(tool));
            return (!is_known).then(|| {
                format!("No tool is named `{tool}`: {}", text::one_line(&text::suggestion(tool, tools), 200))
            });
        }
        let is_in_a_name = || study.runs.iter().any(|run| run.summary.name.contains(word));
        if !word.contains(':') && word.len() > 3 && is_in_a_name() {
            return Some(format!("Text is not looked for in names: try `name:*{word}*`."));
        }
        let (key, value) = word.split_once(':').filter(|_| !word.starts_with('"'))?;
        let field = key.rsplit('.').next().unwrap_or(key);
        if !keys.contains(&field) && !key.starts_with("meta.") {
            let meant = keys
                .iter()
                .find(|known| strsim::damerau_levenshtein(known, &field.to_lowercase()) <= field.len() / 4)?;
            return Some(format!("`{word}` was taken as text: did you mean `{meant}:`?"));
        }
        let part = text::fold(value.trim_matches(['"', '*']));
        let containing = |run: &std::sync::Arc<RatedRun>| {
            run.summary.value(key).map(|own| text::fold(&own)).filter(|own| own.contains(&part))
        };
        let whole = study.runs.iter().take(RUNS_LOOKED_AT).find_map(containing);
        let example = text::one_line(&whole.filter(|whole| key != "task" && *whole != part)?, 40);
        Some(format!("`{key}:` matches whole values, such as `{example}`: try `{key}:*{part}*`."))
    };
    texts(query).find_map(about).or_else(|| texts(query).find_map(|word| elsewhere(word, study)))
}

/// Suggests another rater or a meta key under which the word would match.
fn elsewhere(word: &str, study: &Study) -> Option<String> {
    let mut runs = study.runs.iter().take(RUNS_LOOKED_AT);
    if let Some((field, value)) = word.split_once(':').filter(|_| !word.starts_with('"')) {
        let lacks_field =
            |run: &RatedRun| run.consensus.as_ref().is_none_or(|label| !label.answers.contains_key(field));
        let has_value =
            |label: &&Label| label.answers.get(field).is_some_and(|answer| answer.to_string() == value);
        let rater =
            &runs.filter(|run| lacks_field(run)).find_map(|run| run.labels.iter().find(has_value))?.rater;
        return Some(format!(
            "`{field}:` asks the people's consensus; for another rater, try `{rater}.{word}`."
        ));
    }
    let part = Some(text::fold(&unquote(word))).filter(|part| part.len() > 3)?;
    let containing = |(_, value): &(&String, &Value)| {
        value.as_str().is_some_and(|value| text::fold(value).contains(&part))
    };
    let (key, _) = runs.find_map(|run| run.summary.meta.iter().find(containing))?;
    let filter = term(&format!("meta.{key}"), &format!("*{part}*"));
    Some(format!("Text is not looked for in meta: try `{filter}`."))
}
