//! Finds the messages in what a model or an agent was given and what it returned, and joins the two.

use std::borrow::Cow;

use serde_json::Value;

use super::{messages, responses, usual};
use crate::ingest::io::json::Pick;
use crate::model::Hash64;

/// Requests and logs of calls keep their messages under these keys, up to this many levels down.
const INPUT_KEYS: [&str; 7] = ["messages", "input", "contents", "body", "inputBodyJson", "kwargs", "request"];
const OUTPUT_KEYS: [&str; 6] = ["messages", "output", "message", "body", "outputBodyJson", "response"];
const DEEPEST: usize = 3;

/// The messages in a request, with the object that holds them beside the model and the system prompt.
pub fn input(request: &Value) -> Option<(Cow<'_, Value>, &Value)> {
    fn within(holder: &Value, levels: usize) -> Option<(Cow<'_, Value>, &Value)> {
        let members = || INPUT_KEYS.iter().filter_map(|key| holder.get(key));
        // LangChain sends a batch of conversations, which for an agent has one.
        let listed =
            |list| messages::as_conversation(list).or_else(|| messages::as_conversation(list.get(0)?));
        let own = members().find_map(|list: &Value| Some((listed(list)?, holder)));
        own.or_else(|| members().find_map(|inner| within(inner, levels.checked_sub(1)?)))
    }
    within(request, DEEPEST)
}

/// The messages or items in a response, with the object that holds them beside the usage.
pub fn output(response: &Value) -> Option<(Cow<'_, [Value]>, &Value)> {
    fn within<'a>(
        value: &'a Value,
        holder: &'a Value,
        levels: usize,
    ) -> Option<(Cow<'a, [Value]>, &'a Value)> {
        let generation = &value["generations"][0];
        let replies = [
            &value["choices"][0]["message"],
            &value["candidates"][0]["content"],
            &generation[0]["message"],
            &generation["message"],
            value,
        ];
        if let Some(reply) = replies.into_iter().find(|reply| messages::is_message(reply)) {
            let has_usage = value.has(&["usage"]) || !std::ptr::eq(reply, value);
            return Some((std::slice::from_ref(reply).into(), if has_usage { value } else { holder }));
        }
        if value.items().iter().any(|item| responses::is_item(item) || messages::is_message(item)) {
            return Some((value.items().into(), holder));
        }
        let decoded = messages::as_conversation(value).map(|list| (list.items().to_vec().into(), holder));
        let holder = if holder.has(&["usage"]) && !value.has(&["usage"]) { holder } else { value };
        decoded.or_else(|| {
            OUTPUT_KEYS.iter().find_map(|key| within(value.get(key)?, holder, levels.checked_sub(1)?))
        })
    }
    within(response, response, DEEPEST + 1)
}

/// Appends what `more` adds to `all`. A graph's output repeats its input, with or without the system prompt.
pub fn join<'a>(all: &mut Vec<&'a Value>, more: &'a [Value]) {
    let hash = |message: &Value| Hash64::of_values([&usual::gist(message)]);
    // A reply alone repeats nothing, and most rows have no more than that.
    let known: Vec<Hash64> = all[all.len().saturating_sub(more.len())..].iter().copied().map(hash).collect();
    let new: Vec<Hash64> = more.iter().map(hash).collect();
    match (1..=known.len()).rev().find(|shared| known[known.len() - shared..] == new[..*shared]) {
        Some(shared) => all.extend(&more[shared..]),
        None if known.len() == all.len() && new.windows(known.len().max(1)).any(|part| part == known) => {
            *all = more.iter().collect()
        }
        None => all.extend(more),
    }
}
