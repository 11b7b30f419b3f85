//! Lets the user answer a comment or a flag on the open run.

use crate::model::{Mark, REPLIES};
use crate::tui::prelude::*;

#[derive(Default)]
pub struct Replies {
    /// A reply without its words for each comment that the menu offers, since more may arrive meanwhile.
    offered: Vec<Mark>,
    chosen: usize,
}

impl Replies {
    /// Returns whether the action was one of its own.
    pub fn update(
        &mut self,
        action: &Action,
        (run, step): (RunIndex, StepNumber),
        cx: &Context,
        out: &mut Effects,
    ) -> bool {
        let Some(field) = cx.scheme().field(REPLIES).filter(|field| field.kind == FieldKind::Spans) else {
            return false;
        };
        match action {
            Action::Ask(name) if name == REPLIES => self.pick(run, step, cx, out),
            Action::AskReply(chosen) => {
                self.chosen = *chosen;
                let quote = self.offered.get(*chosen).and_then(|mark| mark.value.spans().first());
                let title = quote.map(|quote| format!("Your reply to {quote}")).unwrap_or_default();
                out.show(Editor::prompt(title, Action::SaveReply).wrapping());
            }
            Action::SaveReply(words) => {
                let Some(mut reply) = self.offered.get(self.chosen).cloned() else { return true };
                reply.value.spans_mut().into_iter().for_each(|span| span.comment.clone_from(words));
                let given = cx.session.own_label(run).and_then(|label| label.answers.get(REPLIES));
                out.push(Effect::Save(
                    run,
                    step,
                    vec![(REPLIES.to_owned(), labels::with_item(field, given, reply))],
                ));
            }
            _ => return false,
        }
        true
    }

    fn pick(&mut self, run: RunIndex, step: StepNumber, cx: &Context, out: &mut Effects) {
        let run = &cx.study().runs[run];
        let mut comments = labels::comments(run, cx.scheme());
        comments.retain(|comment| comment.author != cx.session.me() || !comment.replies.is_empty());
        comments.sort_by_key(|comment| (comment.step != Some(step), comment.is_answered()));
        let offers =
            comments.iter().filter_map(|comment| Some((comment, comment.reply(run, "").ok()?))).collect_vec();
        let item = |(index, (comment, _)): (usize, &(&labels::Comment<'_>, Mark))| {
            Item::new(comment.author, Action::AskReply(index)).about(comment.text)
        };
        match offers.len() {
            0 => out.hint("Nobody else has commented on this run, as far as you can see."),
            1 => out.act(Action::AskReply(0)),
            _ => out.show(Menu::new("Answer", offers.iter().enumerate().map(item))),
        }
        self.offered = offers.into_iter().map(|(_, reply)| reply).collect();
    }
}
