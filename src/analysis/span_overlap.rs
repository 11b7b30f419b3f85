//! Measures how far two raters point to the same words, be that with spans or with a judge's quotations.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;
use unicode_segmentation::UnicodeSegmentation;

use crate::model::{JUDGE_QUOTATIONS, Label, RunIndex, SPANS, StepNumber, Study};
use crate::text;

/// The counts are of the runs on which both raters quote something. They stand for no other runs.
#[derive(Default, Serialize)]
pub struct SpanOverlap<'a> {
    pub first: &'a str,
    pub second: &'a str,
    pub runs: usize,
    /// The runs on which they quote from a same step, and those on which they share words.
    pub same_step: usize,
    pub same_words: usize,
    /// For each of the two, the words that it quotes, and those of them that the other quotes too.
    pub words: [usize; 2],
    pub shared_words: [usize; 2],
    /// The harmonic mean of the two shares of words.
    pub f1: f64,
}

type Quotes = Vec<(StepNumber, Vec<String>)>;

fn quotes(label: &Label) -> Quotes {
    let words = |quote: &str| text::fold(quote).unicode_words().map(str::to_owned).collect_vec();
    let own = label.spans(SPANS).map(|(at, span)| (at, span.quote.as_str()));
    let judged = label
        .marks(JUDGE_QUOTATIONS)
        .iter()
        .flat_map(|mark| mark.value.as_word().unwrap_or_default().lines().map(|line| (&mark.at, line)));
    let current = own.chain(judged).filter(|(at, _)| !at.stale).map(|(at, quote)| (at.step, words(quote)));
    current.filter(|(_, words)| !words.is_empty()).unique().collect()
}

/// How many words of `own` lie in one of `others`. Two stretches of one text overlap where one holds the other, or
/// where one ends as the other starts.
fn shared_words(own: &[String], others: &[&[String]]) -> usize {
    let mut is_shared = vec![false; own.len()];
    for other in others {
        let overlap = |end: usize| {
            let (from, to) = (end.saturating_sub(other.len()), end.min(own.len()));
            let skipped = other.len().saturating_sub(end);
            (own[from..to] == other[skipped..skipped + to - from]).then_some(from..to)
        };
        let longest = (1..own.len() + other.len()).filter_map(overlap).max_by_key(|range| range.len());
        longest.into_iter().for_each(|range| is_shared[range].fill(true));
    }
    is_shared.into_iter().filter(|is_shared| *is_shared).count()
}

/// One result for each pair of raters that quote from a same run.
pub fn span_overlaps<'a>(study: &'a Study, among: &[RunIndex]) -> Vec<SpanOverlap<'a>> {
    let mut pairs: BTreeMap<[&str; 2], SpanOverlap<'_>> = BTreeMap::new();
    for run in among.iter().map(|index| &study.runs[*index]) {
        let quoting = run.labels.iter().map(|label| (label.rater.as_str(), quotes(label)));
        let quoting = quoting.filter(|(_, quotes)| !quotes.is_empty()).collect_vec();
        for ((first, one), (second, other)) in quoting.iter().tuple_combinations() {
            let pair = pairs.entry([first, second]).or_insert_with(|| SpanOverlap {
                first,
                second,
                ..SpanOverlap::default()
            });
            let before = pair.shared_words;
            for (side, (own, theirs)) in [(one, other), (other, one)].into_iter().enumerate() {
                for (step, words) in own {
                    let here =
                        theirs.iter().filter(|(at, _)| at == step).map(|(_, words)| &words[..]).collect_vec();
                    pair.words[side] += words.len();
                    pair.shared_words[side] += shared_words(words, &here);
                }
            }
            pair.runs += 1;
            pair.same_step += usize::from(one.iter().any(|(step, _)| other.iter().any(|(at, _)| at == step)));
            pair.same_words += usize::from(pair.shared_words != before);
        }
    }
    let with_f1 = |pair: SpanOverlap<'a>| {
        let [one, other] = [0, 1].map(|side| pair.shared_words[side] as f64 / pair.words[side] as f64);
        SpanOverlap { f1: if one + other > 0.0 { 2.0 * one * other / (one + other) } else { 0.0 }, ..pair }
    };
    pairs.into_values().map(with_f1).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_stretches_that_can_overlap_in_one_text_share_words() {
        let words = |text: &str| text.split(' ').map(str::to_owned).collect_vec();
        for (own, other, expected) in [
            ("a b c d", "b c", 2),
            ("b c", "a b c d", 2),
            ("a b c d", "c d e", 2),
            ("a b c d", "z a b", 2),
            ("a b c d", "d e", 1),
            ("a b c d", "x b c y", 0),
            ("a b c d", "c", 1),
        ] {
            assert_eq!(shared_words(&words(own), &[&words(other)]), expected, "{own} and {other}");
        }
    }
}
