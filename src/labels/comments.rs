//! Lists the comments that people have left on a run, each with its replies.

use itertools::Itertools;

use crate::model::{
    ADJUDICATION, Answer, FLAG_REASON, FLAGGED, FieldKind, Label, Mark, Per, REPLIES, RatedRun, RaterKind,
    Scheme, StepNumber, StepRef, TextSpan,
};
use crate::text;

/// A reply repeats this much of the comment that it answers, and is found again by it.
const QUOTED_CELLS: usize = 80;

/// A flag, a note, or a comment on a step or a span.
pub struct Comment<'a> {
    pub author: &'a str,
    pub step: Option<StepNumber>,
    pub is_flag: bool,
    pub text: &'a str,
    /// Each reply with its author, oldest first.
    pub replies: Vec<(&'a str, &'a TextSpan)>,
}

impl Comment<'_> {
    pub fn quote(&self) -> String {
        Self::quote_of(self.text)
    }

    pub fn quote_of(comment: &str) -> String {
        text::one_line(comment, QUOTED_CELLS)
    }

    /// Makes a reply, which lies on the comment's step or else on the first.
    pub fn reply(&self, run: &RatedRun, words: &str) -> anyhow::Result<Mark> {
        let at = run.summary.step(self.step.unwrap_or(StepNumber(1)))?;
        let time = format!("{:.3}", jiff::Timestamp::now());
        let reply = TextSpan { quote: self.quote(), comment: words.to_owned(), time, ..TextSpan::default() };
        Ok(Mark { at, value: Answer::Spans(vec![reply]) })
    }

    /// Whether somebody else has had the last word.
    pub fn is_answered(&self) -> bool {
        self.replies.last().is_some_and(|(author, _)| *author != self.author)
    }
}

pub fn comments<'a>(run: &'a RatedRun, scheme: &Scheme) -> Vec<Comment<'a>> {
    let people =
        || run.labels.iter().filter(|label| label.kind == RaterKind::Human || label.rater == ADJUDICATION);
    let mut comments: Vec<Comment<'a>> = people().flat_map(|label| of_label(label, scheme)).collect();
    for comment in &mut comments {
        let (quote, step) = (comment.quote(), comment.step);
        for label in people() {
            let answers = |(at, reply): &(&StepRef, &TextSpan)| {
                reply.quote == quote && step.is_none_or(|own| own == at.step)
            };
            comment
                .replies
                .extend(label.spans(REPLIES).filter(answers).map(|(_, reply)| (label.rater.as_str(), reply)));
        }
        comment.replies.sort_by_key(|(_, reply)| &reply.time);
    }
    comments
}

fn of_label<'a>(label: &'a Label, scheme: &Scheme) -> Vec<Comment<'a>> {
    let comment =
        |step, text| Comment { author: &label.rater, step, is_flag: false, text, replies: Vec::new() };
    let mut comments = Vec::new();
    if label.has_tag(FLAGGED) {
        comments.push(Comment {
            is_flag: true,
            ..comment(None, label.word(FLAG_REASON).unwrap_or("no reason was given"))
        });
    }
    for field in scheme.fields.iter().filter(|field| ![FLAG_REASON, REPLIES].contains(&field.name.as_str())) {
        match (field.kind, field.per) {
            (FieldKind::Text, Per::Run) => {
                let notes = label.each_round().iter().filter_map(|round| round.word(&field.name));
                comments.extend(notes.dedup().map(|text| comment(None, text)))
            }
            (FieldKind::Text, Per::Step) => {
                let marks = label.marks(&field.name).iter();
                comments.extend(
                    marks.filter_map(|mark| Some(comment(Some(mark.at.step), mark.value.as_word()?))),
                );
            }
            (FieldKind::Spans, _) => {
                let said = label.spans(&field.name).filter(|(_, span)| !span.comment.is_empty());
                comments.extend(said.map(|(at, span)| comment(Some(at.step), &span.comment)));
            }
            _ => {}
        }
    }
    comments
}
