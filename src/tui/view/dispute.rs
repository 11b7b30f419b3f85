//! People's answers and notes side by side, beside the adjudication.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};

use super::canvas::{Canvas, after, cells, row, text_area};
use super::label;
use crate::config::Tone;
use crate::model::{Field, FieldKind, Label};
use crate::report::{Block, Line, lay_out, span};
use crate::text;
use crate::tui::actions::Action;
use crate::tui::state::State;

/// Draws at the foot of the area while adjudicating, and returns the room above.
pub fn draw(canvas: &mut Canvas<'_>, area: Rect, state: &State) -> Rect {
    let (Some(place), people @ [_, ..]) = (state.inspect.place, &state.disputants()[..]) else { return area };
    let study = &state.sight.study;
    let (own, open) = (state.own_label(place), state.open_fields(place));
    let is_used =
        |field: &&Field| people.iter().chain(&own).any(|label| label.answers.contains_key(&field.name));
    let fields: Vec<&Field> = study
        .scheme
        .all_fields()
        .filter(|field| is_used(field) || open.iter().any(|open| open.name == field.name))
        .collect();
    let name_cells = fields.iter().map(|field| text::width(&field.name)).max().unwrap_or(0).min(16) + 3;
    let room = usize::from(text_area(area).width).saturating_sub(name_cells) / (people.len() + 1);
    let cell = |field: &Field, label: Option<&Label>| -> Vec<Line> {
        let note_rows = usize::from(area.height) / 6;
        let cells = if field.is_per_run(&[FieldKind::Text]) { room * note_rows * 3 / 4 } else { room * 2 };
        let given = label::given(&study.scheme, field, label, cells).unwrap_or(span(Tone::Muted, "·"));
        lay_out(&[Block::of(vec![given])], room.saturating_sub(2).max(1), &|_| Vec::new())
    };
    let keys = state.keys();
    let heading = |label: &&Label| {
        let letter = keys.key(&Action::Take(label.rater.clone())).unwrap_or(" ");
        vec![vec![
            span(Tone::Accent, format!("{letter} ")),
            span(Tone::Heading, text::one_line(&label.rater, room)),
        ]]
    };
    let mut table = vec![(
        Vec::new(),
        people.iter().map(heading).chain([vec![vec![span(Tone::Heading, "settled")]]]).collect::<Vec<_>>(),
    )];
    for field in fields {
        let is_open = open.iter().any(|open| open.name == field.name);
        let name = field.name.replace('_', " ");
        let name = if is_open {
            span(Tone::Warning, format!("≠ {name}"))
        } else {
            span(Tone::Muted, format!("  {name}"))
        };
        let settled = if is_open { vec![vec![span(Tone::Warning, "needed")]] } else { cell(field, own) };
        table.push((
            vec![name],
            people.iter().map(|label| cell(field, Some(label))).chain([settled]).collect(),
        ));
    }
    let height = |columns: &[Vec<Line>]| columns.iter().map(Vec::len).max().unwrap_or(1);
    let needed: usize = table.iter().map(|(_, columns)| height(columns)).sum();
    let [above, pane] =
        Layout::vertical([Fill(1), Length(cells(needed + 2).min(area.height * 3 / 5))]).areas(area);
    canvas.pane(
        pane,
        if open.is_empty() { "Settled ✓" } else { "Take one's answers by their key, or give your own" },
        false,
    );
    let inside = text_area(pane);
    canvas.out_of_sight(pane, [0, needed.saturating_sub(inside.height.into())]);
    let column = |area: Rect, index: usize| {
        Rect { width: cells(room), ..after(area, cells(name_cells + index * room)) }.intersection(area)
    };
    let mut top = 0;
    for (name, columns) in &table {
        canvas.line(Rect { width: cells(name_cells - 1), ..row(inside, top) }, name);
        for (index, lines) in columns.iter().enumerate() {
            canvas.lines(
                column(Rect { y: inside.y + cells(top), ..inside }.intersection(inside), index),
                lines,
            );
        }
        top += height(columns);
    }
    for (index, label) in people.iter().enumerate() {
        canvas.on_click(column(row(inside, 0), index), Action::Take(label.rater.clone()));
    }
    above
}
