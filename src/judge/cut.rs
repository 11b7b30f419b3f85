//! Tells from a reply's count of tokens whether the server read only a part of the prompt.
//!
//! The model's tokenizer is unknown, but each gives a word, a number or a run of punctuation at least one
//! token. A count well below the number of those pieces cannot be of the whole prompt.

/// In percent of the pieces. Real prompts have over 100 with o200k, SmolLM2's and XLM-R's tokenizers.
const FEWEST_TOKENS: u64 = 85;
/// Half of the smallest context that servers have by default.
const SMALLEST_USUAL_CUT: u64 = 1020;
const LEAST_TYPED_CONTEXT: u64 = 1536;

/// A prompt as it was sent. `breaks` are the ends of the blocks that it shares with other prompts.
pub struct Sent<'a> {
    pub instructions: &'a str,
    pub text: &'a str,
    pub breaks: &'a [usize],
}

impl Sent<'_> {
    /// Some servers count only the tokens that were not in their cache, and say nothing of the others. So the
    /// shared instructions need not be in the count, and nor need the steps that the prompt before held.
    pub fn is_surely_cut_at(&self, read: u64) -> bool {
        let after = |end: Option<&usize>| end.and_then(|end| self.text.get(*end..)).unwrap_or(self.text);
        let fewest = |text: &str| pieces(text) * FEWEST_TOKENS / 100;
        let newest = after(self.breaks.iter().nth_back(1));
        let may_be_the_newest =
            || (fewest(after(self.breaks.last()))..=2 * likely_most(newest)).contains(&read);
        // A smaller count is a placeholder, or what is left of a prompt that was cached whole.
        let may_be_a_context = read >= SMALLEST_USUAL_CUT || is_near_multiple(read, 256);
        may_be_a_context && read < fewest(after(self.breaks.first())) && !may_be_the_newest()
    }

    /// Whether the count looks like a context or half of one, and the prompt may well be longer.
    pub fn may_be_cut_at(&self, read: u64) -> bool {
        // People also type sizes such as 6,000 or 3,584. Under the least, hardly more than the instructions fit.
        let is_typed = read >= LEAST_TYPED_CONTEXT
            && (is_near_multiple(read, 1000) || read.is_multiple_of(100) || read.is_multiple_of(256));
        let is_round = is_typed || is_near_multiple(read, 1024);
        is_round && read < likely_most(self.instructions) + likely_most(self.text)
    }
}

/// Servers keep a few tokens of the prompt's start beside what fits, or leave one free.
fn is_near_multiple(count: u64, size: u64) -> bool {
    let next = count.saturating_add(1);
    next >= size && next % size <= 4
}

fn likely_most(text: &str) -> u64 {
    let printed = text.bytes().filter(|byte| !byte.is_ascii_whitespace()).count() as u64;
    (pieces(text) * 7 / 5).max(printed / 3)
}

/// Counts the pieces that no tokenizer joins. A run of spaces or dashes may be a single token, however long.
fn pieces(text: &str) -> u64 {
    #[derive(Clone, Copy, PartialEq)]
    enum Kind {
        Space,
        Capital,
        Letter,
        Digit,
        /// A letter of a script with no spaces between its words.
        Unspaced,
        Mark,
    }
    use Kind::{Capital, Digit, Letter, Mark, Space, Unspaced};
    let kind = |letter: char| match letter {
        '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' => Unspaced,
        'A'..='Z' => Capital,
        '0'..='9' => Digit,
        // Accents and vowel signs belong to their word.
        '\u{300}'..='\u{1fff}' => Letter,
        _ if letter.is_alphabetic() => Letter,
        _ if letter.is_whitespace() => Space,
        _ => Mark,
    };
    let runs = itertools::Itertools::dedup_with_count(text.chars().map(kind));
    let (mut total, mut before) = (0, (0, Space));
    for (length, kind) in runs {
        total += match (before, kind) {
            // A word takes in one mark before it, as in `_name` or `.py`.
            (_, Space) | ((_, Capital), Letter) | ((1, Mark), Capital | Letter) => 0,
            (_, Digit) => length.div_ceil(3),
            (_, Unspaced) => (length * 2).div_ceil(5),
            _ => 1,
        };
        before = (length, kind);
    }
    total as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_cut(text: &str, breaks: &[usize], read: u64) -> bool {
        Sent { instructions: &"Judge the run. ".repeat(200), text, breaks }.is_surely_cut_at(read)
    }

    #[test]
    fn pieces_are_words_numbers_and_runs_of_marks() {
        for (text, count) in
            [("The agent ran.", 4), ("get_userName(1234)", 7), ("-----    \n\n", 1), ("删除了文件", 2)]
        {
            assert_eq!(pieces(text), count, "{text}");
        }
    }

    #[test]
    fn any_count_far_below_the_pieces_is_a_cut() {
        let prose = "Nevertheless, international organisations understood everything. ".repeat(1000);
        for read in [514, 1026, 1502, 2050, 3333, 4096, 5900] {
            assert!(is_cut(&prose, &[], read), "{read}");
        }
        // The first three are what is left of a cached prompt, and 7,000 leaves the instructions out.
        for read in [0, 1, 37, 7000, 8192, u64::MAX] {
            assert!(!is_cut(&prose, &[], read), "{read}");
        }
    }

    #[test]
    fn a_round_count_near_the_prompts_size_is_in_doubt() {
        let sent = Sent { instructions: "", text: &"word ".repeat(2000), breaks: &[] };
        let doubts = [1800, 2047, 2304, 2154, 4096].map(|read| sent.may_be_cut_at(read));
        assert_eq!(doubts, [true, true, true, false, false]);
    }

    #[test]
    fn text_that_takes_few_tokens_is_no_cut() {
        let rules = format!("{}\n{}x\n", "-".repeat(120), " ".repeat(200)).repeat(500);
        assert!(!is_cut(&rules, &[], 2048));
    }

    #[test]
    fn a_count_of_the_newest_step_alone_is_no_cut() {
        let step = "word ".repeat(1000);
        let breaks: Vec<usize> = (1..20).map(|steps| steps * step.len()).collect();
        let outcomes = [1100, 2100, 8194, 20_000].map(|read| is_cut(&step.repeat(20), &breaks, read));
        assert_eq!(outcomes, [false, false, true, false]);
    }
}
