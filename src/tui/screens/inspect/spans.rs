//! Turns selected words into a span with a code and a comment, and takes a span away.

use crate::model::{Answer, Mark, SPANS, TextSpan};
use crate::tui::prelude::*;

#[derive(Default)]
pub struct Spans {
    /// These words wait for their code and their comment.
    pub selected: Option<(StepNumber, TextSpan)>,
    /// The codes that anybody has used, of which the user's own study may hide some.
    codes: Request<Vec<(String, usize)>>,
}

impl Spans {
    pub fn is_pending(&self) -> bool {
        self.codes.is_pending()
    }

    /// Returns whether the action was one of its own.
    pub fn update(
        &mut self,
        action: &Action,
        (run, step): (RunIndex, StepNumber),
        cx: &Context,
        out: &mut Effects,
    ) -> bool {
        let Some(field) = cx.scheme().field(SPANS) else { return false };
        let own = cx.session.own_label(run);
        let given = own.and_then(|label| label.answers.get(SPANS));
        match action {
            Action::AttachSpan => self.codes.start_on_workspace(&out.background, |worker| {
                let study = worker.workspace.study();
                let in_use =
                    study.scheme.field(SPANS).into_iter().flat_map(|field| study.categories_in_use(field));
                in_use.map(|(code, labels)| (code.to_owned(), labels)).collect()
            }),
            Action::CodeSpan(code) => {
                let Some((_, span)) = &mut self.selected else { return true };
                span.code.clone_from(code);
                out.show(
                    Editor::question(format!("A comment on {span}, if any"), "", Action::SaveSpan).wrapping(),
                );
            }
            Action::SaveSpan(comment) => {
                let Some((step, span)) = self.selected.take() else { return true };
                let value = Answer::Spans(vec![TextSpan { comment: comment.clone(), ..span }]);
                if let Some(at) = out.or_report(cx.summary(run).step(step)) {
                    out.push(Effect::Save(
                        run,
                        step,
                        vec![(SPANS.to_owned(), labels::with_item(field, given, Mark { at, value }))],
                    ));
                }
            }
            Action::RemoveSpan(index) => {
                let Some((at, span)) = own.and_then(|label| label.spans(SPANS).nth(*index)) else {
                    return true;
                };
                let removed = Answer::Marks(vec![Mark { at: *at, value: Answer::Spans(vec![span.clone()]) }]);
                let rest = labels::rebased(field, [Some(&removed), None], given);
                out.push(Effect::Save(run, step, vec![(SPANS.to_owned(), rest)]));
            }
            _ => return false,
        }
        true
    }

    pub fn refresh(&mut self, out: &mut Effects) {
        let Some(codes) = self.codes.take() else { return };
        let none = Item::new("(no code)", Action::CodeSpan(String::new()));
        let item = |(code, _): (String, usize)| Item::new(&code, Action::CodeSpan(code.clone()));
        let codes = codes.into_iter().sorted_by_key(|(_, labels)| std::cmp::Reverse(*labels)).map(item);
        let create = |code: &str| Item::new(code, Action::CodeSpan(code.to_owned())).about("a new code");
        out.show(Menu::open_ended("Code", chain([none], codes), create));
    }
}

/// Offers the user's own spans in the open run for removal.
pub fn pick_to_remove(run: RunIndex, cx: &Context, out: &mut Effects) {
    let spans = cx.session.own_label(run).into_iter().flat_map(|label| label.spans(SPANS)).enumerate();
    let items = spans.map(|(index, (at, span))| {
        Item::new(format!("step {}", at.step), Action::RemoveSpan(index)).about(span.to_string())
    });
    match items.collect_vec() {
        none if none.is_empty() => out.hint("You have no span in this run."),
        items => out.show(Menu::new("Take a span away", items)),
    }
}
