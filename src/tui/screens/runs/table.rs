//! Draws a row for each run and each group in sight.

use super::columns::{Chosen, Columns, Content, GAP, key_heading};
use super::cursor::Cursor;
use super::folds::Row;
use super::in_sight::InSight;
use super::sameness::Sameness;
use super::{cells as words, did, empty};
use crate::discover::Why;
use crate::report::snippet;
use crate::tui::context::{Group, SortKey};
use crate::tui::prelude::*;

/// The pointer and the mark of the user's progress stand before the columns.
const MARGIN: u16 = 3;
/// Nobody keeps in mind which runs a larger group holds.
const MEMORABLE_GROUP: usize = 100;

#[derive(Default)]
pub struct Table {
    pub cursor: Cursor,
    pub columns: Columns,
    pub sameness: Sameness,
    did: InSight,
    snippets: InSight,
    /// Each row in sight, with its index among all rows.
    shown: Vec<(usize, Row)>,
    lines_per_row: usize,
    area: Rect,
}

impl Table {
    pub fn on_change(&mut self, change: &Change, cx: &Context, out: &Effects) {
        if matches!(change, Change::Listed { was_awaited: true, .. } | Change::View) {
            self.snippets.clear();
        }
        self.cursor.on_change(change, cx);
        self.sameness.on_change(change, cx, out);
    }

    pub fn fit_columns(&mut self, chosen: &Chosen, cx: &Context) {
        self.columns = Columns::new(chosen, bordered(self.area).width.saturating_sub(MARGIN).into(), cx);
    }

    pub fn layout(&mut self, area: Rect, chosen: &Chosen, cx: &Context, out: &mut Effects) {
        let (list, cursor) = (&cx.list, &mut self.cursor);
        cursor.reveal(cx);
        let (index, rows) = (cursor.index(cx), cursor.rows(cx));
        // A search in steps, or a ranking, gives each run a second line that says why it is here.
        let has_snippets =
            (list.query.looks_at_steps() || list.ranking.is_some()) && rows > list.groups.all.len();
        (self.area, self.lines_per_row) = (area, 1 + usize::from(has_snippets));
        cursor.window.fit(
            index,
            rows,
            usize::from(bordered(area).height.saturating_sub(1)) / self.lines_per_row,
        );
        self.shown = cursor.window.rows().map(|index| (index, cursor.row(index, cx))).collect();
        // A group's heading stays at the top while its runs scroll under it.
        if let Some(&(top, Row::Run(hit))) = self.shown.first()
            && let Some(group) = list.groups.around(hit).filter(|_| top != index)
        {
            self.shown[0] = (cursor.folds.row_of_heading(group, &list.groups.all), Row::Heading(group));
        }
        self.fit_columns(chosen, cx);

        let (mut hits, mut told) = (Vec::new(), Vec::new());
        for (_, row) in &self.shown {
            match *row {
                Row::Run(hit) => hits.push(&list.hits[hit]),
                Row::Heading(group) => told.extend(given_away(&list.groups.all[group], cx)),
            }
        }
        out.push(Effect::Seen(
            hits.iter().copied().chain(told).map(|hit| hit.run).chain(list.selected()).collect(),
        ));
        if self.columns.has(&Content::Did) {
            self.did.fetch(&hits, cx, out, |run, _| did::line(&run.steps));
        }
        if has_snippets {
            let (query, ranking) = (list.query.clone(), list.ranking.clone());
            self.snippets.fetch(&hits, cx, out, move |run, hit| {
                let reasons = ranking.iter().flat_map(|ranking| ranking.why(run, hit.run));
                let reason = |why: Why| {
                    [
                        span(Tone::Code, format!("{} ", why.step)),
                        span(Tone::Muted, text::one_line(&why.text, 200) + "  "),
                    ]
                };
                chain(reasons.flat_map(reason), snippet::line(run, &hit.steps(), &query)).collect()
            });
        }
    }

    pub fn view(&self, canvas: &mut Canvas<'_>, is_typing: bool, cx: &Context) {
        let inside = canvas.pane(self.area, &title(cx, is_typing), !is_typing);
        if cx.list.hits.is_empty() {
            return empty::view(canvas, text_area(self.area), cx);
        }
        self.view_foot(canvas, cx);
        self.view_headings(canvas, after(row(inside, 0), MARGIN), cx);
        let selected = self.cursor.index(cx);
        for (line, &(index, shown)) in self.shown.iter().enumerate() {
            let [area, below] = [1, 2].map(|offset| row(inside, line * self.lines_per_row + offset));
            let rest = canvas.line(area, &[pointer(index == selected)]);
            match shown {
                Row::Heading(group) => self.view_group(canvas, rest, group, cx),
                Row::Run(hit) => {
                    let run = cx.list.hits[hit].run;
                    self.view_run(canvas, rest, run, cx);
                    if self.lines_per_row > 1 {
                        canvas.button(after(below, MARGIN + 2), self.snippets.get(run), Action::Row(index));
                    }
                }
            }
            canvas.list_row(area, index, index == selected);
        }
    }

    fn view_headings(&self, canvas: &mut Canvas<'_>, mut rest: Rect, cx: &Context) {
        let sort = &cx.list.sort;
        for column in &self.columns.shown {
            let key = column.content.sort_key();
            let heading = if key.as_ref() == Some(&sort.key) {
                let name = text::truncate(&column.heading, column.cells.saturating_sub(1).max(3));
                span(Tone::Accent, name + if sort.reversed { "▴" } else { "▾" })
            } else {
                span(Tone::Muted, &column.heading)
            };
            canvas.button(
                within(rest, cells(column.cells)),
                &[heading],
                key.map_or(Action::Nothing, Action::SortBy),
            );
            rest = after(rest, cells(column.cells + GAP));
        }
    }

    fn view_run(&self, canvas: &mut Canvas<'_>, area: Rect, run: RunIndex, cx: &Context) {
        let mut rest = canvas.line(area, &[words::progress(&cx.session, run)]);
        for (at, column) in self.columns.shown.iter().enumerate() {
            // Texts end a cell early, so that they do not run into the next column.
            let is_text = matches!(column.content, Content::Task | Content::Key(_) | Content::Did);
            let mut cell = within(rest, cells(column.cells - usize::from(is_text)));
            if at == 0 && cx.summary(run).crash.is_some() {
                cell = canvas.text(cell, Tone::Warning, "↯ ");
            }
            canvas.line(cell, &words::of_run(run, column, cell.width.into(), &self.did, cx));
            rest = after(rest, cells(column.cells + GAP));
        }
    }

    fn view_group(&self, canvas: &mut Canvas<'_>, area: Rect, number: usize, cx: &Context) {
        let group = &cx.list.groups.all[number];
        let rest =
            canvas.text(area, Tone::Heading, if self.cursor.folds.is_open(number) { "▿ " } else { "▹ " });
        let rest = canvas.line_right(rest, &words::group_counts(group, cx));
        canvas.line(rest, &[words::group_name(group, rest.width.into(), cx)]);
    }

    fn view_foot(&self, canvas: &mut Canvas<'_>, cx: &Context) {
        let (list, mut parts) = (&cx.list, Vec::new());
        if self.columns.crowded_out > 0 {
            parts.push(format!("+{}", text::count(self.columns.crowded_out, "rater")));
        }
        parts.extend((!list.is_partial).then(|| format!("{}/{}", list.cursor + 1, list.hits.len())));
        let right = parts.join(" · ");
        canvas.foot(self.area, &right);
        let room = usize::from(lower_border(self.area).width).saturating_sub(text::width(&right) + 5);
        if !self.sameness.text.is_empty() {
            let same = text::truncate(&format!("all: {}", self.sameness.text), room);
            canvas.text(lower_border(self.area), Tone::Muted, format!(" {same} "));
        }
    }
}

/// A count of all or none tells each run's verdict, so a later label of these runs is not blind.
fn given_away<'a>(group: &Group, cx: &'a Context) -> &'a [Hit] {
    let is_unanimous = group.answered > 0 && [0, group.answered].contains(&group.yes);
    if is_unanimous && group.hits.len() <= MEMORABLE_GROUP { &cx.list.hits[group.hits.clone()] } else { &[] }
}

fn title(cx: &Context, is_typing: bool) -> String {
    let list = &cx.list;
    let all = list.subset.as_ref().map_or(&cx.session.snapshot.runs, |subset| &subset.runs).len();
    let mut parts = vec![match list.hits.len() {
        found if list.is_partial || (list.is_awaited && found == 0) => "Runs".to_owned(),
        found if list.is_narrowed => format!("{found} of {}", text::count(all, "run")),
        found => text::count(found, "run"),
    }];
    if list.mistake.is_some() && !is_typing {
        parts.push("for the last valid search".to_owned());
    }
    parts.extend(list.subset.as_ref().map(|subset| subset.title.clone()));
    if let groups @ 1.. = list.groups.all.len() {
        parts.push(format!("{} by {}", text::count(groups, "group"), key_heading(&list.groups.key)));
        let counted = list.groups.counted.iter();
        parts.extend(
            counted.map(|(rater, field)| format!("{} by {}", field.say(YES), cx.study().short_name(rater))),
        );
    }
    if let Some((run, step)) = list.ranking.as_ref().and_then(|ranking| ranking.likeness_to()) {
        let step = step.map(|step| format!("step {step} of ")).unwrap_or_default();
        parts.push(format!("most like {step}{}", text::end_of(&cx.summary(run).name, 40)));
    } else if list.sort.key != SortKey::Import || list.sort.reversed {
        let order = if list.sort.reversed { ", reversed" } else { "" };
        parts.push(format!("sorted by {}{order}", key_heading(list.sort.key.name())));
    }
    parts.join(" · ")
}
