//! Finds secrets and personal data together, and notes the values that may be repeated without their names.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::columns::secrets_in_columns;
use super::detect::{can_be_secret, find, is_plain, names_secret};
use super::escapes::Unescaped;
use super::kind::PrivateKind;
use super::masking::searched_forms;
use super::personal::find_personal;
use crate::model::name_key;

pub type Find = (PrivateKind, Range<usize>);

/// A value under a key is read together with that key if it has at most this many bytes, or is a cookie.
const LONGEST_KEYED: usize = 300;

/// The next setting in a URL or a connection string, or a closing tag.
static NEXT_SETTING: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?-u)[&;,][A-Za-z][\w.-]*=|</[A-Za-z]").ok());

/// The values that some texts have shown to be private.
#[derive(Default)]
pub struct Learned(pub(super) BTreeSet<(PrivateKind, String)>);

impl Learned {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn logins(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(kind, _)| *kind == PrivateKind::Home).map(|(_, login)| login.as_str())
    }

    /// Takes words by their `name_key`. They are then masked only where they stand beside a secret's name or in a path.
    pub fn forget(&mut self, words: &BTreeSet<String>) {
        self.0.retain(|(_, value)| !words.contains(&name_key(value)));
    }

    pub fn read(&mut self, key: &str, text: &str) {
        Unescaped::readings(text).for_each(|plain| self.read_plain(key, &plain.text));
    }

    fn read_plain(&mut self, key: &str, text: &str) {
        let (lead, finds) = (lead_of(key, text), find_private(key, text));
        let whole = format!("{lead}{text}");
        for (kind, range) in finds {
            let value = &text[range.clone()];
            match kind {
                PrivateKind::Secret => {
                    let is_argument =
                        text[..range.start].ends_with("-p") || text[..range.start].ends_with("-p ");
                    let forms =
                        searched_forms(&whole, lead.len() + range.start..lead.len() + range.end, is_argument);
                    self.0.extend(forms.into_iter().map(|form| (kind, form)));
                }
                // These are known by their shape wherever they stand.
                PrivateKind::Email | PrivateKind::Image | PrivateKind::Ip => {}
                PrivateKind::Home if value.len() >= 3 && value.contains(char::is_alphabetic) => {
                    self.0.insert((kind, value.into()));
                }
                _ if value.len() >= 7 => drop(self.0.insert((kind, value.into()))),
                _ => {}
            }
        }
    }

    pub fn read_data(&mut self, key: &str, value: &Value) {
        // A header or a setting often has its name beside its value, instead of as its key.
        for [name, own] in [
            [&value["name"], &value["value"]],
            [&value["key"], &value["value"]],
            [&value["Name"], &value["Value"]],
            [&value[0], &value[1]],
        ] {
            if let (Some(name), Some(own)) = (name.as_str(), own.as_str())
                && value[2].is_null()
                && !is_plain(own)
            {
                self.read(name, own);
            }
        }
        match value {
            Value::String(text) => self.read(key, text),
            Value::Number(number) if !key.is_empty() => self.read(key, &number.to_string()),
            Value::Array(items) => {
                items.iter().for_each(|item| self.read_data(key, item));
                // A command may be a list of its words.
                if items.iter().any(|item| item.as_str().is_some_and(|word| word.starts_with('-'))) {
                    self.read("", &items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" "));
                }
            }
            Value::Object(members) => members.iter().for_each(|(key, member)| self.read_data(key, member)),
            _ => {}
        }
    }
}

fn lead_of(key: &str, text: &str) -> String {
    let is_cookie = || key.to_lowercase().contains("cookie");
    if key.is_empty() || (text.len() > LONGEST_KEYED && !is_cookie()) {
        String::new()
    } else {
        format!("\"{key}\": \"")
    }
}

/// `key` is the name under which the text stands in JSON, or else empty. No find lies inside another.
pub fn find_private(key: &str, text: &str) -> Vec<Find> {
    let lead = lead_of(key, text);
    if lead.is_empty() {
        return find_in(text);
    }
    if key.to_lowercase().ends_with("password") && can_be_secret(text) && !is_code(text, &(0..text.len())) {
        return vec![(PrivateKind::Secret, 0..text.len())];
    }
    let within = |(kind, range): Find| {
        let start = range.start.checked_sub(lead.len()).filter(|start| *start < text.len())?;
        // The value of `api_key` is a secret to its end, whatever signs it holds.
        let is_whole = kind == PrivateKind::Secret && start == 0 && names_secret(key);
        Some((kind, start..if is_whole { text.len() } else { text.len().min(range.end - lead.len()) }))
    };
    let keyed = find_in(&format!("{lead}{text}\"")).into_iter().filter_map(within);
    outermost(keyed.chain(find_in(text)).collect())
}

fn find_in(text: &str) -> Vec<Find> {
    let secrets = find(text);
    let ends: BTreeSet<(usize, usize)> = secrets.iter().map(|it| (it.range.start, it.range.end)).collect();
    // The detector also offers the whole word, since a password may hold `&`. Here that would swallow other settings.
    let runs_on = |range: &Range<usize>| {
        let next = NEXT_SETTING.as_ref().and_then(|next| next.find(&text[range.clone()]));
        next.is_some_and(|next| {
            next.start() >= 8 && ends.contains(&(range.start, range.start + next.start()))
        })
    };
    let secrets = secrets
        .into_iter()
        .map(|secret| secret.range)
        .filter(|range| !runs_on(range) && !is_code(text, range))
        .chain(secrets_in_columns(text));
    let mut finds: Vec<Find> = secrets.map(|range| (PrivateKind::Secret, range)).collect();
    finds.extend(find_personal(text));
    outermost(without_false_addresses(text, finds))
}

/// In `://ana:password@host.org`, the end looks like an e-mail address.
pub(super) fn without_false_addresses(text: &str, mut finds: Vec<Find>) -> Vec<Find> {
    let secrets = finds.iter().filter(|(kind, _)| *kind == PrivateKind::Secret);
    let starts_by_end: BTreeMap<usize, usize> = secrets.map(|(_, range)| (range.end, range.start)).collect();
    finds.retain(|(kind, range)| {
        let secret = || starts_by_end.get(&(range.start + text[range.clone()].find('@')?));
        *kind != PrivateKind::Email
            || secret().is_none_or(|start| *start > range.start || !text[..*start].ends_with(':'))
    });
    finds
}

/// Whether what follows a secret's name is code that fetches the secret, as in `token = process.env.TOKEN`.
fn is_code(text: &str, range: &Range<usize>) -> bool {
    let (before, value) = (&text[..range.start], &text[range.clone()]);
    let is_setting =
        before.strip_suffix('=').is_some_and(|name| name.ends_with(|last: char| last.is_ascii_uppercase()));
    let is_quoted = before.ends_with(['"', '\'']);
    let is_identifier =
        value.trim_end_matches('(').bytes().all(|byte| byte.is_ascii_alphabetic() || b"_.".contains(&byte));
    let is_member = value.starts_with(char::is_lowercase)
        && value
            .split_once('.')
            .is_some_and(|(_, member)| member.contains(['_', '(']) || member.contains(char::is_uppercase));
    let is_variable = names_secret(value) && value.contains('_') && !value.contains(char::is_lowercase);
    let is_assigned = before.trim_end().ends_with(['=', ':']) && !is_setting && !is_quoted;
    let is_local = names_secret(value) && value.contains('_') && before.trim_end().ends_with('=');
    is_identifier && (is_variable || (is_assigned && (is_member || is_local)))
}

/// Sorts the finds, and drops those that lie inside another. Of equal ranges, the first kind wins.
pub(super) fn outermost(mut finds: Vec<Find>) -> Vec<Find> {
    finds.sort_unstable_by_key(|(kind, range)| (range.start, std::cmp::Reverse(range.end), *kind));
    let mut done = 0;
    finds.retain(|(_, range)| {
        let reaches_further = range.end > done;
        done = done.max(range.end);
        reaches_further
    });
    finds
}
