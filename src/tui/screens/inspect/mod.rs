//! Shows one run step by step, and takes the user's answers about it.

mod answers;
mod dispute;
mod find;
mod label;
mod outline;
mod outline_view;
mod pane_text;
mod panes;
mod reader;
mod render;
mod screenshots;
mod sheets;
mod structure;
mod task;

use crate::tui::prelude::*;
use answers::Answers;
use dispute::Dispute;
use outline::Outline;
use pane_text::Scene;
use panes::Panes;
use reader::Reader;
use task::Task;

const THREE_COLUMNS: u16 = 116;

#[derive(Default)]
pub struct InspectScreen {
    reader: Reader,
    outline: Outline,
    panes: Panes,
    answers: Answers,
    came_from: Option<ScreenId>,
    /// The open run is the last of those that have been visited.
    visited: Vec<RunIndex>,
    /// The user went from these steps to the source of a value.
    returns: Vec<StepNumber>,
    task: Task,
    dispute: Option<Dispute>,
    outline_area: Rect,
    label_area: Option<LabelArea>,
}

#[derive(Clone, Copy)]
enum LabelArea {
    Pane(Rect),
    Strips { others: Rect, own: Rect },
}

impl Screen for InspectScreen {
    fn update(&mut self, action: Action, cx: &Context, out: &mut Effects) {
        let Some(run) = cx.open_run() else { return };
        let Self { reader, outline, panes, .. } = self;
        let step = reader.step();
        match action {
            _ if panes.update(&action, reader, cx, out) => {}
            _ if self.answers.update(&action, step, cx, out) => {}
            Action::Take(rater) => answers::take(&rater, run, step, cx, out),
            Action::Back if reader.find.is_open => self.close_find(),
            Action::Back if outline.listing != Listing::Steps => self.toggle_listing(Listing::Steps, cx),
            Action::Back => out.act(Action::Go(self.came_from.unwrap_or(RUNS))),
            Action::List(listing) => self.toggle_listing(listing, cx),
            Action::PickOther if outline.other().is_some() => self.toggle_listing(Listing::Steps, cx),
            Action::Find => reader.find.open(),
            Action::NextHit | Action::PreviousHit => self.go_to_match(action == Action::NextHit, cx, out),
            Action::CitedStep => self.go_to_cited_step(run, cx, out),
            Action::ToSource => self.go_to_source(cx, out),
            Action::FromSource => {
                self.returns.pop().into_iter().for_each(|to| outline.move_to(to, reader, cx))
            }
            Action::NetDiff => sheets::pick_file(outline.entry(), step, cx, out),
            Action::NetDiffOf(path) => sheets::show_net_diff(path, step, panes.is_side_by_side, cx, out),
            Action::Raw => sheets::show_raw(run, step, cx, out),
            Action::Hand(Outlet::Viewer) => panes.screenshots.open_outside(reader, cx, out),
            Action::Hand(outlet) => {
                out.push(Effect::Gather(outlet, pane_text::whole(panes.focus, Scene { outline, reader, cx })))
            }
            Action::NextRun | Action::PreviousRun => {
                let row = cx.list.cursor.checked_add_signed(if action == Action::NextRun { 1 } else { -1 });
                match row.and_then(|row| cx.list.hits.get(row)) {
                    Some(hit) => out.open(hit.run, None),
                    None => out.hint("The list ends here."),
                }
            }
            Action::RunBefore => {
                let [.., before, _] = self.visited[..] else {
                    return out.hint("No run was open before this one.");
                };
                self.visited.pop();
                let label = cx.session.own_label(before);
                out.open(before, label.and_then(|label| verdicts::cited_steps(label).next()));
            }
            Action::Skip => {
                if !cx.session.has_tag(run, SKIPPED) && !cx.session.is_labelled(run) {
                    out.act(Action::Give(TAGS.into(), SKIPPED.into()));
                }
                out.push(Effect::Queue(Action::NextUnlabelled));
            }
            other => outline.update(other, reader, cx, out),
        }
    }

    fn input(&mut self, input: &Input, cx: &Context, out: &mut Effects) -> bool {
        let (key, find) = (input.key_name(), &mut self.reader.find);
        if !find.is_typing() {
            return self.panes.focus == Pane::Screen && self.panes.screenshots.pan(&key);
        }
        match key.as_str() {
            "Enter" if find.keep() => {}
            "Enter" | "Esc" => self.close_find(),
            "Down" | "Up" => self.go_to_match(key == "Down", cx, out),
            _ => find.edit(input, cx, out),
        }
        true
    }

    fn on_change(&mut self, change: &Change, cx: &Context, _: &mut Effects) {
        self.reader.on_change(change);
        self.panes.on_change(change);
        match *change {
            Change::Work => self.visited.clear(),
            Change::Saved(run, ref fields) => self.answers.drop_drafts(run, fields),
            Change::Opened { run, from, .. } => {
                self.came_from = if from == INSPECT { self.came_from } else { Some(from) };
                if self.visited.last() != Some(&run) {
                    self.visited.push(run);
                }
                self.returns.clear();
                self.outline.clear();
                self.settle(cx);
            }
            Change::Navigated | Change::RunLoaded { .. } => self.settle(cx),
            _ => {}
        }
    }

    fn refresh(&mut self, cx: &Context, out: &mut Effects) {
        if self.reader.refresh_structure(cx, out) {
            if self.reader.has_flow_or_planted_text(cx) {
                self.panes.outdate();
            }
            self.settle(cx);
        }
        if let Some(step) = self.reader.find.receive(self.reader.step()) {
            self.outline.move_to(step, &mut self.reader, cx);
            if self.outline.only == Only::Matches {
                self.outline.list_again(&mut self.reader, cx);
            }
        }
        if self.outline.receive_comparison(&mut self.reader, cx, out) {
            self.panes.focus = Pane::Step;
            self.panes.show_listing();
        }
        self.panes.refresh(&mut self.reader);
    }

    fn must_wait(&self, input: &Input, cx: &Context) -> bool {
        let (reader, find) = (&self.reader, &self.reader.find);
        let action = || cx.keys().action(&input.key_name());
        let needs_structure =
            || matches!(action(), Some(Action::List(_) | Action::ToSource | Action::FoldGroup));
        let lacks_structure = cx.loaded_run().is_some() && reader.structure(cx).is_none();
        let is_loading = cx.loading_outcome().is_none() || cx.list.is_awaited;
        let is_unready = || find.is_searching() || (lacks_structure && needs_structure());
        cx.screen == INSPECT && (is_loading || (!find.is_typing() && is_unready()))
    }

    fn layout(&mut self, area: Rect, cx: &Context, out: &mut Effects) {
        let Some(run) = cx.open_run() else { return };
        let Self { reader, outline, panes, .. } = self;
        let body;
        (self.task, body) = Task::layout(area, cx.summary(run), reader.query(cx));
        self.dispute = Dispute::layout(body, run, cx);
        let body = self.dispute.as_ref().map_or(body, |dispute| dispute.above);
        let (has_label, is_steps) = (!cx.session.is_adjudicating(), outline.listing == Listing::Steps);
        let outline_cells = match panes.focus {
            Pane::List => body.width,
            _ if panes.is_zoomed => 0,
            _ if is_steps => (body.width * 23 / 100).clamp(28, 48).min(body.width * 2 / 5),
            _ => (body.width / 2).min(70),
        };
        if body.width < THREE_COLUMNS + if is_steps { 0 } else { 54 } || panes.is_zoomed {
            let strip = Length(has_label.into());
            let [above, others, own] = Layout::vertical([Fill(1), strip, strip]).areas(body);
            let [left, tabs] = Layout::horizontal([Length(outline_cells), Fill(1)]).areas(above);
            (self.outline_area, self.label_area) = (left, Some(LabelArea::Strips { others, own }));
            panes.layout_tabs(tabs, Scene { outline, reader, cx }, out);
        } else {
            let side_cells = (body.width * 22 / 100).clamp(34, 52);
            let [left, middle, side] =
                Layout::horizontal([Length(outline_cells), Fill(1), Length(side_cells)]).areas(body);
            let label_rows = if has_label { label::height(cx, run, side.width) } else { 0 };
            let [verdicts, own] = split_below(side, label_rows.min(side.height * 3 / 5));
            (self.outline_area, self.label_area) = (left, Some(LabelArea::Pane(own)));
            panes.layout_columns([middle, verdicts], Scene { outline, reader, cx }, out);
        }
        outline.layout(self.outline_area);
    }

    fn view(&self, canvas: &mut Canvas<'_>, cx: &Context) {
        let Some(run) = cx.open_run() else { return };
        self.task.view(canvas);
        self.dispute.iter().for_each(|dispute| dispute.view(canvas, cx));
        let scene = Scene { outline: &self.outline, reader: &self.reader, cx };
        outline_view::view(canvas, self.outline_area, self.panes.focus == Pane::List, scene);
        self.panes.view(canvas, scene);
        match self.label_area {
            None => {}
            Some(LabelArea::Pane(area)) => label::pane(canvas, area, cx, run),
            Some(LabelArea::Strips { others, own }) => {
                label::verdicts_strip(canvas, padded(others), cx, run);
                label::strip(canvas, padded(own), cx, run);
            }
        }
    }

    fn footer(&self, canvas: &mut Canvas<'_>, area: Rect, cx: &Context) {
        if self.reader.find.is_open {
            return self.reader.find.view(canvas, area);
        }
        let answering = answers::worth_a_hint(cx, area.width);
        let mut hints = vec![(Action::Down, "step")];
        hints.extend(answering.iter().map(|shortcut| (shortcut.action.clone(), shortcut.about.as_str())));
        hints.push((Action::NextUnlabelled, "next run"));
        if matches!(cx.session.settings.work, Work::Queue(_)) {
            hints.extend([(Action::Skip, "skip"), (Action::Flag, "flag")]);
            hints.extend([(Action::Guidelines, "guidelines"), (Action::RunBefore, "run before")]);
        }
        hints.extend([
            (Action::Undo, "undo"),
            (Action::NextPane, "pane"),
            (Action::List(Listing::Ledger), "ledger"),
            (Action::List(Listing::Flow), "flow"),
            (Action::CitedStep, "cited step"),
            (Action::PageDown, "scroll"),
            (Action::Back, "back"),
            (Action::HideVerdicts, if cx.session.is_blind() { "show verdicts" } else { "blind" }),
            (Action::Details, "task"),
            (Action::Zoom, "zoom"),
            (Action::Find, "find"),
            (Action::Quit, "quit"),
        ]);
        action_hints(canvas, area, &cx.keys(), &hints);
    }

    fn remember(&self, cx: &Context) -> Option<(&'static str, Value)> {
        (cx.run_in_view() == cx.last_opened).then(|| ("step", self.reader.step().0.into()))
    }

    fn restore(&mut self, remembered: &Map<String, Value>, _: &Context) {
        self.reader.show(recall(remembered, "step"));
    }
}

impl InspectScreen {
    /// Chooses the step and lists the rows, once the open run is loaded.
    fn settle(&mut self, cx: &Context) {
        if cx.screen == INSPECT && cx.loaded_run().is_some() {
            self.reader.settle(cx);
            self.outline.list_again(&mut self.reader, cx);
        }
    }

    fn close_find(&mut self) {
        self.reader.find.close();
        self.panes.outdate();
    }

    fn toggle_listing(&mut self, listing: Listing, cx: &Context) {
        self.outline.toggle(listing, &mut self.reader, cx);
        self.panes.show_listing();
    }

    fn go_to_match(&mut self, forwards: bool, cx: &Context, out: &mut Effects) {
        if self.panes.page(Pane::Step).seek(forwards) {
            return;
        }
        let (steps, here) = (self.reader.matching_steps(cx), self.reader.step());
        let next = if forwards {
            steps.iter().find(|step| **step > here).or(steps.first())
        } else {
            steps.iter().rfind(|step| **step < here).or(steps.last())
        };
        match next.copied() {
            Some(step) => self.outline.move_to(step, &mut self.reader, cx),
            None => out.hint("No step of this run matches. Press / to find text in it."),
        }
    }

    fn go_to_cited_step(&mut self, run: RunIndex, cx: &Context, out: &mut Effects) {
        let (labels, here) = (cx.study().runs[run].labels.iter(), self.reader.step());
        let cited = labels.flat_map(|label| verdicts::cited_steps(label).map(move |step| (step, label)));
        let next = cited.min_set_by_key(|(step, _)| (*step <= here, *step));
        let step = match next.first() {
            Some((step, _)) => *step,
            None if cx.session.hides(run) => return out.hint("Verdicts are hidden."),
            None => return out.hint("No rater cites a step of this run."),
        };
        let names = next.iter().map(|(_, label)| cx.study().short_name(&label.rater)).join(", ");
        out.say(Tone::Text, format!("Step {step} is cited by {names}."));
        self.outline.move_to(step, &mut self.reader, cx);
    }

    fn go_to_source(&mut self, cx: &Context, out: &mut Effects) {
        let (here, chosen) = (self.reader.step(), self.outline.entry().and_then(|entry| entry.source));
        let edges = self.reader.structure(cx).into_iter().flat_map(|structure| structure.edges_into(here));
        let likeliest = edges.min_by_key(|edge| (Some(edge.from_step) != chosen, !edge.only_from_tool));
        let Some(edge) = likeliest.cloned() else {
            return out.hint("No value in this step's calls comes from an earlier result.");
        };
        self.returns.push(here);
        self.outline.move_to(edge.from_step, &mut self.reader, cx);
        self.reader.followed_value = Some(Query::literal(&edge.value));
        self.panes.focus = Pane::Step;
        let value = text::one_line(&edge.value, 40);
        out.say(Tone::Text, format!("Step {here} took {value} from here. > goes back."));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tui::fixture::Fixture;

    #[test]
    fn actions_move_the_focus_and_zoom() {
        let Fixture { cx, out, .. } = &mut Fixture::new();
        (cx.screen, cx.last_opened) = (INSPECT, Some(3.into()));
        for (actions, focus, is_zoomed) in [
            (vec![Action::NextPane], Pane::Changes, false),
            (vec![Action::PreviousPane], Pane::Verdicts, false),
            (vec![Action::Zoom, Action::PreviousPane], Pane::List, true),
            (vec![Action::Zoom, Action::PreviousPane, Action::Back], Pane::Step, false),
        ] {
            let mut screen = InspectScreen::default();
            actions.into_iter().for_each(|action| screen.update(action, cx, out));
            let found = (screen.panes.focus, screen.panes.is_zoomed, out.take().len());
            assert_eq!(found, (focus, is_zoomed, 0));
        }
    }
}
