//! The one folding that the index, the query and the scan share.

use std::ops::Range;

use memchr::memmem;

/// Lower case character by character, with each run of white space as one space.
pub fn fold(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    fold_into(text, &mut folded);
    folded
}

pub fn fold_into(text: &str, folded: &mut String) {
    for_each_folded(text, |_, character| folded.push(character));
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

#[cfg(test)]
mod tests {
    use super::*;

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
