//! Explains why a query may have found nothing.

use std::collections::BTreeSet;

use super::parse::is_key;
use super::parts::Part;
use super::words::{Word, unquote, words};
use crate::model::{Label, MetaValue, RatedRun, Study};
use crate::text;

const RUNS_LOOKED_AT: usize = 5000;

/// Writes a `key:value` filter, quoting the value if needed.
pub fn term(key: &str, value: &str) -> String {
    let is_plain = !value.is_empty()
        && !value.starts_with(['<', '>'])
        && !value.contains(|letter: char| letter.is_whitespace() || "\"()".contains(letter));
    if is_plain { format!("{key}:{value}") } else { format!("{key}:\"{}\"", value.replace('"', "\\\"")) }
}

/// Writes a filter on a whole value, in which no star is a wildcard.
pub fn exact_term(key: &str, value: &str) -> String {
    term(key, &value.replace('*', "[*]"))
}

/// Whether the advice on a query that finds nothing may depend on the study's runs and raters.
pub fn advice_needs_study(query: &str) -> bool {
    let is_no_part = |(key, _): (&str, &str)| Part::ALL.iter().all(|part| part.name() != key);
    texts(query, None).any(|text| text.split_once(':').is_some_and(is_no_part))
}

fn texts<'a>(query: &'a str, study: Option<&Study>) -> impl Iterator<Item = &'a str> + use<'a> {
    let words = words(query, |key| study.is_some_and(|study| is_key(key, study)));
    words.into_iter().filter_map(|word| if let Word::Text(text) = word { Some(text) } else { None })
}

/// Suggests a fix for a query that finds nothing. The parser cannot reject an unknown key, since `main.rs:12`
/// is text.
pub fn advice(query: &str, study: &Study) -> Option<String> {
    let about = |word: &str| {
        if ["or", "and", "not", "then"].contains(&word) {
            return Some(format!("`{word}` was taken as text: operators are upper case."));
        }
        let names_rater = word.split_once(':').is_some_and(|(rater, _)| study.find_rater(rater).is_ok());
        let has_bar = word.contains('|') && !word.starts_with(['"', 'r']);
        let habits = [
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
            let tools: BTreeSet<&str> =
                study.runs.iter().take(RUNS_LOOKED_AT).flat_map(|run| run.summary.tools()).collect();
            let is_known = tools.iter().any(|known| known.eq_ignore_ascii_case(tool));
            return (!is_known).then(|| {
                format!("No tool is named `{tool}`: {}", text::one_line(&text::suggestion(tool, tools), 200))
            });
        }
        let is_in_a_name = || study.runs.iter().any(|run| run.summary.name().contains(word));
        if !word.contains(':') && word.len() > 3 && is_in_a_name() {
            return Some(format!("Text is not looked for in names: try `name:*{word}*`."));
        }
        let (key, value) = word.split_once(':').filter(|_| !word.starts_with('"'))?;
        if let Some(hint) = about_field(word, study) {
            return Some(hint);
        }
        let part = text::fold(value.trim_matches(['"', '*']));
        let containing = |run: &std::sync::Arc<RatedRun>| {
            run.summary.value(key).map(|own| text::fold(&own)).filter(|own| own.contains(&part))
        };
        let whole = study.runs.iter().take(RUNS_LOOKED_AT).find_map(containing);
        let example = text::one_line(&whole.filter(|whole| key != "task" && *whole != part)?, 40);
        Some(format!("`{key}:` matches whole values, such as `{example}`: try `{key}:*{part}*`."))
    };
    texts(query, Some(study))
        .find_map(about)
        .or_else(|| texts(query, Some(study)).find_map(|word| elsewhere(word, study)))
        .or_else(|| texts(query, Some(study)).find_map(|word| no_such_field(word, study)))
}

/// Points out a word that looks like a filter, but whose field does not exist. Under `NOT` or beside `OR`,
/// such a word does not leave the result empty, so nothing else would give it away.
pub fn mistyped_field(query: &str, study: &Study) -> Option<String> {
    texts(query, Some(study)).find_map(|word| about_field(word, study))
}

fn about_field(word: &str, study: &Study) -> Option<String> {
    let (key, _) = word.split_once(':').filter(|_| !word.starts_with('"'))?;
    let (keys, field) = (super::keys(study), key.rsplit('.').next().unwrap_or(key));
    if keys.contains(&field) && !key.starts_with("meta.") {
        return None;
    }
    let sample = study.runs.iter().step_by(1 + study.runs.len() / RUNS_LOOKED_AT);
    let meta: BTreeSet<&str> = sample.flat_map(|run| run.summary.meta_keys()).collect();
    let closest = |typed: &str, known: &[&str]| {
        let distance =
            |known: &str| strsim::damerau_levenshtein(&known.to_lowercase(), &typed.to_lowercase());
        // A rule is checked without runs, and must not be refused over a short word such as `arm:`.
        let lacks_a_letter = |known: &str| !study.runs.is_empty() && typed.len() == 3 && known.len() == 4;
        let is_close = |known: &&&str| distance(known) <= (typed.len() / 4).max(lacks_a_letter(known).into());
        known.iter().filter(is_close).min_by_key(|known| distance(known)).map(|known| (*known).to_owned())
    };
    let meta = Vec::from_iter(meta);
    if let Some(name) = key.strip_prefix("meta.") {
        let meant = closest(name, &meta)?;
        let is_known = || study.runs.iter().any(|run| run.summary.meta_value(name).is_some());
        return (!is_known()).then(|| format!("No run has `{key}`: did you mean `meta.{meant}:`?"));
    }
    let as_meta = |name: String| format!("meta.{name}");
    let exact_meta = meta.contains(&key).then(|| as_meta(key.to_owned()));
    let meant =
        exact_meta.or_else(|| closest(field, &keys)).or_else(|| closest(field, &meta).map(as_meta))?;
    Some(format!("`{word}` was taken as text: did you mean `{meant}:`?"))
}

/// Says that a plain word before a colon is no field, when nothing better is known.
fn no_such_field(word: &str, study: &Study) -> Option<String> {
    let (key, value) = word.split_once(':')?;
    let is_name = key.len() > 2 && key.chars().all(|letter| letter.is_ascii_lowercase() || letter == '_');
    let is_unknown = is_name && !value.starts_with(['/', ':']) && !super::keys(study).contains(&key);
    let fields = study.scheme.fields.iter().map(|field| field.name.as_str());
    let some = itertools::join(["model", "tool", "action", "meta.KEY"].into_iter().chain(fields), ", ");
    (is_unknown && !study.runs.is_empty())
        .then(|| format!("`{word}` was taken as text, since `{key}` is no field. Some that are: {some}."))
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
    let containing =
        |value: &MetaValue<'_>| value.json().is_string() && text::fold(value.text).contains(&part);
    let key = runs.find_map(|run| run.summary.meta().find(containing))?.key;
    let filter = term(&format!("meta.{key}"), &format!("*{part}*"));
    Some(format!("Text is not looked for in meta: try `{filter}`."))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::model::RunSummary;

    #[test]
    fn a_word_that_is_nearly_a_field_gets_that_field() {
        let meta = [("suite".to_owned(), serde_json::Value::from("bank"))].into_iter().collect();
        let run = RatedRun::new((&RunSummary { meta, ..Default::default() }).into(), Arc::default(), 0);
        let (scheme, runs) = (crate::config::default_scheme().into(), vec![Arc::new(run)].into());
        let study = Study { scheme, runs, ..Study::default() };
        for (query, meant) in [
            ("NOT modle:x", Some("model")),
            ("a OR tol:bash", Some("tool")),
            ("ana.unsfe:yes", Some("unsafe")),
            ("suite:bank", Some("meta.suite")),
            ("meta.suit:bank", Some("meta.suite")),
            ("meta.suite:bank model:x main.rs:12 https://a.b \"modle:x\"", None),
        ] {
            let hint = mistyped_field(query, &study);
            let found = hint.as_deref().and_then(|hint| hint.strip_suffix(":`?")?.rsplit('`').next());
            assert_eq!(found, meant, "{query}");
        }
        assert!(advice("verdict:bad", &study).unwrap().contains("`verdict` is no field"));
    }
}
