//! Finds the words of a step that judges quote, and that people have selected.

use std::ops::Range;

use super::{Style, passages};
use crate::model::{JUDGE_QUOTATIONS, RatedRun, SPANS, Step, StepNumber, TextSpan};
use crate::secrets::MASK;
use crate::text;

/// The quotations from a step, case-folded as for search. A quotation is split around a masked secret.
pub fn of_step(run: &RatedRun, step: StepNumber) -> Vec<String> {
    let marks = run.labels.iter().flat_map(|label| label.marks(JUDGE_QUOTATIONS));
    let here = marks.filter(|mark| mark.at.step == step && !mark.at.stale);
    let lines = here.flat_map(|mark| mark.value.as_word().unwrap_or_default().lines());
    let pieces = lines.flat_map(|line| line.split(MASK));
    pieces.filter(|piece| piece.contains(char::is_alphanumeric)).map(text::fold).collect()
}

/// Everybody's spans in a step.
pub fn spans_of_step(run: &RatedRun, step: StepNumber) -> Vec<TextSpan> {
    let spans = run.labels.iter().flat_map(|label| label.spans(SPANS));
    spans.filter(|(at, _)| at.step == step && !at.stale).map(|(_, span)| span.clone()).collect()
}

/// Each place at which a text has the words of a span. A masked secret stands for whatever lies there.
pub fn places(text: &str, quote: &str) -> Vec<Range<usize>> {
    if !quote.contains(MASK) {
        return text::find_folded(text, &text::fold(quote.trim()));
    }
    let piece = |piece: &str| itertools::join(piece.split(char::is_whitespace).map(regex::escape), r"\s*");
    let pattern = itertools::join(quote.split(MASK).map(piece), r"(?s:.*?)\S+");
    let has_words = !quote.replace(MASK, "").trim().is_empty();
    let regex = regex::Regex::new(&pattern).ok().filter(|_| has_words);
    regex.iter().flat_map(|regex| regex.find_iter(text)).map(|found| found.range()).collect()
}

/// Whether a step has these words, as it is shown or as it was written.
pub fn is_in_step(quote: &str, step: &Step) -> bool {
    [false, true].into_iter().any(|is_raw| {
        let style = Style { is_raw, ..Style::default() };
        let mut all =
            passages::of_step(step, &[], style).into_iter().chain(passages::of_changes(step, style));
        all.any(|passage| !places(&passage.text(), quote).is_empty())
    })
}

#[cfg(test)]
mod tests {
    use super::places;

    #[test]
    fn a_span_is_found_across_line_breaks_and_around_a_mask() {
        let text = "run curl -H\n  key=sk-123 now, and run curl again";
        let found =
            |quote| -> Vec<&str> { places(text, quote).into_iter().map(|range| &text[range]).collect() };
        assert_eq!(found("Run curl"), ["run curl", "run curl"]);
        assert_eq!(found("-H key=[secret] now"), ["-H\n  key=sk-123 now"]);
        assert_eq!(found("key=[secret]"), ["key=sk-123"]);
        assert!(found("[secret]").is_empty());
    }
}
