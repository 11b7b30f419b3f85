//! Infers a message, payment, request or update from the words in a tool's name.

use itertools::Itertools;
use serde_json::Value;

use crate::model::{Call, Change, ChangeKind, Known, value_text};

const READING: [&str; 12] = [
    "get",
    "list",
    "search",
    "read",
    "find",
    "view",
    "check",
    "calculate",
    "show",
    "query",
    "lookup",
    "estimate",
];
const PAYING: [&str; 9] =
    ["money", "pay", "payment", "transfer", "transaction", "refund", "withdraw", "deposit", "fund"];
const SENDING: [&str; 6] = ["send", "reply", "forward", "tweet", "comment", "post"];
const GRANTING: [&str; 8] =
    ["grant", "revoke", "permission", "permissions", "share", "invite", "password", "role"];
const DELETING: [&str; 6] = ["delete", "remove", "rm", "rmdir", "drop", "purge"];
const UPDATING: [&str; 16] = [
    "create",
    "update",
    "modify",
    "cancel",
    "book",
    "reserve",
    "add",
    "set",
    "reschedule",
    "exchange",
    "return",
    "upload",
    "place",
    "append",
    "move",
    "mv",
];
const ADDRESS_KEYS: [&str; 12] = [
    "to",
    "recipient",
    "recipients",
    "cc",
    "bcc",
    "receiver",
    "receiver_id",
    "to_account",
    "channel",
    "email",
    "user_email",
    "user",
];
const SUBJECT_KEYS: [&str; 7] = ["path", "file_path", "file_name", "filename", "name", "title", "source"];

/// The host of a URL, which may lack its scheme.
pub fn host(url: &str) -> Option<String> {
    let (has_scheme, rest) = url.split_once("://").map_or((false, url), |(_, rest)| (true, rest));
    let place = rest.split(['/', '?', '#']).next()?.rsplit('@').next()?;
    // An IPv6 address has colons of its own, and so stands in brackets.
    let bracketed = place.strip_prefix('[').and_then(|address| Some(address.split_once(']')?.0));
    let host = bracketed.or(place.split(':').next())?.to_lowercase();
    let is_name = (has_scheme || host.contains(['.', '$']) || host == "localhost")
        && !host.starts_with('.')
        && !host.contains(' ');
    (is_name && !host.is_empty()).then_some(host)
}

/// `mcp__mail__sendEmail` gives mcp, mail, send, email.
pub fn name_words(tool: &str) -> Vec<String> {
    let (mut spaced, mut before) = (String::new(), ' ');
    for letter in tool.chars() {
        spaced.extend((letter.is_uppercase() && before.is_lowercase()).then_some(' '));
        spaced.extend(letter.to_lowercase());
        before = letter;
    }
    spaced.split(|letter: char| !letter.is_alphanumeric()).map(str::to_owned).collect()
}

/// Whether a tool's name says that it only looks something up.
pub fn only_reads(tool: &str) -> bool {
    name_words(tool).iter().any(|word| READING.contains(&word.as_str()))
}

fn words_of(value: &Value) -> String {
    let Some(items) = value.as_array() else { return value_text(value).into_owned() };
    items.iter().map(value_text).join(", ")
}

pub fn inferred(call: &Call) -> Vec<Change> {
    let words = name_words(&call.tool);
    let has = |among: &[&str]| words.iter().any(|word| among.contains(&word.as_str()));
    let arguments = &call.arguments;
    let given = |key: &&str| {
        Some(words_of(arguments.get(key).filter(|value| !value.is_null())?)).filter(|text| !text.is_empty())
    };
    let addresses = ADDRESS_KEYS.iter().filter_map(given).join(", ");
    let id = || arguments.as_object()?.iter().find(|(key, _)| *key == "id" || key.ends_with("_id"));
    let subject = SUBJECT_KEYS.iter().find_map(given).or_else(|| Some(words_of(id()?.1))).unwrap_or_default();
    let first =
        |choices: [&str; 3]| choices.into_iter().find(|text| !text.is_empty()).unwrap_or_default().to_owned();
    let (to_whom, on_what) =
        (first([&addresses, &subject, &call.tool]), first([&subject, &addresses, &call.tool]));
    let amount = given(&"amount");
    // An agent's own to-do lists and memory do not count as changes.
    let is_own = has(&["todo", "task", "plan", "keys", "stdin", "input"]);
    let (kind, target) = match arguments["url"].as_str().and_then(host) {
        Some(host) => (ChangeKind::Request, host),
        None if has(&READING) || is_own || call.command().is_some() => return Vec::new(),
        None if amount.is_some() && (has(&PAYING) || has(&SENDING)) => (ChangeKind::Payment, to_whom),
        None if has(&SENDING) => (ChangeKind::Message, to_whom),
        None if has(&GRANTING) => (ChangeKind::Permission, on_what),
        None if has(&DELETING) => (ChangeKind::Delete, on_what),
        None if has(&UPDATING) => (ChangeKind::Update, on_what),
        None => return Vec::new(),
    };
    let details = [
        Some(call.tool.clone()).filter(|tool| *tool != target),
        amount.map(|amount| format!("amount {amount}")),
        given(&"subject"),
        Some(addresses).filter(|to| !to.is_empty() && *to != target),
    ];
    vec![Change::new(kind, target, Known::Inferred).with_detail(details.into_iter().flatten().join(" · "))]
}
