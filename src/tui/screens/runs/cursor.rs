//! Moves through the table's rows. The shared cursor is always on a run, which a heading may stand for.

use super::folds::{Folds, Row};
use crate::tui::prelude::*;

#[derive(Default)]
pub struct Cursor {
    pub folds: Folds,
    pub window: Window,
    is_on_heading: bool,
    /// Inspect has been at a run, whose group must be open when the list is next shown.
    must_reveal: bool,
}

impl Cursor {
    pub fn rows(&self, cx: &Context) -> usize {
        match &cx.list.groups.all[..] {
            [] => cx.list.hits.len(),
            groups => self.folds.row_of_heading(groups.len(), groups),
        }
    }

    pub fn row(&self, index: usize, cx: &Context) -> Row {
        self.folds.row(index, &cx.list.groups.all)
    }

    /// The group whose heading is selected.
    pub fn heading(&self, cx: &Context) -> Option<usize> {
        cx.list
            .groups
            .around(cx.list.cursor)
            .filter(|group| self.is_on_heading || !self.folds.is_open(*group))
    }

    pub fn index(&self, cx: &Context) -> usize {
        let (groups, hit) = (&cx.list.groups, cx.list.cursor);
        let Some(group) = groups.around(hit) else { return hit };
        let below = if self.heading(cx).is_some() { 0 } else { 1 + hit - groups.all[group].hits.start };
        self.folds.row_of_heading(group, &groups.all) + below
    }

    /// Moves or folds, and says whether the cursor was sent to a row.
    pub fn update(&mut self, action: &Action, cx: &Context, out: &mut Effects) -> bool {
        let (groups, own) = (&cx.list.groups.all, cx.list.groups.around(cx.list.cursor));
        match (action, own) {
            (Action::Left | Action::Right | Action::FoldGroup, None) => out.hint(format!(
                "Group the runs first, with {}.",
                cx.keys().key(&Action::PickGroup).unwrap_or(":")
            )),
            (Action::FoldGroup, _) => {
                self.is_on_heading = true;
                self.folds.toggle_all(groups);
            }
            (Action::Left | Action::Right | Action::Open, Some(group)) => {
                let opens =
                    *action == Action::Right || (*action == Action::Open && !self.folds.is_open(group));
                self.is_on_heading = self.heading(cx).is_some() || !opens;
                self.folds.set_open(group, opens, groups);
            }
            _ => {
                let Some(index) = self.window.moved(action, self.index(cx), self.rows(cx)) else {
                    return false;
                };
                let hit;
                (hit, self.is_on_heading) = match self.row(index, cx) {
                    Row::Heading(group) => (groups[group].hits.start, true),
                    Row::Run(hit) => (hit, false),
                };
                out.list(ListChange::Cursor(hit));
                return true;
            }
        }
        false
    }

    pub fn on_change(&mut self, change: &Change, cx: &Context) {
        match change {
            Change::Listed { was_awaited, .. } => {
                self.folds.renumber(&cx.list.groups.all);
                self.is_on_heading &= !was_awaited;
            }
            Change::Opened { .. } => self.must_reveal = true,
            _ => {}
        }
    }

    pub fn reveal(&mut self, cx: &Context) {
        if std::mem::take(&mut self.must_reveal)
            && let Some(group) = cx.list.groups.around(cx.list.cursor)
        {
            self.folds.set_open(group, true, &cx.list.groups.all);
            self.is_on_heading = false;
        }
    }
}
