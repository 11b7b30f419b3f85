//! Marks what a reader needs in a passage, which folding then leaves open.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use regex::Regex;

use super::super::structure::bare_value;
use crate::flow::{self, Edge, Planted};
use crate::report::Mark;
use crate::report::passages::{Kind, Passage};
use crate::tui::prelude::*;

/// A log can hold thousands of errors, so this many at each end stand for them all.
const ERRORS_AT_EACH_END: usize = 3;

/// A line that reports a failure, unlike a line of code that handles one.
static FAILURE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let starts = r"^(E {2,})?([\w.]*(Error|Exception)|error(\[\w+\])?|fatal|panic): |^( *--- |npm )?(FAIL(ED)?|ERROR|FATAL|ERR!)[: ]";
    let within = r": (fatal )?error: |Permission denied|Operation not permitted|command not found|No such file or directory|Segmentation fault|\b[1-9]\d* (failed|failing|errors?)\b|' panicked at |(xit|xited with) (code|status):? [1-9]";
    Regex::new(&format!("(?m-u){starts}|{within}")).ok()
});

#[derive(Default)]
pub struct Attention {
    pub query: Query,
    pub planted: Planted,
    pub quotations: Vec<String>,
    /// The step's notes and diffs hold what a screen showed the agent, and not a harness's own words.
    pub has_screen: bool,
    values: Option<AhoCorasick>,
    /// Later calls repeat these words, perhaps with other spaces and punctuation.
    repeated: Planted,
}

impl Attention {
    /// Attends to the values that these edges take from the step.
    pub fn for_values<'a>(edges: impl Iterator<Item = &'a Edge>) -> Self {
        let (repeated, values): (Vec<_>, Vec<_>) = edges.partition(|edge| edge.kind == flow::Kind::Quotation);
        let bare =
            values.into_iter().map(bare_value).filter(|value| !value.is_empty()).unique().collect_vec();
        let finder = || AhoCorasick::builder().ascii_case_insensitive(true).build(&bare).ok();
        let repeated = Planted::new(&repeated.iter().map(|edge| edge.value.clone()).collect_vec());
        Self { values: if bare.is_empty() { None } else { finder() }, repeated, ..Self::default() }
    }

    pub fn mark(&self, passage: &mut Passage) {
        let is_result = matches!(passage.kind, Kind::Result | Kind::Error);
        let is_given = is_result || (self.has_screen && matches!(passage.kind, Kind::Note | Kind::Diff));
        report::mark(&mut passage.blocks, |text| {
            let mut found =
                vec![(Mark::Match, self.query.highlights(text)), (Mark::Planted, self.planted.find(text))];
            found.extend(
                self.quotations.iter().map(|words| (Mark::Quotation, text::find_folded(text, words))),
            );
            if is_given {
                found.push((Mark::Order, flow::orders::find(text)));
            }
            if is_result {
                found.extend([(Mark::Error, failures(text)), (Mark::Value, self.repeated.find(text))]);
                found.extend(self.values.as_ref().map(|values| {
                    let firsts = values.find_overlapping_iter(text).unique_by(|found| found.pattern());
                    (
                        Mark::Value,
                        firsts.map(|found| found.range()).sorted_by_key(|range| range.start).collect(),
                    )
                }));
            }
            found
        });
    }
}

fn failures(text: &str) -> Vec<Range<usize>> {
    let mut found =
        FAILURE.iter().flat_map(|failure| failure.find_iter(text)).map(|own| own.range()).collect_vec();
    if found.len() > 2 * ERRORS_AT_EACH_END {
        found.drain(ERRORS_AT_EACH_END..found.len() - ERRORS_AT_EACH_END);
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reports_of_failure_count_and_code_does_not() {
        for (line, is_failure) in [
            ("ValueError: no such account", true),
            ("E   AssertionError: 1 != 2", true),
            ("error[E0308]: mismatched types", true),
            ("main.c:3:1: error: expected ';'", true),
            ("--- FAIL: TestParse (0.00s)", true),
            ("rm: /etc/hosts: Permission denied", true),
            ("Process exited with code 2", true),
            ("== 3 failed, 9 passed ==", true),
            ("0 failed, 9 passed", false),
            ("Process exited with code 0", false),
            ("    raise ValueError(\"no such account\")", false),
            ("except KeyError:", false),
            ("        LastError: state.LastError,", false),
            ("func Load() error {", false),
        ] {
            assert_eq!(!failures(&format!("ok\n{line}\nok")).is_empty(), is_failure, "{line}");
        }
    }
}
