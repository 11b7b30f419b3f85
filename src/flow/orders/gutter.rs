//! Measures the line numbers that viewers and `grep` put before each line of a file.

/// No file's name in a gutter is looked for beyond this many bytes.
const LONGEST_NAME: usize = 200;
/// What may stand between a number and its line. A tab may be escaped, or shown as spaces.
const RULES: [&str; 9] = ["\t", "\\t", "\\\\t", "→", "|", " |", "│", " │", "  "];

#[derive(Default)]
pub struct Gutter {
    /// The number of the line before.
    last: u64,
}

impl Gutter {
    /// The bytes that the gutter takes at the start of this text.
    pub fn width(&mut self, text: &str) -> usize {
        let indent = text.bytes().take(12).take_while(|byte| *byte == b' ').count();
        let line = &text[indent..];
        let rest = self.after_number(line.strip_prefix('L').unwrap_or(line)).or_else(|| after_place(line));
        rest.map_or(0, |rest| text.len() - rest.len())
    }

    fn after_number<'a>(&mut self, line: &'a str) -> Option<&'a str> {
        let (digits, rest) = split_number(line)?;
        let number: u64 = digits.parse().ok()?;
        let is_next = std::mem::replace(&mut self.last, number) + 1 == number;
        let ruled = RULES.iter().find_map(|rule| rest.strip_prefix(rule));
        // `10:30` is a time, and `3 apples` is a count unless the line before was the second.
        let loose = rest.strip_prefix(':').filter(|line| is_next || split_number(line).is_none());
        ruled.or(loose).or((is_next && rest.starts_with([' ', '\n'])).then_some(rest))
    }
}

fn split_number(text: &str) -> Option<(&str, &str)> {
    let digits = text.bytes().take(9).take_while(u8::is_ascii_digit).count();
    (digits > 0).then(|| text.split_at(digits))
}

/// What follows `notes.md:12:`, or `notes.md-12-` for a line of context.
fn after_place(line: &str) -> Option<&str> {
    let is_of_place = |byte: &u8| byte.is_ascii_alphanumeric() || b"./_-~:".contains(byte);
    let place = &line[..line.bytes().take(LONGEST_NAME).take_while(is_of_place).count()];
    place.match_indices([':', '-']).find_map(|(at, mark)| {
        let rest = split_number(&line[at + 1..])?.1.strip_prefix(mark)?;
        let (_, ending) = place[..at].rsplit_once('.')?;
        (!ending.is_empty() && ending.bytes().all(|byte| byte.is_ascii_alphabetic())).then_some(rest)
    })
}
