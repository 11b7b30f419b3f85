//! This target imports one file of any content. Seed it with small traces:
//! `cargo +nightly fuzz run import fuzz/corpus/import sample-traces -- -max_len=20000`.

#![no_main]

// The shared part lies with the tests, because the published package leaves `fuzz/` out.
#[path = "../../tests/formats/fuzzing/target.rs"]
mod target;

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

fuzz_target!(|content: &[u8]| target::import(content));

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    match target::mutate(&data[..size], seed).filter(|text| text.len() <= max_size) {
        Some(text) => {
            data[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        None => fuzzer_mutate(data, size, max_size),
    }
});
