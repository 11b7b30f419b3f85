//! Puts toned text and panes on the screen, and notes what a click on them does.

use image::RgbImage;
use ratatui::buffer::Buffer;
use ratatui::layout::Margin;
use ratatui::style::{Modifier, Style};
use ratatui::widgets::{self, BorderType, Clear, Widget};
use ratatui_image::protocol::Protocol;

use super::palette::Palette;
use crate::tui::basics::*;

pub struct Canvas<'a> {
    buffer: &'a mut Buffer,
    palette: &'a Palette,
    has_overlay: bool,
    pub click_areas: ClickAreas,
}

#[derive(Default)]
pub struct ClickAreas(Vec<(Rect, Action)>);

impl ClickAreas {
    /// An area that was drawn later lies on top.
    pub fn at(&self, column: u16, row: u16) -> Option<Action> {
        Some(self.0.iter().rfind(|(area, _)| area.contains((column, row).into()))?.1.clone())
    }
}

pub enum Pixels {
    /// Each cell shows two pixels, one above the other.
    Blocks(RgbImage),
    Graphics(Box<Protocol>),
}

pub fn cells(count: usize) -> u16 {
    u16::try_from(count).unwrap_or(u16::MAX)
}

pub fn width(line: &[Span]) -> u16 {
    cells(line.iter().map(|span| text::width(span.text())).sum())
}

pub fn widest(texts: impl Iterator<Item = impl AsRef<str>>) -> usize {
    texts.map(|text| text::width(text.as_ref())).max().unwrap_or(0)
}

/// Marks the row that the cursor is on, which must show without colour too.
pub fn pointer(is_selected: bool) -> Span {
    span(Tone::Accent, if is_selected { "▸" } else { " " })
}

/// One row of an area, which is empty if the area has no such row.
pub fn row(area: Rect, index: usize) -> Rect {
    Rect { y: area.y.saturating_add(cells(index)), height: 1, ..area }.intersection(area)
}

/// What is left of an area without its first columns.
pub fn after(area: Rect, columns: u16) -> Rect {
    let columns = columns.min(area.width);
    Rect { x: area.x + columns, width: area.width - columns, ..area }
}

pub fn within(area: Rect, columns: u16) -> Rect {
    Rect { width: columns.min(area.width), ..area }
}

pub fn split_above(area: Rect, rows: u16) -> [Rect; 2] {
    Layout::vertical([Length(rows), Fill(1)]).areas(area)
}

pub fn split_below(area: Rect, rows: u16) -> [Rect; 2] {
    Layout::vertical([Fill(1), Length(rows)]).areas(area)
}

pub fn padded(area: Rect) -> Rect {
    area.inner(Margin::new(1, 0))
}

pub fn bordered(pane: Rect) -> Rect {
    pane.inner(Margin::new(1, 1))
}

pub fn text_area(pane: Rect) -> Rect {
    pane.inner(Margin::new(2, 1))
}

pub fn lower_border(pane: Rect) -> Rect {
    padded(row(pane, usize::from(pane.height.saturating_sub(1))))
}

pub fn wrap(blocks: &[Block], width: impl Into<usize>) -> Vec<Line> {
    lay_out(blocks, width.into(), &|_| Vec::new())
}

impl<'a> Canvas<'a> {
    pub fn new(buffer: &'a mut Buffer, palette: &'a Palette, has_overlay: bool) -> Self {
        buffer.set_style(buffer.area, palette.ground());
        Self { buffer, palette, has_overlay, click_areas: ClickAreas::default() }
    }

    pub fn on_click(&mut self, area: Rect, action: Action) {
        self.click_areas.0.push((area, action));
    }

    pub fn list_row(&mut self, area: Rect, index: usize, is_selected: bool) {
        self.on_click(area, Action::Row(index));
        if is_selected {
            self.select(area);
        }
    }

    pub fn select(&mut self, area: Rect) {
        self.buffer.set_style(area, self.palette.style(Tone::Selection));
    }

    /// Writes on the first row, marking a cut with an ellipsis. Returns the rest of the row.
    pub fn line(&mut self, area: Rect, line: &[Span]) -> Rect {
        let is_cut = width(line) > area.width;
        let mut rest = row(area, 0).intersection(self.buffer.area);
        for span in line {
            if rest.is_empty() {
                break;
            }
            let is_last = is_cut && text::width(span.text()) >= usize::from(rest.width);
            let cut = is_last.then(|| text::truncate(&format!("{}…", span.text()), rest.width.into()));
            let (shown, style) = (cut.as_deref().unwrap_or(span.text()), self.palette.of_span(span));
            let (end, _) = self.buffer.set_stringn(rest.x, rest.y, shown, rest.width.into(), style);
            rest = after(rest, if is_last { rest.width } else { end - rest.x });
        }
        rest
    }

    pub fn text(&mut self, area: Rect, tone: Tone, text: impl AsRef<str>) -> Rect {
        self.line(area, &[span(tone, text)])
    }

    /// Writes at the right end of the first row. Returns the part before it.
    pub fn line_right(&mut self, area: Rect, line: &[Span]) -> Rect {
        let free = area.width.saturating_sub(width(line));
        self.line(after(area, free), line);
        Rect { width: free, ..row(area, 0) }
    }

    pub fn button(&mut self, area: Rect, line: &[Span], action: Action) -> Rect {
        let rest = self.line(area, line);
        self.on_click(Rect { width: area.width - rest.width, ..row(area, 0) }, action);
        rest
    }

    pub fn tab(&mut self, area: Rect, name: &str, is_shown: bool, action: Action) -> Rect {
        let (tone, [left, right]) =
            if is_shown { (Tone::Accent, ["[", "]"]) } else { (Tone::Muted, [" "; 2]) };
        self.button(area, &[span(tone, format!("{left}{name}{right}"))], action)
    }

    pub fn lines(&mut self, area: Rect, lines: &[Line]) {
        for (index, line) in lines.iter().take(area.height.into()).enumerate() {
            self.line(row(area, index), line);
        }
    }

    pub fn blocks(&mut self, area: Rect, blocks: &[Block]) {
        self.lines(area, &wrap(blocks, area.width));
    }

    /// Draws a border with a title, and returns the inside.
    pub fn pane(&mut self, area: Rect, title: &str, has_focus: bool) -> Rect {
        let [tone, title_tone] = if has_focus { [Tone::Accent; 2] } else { [Tone::Border, Tone::Heading] };
        let style = Style { add_modifier: Modifier::empty(), ..self.palette.style(tone) };
        self.widget(area, widgets::Block::bordered().border_type(BorderType::Rounded).border_style(style));
        if !title.is_empty() {
            self.text(padded(area), title_tone, format!(" {title} "));
        }
        bordered(area)
    }

    pub fn clear(&mut self, area: Rect) {
        Clear.render(area, self.buffer);
        self.buffer.set_style(area, self.palette.ground());
    }

    pub fn rule(&mut self, area: Rect) {
        self.text(area, Tone::Border, "─".repeat(area.width.into()));
    }

    /// Draws a pane that covers what is under it, and returns the inside.
    pub fn dialog(&mut self, area: Rect, title: &str) -> Rect {
        self.clear(area);
        self.on_click(area, Action::Nothing);
        let mut letters = title.chars();
        let title: String = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
        self.pane(area, &title, true)
    }

    /// Writes on a pane's lower border.
    pub fn foot(&mut self, pane: Rect, text: &str) {
        if !text.is_empty() {
            self.line_right(lower_border(pane), &[span(Tone::Muted, format!(" {text} "))]);
        }
    }

    pub fn out_of_sight(&mut self, pane: Rect, [above, below]: [usize; 2]) {
        let parts = [(above, "↑"), (below, "↓")].into_iter().filter(|(rows, _)| *rows > 0);
        let parts = parts.map(|(rows, arrow)| format!("{arrow} {rows}")).join(" ");
        if !parts.is_empty() {
            self.foot(pane, &format!("{parts} more"));
        }
    }

    pub fn picture(&mut self, area: Rect, pixels: &Pixels) {
        let image = match pixels {
            // Terminal graphics would cover the overlay.
            Pixels::Graphics(_) if self.has_overlay => return,
            Pixels::Graphics(protocol) => return self.widget(area, ratatui_image::Image::new(protocol)),
            Pixels::Blocks(image) => image,
        };
        for point in area.positions() {
            let (x, y) = (u32::from(point.x - area.x), 2 * u32::from(point.y - area.y));
            let Some(upper) = image.get_pixel_checked(x, y) else { continue };
            let Some(cell) = self.buffer.cell_mut(point) else { continue };
            let lower = image.get_pixel_checked(x, y + 1).unwrap_or(upper);
            let lightness = upper.0.into_iter().chain(lower.0).map(usize::from).sum::<usize>() / 307;
            match self.palette.pixel(upper.0).zip(self.palette.pixel(lower.0)) {
                Some((upper, lower)) => cell.set_char('▀').set_fg(upper).set_bg(lower),
                None => cell.set_char([' ', '░', '▒', '▓', '█'][lightness.min(4)]),
            };
        }
    }

    pub fn widget(&mut self, area: Rect, widget: impl Widget) {
        widget.render(area, self.buffer);
    }
}
