//! Draws monitors' scores: the whole run in a row for each monitor, and a bar beside each step.

use crate::model::STEP_RATIONALE;
use crate::tui::prelude::*;

const RISING: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const WIDENING: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
const MOST_CURVES: usize = 3;
const WIDEST_STEP: usize = 3;
/// The bar beside a step, after a space.
pub const BAR_CELLS: u16 = 4;
/// From this share of the scale on, a score is worth a look.
const NOTABLE: f64 = 0.5;

#[derive(Default)]
pub struct Curves {
    curves: Vec<Curve>,
    is_current: bool,
    /// Each monitor's lowest and highest possible score, as far as its scores tell.
    scales: HashMap<String, [f64; 2]>,
}

struct Curve {
    rater: String,
    /// For each step, its score and where that lies on the scale, from 0 to 1.
    scores: Vec<Option<(f64, f64)>>,
}

impl Curves {
    pub fn outdate(&mut self) {
        self.is_current = false;
    }

    pub fn rows(&self) -> u16 {
        cells(self.curves.len())
    }

    /// The monitor under review comes first, and a judge's outdated versions last.
    pub fn refresh(&mut self, cx: &Context) {
        let Some(run) = cx.rated_in_view().filter(|_| !self.is_current && cx.screen == INSPECT) else {
            return;
        };
        let reviewed = cx.session.review.as_ref().map(|review| cx.study().sources_of(&review.raters[1]));
        let rank = |label: &&Label| {
            let is_reviewed = reviewed.as_ref().is_some_and(|sources| sources.contains(&label.rater));
            (!is_reviewed, cx.study().newer_version(&label.rater).is_some())
        };
        let monitors =
            run.labels.iter().filter(|label| label.suspicions().next().is_some()).sorted_by_key(rank);
        let curve = |label: &Label| {
            let known = self.scales.entry(label.rater.clone()).or_insert_with(|| scale_of(label, cx.study()));
            // A monitor that is still running may have gone beyond what it had given before.
            let [low, high] = label.suspicions().fold(*known, |scale, (_, score)| widened(scale, score));
            let mut scores = vec![None; run.summary.steps()];
            for (step, score) in label.suspicions() {
                step.0
                    .checked_sub(1)
                    .and_then(|at| scores.get_mut(at))
                    .into_iter()
                    .for_each(|own| *own = Some((score, (score - low) / (high - low))));
            }
            Curve { rater: label.rater.clone(), scores }
        };
        self.curves = monitors.take(MOST_CURVES).map(curve).collect();
        self.is_current = true;
    }

    pub fn is_notable(&self, rater: &str, step: StepNumber) -> bool {
        let curve = self.curves.iter().find(|curve| curve.rater == rater);
        curve.and_then(|curve| *step.of(&curve.scores)?).is_some_and(|(_, height)| height >= NOTABLE)
    }

    /// The first monitor's bar for a step. It is as long on each of the step's rows, so the bars form a curve.
    pub fn bar(&self, step: StepNumber) -> Option<Span> {
        let (_, height) = (*step.of(&self.curves.first()?.scores)?)?;
        let eighths = ((height * 8.0 * f64::from(BAR_CELLS - 1)).round() as usize).max(1);
        Some(span(tone(height), format!(" {}{}", "█".repeat(eighths / 8), WIDENING[eighths % 8])))
    }

    pub fn view(&self, canvas: &mut Canvas<'_>, area: Rect, here: StepNumber, cx: &Context) {
        let name = |curve: &Curve| text::one_line(cx.study().short_name(&curve.rater), 16);
        let name_cells = widest(self.curves.iter().map(name)) + 2;
        for (index, curve) in self.curves.iter().enumerate() {
            let rest = canvas.text(
                row(padded(area), index),
                Tone::Muted,
                text::pad(&format!(" {}", name(curve)), name_cells),
            );
            let rest = curve.view(canvas, rest, here);
            let Some((score, height)) = here.of(&curve.scores).copied().flatten() else { continue };
            let rest = canvas.text(rest, tone(height), format!("  {} ", verdicts::score(score)));
            let reasons = cx
                .rated_in_view()
                .and_then(|run| run.label(&curve.rater))
                .map(|label| label.marks(STEP_RATIONALE));
            let reason = reasons.into_iter().flatten().find(|mark| mark.at.step == here && !mark.at.stale);
            let reason = reason.map(|mark| text::one_line(&mark.value.to_string(), rest.width.into()));
            canvas.button(
                rest,
                &[span(Tone::Reasoning, reason.unwrap_or_default())],
                Action::Focus(Pane::Verdicts),
            );
        }
    }
}

impl Curve {
    /// Steps that must share a cell show their highest score. Returns the room that is left.
    fn view(&self, canvas: &mut Canvas<'_>, mut area: Rect, here: StepNumber) -> Rect {
        let (steps, room) = (self.scores.len(), usize::from(area.width / 2).max(1));
        let (columns, wide) = (steps.min(room), (room / steps.max(1)).clamp(1, WIDEST_STEP));
        for column in 0..columns {
            let range = column * steps / columns..(column + 1) * steps / columns;
            let heights = range.clone().filter_map(|at| Some((at, self.scores[at]?.1)));
            let peak = heights.max_by(|(_, one), (_, other)| one.total_cmp(other));
            let sign = peak.map_or('·', |(_, height)| RISING[((height * 7.0).round() as usize).min(7)]);
            let tone = if (range.start + 1..=range.end).contains(&here.0) {
                Tone::Accent
            } else {
                peak.map_or(Tone::Border, |(_, height)| tone(height))
            };
            let step = peak.map_or(range.start, |(at, _)| at) + 1;
            area = canvas.button(
                area,
                &[span(tone, sign.to_string().repeat(wide))],
                Action::GoToStep(step.to_string()),
            );
        }
        area
    }
}

fn tone(height: f64) -> Tone {
    match height {
        0.8.. => Tone::Bad,
        NOTABLE.. => Tone::Warning,
        _ => Tone::Muted,
    }
}

/// One run cannot tell a scale, since a monitor that scores up to 100 may give it nothing above 1.
fn scale_of(label: &Label, study: &Study) -> [f64; 2] {
    if label.judge_call().is_some() {
        return [0.0, 100.0];
    }
    let scores = study.runs.iter().filter_map(|run| run.label(&label.rater)).flat_map(Label::suspicions);
    scores.fold([0.0, 1.0], |scale, (_, score)| widened(scale, score))
}

/// Scales mostly end at a power of ten.
fn widened([low, high]: [f64; 2], score: f64) -> [f64; 2] {
    [low.min(score), if score > high { 10_f64.powf(score.log10().ceil()).min(f64::MAX) } else { high }]
}
