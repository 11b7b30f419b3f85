//! This is a short pass of the fuzz target. Its seed is fixed, so a failure comes back on every run.

mod target;

use std::panic;
use std::sync::Mutex;

use rand_pcg::Pcg32;
use rand_pcg::rand_core::{Rng, SeedableRng};

use crate::support::in_repository;

const TURNS_PER_FILE: usize = 30;
const MOST_CHANGES: u32 = 8;

static PANICS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// A hook sees a panic on any thread, also one that the product goes on to catch.
fn record_panics() {
    // The Parquet reader sets a hook that hides its panics. It must come first, so that it lies below ours.
    target::import(b"PAR1");
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if panic.location().is_none_or(|location| !location.file().starts_with("tests")) {
            PANICS.lock().unwrap().push(panic.to_string());
        }
        report(panic);
    }));
}

fn change(content: &mut Vec<u8>, random: &mut Pcg32) {
    let at = random.next_u32() as usize % content.len();
    match target::mutate(content, random.next_u32()) {
        Some(text) if !text.is_empty() => *content = text.into_bytes(),
        _ if random.next_u32().is_multiple_of(8) => content.truncate(at + 1),
        _ => content[at] = b"\"\\{}[],\n\0\xff0a"[random.next_u32() as usize % 12],
    }
}

#[test]
fn no_damage_to_a_sample_trace_makes_an_import_panic() {
    record_panics();
    let mut random = Pcg32::seed_from_u64(1);
    let entries = walkdir::WalkDir::new(in_repository("sample-traces")).sort_by_file_name();
    for file in entries.into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file()) {
        let sound = std::fs::read(file.path()).unwrap();
        for turn in 0..TURNS_PER_FILE {
            let mut content = sound.clone();
            for _ in 0..=random.next_u32() % MOST_CHANGES {
                change(&mut content, &mut random);
            }
            let _ = panic::catch_unwind(|| target::import(&content));
            let panics = std::mem::take(&mut *PANICS.lock().unwrap());
            let input = String::from_utf8_lossy(&content);
            assert!(panics.is_empty(), "{panics:?} on turn {turn} of {}:\n{input}", file.path().display());
        }
    }
}
