//! Shows one run as a continuous transcript, and takes the user's answers about it.

mod answers;
mod areas;
mod coding;
mod curves;
mod dispute;
mod filmstrip;
mod find;
mod jumps;
mod label;
mod outline;
mod outline_view;
mod panes;
mod pins;
mod practice;
mod reader;
mod render;
mod replies;
mod ruling;
mod screenshots;
mod sheets;
mod sides;
mod signs;
mod spans;
mod status;
mod structure;
mod task;
mod transcript;

use crate::model::SPANS;
use crate::report::Style;
use crate::tui::prelude::*;
use answers::Answers;
use areas::{Areas, Content};
use coding::Coding;
use dispute::Dispute;
use label::LabelStrip;
use outline::{Outline, Scene};
use panes::Panes;
use pins::Pins;
use practice::Practice;
use reader::{Motion, Reader};
use replies::Replies;
use sides::Sides;
use spans::Spans;
use task::Task;
use transcript::{Place, Selecting, Transcript};

/// A run of more steps than this gets an outline where there is room.
const SHORT_RUN: usize = 12;
const DIFF_CELLS: u16 = 56;
const SCREENSHOT_CELLS: u16 = 80;

#[derive(Default)]
pub struct InspectScreen {
    reader: Reader,
    outline: Outline,
    transcript: Transcript,
    panes: Panes,
    answers: Answers,
    coding: Coding,
    spans: Spans,
    replies: Replies,
    practice: Practice,
    came_from: Option<ScreenId>,
    /// The open run is the last of those that have been visited.
    visited: Vec<RunIndex>,
    /// The run that the transcript is of, and where the user left each earlier one.
    shown: Option<RunIndex>,
    left: HashMap<RunIndex, (StepNumber, Place, Pins)>,
    /// The user went from these steps to the source of a value.
    returns: Vec<StepNumber>,
    /// Why the open run stands where it does in a ranked list.
    reason: Option<Span>,
    task: Task,
    dispute: Option<Dispute>,
    sides: Option<Sides>,
    label: LabelStrip,
    curves: Rect,
    rules: [Rect; 2],
    areas: Areas,
}

impl Screen for InspectScreen {
    fn update(&mut self, action: Action, cx: &Context, out: &mut Effects) {
        let Some(run) = cx.open_run() else { return };
        let step = self.reader.step();
        match action {
            _ if self.panes.update(
                &action,
                Scene { outline: &self.outline, reader: &self.reader, cx },
                out,
            ) => {}
            Action::Ask(name) if name == SPANS && takes_spans(cx) => self.start_selecting(cx, out),
            _ if self.coding.update(&action, cx, out) => {}
            _ if self.spans.update(&action, (run, step), cx, out) => {}
            _ if self.replies.update(&action, (run, step), cx, out) => {}
            _ if self.answers.update(&action, step, cx, out) => {}
            _ if ruling::update(&action, (run, step), cx, out) => {}
            _ if self.jump(&action, run, cx, out) || self.read(&action, cx, out) => {}
            Action::Take(rater) => answers::take(&rater, run, step, cx, out),
            Action::Back if self.reader.find.is_open => self.close_find(cx),
            Action::Back if self.outline.listing != Listing::Steps => self.toggle_listing(Listing::Steps, cx),
            Action::Back => out.act(Action::Go(self.came_from.unwrap_or(RUNS))),
            Action::List(listing) => self.toggle_listing(listing, cx),
            Action::PickOther if self.outline.other().is_some() => self.toggle_listing(Listing::Steps, cx),
            Action::Find => self.reader.find.open(),
            Action::Similar => {
                out.list(ListChange::Like(cx.summary(run).id, Some(step)));
                out.act(Action::Go(RUNS));
            }
            Action::NetDiff => sheets::pick_file(self.outline.entry(), step, cx, out),
            Action::NetDiffOf(path) => {
                sheets::show_net_diff(path, step, self.transcript.style.is_beside, cx, out)
            }
            Action::Raw => sheets::show_raw(run, step, cx, out),
            Action::Hand(outlet) => {
                let (text, style) =
                    (self.panes.text(self.scene(cx)), Style { is_beside: false, ..self.transcript.style });
                out.push(Effect::Gather(outlet, Arc::new(move |_| (text(style), Query::default()))));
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
                out.open(before, None);
            }
            Action::Skip => {
                if !cx.session.has_tag(run, SKIPPED) && !cx.session.is_labelled(run) {
                    out.act(Action::Give(TAGS.into(), SKIPPED.into()));
                }
                out.push(Effect::Queue(Action::NextUnlabelled));
            }
            other => self.outline.update(other, &mut self.reader, cx, out),
        }
    }

    fn input(&mut self, input: &Input, cx: &Context, out: &mut Effects) -> bool {
        if self.select(input, cx, out) {
            return true;
        }
        if let Input::Mouse(mouse) = input {
            // The wheel scrolls what it is over.
            if self.areas.text.contains((mouse.column, mouse.row).into()) && self.panes.focus != Pane::List {
                self.panes.set_focus(Pane::Step);
            }
            return false;
        }
        let (key, find) = (input.key_name(), &mut self.reader.find);
        if !find.is_typing() {
            return self.panes.focus == Pane::Screen && self.panes.screenshots.pan(&key);
        }
        match key.as_str() {
            "Enter" if find.keep() => {}
            "Enter" | "Esc" => self.close_find(cx),
            "Down" | "Up" => self.go_to_match(key == "Down", cx, out),
            _ => find.edit(input, cx, out),
        }
        true
    }

    fn on_change(&mut self, change: &Change, cx: &Context, out: &mut Effects) {
        let steps_before = self.reader.structure(cx).map(|structure| structure.steps);
        self.reader.on_change(change, cx);
        self.reader.curves.outdate();
        match *change {
            Change::Work => self.visited.clear(),
            Change::Saved(run, ref fields) => {
                self.answers.drop_drafts(run, fields);
                self.practice.on_saved(run, cx, out);
            }
            Change::Query | Change::Snapshot => self.panes.outdate(),
            Change::Opened { run, step, from } => {
                self.came_from = if from == INSPECT { self.came_from } else { Some(from) };
                self.open(run, step, cx);
            }
            Change::Navigated => self.settle(cx),
            Change::RunLoaded { is_same_run } => {
                // The last step of a run that has grown may have gained its result.
                if let (true, Some(_), Some(last)) = (is_same_run, cx.open_run(), steps_before) {
                    self.transcript.place.seen.forget(|step| step.0 >= last.min(cx.steps().len()));
                }
                self.settle(cx);
            }
            _ => {}
        }
    }

    fn refresh(&mut self, cx: &Context, out: &mut Effects) {
        let was_shown_without = self.reader.is_ready(cx) && self.reader.structure(cx).is_none();
        if self.reader.refresh_structure(cx, out) {
            // Steps that were read before their values were known have more to show now.
            if was_shown_without && let Some(structure) = self.reader.structure(cx) {
                self.transcript.place.seen.forget(|step| structure.edges_from(step).next().is_some());
            }
            self.settle(cx);
        }
        if let Some(why) = self.reader.refresh_reason(cx, out) {
            if self.reader.opens_at_reason {
                self.outline.move_to(why.step.max(StepNumber(1)), Motion::Open, &mut self.reader, cx);
            }
            self.reason =
                Some(span(Tone::Code, text::one_line(&format!("why {}: {}", why.step, why.text), 300)));
        }
        if let Some(step) = self.reader.find.receive(self.reader.step()) {
            self.outline.move_to(step, Motion::Jump, &mut self.reader, cx);
            self.settle(cx);
        }
        if self.outline.receive_comparison(&mut self.reader, cx, out) {
            self.panes.close();
        }
        if let Some(motion) = self.reader.take_motion() {
            self.transcript.follow(motion);
            self.panes.follow();
        }
        self.panes.refresh(self.reader.step(), out);
        self.coding.refresh(out);
        self.spans.refresh(out);
    }

    fn must_wait(&self, input: &Input, cx: &Context) -> bool {
        let (reader, find) = (&self.reader, &self.reader.find);
        let action = || cx.keys().action(&input.key_name());
        let needs_structure = || {
            !reader.is_ready(cx)
                || matches!(action(), Some(Action::List(_) | Action::ToSource | Action::FoldGroup))
        };
        let lacks_structure = cx.loaded_run().is_some() && reader.structure(cx).is_none();
        let is_loading = cx.loading_outcome().is_none() || cx.list.is_awaited;
        let is_unready = || {
            reader.awaits_reason()
                || find.is_searching()
                || self.outline.is_aligning()
                || (lacks_structure && needs_structure())
        };
        cx.screen == INSPECT
            && (is_loading
                || self.coding.is_pending()
                || self.spans.is_pending()
                || (!find.is_typing() && is_unready()))
    }

    fn layout(&mut self, screen: Rect, cx: &Context, out: &mut Effects) {
        let Some(run) = cx.open_run() else { return };
        self.reader.curves.refresh(cx);
        let content = self.content(cx);
        let Self { reader, outline, transcript, panes, .. } = self;
        let mut room;
        (self.task, room) = Task::layout(screen, cx.summary(run), self.reason.clone(), reader.query(cx));
        let sides = Sides::layout(room, run, cx);
        (self.sides, room) = sides.map_or((None, room), |(sides, rest)| (Some(sides), rest));
        self.dispute = Dispute::layout(room, run, cx);
        (self.label, room) = match &self.dispute {
            None if !cx.session.is_settling() => LabelStrip::layout(room, run, cx),
            dispute => (LabelStrip::default(), dispute.as_ref().map_or(room, |dispute| dispute.above)),
        };
        let room = panes.pins.layout(room, cx.keys().key(&Action::PreviousPane).unwrap_or_default());
        let lower_rule = Length((self.dispute.is_none() && label::has_verdicts(run, cx)).into());
        let curves = Length(reader.curves.rows().min(room.height / 8));
        let [upper, body, lower, curves] =
            Layout::vertical([Length(1), Fill(1), lower_rule, curves]).areas(room);
        (self.rules, self.curves) = ([upper, lower], curves);
        self.areas = match panes.focus {
            Pane::List => Areas { list: body, ..Areas::default() },
            _ if panes.fills_screen() => Areas::default(),
            _ if outline.is_alone => Areas { list: body, ..Areas::default() },
            _ => Areas::new(body, content),
        };
        outline.layout(self.areas.list);
        let scene = Scene { outline, reader, cx };
        panes.layout(&mut self.areas, body, transcript.style, scene, out);
        transcript.layout([self.areas.text, self.areas.side], screen, scene, out);
    }

    fn view(&self, canvas: &mut Canvas<'_>, cx: &Context) {
        let (Some(run), scene) = (cx.open_run(), self.scene(cx)) else { return };
        self.task.view(canvas);
        self.panes.pins.view(canvas);
        status::view(canvas, self.rules[0], &self.transcript, scene);
        match cx.loading_outcome() {
            Some(Err(error)) => {
                let words = Block::new(Tone::Bad, format!("This run cannot be read: {error}"));
                canvas.blocks(padded(self.areas.text), &[words]);
            }
            _ if !self.reader.is_ready(cx) => {
                _ = canvas.text(padded(self.areas.text), Tone::Muted, "Loading…")
            }
            _ if cx.steps().is_empty() => {
                _ = canvas.text(padded(self.areas.text), Tone::Muted, "This run has no steps.")
            }
            _ => {
                outline_view::view(canvas, self.areas.list, self.areas.text.is_empty(), scene);
                self.transcript.view(canvas, self.areas.bars, scene);
                self.transcript.view_scrollbar(canvas, self.areas.scrollbar, scene);
            }
        }
        self.panes.view(canvas, scene);
        label::view_verdicts(canvas, self.rules[1], run, self.reader.step(), cx);
        self.reader.curves.view(canvas, self.curves, self.reader.step(), cx);
        self.sides.iter().for_each(|sides| sides.view(canvas));
        self.label.view(canvas, self.rules[1].is_empty());
        self.dispute.iter().for_each(|dispute| dispute.view(canvas, cx));
    }

    fn footer(&self, canvas: &mut Canvas<'_>, area: Rect, cx: &Context) {
        if self.reader.find.is_open {
            return self.reader.find.view(canvas, area);
        }
        if let Some(hints) = self.transcript.selection_hints() {
            canvas.line(area, &key_hints(hints));
            return;
        }
        let answering = answers::worth_a_hint(cx, area.width);
        let mut hints = vec![(Action::PageDown, "read on"), (Action::Down, "step")];
        if let Some(review) = &cx.session.review {
            hints.extend(review.takes_rulings.then_some((Action::PickRuling, "rule")));
            hints
                .extend([(Action::NextDisagreement, "next disagreement"), (Action::CitedStep, "cited step")]);
        }
        hints.extend(answering.iter().map(|shortcut| (shortcut.action.clone(), shortcut.about.as_str())));
        hints.push((
            Action::NextUnlabelled,
            if cx.session.review.is_some() { "next to rule" } else { "next run" },
        ));
        if matches!(cx.session.settings.work, Work::Queue(_)) {
            hints.extend([(Action::Skip, "skip"), (Action::Flag, "flag")]);
            hints.extend([(Action::Guidelines, "guidelines"), (Action::RunBefore, "run before")]);
        }
        hints.extend([
            (Action::Open, if self.outline.is_alone { "read" } else { "unfold" }),
            (Action::NextDepth, "depth"),
            (Action::Undo, "undo"),
            (Action::PickPin, "pin"),
            (Action::Ask(SPANS.into()), "select"),
            (Action::NextPane, "pane"),
            (Action::Find, "find"),
            (Action::List(Listing::Ledger), "ledger"),
            (Action::List(Listing::Flow), "flow"),
            (Action::CitedStep, "cited step"),
            (Action::Back, "back"),
            (Action::HideVerdicts, if cx.session.is_blind() { "show verdicts" } else { "blind" }),
            (Action::Details, "task"),
            (Action::Quit, "quit"),
        ]);
        let hints = hints.into_iter().unique_by(|(_, words)| *words).collect_vec();
        action_hints(canvas, area, &cx.keys(), &hints);
    }

    fn is_typing(&self) -> bool {
        self.reader.find.is_typing()
    }

    fn steps_seen(&self) -> Option<usize> {
        Some(self.transcript.place.seen.count())
    }

    fn legend(&self) -> &'static [Sign] {
        signs::LEGEND
    }

    fn remember(&self, cx: &Context) -> Option<(&'static str, Value)> {
        (cx.run_in_view() == cx.last_opened).then(|| ("step", self.reader.step().0.into()))
    }

    fn restore(&mut self, remembered: &Map<String, Value>, _: &Context) {
        self.reader.show(recall(remembered, "step"), Motion::Open);
    }
}

impl InspectScreen {
    fn scene<'a>(&'a self, cx: &'a Context) -> Scene<'a> {
        Scene { outline: &self.outline, reader: &self.reader, cx }
    }

    /// A run that was open before opens where it was left, unless a step or a search asks for another place.
    fn open(&mut self, run: RunIndex, step: Option<StepNumber>, cx: &Context) {
        if self.visited.last() != Some(&run) {
            self.visited.push(run);
        }
        let (place, pins) = (self.transcript.open(), std::mem::take(&mut self.panes.pins));
        if let Some(before) = self.shown.replace(run) {
            self.left.insert(before, (self.reader.step(), place, pins));
        }
        let last_step;
        (last_step, self.transcript.place, self.panes.pins) = self.left.remove(&run).unwrap_or_default();
        let matches = cx.list.matching_steps(run);
        let is_sought = !matches.is_empty() && self.transcript.place.search != self.reader.search_version();
        self.transcript.place.search = self.reader.search_version();
        let kept = (!is_sought).then_some((last_step, Motion::Stay));
        self.reader.open(step.map(|step| (step, Motion::Open)).or(kept));
        self.returns.clear();
        self.reason = None;
        self.outline.clear();
        self.panes.close();
        self.settle(cx);
    }

    fn start_selecting(&mut self, cx: &Context, out: &mut Effects) {
        let Self { reader, outline, transcript, .. } = self;
        if !transcript.start_selecting(Scene { outline, reader, cx }) {
            out.hint("No words of this step are in sight.");
        }
    }

    /// Returns whether the input went to selecting words.
    fn select(&mut self, input: &Input, cx: &Context, out: &mut Effects) -> bool {
        let Self { reader, outline, transcript, .. } = self;
        let Some(run) = cx.open_run().filter(|_| takes_spans(cx)) else { return false };
        match transcript.select(input, Scene { outline, reader, cx }) {
            Selecting::Idle => return false,
            Selecting::Moved => {}
            Selecting::Remove => spans::pick_to_remove(run, cx, out),
            Selecting::Done(selected) => {
                self.spans.selected = out.or_report(selected);
                self.spans.selected.iter().for_each(|_| out.act(Action::AttachSpan));
            }
        }
        true
    }

    /// Chooses the step and lists the rows, once the open run is loaded.
    fn settle(&mut self, cx: &Context) {
        if cx.screen == INSPECT && cx.loaded_run().is_some() {
            self.reader.settle(cx);
            self.outline.list_again(&mut self.reader, cx);
            self.panes.outdate();
        }
    }

    /// Scrolls, folds and pins. Returns whether the action was one of these.
    fn read(&mut self, action: &Action, cx: &Context, out: &mut Effects) -> bool {
        let Self { reader, outline, transcript, panes, .. } = self;
        let (scene, is_in_sight) = (Scene { outline, reader, cx }, !self.areas.text.is_empty());
        match action {
            Action::PageDown | Action::PageUp | Action::ScrollDown | Action::ScrollUp if is_in_sight => {
                if let Some(entry) = transcript.scroll(action, scene, out) {
                    outline.move_to_entry(entry, reader);
                }
            }
            Action::Cell(entry, unfolds) => {
                outline.move_to_entry(*entry, reader);
                out.act(if *unfolds > 0 { Action::Open } else { Action::Nothing });
            }
            Action::Open | Action::Back if outline.is_alone && outline.listing == Listing::Steps => {
                outline.is_alone = false;
                transcript.follow(Motion::Jump);
            }
            Action::Open if scene.is_on_group() => out.act(Action::FoldGroup),
            Action::Open => transcript.toggle(reader.step()),
            Action::NextDepth | Action::Unfold => {
                let is_normal = !outline.is_alone && !transcript.is_unfolded;
                outline.is_alone = is_normal && *action == Action::NextDepth;
                transcript.set_unfolded(!outline.is_alone && !transcript.is_unfolded);
                panes.close();
            }
            Action::RawText => {
                transcript.restyle(Style { is_raw: !transcript.style.is_raw, ..transcript.style })
            }
            Action::Layout => {
                transcript.restyle(Style { is_beside: !transcript.style.is_beside, ..transcript.style })
            }
            Action::PickPin => panes.pins.pick(&transcript.rows_to_pin(scene), out),
            Action::Pin(offer) => panes.pins.toggle(*offer),
            Action::UnpinAll => panes.pins = Pins::default(),
            _ => return false,
        }
        panes.outdate();
        true
    }

    fn content(&self, cx: &Context) -> Content {
        let structure = self.reader.structure(cx);
        let has_others =
            cx.rated_in_view().is_some_and(|run| run.labels.iter().any(|own| own.rater != cx.session.me()));
        let side_cells = match structure {
            _ if self.panes.screenshots.are_in(self.scene(cx)) => SCREENSHOT_CELLS,
            Some(structure) if structure.has_diffs => DIFF_CELLS,
            _ => 0,
        };
        let has_list = self.outline.listing != Listing::Steps && !self.panes.is_zoomed;
        Content {
            list_rows: has_list.then(|| self.outline.len()),
            is_comparison: self.outline.other().is_some(),
            is_long: cx.steps().len() > SHORT_RUN && !self.panes.is_zoomed,
            side_cells,
            has_bars: self.reader.curves.rows() > 0,
            has_side: has_others || structure.is_some_and(|structure| structure.has_changes),
        }
    }

    fn close_find(&mut self, cx: &Context) {
        self.reader.find.close();
        self.settle(cx);
    }

    fn toggle_listing(&mut self, listing: Listing, cx: &Context) {
        self.outline.toggle(listing, &mut self.reader, cx);
        // A zoomed pane must not hide the list.
        self.panes.set_focus(if self.panes.is_zoomed && self.outline.listing != Listing::Steps {
            Pane::List
        } else {
            Pane::Step
        });
    }
}

/// A scheme may have a field of its own with that name.
fn takes_spans(cx: &Context) -> bool {
    cx.scheme().field(SPANS).is_some_and(|field| field.kind == FieldKind::Spans)
}
