//! Sets the people's answers and notes beside the settled ones, in an adjudication.

use super::label;
use crate::tui::prelude::*;

pub struct Dispute {
    /// The table leaves this room for the run.
    pub above: Rect,
    area: Rect,
    /// Each row has a name, and then some lines for each column.
    table: Vec<(Line, Vec<Vec<Line>>)>,
    name_cells: usize,
    column_cells: usize,
    is_settled: bool,
}

impl Dispute {
    pub fn layout(room: Rect, run: RunIndex, cx: &Context) -> Option<Self> {
        let people @ [_, ..] = &cx.disputants()[..] else { return None };
        let (scheme, own, open) = (cx.scheme(), cx.session.own_label(run), cx.session.open_fields(run));
        let is_open = |field: &Field| open.iter().any(|open| open.name == field.name);
        let is_used =
            |field: &Field| people.iter().chain(&own).any(|label| label.answers.contains_key(&field.name));
        let fields = scheme.all_fields().filter(|field| is_used(field) || is_open(field)).collect_vec();
        let name_cells = widest(fields.iter().map(|field| &field.name)).min(16) + 3;
        let column_cells = usize::from(text_area(room).width).saturating_sub(name_cells) / (people.len() + 1);
        let cell = |field: &Field, label: Option<&Label>| -> Vec<Line> {
            let note_cells = column_cells * (usize::from(room.height) / 6) * 3 / 4;
            let most = if field.is_per_run(&[FieldKind::Text]) { note_cells } else { column_cells * 2 };
            let given = label::given(scheme, field, label, most).unwrap_or(span(Tone::Muted, "·"));
            wrap(&[Block::of(vec![given])], column_cells.saturating_sub(2).max(1))
        };
        let keys = cx.keys();
        let heading = |label: &&Label| {
            let key = keys.key(&Action::Take(label.rater.clone())).unwrap_or(" ");
            let key = span(Tone::Accent, format!("{key} "));
            vec![vec![key, span(Tone::Heading, text::one_line(&label.rater, column_cells))]]
        };
        let headings = people.iter().map(heading).chain([vec![vec![span(Tone::Heading, "settled")]]]);
        let mut table = vec![(Vec::new(), Vec::from_iter(headings))];
        for field in fields {
            let name = spoken(&field.name);
            let (name, settled) = if is_open(field) {
                (span(Tone::Warning, format!("≠ {name}")), vec![vec![span(Tone::Warning, "needed")]])
            } else {
                (span(Tone::Muted, format!("  {name}")), cell(field, own))
            };
            let theirs = people.iter().map(|label| cell(field, Some(label)));
            table.push((vec![name], theirs.chain([settled]).collect()));
        }
        let needed: usize = table.iter().map(|(_, columns)| height(columns)).sum();
        let [above, area] = split_below(room, cells(needed + 2).min(room.height * 3 / 5));
        Some(Self { above, area, table, name_cells, column_cells, is_settled: open.is_empty() })
    }

    pub fn view(&self, canvas: &mut Canvas<'_>, cx: &Context) {
        let title =
            if self.is_settled { "Settled ✓" } else { "Take one's answers by their key, or give your own" };
        canvas.pane(self.area, title, false);
        let (inside, mut top) = (text_area(self.area), 0);
        let column = |area: Rect, index: usize| {
            let start = after(area, cells(self.name_cells + index * self.column_cells));
            within(start, cells(self.column_cells))
        };
        for (name, columns) in &self.table {
            canvas.line(Rect { width: cells(self.name_cells - 1), ..row(inside, top) }, name);
            let below = Rect { y: inside.y + cells(top), ..inside }.intersection(inside);
            columns.iter().enumerate().for_each(|(index, lines)| canvas.lines(column(below, index), lines));
            top += height(columns);
        }
        canvas.out_of_sight(self.area, [0, top.saturating_sub(inside.height.into())]);
        for (index, label) in cx.disputants().iter().enumerate() {
            canvas.on_click(column(row(inside, 0), index), Action::Take(label.rater.clone()));
        }
    }
}

fn height(columns: &[Vec<Line>]) -> usize {
    columns.iter().map(Vec::len).max().unwrap_or(1)
}
