//! Says where and why a query cannot be parsed.

use std::fmt;
use std::ops::Range;

use crate::text;

#[derive(Clone, Debug)]
pub struct Mistake {
    pub query: String,
    /// The bytes of the query that are wrong.
    pub range: Range<usize>,
    pub hint: String,
}

impl Mistake {
    /// A line of spaces and carets that underlines the mistake.
    pub fn carets(&self) -> String {
        let cells =
            |range: Range<usize>| text::width(&text::visible(self.query.get(range).unwrap_or_default()));
        " ".repeat(cells(0..self.range.start)) + &"^".repeat(cells(self.range.clone()).max(1))
    }

    /// Whether the mistake is at the end, so that the query may just be unfinished.
    pub fn is_at_end(&self) -> bool {
        self.range.end == self.query.len()
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.query.len() {
            ..=200 => {
                write!(formatter, "{}\n  {}\n  {}", self.hint, self.query.replace('\n', " "), self.carets())
            }
            _ => formatter.write_str(&self.hint),
        }
    }
}

impl std::error::Error for Mistake {}
