//! Shows the guidelines: when they are asked for, at a person's first start in a study, and when they have changed.

use super::prelude::*;
use crate::report::guidelines;
use crate::workspace::Unread;

#[derive(Default)]
pub struct Guidance {
    request: Request<Option<Reading>>,
}

struct Reading {
    unread: Option<Unread>,
    examples: Vec<(Run, Label)>,
}

impl Guidance {
    pub fn is_pending(&self) -> bool {
        self.request.is_pending()
    }

    /// Unless they are asked for, they are shown only to someone who has not read them as they are now.
    pub fn show(&mut self, is_asked: bool, cx: &Context, out: &Effects) {
        let ViewSettings { user, work, .. } = cx.session.settings.clone();
        self.request.start_on_workspace(&out.background, move |worker| {
            let workspace = &worker.workspace;
            let (unread, examples) = (workspace.unread_guidelines(&user), workspace.examples_for(&user));
            // Someone who only looks through their own logs has joined no study.
            let is_in_study = !examples.is_empty()
                || matches!(&work, Work::Queue(name) if workspace.study().find_queue(name).is_ok_and(|queue| !queue.is_hunt()));
            let is_due = unread.as_ref().is_some_and(|unread| is_in_study || *unread != Unread::Everything);
            if !is_asked && !is_due {
                return None;
            }
            // A failure is harmless: they are then shown once more.
            let _ = workspace.note_guidelines_read(&user);
            Some(Reading { unread, examples })
        });
    }

    pub fn refresh(&mut self, cx: &Context, out: &mut Effects) {
        let Some(Some(Reading { unread, examples })) = self.request.take() else { return };
        let (scheme, mut blocks) = (cx.scheme(), Vec::new());
        let mut title = format!("Guidelines: {}, version {}", scheme.name, scheme.version);
        if let Some(Unread::Changes([before, now])) = unread {
            title = format!("The guidelines have changed: version {}", scheme.version);
            blocks.extend(guidelines::changes(&before, &now));
            section(&mut blocks, Block::new(Tone::Heading, "They now say"));
        }
        if !examples.is_empty() {
            blocks.push(Block::new(
                Tone::Muted,
                format!("The questions come first, and then {}.", text::count(examples.len(), "example")),
            ));
        }
        blocks.extend(guidelines::blocks(scheme, keys::spelled_for));
        examples.iter().for_each(|(run, key)| guidelines::example(run, key, scheme, &mut blocks));
        out.show(Sheet::new(title, blocks));
    }
}
