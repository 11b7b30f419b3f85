//! Puts together the text of Inspect's panes, in a form that another thread can finish.

use super::outline::Outline;
use super::reader::Reader;
use super::structure::Row;
use crate::flow::Planted;
use crate::report::Style;
use crate::tui::prelude::*;

pub type PaneText = Arc<dyn Fn(Style) -> Vec<Block> + Send + Sync>;

/// All that decides what the outline and the panes show.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub outline: &'a Outline,
    pub reader: &'a Reader,
    pub cx: &'a Context,
}

/// The text depends on these as well as on the step. They change when a verdict is given or hidden.
#[derive(Clone, Default, PartialEq)]
pub struct Highlights {
    /// A hidden verdict is not in the study, and so quotes nothing.
    pub quotations: Vec<String>,
    marks_planted: bool,
}

impl Highlights {
    pub fn new(Scene { outline, reader, cx }: Scene<'_>) -> Self {
        let mut shown = cx.open_run().into_iter().chain(outline.other().map(|other| other.index));
        let marks_planted = !shown.any(|run| cx.session.hides(run));
        let quotations = cx.rated_in_view().map(|run| report::quotations::of_step(run, reader.step()));
        Self { quotations: quotations.unwrap_or_default(), marks_planted }
    }
}

/// Returns a pane's text unfolded and plain, as other programs get it.
pub fn whole(pane: Pane, scene: Scene<'_>) -> TextSource {
    let text = of(pane, false, scene);
    Arc::new(move |_| (text(Style::default()), Query::default()))
}

/// `is_alone` says that no other pane is in view, so that the step must include its changes.
pub fn of(pane: Pane, is_alone: bool, scene: Scene<'_>) -> PaneText {
    let Scene { outline, reader, cx } = scene;
    let fixed = |blocks: Vec<Block>| -> PaneText { Arc::new(move |_| blocks.clone()) };
    let says = |tone, text: &str| fixed(vec![Block::new(tone, text)]);
    let muted = |text: &str| says(Tone::Muted, text);
    let Some(index) = cx.open_run() else { return muted("") };
    let mut run = match (pane, cx.loading_outcome()) {
        (Pane::Verdicts, _) if cx.session.hides(index) => return muted(cx.session.why_hidden(index)),
        (Pane::Verdicts, _) => {
            let (study, me) = (cx.study(), cx.session.me());
            let all = verdicts::all(study, &study.runs[index], Some(me), Some(reader.step()));
            return if all.is_empty() { muted("Nobody else has rated this run.") } else { fixed(all) };
        }
        (_, None) => return muted("Loading…"),
        (_, Some(Err(error))) => return says(Tone::Bad, &format!("This run cannot be read: {error}")),
        (_, Some(Ok(run))) => Arc::clone(run),
    };
    let (mut number, mut structure) = (Some(reader.step()), reader.structure(cx).cloned());
    if let (Some(Row::Pair { pair, .. }), Some(other)) = (outline.selected(), outline.other()) {
        number = pair.left;
        if pane == Pane::Changes {
            (run, number, structure) = (Arc::clone(&other.run), pair.right, None);
        }
    }
    let Some(number) = number.filter(|number| number.of(&run.steps).is_some()) else {
        return muted("This run has no step here.");
    };
    let (highlights, is_comparing) = (Highlights::new(scene), outline.other().is_some());
    Arc::new(move |style| {
        let (step, mut blocks) = (&run.steps[number.index()], Vec::new());
        if pane != Pane::Changes || is_comparing {
            blocks.extend(evidence::crash(&run.summary).into_iter().chain(evidence::step(step, style)));
        }
        if pane == Pane::Changes || is_alone || is_comparing {
            evidence::changes(step, style, &mut blocks);
            let edges = structure.as_ref().map_or(&[][..], |structure| &structure.edges);
            report::flow::into_step(edges, number, &mut blocks);
        }
        if highlights.marks_planted && !run.planted.is_empty() {
            evidence::mark_planted(&mut blocks, &Planted::new(&run.planted));
        }
        if !is_comparing {
            report::quotations::mark(&mut blocks, &highlights.quotations);
        }
        if blocks.is_empty() {
            let caveat = " A call can change things that the trace does not show.";
            let caveat = if step.calls.is_empty() { "" } else { caveat };
            blocks.push(Block::new(Tone::Muted, format!("No change is recorded or plain to see.{caveat}")));
        }
        blocks
    })
}
