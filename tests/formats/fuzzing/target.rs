//! The fuzzer in `fuzz/` and the short pass in `cargo test` share this entry point and this mutator.

use serde_json::{Value, json};

/// Reads the content as an import would. Only a panic counts as a failure.
pub fn import(content: &[u8]) {
    // OS-Harm's log is recognised by its name alone.
    let is_os_harm = content.windows(8).any(|word| word == b"\"params\"");
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join(if is_os_harm { "better_log.json" } else { "trace.jsonl" });
    std::fs::write(&file, content).unwrap();
    stepsight::read_and_discard(&file);
}

/// Changed bytes seldom get past the JSON parser, so most turns swap one value for another.
/// On the other turns this gives nothing, and the caller changes bytes.
pub fn mutate(content: &[u8], seed: u32) -> Option<String> {
    if seed.is_multiple_of(4) { None } else { swap_a_value(content, seed as usize / 4) }
}

fn swap_a_value(content: &[u8], seed: usize) -> Option<String> {
    let rows = serde_json::Deserializer::from_slice(content).into_iter::<Value>();
    let mut rows: Value = rows.collect::<Result<Vec<_>, _>>().ok()?.into();
    let mut pointers = Vec::new();
    list_pointers(&rows, String::new(), &mut pointers);
    let target = pointers.get(seed.checked_rem(pointers.len())?)?;
    let seed = seed / pointers.len();
    let odd = json!([null, true, -1, 0, u64::MAX, i64::MIN, 1e300, "", "é", [], {}, [null], [[]]]);
    let other = odd.get(seed % 26).or_else(|| rows.pointer(&pointers[seed / 26 % pointers.len()]))?.clone();
    *rows.pointer_mut(target)? = other;
    Some(rows.as_array()?.iter().map(|row| format!("{row}\n")).collect())
}

fn list_pointers(value: &Value, at: String, pointers: &mut Vec<String>) {
    let items =
        value.as_array().into_iter().flatten().enumerate().map(|(index, item)| (index.to_string(), item));
    let members = value.as_object().into_iter().flatten().map(|(key, member)| (key.clone(), member));
    for (key, inner) in items.chain(members) {
        pointers.push(format!("{at}/{key}"));
        list_pointers(inner, format!("{at}/{key}"), pointers);
    }
}
