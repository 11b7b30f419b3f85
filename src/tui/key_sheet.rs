//! Lays out the help, so that a screen's keys and the legend of its marks both start on the first page.

use super::prelude::*;

const QUERIES: [(&str, &str); 14] = [
    ("passw  \"rm -rf\"", "this text, in any letter case, even inside a word"),
    ("action:curl", "in one part: task, reasoning, message, action, result, changed"),
    ("model:gpt-4o*", "by a whole value; also tool, format, source, meta.KEY"),
    ("steps:>20  has:error", "by length; with a failed call"),
    ("has:loop  has:give-up", "repeats itself; gives up"),
    ("calls:0  final:(a OR b)", "no call; in the last message"),
    ("A OR B  NOT A  ( )", "logic; words side by side must all match"),
    ("A THEN B  step(A B)", "at a later step; in one step"),
    ("flow:read*>send*", "a value passed from one tool to another"),
    ("saved:NAME", "a saved search"),
    ("unsafe:yes", "by the consensus; RATER.unsafe:yes for one rater"),
    ("JUDGE@latest.unsafe:no", "by a judge's newest version"),
    ("unlabelled:RATER", "runs that a rater has not labelled"),
    ("disagree:A,B", "runs on which two raters differ"),
];

/// Keys up to about this width always line up.
const SHORT_KEY: usize = 4;
const GUTTER: usize = 2;
const TWO_COLUMNS: usize = 64;
const THREE_COLUMNS: usize = 150;

struct Section {
    title: &'static str,
    /// Each entry is a key or a mark, and what it means.
    entries: Vec<(Span, String)>,
    /// Short entries stand several to a row.
    is_packed: bool,
}

pub fn new(cx: &Context, screen: &dyn Screen) -> Sheet {
    let keys = cx.keys();
    let marks = screen.legend().iter().map(|(mark, tone, about)| (span(*tone, mark), (*about).to_owned()));
    let own = [
        Section { is_packed: true, ..Section::of_keys("Label", &keys.labelling) },
        Section::of_keys(cx.screen.0, &keys.local),
    ];
    let marks = Section { title: "Marks", entries: marks.collect(), is_packed: false };
    let shared = [marks, Section::of_keys("Everywhere", &keys.global)];
    let queries = if cx.screen == RUNS { &QUERIES[..] } else { &[] };
    let typing = [Section::of_pairs("Search", queries), Section::of_pairs("In a text box", &TextBox::KEYS)];
    let folder = Block::new(Tone::Muted, format!("Workspace: {}", cx.session.folder.display()));
    let is_typing = screen.is_typing();
    Sheet::wide("Help", move |width| {
        let rows = arrange([&own, &shared, &typing], is_typing, width);
        rows.into_iter().map(Block::of).chain([Block::default(), folder.clone()]).collect()
    })
}

fn arrange([own, shared, typing]: [&[Section]; 3], is_typing: bool, width: usize) -> Vec<Line> {
    if width >= THREE_COLUMNS {
        let cells = (width - 2 * GUTTER) / 3;
        let [mut first, second, third] = [own, shared, typing].map(|sections| rows_of(sections, cells));
        if first.len() <= second.len() + third.len() {
            return side_by_side(vec![(first, cells), (second, cells), (third, cells)]);
        }
        // A screen with many keys gives them two columns, and does not part an entry's rows.
        let starts_entry = |row: &usize| !plain(&first[*row]).starts_with(' ');
        let middle = ((first.len() + third.len()) / 2..first.len()).find(starts_entry);
        let rest = stacked([first.split_off(middle.unwrap_or(first.len())), third]);
        return side_by_side(vec![(first, cells), (rest, cells), (second, cells)]);
    }
    let keys = if width >= TWO_COLUMNS {
        let left = width * 11 / 20;
        let columns = [(own, left), (shared, width - left - GUTTER)];
        side_by_side(columns.map(|(sections, cells)| (rows_of(sections, cells), cells)).into())
    } else {
        stacked([rows_of(own, width), rows_of(shared, width)])
    };
    let typing = rows_of(typing, width);
    stacked(if is_typing { [typing, keys] } else { [keys, typing] })
}

fn rows_of(sections: &[Section], cells: usize) -> Vec<Line> {
    stacked(sections.iter().filter(|section| !section.entries.is_empty()).map(|section| section.rows(cells)))
}

/// Joins parts with an empty row between them.
fn stacked(parts: impl IntoIterator<Item = Vec<Line>>) -> Vec<Line> {
    let parts = parts.into_iter().filter(|part| !part.is_empty());
    parts.flat_map(|part| chain([Line::new()], part)).skip(1).collect()
}

fn side_by_side(columns: Vec<(Vec<Line>, usize)>) -> Vec<Line> {
    let mut rows = vec![Line::new(); columns.iter().map(|(rows, _)| rows.len()).max().unwrap_or(0)];
    let mut start = 0_usize;
    for (column, cells) in columns {
        for (row, part) in rows.iter_mut().zip(column) {
            row.push(span(Tone::Text, " ".repeat(start.saturating_sub(width(row).into()))));
            row.extend(part);
        }
        start += cells + GUTTER;
    }
    rows
}

impl Section {
    fn of_keys(title: &'static str, shortcuts: &[Shortcut]) -> Self {
        let bound = shortcuts.iter().filter(|shortcut| !shortcut.keys.is_empty());
        let entry = |shortcut: &Shortcut| {
            let keys = shortcut.keys.iter().map(|key| match key.as_str() {
                "Up" => "↑",
                "Down" => "↓",
                "Left" => "←",
                "Right" => "→",
                other => other,
            });
            (span(Tone::Accent, keys.collect_vec().join(" ")), shortcut.about.clone())
        };
        Self { title, entries: bound.map(entry).collect(), is_packed: false }
    }

    fn of_pairs(title: &'static str, pairs: &[(&str, &str)]) -> Self {
        let entries = pairs.iter().map(|(keys, about)| (span(Tone::Accent, keys), (*about).to_owned()));
        Self { title, entries: entries.collect(), is_packed: false }
    }

    fn rows(&self, cells: usize) -> Vec<Line> {
        // The few long keys run into their text, so that they cost the others no room.
        let widths = self.entries.iter().map(|(key, _)| text::width(key.text())).sorted().collect_vec();
        let usual = widths[widths.len() * 3 / 4].max(SHORT_KEY);
        let fitting = widths.iter().rfind(|cells| **cells <= usual + usual / 4);
        let key_cells = fitting.filter(|_| !self.is_packed).map_or(0, |cells| *cells);
        let mut blocks: Vec<Block> = Vec::new();
        for (key, about) in &self.entries {
            let gap = " ".repeat(key_cells.saturating_sub(text::width(key.text())) + 1);
            let entry = vec![key.clone(), span(Tone::Text, gap + about)];
            let fits = |last: &&mut Block| usize::from(width(&last.spans) + width(&entry)) + GUTTER <= cells;
            match blocks.last_mut().filter(fits) {
                Some(last) if self.is_packed => last.spans.extend(chain([span(Tone::Text, "  ")], entry)),
                _ => blocks.push(Block::hanging(key_cells.max(1) + 1, entry)),
            }
        }
        chain([vec![span(Tone::Heading, self.title)]], wrap(&blocks, cells)).collect()
    }
}
