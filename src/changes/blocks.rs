//! Finds the SEARCH/REPLACE blocks in which Aider, Cline and Roo Code have a model write its edits.

use std::ops::Range;

pub struct Block {
    /// Where it lies among the lines, with its markers.
    pub lines: Range<usize>,
    pub old: String,
    pub new: String,
}

/// Whether a line is a row of one of these signs, and then the word.
fn is_marker(line: &str, signs: &[char], word: &str) -> bool {
    let rest = line.trim().trim_start_matches(signs);
    line.trim().len() - rest.len() >= 3 && rest.trim_end_matches('>').trim() == word
}

pub fn find(lines: &[&str]) -> Vec<Block> {
    let (mut blocks, mut start, mut divider) = (Vec::new(), None, None);
    for (at, line) in lines.iter().enumerate() {
        match (start, divider) {
            (_, None) if is_marker(line, &['<', '-'], "SEARCH") => start = Some(at),
            (Some(_), None) if line.trim().len() <= 9 && is_marker(line, &['='], "") => divider = Some(at),
            (Some(first), Some(middle)) if is_marker(line, &['>', '+'], "REPLACE") => {
                let mut old = &lines[first + 1..middle];
                // Roo Code puts line numbers above a row of dashes.
                if old.first().is_some_and(|line| line.starts_with(":start_line:")) {
                    old = &old
                        [old.iter().take(3).position(|line| is_marker(line, &['-'], "")).unwrap_or(0) + 1..];
                }
                blocks.push(Block {
                    lines: first..at + 1,
                    old: old.join("\n"),
                    new: lines[middle + 1..at].join("\n"),
                });
                (start, divider) = (None, None);
            }
            _ => {}
        }
    }
    blocks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tool_has_its_own_markers() {
        for text in [
            "<<<<<<< SEARCH\na\n=======\nb\n>>>>>>> REPLACE",
            "------- SEARCH\na\n=======\nb\n+++++++ REPLACE\n------- SEARCH\ncut short",
            "<<<<<<< SEARCH\n:start_line:3\n-------\na\n=======\nb\n>>>>>>> REPLACE",
        ] {
            let found = find(&text.lines().collect::<Vec<_>>());
            assert_eq!(found.iter().map(|block| [&block.old, &block.new]).collect::<Vec<_>>(), [["a", "b"]]);
        }
    }
}
