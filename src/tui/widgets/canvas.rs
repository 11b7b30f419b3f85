//! A canvas puts toned text and panes on the screen, and notes what a click on them does.

use image::RgbImage;
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::{Modifier, Style};
use ratatui::widgets::{self, BorderType, Clear, Widget};
use ratatui_image::protocol::Protocol;

use super::palette::Palette;
use crate::config::Tone;
use crate::report::{Block, Line, Span, lay_out, span};
use crate::text;
use crate::tui::actions::Action;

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

/// Returns one row of an area, which is empty if the area has no such row.
pub fn row(area: Rect, index: usize) -> Rect {
    Rect { y: area.y.saturating_add(cells(index)), height: 1, ..area }.intersection(area)
}

/// Returns what is left of an area without its first columns.
pub fn after(area: Rect, columns: u16) -> Rect {
    let columns = columns.min(area.width);
    Rect { x: area.x + columns, width: area.width - columns, ..area }
}

pub fn padded(area: Rect) -> Rect {
    area.inner(Margin::new(1, 0))
}

/// Returns the inside of a pane's border.
pub fn bordered(pane: Rect) -> Rect {
    pane.inner(Margin::new(1, 1))
}

pub fn text_area(pane: Rect) -> Rect {
    pane.inner(Margin::new(2, 1))
}

pub fn lower_border(pane: Rect) -> Rect {
    padded(row(pane, usize::from(pane.height.saturating_sub(1))))
}

/// Wraps text in which nothing is highlighted.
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

    /// Makes a row of a list answer to clicks, and highlights it if the cursor is on it.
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
            let shown = if is_last {
                text::truncate(&format!("{}…", span.text()), rest.width.into())
            } else {
                span.text().to_owned()
            };
            let style = self.palette.of_span(span);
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
        let tab = if is_shown {
            span(Tone::Accent, format!("[{name}]"))
        } else {
            span(Tone::Muted, format!(" {name} "))
        };
        self.button(area, &[tab], action)
    }

    pub fn lines(&mut self, area: Rect, lines: &[Vec<Span>]) {
        for (index, line) in lines.iter().take(area.height.into()).enumerate() {
            self.line(row(area, index), line);
        }
    }

    pub fn blocks(&mut self, area: Rect, blocks: &[Block]) {
        self.lines(area, &wrap(blocks, area.width));
    }

    /// Draws a border with a title, and returns the inside.
    pub fn pane(&mut self, area: Rect, title: &str, has_focus: bool) -> Rect {
        let tone = if has_focus { Tone::Accent } else { Tone::Border };
        let style = Style { add_modifier: Modifier::empty(), ..self.palette.style(tone) };
        widgets::Block::bordered()
            .border_type(BorderType::Rounded)
            .border_style(style)
            .render(area, self.buffer);
        if !title.is_empty() {
            self.text(
                padded(area),
                if has_focus { Tone::Accent } else { Tone::Heading },
                format!(" {title} "),
            );
        }
        bordered(area)
    }

    /// Draws a pane that covers what is under it, and returns the inside.
    pub fn dialog(&mut self, area: Rect, title: &str) -> Rect {
        Clear.render(area, self.buffer);
        self.buffer.set_style(area, self.palette.ground());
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
        let parts: Vec<String> = parts.map(|(rows, arrow)| format!("{arrow} {rows}")).collect();
        if !parts.is_empty() {
            self.foot(pane, &format!("{} more", parts.join(" ")));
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
            let (Some(upper), Some(cell)) = (image.get_pixel_checked(x, y), self.buffer.cell_mut(point))
            else {
                continue;
            };
            let lower = image.get_pixel_checked(x, y + 1).unwrap_or(upper);
            let lightness =
                upper.0.iter().chain(&lower.0).map(|part| usize::from(*part)).sum::<usize>() / 307;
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
