//! Looking closer at a step: sources of values, net diffs, raw JSON, screenshots, and text for elsewhere.

use std::sync::Arc;

use crate::changes;
use crate::config::Tone;
use crate::report::Style;
use crate::report::{Block, diffs, lay_out, plain};
use crate::search::Query;
use crate::text;
use crate::tui::actions::Action;
use crate::tui::messages::{Effect, Event, Job, Lane, Outlet};
use crate::tui::state::{Item, Overlay, Pane, State};
use crate::workspace::Runs;

const CLOSEST_ZOOM: u8 = 6;
/// Terminals drop a longer OSC 52 sequence without a word.
const CLIPBOARD_BYTES: usize = 500_000;

impl State {
    pub(super) fn go_to_source(&mut self) {
        let (here, chosen) = (self.inspect.step, self.inspect.outline.entry().and_then(|entry| entry.source));
        let edges = self.findings().into_iter().flat_map(|findings| findings.edges_into(here));
        let Some(edge) =
            edges.min_by_key(|edge| (Some(edge.from_step) != chosen, !edge.only_from_tool)).cloned()
        else {
            return self.say(Tone::Muted, "No value in this step's calls comes from an earlier result.");
        };
        self.inspect.returns.push(here);
        self.move_to(edge.from_step);
        (self.inspect.followed, self.inspect.focus) = (Some(Query::literal(&edge.value)), Pane::Step);
        self.say(
            Tone::Text,
            format!("Step {here} took {} from here. > goes back.", text::one_line(&edge.value, 40)),
        );
    }

    pub(super) fn pick_file(&mut self) {
        let chosen = self.inspect.outline.entry().and_then(|entry| entry.file.clone());
        let so_far = self.steps().iter().take(self.inspect.step).rev().flat_map(|step| &step.changes);
        let mut seen = std::collections::HashSet::new();
        let files: Vec<&String> = so_far
            .filter(|change| change.kind.is_of_file())
            .map(|change| &change.target)
            .filter(|path| seen.insert(*path))
            .collect();
        let is_short_form = |path: &String| {
            files
                .iter()
                .filter(|_| !path.starts_with('/'))
                .any(|full| full.len() > path.len() && changes::is_same_file(full, path))
        };
        let files: Vec<&String> = files.iter().copied().filter(|path| !is_short_form(path)).collect();
        let item =
            |path: &&String| Item::new(text::end_of(path, 40), false, Action::NetDiffOf((*path).clone()));
        match (chosen, files.as_slice()) {
            (Some(path), _) => self.show_net_diff(path),
            (_, []) => self.say(Tone::Muted, "No file has been changed up to this step."),
            (_, [only]) => self.show_net_diff((*only).clone()),
            _ => self.overlay = Some(Overlay::menu("Net diff of", files.iter().map(item).collect())),
        }
    }

    pub(super) fn show_net_diff(&mut self, path: String) {
        let Some(Ok(run)) = self.loaded() else { return };
        let (run, until) = (Arc::clone(run), self.inspect.step);
        let style = Style { is_folded: false, is_beside: self.inspect.is_beside, has_colour: true };
        let title = format!("From the start to step {until}: {}", text::one_line(&path, 200));
        let source = move |_: &Runs| {
            (
                diffs::net(&changes::net_diff(&run.steps[..until.min(run.steps.len())], &path), &path, style),
                Query::default(),
            )
        };
        self.overlay = Some(Overlay::long_sheet(title, Arc::new(source)));
    }

    /// Source records can hold verdicts, so a blind label gets only the step as it was read.
    pub(super) fn show_raw(&mut self) {
        let (Some(place), Some(Ok(run))) = (self.inspect.place, self.loaded()) else { return };
        let (run, number, is_blind) = (
            Arc::clone(run),
            self.inspect.step,
            self.sight.study.runs[place].hidden != crate::model::Hidden::Nothing,
        );
        let source = move |runs: &Runs| {
            let step = run.steps.get(number.wrapping_sub(1));
            if is_blind {
                return (
                    vec![Block::new(Tone::Text, serde_json::to_string_pretty(&step).unwrap_or_default())],
                    Query::default(),
                );
            }
            let mut blocks = Vec::new();
            for part in runs.record(run.summary.id).iter().flat_map(|record| &record.parts) {
                for row in &part.rows {
                    blocks.push(Block::new(Tone::Heading, format!("{}, line {}", part.name, row.line)));
                    blocks.push(Block::new(Tone::Text, format!("{:#}", row.value)));
                }
            }
            // The step's longest stretch of plain words reads the same in JSON, and shows where it is.
            let texts = step
                .map(|step| [step.reasoning.clone(), step.message.clone(), step.gist().1])
                .unwrap_or_default();
            let stretches = texts.iter().flat_map(|text| {
                text[..text.floor_char_boundary(400)]
                    .split(|letter: char| letter.is_control() || "\"\\".contains(letter))
            });
            (
                blocks,
                stretches
                    .map(str::trim)
                    .filter(|words| words.len() > 3)
                    .max_by_key(|words| words.len())
                    .map(Query::literal)
                    .unwrap_or_default(),
            )
        };
        let title = if is_blind {
            "This step as JSON; the source is hidden while you label blind"
        } else {
            "Source records"
        };
        self.overlay = Some(Overlay::long_sheet(title, Arc::new(source)));
    }

    pub(super) fn hand(&mut self, outlet: Outlet) {
        if outlet == Outlet::Viewer {
            let painting = self
                .inspect
                .picture
                .painting
                .as_ref()
                .filter(|painting| painting.motif.step == self.inspect.step);
            return match painting
                .filter(|_| self.has_screenshots())
                .and_then(|painting| painting.pictures.last())
            {
                Some(picture) => self.gathered(outlet, picture.path.display().to_string()),
                None => self.say(Tone::Muted, "No screenshot is in view. + shows a step's."),
            };
        }
        let source = match &self.overlay {
            Some(Overlay::Sheet(sheet)) => sheet.source.clone().unwrap_or_else(|| {
                let blocks = sheet.blocks.clone();
                Arc::new(move |_| (blocks.clone(), Query::default()))
            }),
            _ => {
                let content = self.content(self.inspect.focus, false);
                Arc::new(move |_: &Runs| (content(Style::default()), Query::default()))
            }
        };
        let gather = move |runs: &Runs| {
            let rows = lay_out(&source(runs).0, usize::MAX, &|_| Vec::new());
            Event::Gathered(outlet, rows.iter().map(|row| plain(row) + "\n").collect())
        };
        self.work(Job::Run(Lane::Asked, Box::new(gather)));
    }

    pub(super) fn gathered(&mut self, outlet: Outlet, text: String) {
        match outlet {
            Outlet::Clipboard if text.len() > CLIPBOARD_BYTES => {
                return self
                    .say(Tone::Warning, "This is too long for the clipboard; P opens it in the pager.");
            }
            Outlet::Clipboard => self.say(
                Tone::Text,
                format!("Sent {} to the terminal's clipboard.", text::count(text.lines().count(), "line")),
            ),
            Outlet::Viewer => self.say(Tone::Text, format!("Opening {}", text::end_of(&text, 68))),
            _ => {}
        }
        self.effects.push(Effect::Hand(outlet, text));
    }

    pub fn has_screenshots(&self) -> bool {
        self.step_in_view()
            .is_some_and(|step| step.screenshot_before.is_some() || step.screenshot_after.is_some())
    }

    pub(super) fn magnify(&mut self) {
        if !self.has_screenshots() {
            return self.say(Tone::Muted, "This step has no screenshot.");
        }
        let inspect = &mut self.inspect;
        let is_in_view = inspect.focus == Pane::Screen && inspect.is_zoomed;
        inspect.picture.gaze.zoom = CLOSEST_ZOOM.min(inspect.picture.gaze.zoom + u8::from(is_in_view));
        (inspect.focus, inspect.is_zoomed) = (Pane::Screen, true);
    }

    /// Pans a magnified screenshot, if that is what the key means.
    pub(super) fn pan(&mut self, key: &str) -> bool {
        let gaze = &mut self.inspect.picture.gaze;
        let direction = ["Left", "Right", "Up", "Down"].iter().position(|name| *name == key);
        let Some(direction) = direction.filter(|_| self.inspect.focus == Pane::Screen && gaze.zoom > 0)
        else {
            return false;
        };
        gaze.pan[direction / 2] += [-0.3, 0.3][direction % 2] / 2_f32.powi(gaze.zoom.into());
        true
    }
}
