//! Finds pieces of known secrets, as in a quotation that starts or stops partway through one.

use std::collections::HashMap;
use std::ops::Range;

/// A shorter piece could occur by chance.
const SHORTEST: usize = 8;

/// Maps each window of `SHORTEST` bytes in a secret to the length of the shortest secret that has it.
#[derive(Default)]
pub struct Pieces(HashMap<[u8; SHORTEST], usize>);

impl Pieces {
    pub fn add(&mut self, secret: &str) {
        // A setting such as `SSH_KEY` may hold a path or an address, most of which is no secret.
        let is_path_or_url = secret.contains("://") || secret.starts_with(['/', '~', '.']);
        let length = if is_path_or_url { usize::MAX } else { secret.len() };
        for window in windows(secret) {
            self.0.entry(window).and_modify(|least| *least = length.min(*least)).or_insert(length);
        }
    }

    /// The ranges of the pieces that look random, or that reveal half of a secret.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let lengths: Vec<Option<usize>> = windows(text).map(|bytes| self.0.get(&bytes).copied()).collect();
        let (mut ranges, mut start) = (Vec::new(), 0);
        for alike in lengths.chunk_by(|one, next| one.is_some() == next.is_some()) {
            if let Some(whole) = alike.iter().flatten().min() {
                let end = start + alike.len() + SHORTEST - 1;
                let range = text.ceil_char_boundary(start)..text.floor_char_boundary(end);
                let piece = text.get(range.clone()).unwrap_or_default();
                if looks_random(piece) || (piece.len() >= whole / 2 && !is_word(piece)) {
                    ranges.push(range);
                }
            }
            start += alike.len();
        }
        ranges
    }
}

fn windows(text: &str) -> impl Iterator<Item = [u8; SHORTEST]> {
    text.as_bytes().windows(SHORTEST).filter_map(|bytes| bytes.try_into().ok())
}

/// Whether a digit touches a letter, or a capital follows a small letter.
fn looks_random(piece: &str) -> bool {
    piece.as_bytes().windows(2).any(|pair| {
        let is_mixed = pair.iter().any(u8::is_ascii_digit) && pair.iter().any(u8::is_ascii_alphabetic);
        is_mixed || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
    })
}

/// Whether a piece is an ordinary word, as `password` is in `password123`.
fn is_word(piece: &str) -> bool {
    piece.len() < 12 && piece.trim().bytes().all(|byte| byte.is_ascii_alphabetic())
}
