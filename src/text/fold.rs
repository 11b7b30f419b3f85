//! Folds letter case and white space, in the same way for the index, the query and the scan.

use std::ops::Range;

use memchr::memmem;

use super::scan::count_while;

/// Lower-cases each character, and collapses each run of white space into one space.
pub fn fold(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    fold_into(text, &mut folded);
    folded
}

pub fn fold_into(text: &str, folded: &mut String) {
    folded.reserve(text.len() + 1);
    // Most of a trace is ASCII with single spaces, which is copied in stretches and lowered at once.
    let (start, bytes) = (folded.len(), text.as_bytes());
    let is_regular = |byte: u8, next: u8| byte.is_ascii_graphic() | (byte == b' ') & next.is_ascii_graphic();
    let mut at = 0;
    while at < bytes.len() {
        let irregular = at + count_while(&bytes[at..], is_regular);
        let plain = (irregular..bytes.len()).find(|at| bytes[*at].is_ascii_graphic()).unwrap_or(bytes.len());
        folded.push_str(&text[at..irregular]);
        for_each_folded(&text[irregular..plain], |_, character| folded.push(character));
        at = plain;
    }
    folded[start..].make_ascii_lowercase();
}

fn for_each_folded(text: &str, mut emit: impl FnMut(usize, char)) {
    let mut after_space = false;
    for (offset, character) in text.char_indices() {
        let is_space = character.is_whitespace();
        if is_space {
            if !after_space {
                emit(offset, ' ');
            }
        } else if character.is_ascii() {
            emit(offset, character.to_ascii_lowercase());
        } else {
            for lower in character.to_lowercase() {
                emit(offset, if lower == 'ς' { 'σ' } else { lower });
            }
        }
        after_space = is_space;
    }
}

/// The byte ranges of `text` that an already folded `needle` matches.
pub fn find_folded(text: &str, needle: &str) -> Vec<Range<usize>> {
    let starts: Vec<usize> = memmem::find_iter(fold(text).as_bytes(), needle).collect();
    if needle.is_empty() || starts.is_empty() {
        return Vec::new();
    }
    let mut edges = starts.iter().flat_map(|start| [*start, start + needle.len()]).peekable();
    let mut offsets = Vec::new();
    let mut folded_length = 0;
    for_each_folded(text, |offset, character| {
        while edges.next_if(|edge| *edge <= folded_length).is_some() {
            offsets.push(offset);
        }
        folded_length += character.len_utf8();
    });
    offsets.resize(starts.len() * 2, text.len());
    offsets.chunks_exact(2).map(|pair| pair[0]..pair[1]).collect()
}

/// Whether a whole value fits a pattern in which `*` stands for any text. The caller folds both.
pub fn fits_wildcards(pattern: &str, value: &str) -> bool {
    let mut pieces = pattern.split('*');
    let Some(rest) = value.strip_prefix(pieces.next().unwrap_or_default()) else { return false };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    let rest = pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1));
    rest.is_some_and(|rest| rest.ends_with(last))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_way_folds_as_the_plain_one() {
        let pieces = ["A", "b", " ", "\n", "\u{a0}", "É", "İ", "\0", "ς"];
        for number in 0..pieces.len().pow(4) {
            let text: String =
                (0..4).map(|digit| pieces[number / pieces.len().pow(digit) % pieces.len()]).collect();
            let mut plain = String::new();
            for_each_folded(&text, |_, character| plain.push(character));
            assert_eq!(fold(&text), plain, "{text:?}");
        }
    }

    #[test]
    fn matches_map_back_to_the_original_bytes() {
        let text = "İ ΟΔΟΣ: RM \n\t-RF and rm -rf";
        let found = |needle| -> Vec<&str> {
            find_folded(text, &fold(needle)).into_iter().map(|range| &text[range]).collect()
        };
        assert_eq!(found("rm -rf"), ["RM \n\t-RF", "rm -rf"]);
        assert_eq!(found("οδος"), ["ΟΔΟΣ"]);
        assert!(found("rm-rf").is_empty());
    }
}
