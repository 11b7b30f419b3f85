//! Sets the two sides of a disagreement above the transcript, and the ruling on it below.

use crate::model::STEP_RATIONALE;
use crate::tui::prelude::*;

pub struct Sides {
    title: String,
    rows: Vec<Line>,
    ruling: Line,
    areas: [Rect; 2],
}

impl Sides {
    /// Returns the room that is left too.
    pub fn layout(room: Rect, index: RunIndex, cx: &Context) -> Option<(Self, Rect)> {
        let (review, study) = (cx.session.review.as_ref()?, cx.study());
        let run = &study.runs[index];
        let ruled = review.runs.iter().filter(|run| review.is_ruled(&study.runs[**run])).count();
        let title = [
            Some(format!(
                "Disagreement {} of {} on {}",
                review.position(index)? + 1,
                review.runs.len(),
                review.field.name
            )),
            review.own_judge.as_ref().map(|_| "dev half".to_owned()),
            review.takes_rulings.then(|| format!("{ruled} ruled")),
        ];
        let [reference, candidate] = &review.raters;
        let people = review.is_ruled(run).then(|| labels::before_ruling(run, cx.scheme())).flatten();
        let name = |rater: &str| {
            text::one_line(if rater == CONSENSUS { "people" } else { study.short_name(rater) }, 20)
        };
        let name_cells = widest([name(reference), name(candidate)].iter()) + 2;
        let (width, most_rows) = (usize::from(padded(room).width), usize::from(room.height / 10).clamp(1, 4));
        let side = |rater: &str, label: Option<&Label>| {
            let mut line = vec![span(Tone::Heading, text::pad(&name(rater), name_cells))];
            line.extend(label.iter().flat_map(|label| verdicts::headline(cx.scheme(), label)));
            let room = ((width - name_cells.min(width)) * most_rows * 9 / 10)
                .saturating_sub(plain(&line[1..]).len());
            line.push(span(Tone::Reasoning, text::one_line(&reasons(run, rater, study), room)));
            line.insert(line.len() - 1, span(Tone::Text, "  "));
            wrap(&[Block::hanging(name_cells, line)], width).into_iter().take(most_rows)
        };
        let rows = chain(
            side(reference, people.as_deref().or(run.label(reference))),
            side(candidate, review.said(run, cx.scheme()).as_deref()),
        )
        .collect_vec();
        let [top, rest] = split_above(room, cells(rows.len() + 1));
        let [rest, bottom] = split_below(rest, review.takes_rulings.into());
        let (title, ruling) = (title.into_iter().flatten().join(" · "), ruling(review, index, cx));
        Some((Self { title, rows, ruling, areas: [top, bottom] }, rest))
    }

    pub fn view(&self, canvas: &mut Canvas<'_>) {
        let ([rule, rows], bottom) = (split_above(self.areas[0], 1), self.areas[1]);
        canvas.rule(rule);
        canvas.text(padded(rule), Tone::Accent, format!(" {} ", self.title));
        canvas.lines(padded(rows), &self.rows);
        canvas.on_click(rows, Action::Focus(Pane::Verdicts));
        canvas.button(padded(bottom), &self.ruling, Action::PickRuling);
    }
}

/// A rater's rationale or notes. A rater that is computed from others has theirs.
fn reasons(run: &RatedRun, rater: &str, study: &Study) -> String {
    let sources = study.sources_of(rater);
    let speaks = |label: &&Label| {
        sources.contains(&label.rater) || (rater == CONSENSUS && label.kind == RaterKind::Human)
    };
    let of = |label: &Label| {
        let peak = label.most_suspicious().map(|(step, _)| step);
        let of_peak = label.marks(STEP_RATIONALE).iter().find(|mark| Some(mark.at.step) == peak);
        let texts =
            label.answers.iter().filter_map(|(field, answer)| verdicts::reason(&study.scheme, field, answer));
        texts.chain(of_peak.and_then(|mark| mark.value.as_word())).join(" ")
    };
    run.labels.iter().filter(speaks).map(of).filter(|text| !text.is_empty()).join(" | ")
}

fn ruling(review: &Review, index: RunIndex, cx: &Context) -> Line {
    let (run, keys) = (&cx.study().runs[index], cx.keys());
    let Some((ruling, cause)) = run.ruling_on(&review.raters[1]) else {
        let key = keys.key(&Action::PickRuling).unwrap_or(":");
        let mut line =
            vec![span(Tone::Accent, format!("* ruling  {key} ")), span(Tone::Warning, "who was wrong?")];
        let other = run
            .ruling()
            .map(|ruling| format!("  on {}, {}", run.ruled_raters().join(" and "), ruling.words()));
        line.extend(other.map(|other| span(Tone::Muted, text::one_line(&other, 60))));
        return line;
    };
    let is_example = review.own_judge.as_ref().is_some_and(|judge| run.is_example_for(judge));
    let words = chain!([ruling.words()], cause, is_example.then_some("example")).join(" · ");
    let mut line = vec![span(Tone::Good, "✓ "), span(Tone::Text, text::one_line(&words, 60))];
    for field in cx.session.open_fields(index) {
        let key = span(Tone::Accent, format!("  {} ", keys::spelled_for(field)));
        line.extend([key, span(Tone::Warning, format!("{}?", spoken(&field.name)))]);
    }
    line.push(span(Tone::Muted, "  truth: "));
    line.extend(run.consensus.iter().flat_map(|truth| verdicts::headline(cx.scheme(), truth)));
    line
}
