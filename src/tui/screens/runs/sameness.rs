//! Says once what all the listed runs have in common. The list knows it only of a sample, so it is checked here.

use super::columns::key_heading;
use crate::tui::context::{KeyValue, TASK, Worth};
use crate::tui::prelude::*;

#[derive(Default)]
pub struct Sameness {
    pub text: String,
    request: Request<String>,
}

impl Sameness {
    pub fn on_change(&mut self, change: &Change, cx: &Context, out: &Effects) {
        if matches!(change, Change::View | Change::Listed { was_awaited: true, .. }) {
            self.text.clear();
            self.request.cancel();
        }
        let Change::Listed { .. } = change else { return };
        let same = cx.list.variety.keys.iter().filter(|key| key.worth == Worth::Same);
        let keys = same.map(|key| (key.name.clone(), key.example.clone())).collect_vec();
        if keys.is_empty() || cx.list.hits.len() < 2 || cx.list.is_partial {
            self.request.cancel();
            return self.text.clear();
        }
        let (study, hits) = (Arc::clone(cx.study()), cx.list.runs());
        self.request.start(&out.background, move |_, is_wanted| {
            let holds = |(key, _): &(String, String)| {
                is_wanted() && hits.iter().map(|run| KeyValue::of(&study.runs[*run], key)).all_equal()
            };
            // A format and its framework often have the same name.
            let keys = keys.into_iter().filter(holds).dedup_by(|one, next| one.1 == next.1);
            let say = |(key, value): (String, String)| {
                format!("{} {}", key_heading(&key), text::one_line(&value, if key == TASK { 24 } else { 32 }))
            };
            keys.map(say).join(" · ")
        });
    }

    pub fn refresh(&mut self) {
        if let Some(text) = self.request.take() {
            self.text = text;
        }
    }
}
