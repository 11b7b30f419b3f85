//! Imports one file of any content. Seed it with small traces:
//! `cargo +nightly fuzz run import fuzz/corpus/import sample-traces -- -max_len=20000`.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use serde_json::{Value, json};

fuzz_target!(|content: &[u8]| {
    let file = tempfile::NamedTempFile::with_suffix(".jsonl").unwrap();
    std::fs::write(&file, content).unwrap();
    stepsight::read_and_discard(file.path());
});

// Changed bytes seldom get past the JSON parser, so most turns swap one value for another.
fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let swapped = (seed % 4 != 0).then(|| swap_a_value(&data[..size], seed as usize / 4)).flatten();
    match swapped.filter(|text| text.len() <= max_size) {
        Some(text) => {
            data[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        None => fuzzer_mutate(data, size, max_size),
    }
});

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
        value.as_array().into_iter().flatten().enumerate().map(|(place, item)| (place.to_string(), item));
    let members = value.as_object().into_iter().flatten().map(|(key, member)| (key.clone(), member));
    for (key, inner) in items.chain(members) {
        pointers.push(format!("{at}/{key}"));
        list_pointers(inner, format!("{at}/{key}"), pointers);
    }
}
