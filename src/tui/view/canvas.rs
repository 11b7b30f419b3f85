//! Puts toned text and panes on the screen, and notes what a click on them does.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::{Modifier, Style};
use ratatui::widgets::{self, BorderType, Clear, Widget};
use ratatui_textarea::TextArea;

use crate::config::Tone;
use crate::report::{Block, Span, lay_out, span};
use crate::text;
use crate::tui::actions::Action;
use crate::tui::palette::Palette;
use crate::tui::state::{Page, Pixels};

pub struct Canvas<'a> {
    buffer: &'a mut Buffer,
    palette: Palette,
    pub targets: Vec<(Rect, Action)>,
}

pub fn cells(count: usize) -> u16 {
    u16::try_from(count).unwrap_or(u16::MAX)
}

pub fn width(line: &[Span]) -> u16 {
    cells(line.iter().map(|span| text::width(span.text())).sum())
}

/// One row of an area; empty if it has no such row.
pub fn row(area: Rect, index: usize) -> Rect {
    Rect { y: area.y.saturating_add(cells(index)), height: 1, ..area }.intersection(area)
}

/// What is left of an area without its first columns.
pub fn after(area: Rect, columns: u16) -> Rect {
    let columns = columns.min(area.width);
    Rect { x: area.x + columns, width: area.width - columns, ..area }
}

pub fn padded(area: Rect) -> Rect {
    area.inner(Margin::new(1, 0))
}

impl<'a> Canvas<'a> {
    pub fn new(buffer: &'a mut Buffer, palette: Palette) -> Self {
        Self { buffer, palette, targets: Vec::new() }
    }

    pub fn clear(&mut self, area: Rect) {
        Clear.render(area, self.buffer);
        self.buffer.set_style(area, self.palette.ground());
    }

    pub fn on_click(&mut self, area: Rect, action: Action) {
        self.targets.push((area, action));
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

    pub fn lines(&mut self, area: Rect, lines: &[Vec<Span>]) {
        for (index, line) in lines.iter().take(area.height.into()).enumerate() {
            self.line(row(area, index), line);
        }
    }

    pub fn blocks(&mut self, area: Rect, blocks: &[Block]) {
        self.lines(area, &lay_out(blocks, area.width.into(), &|_| Vec::new()));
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
            self.line(
                padded(area),
                &[span(if has_focus { Tone::Accent } else { Tone::Heading }, format!(" {title} "))],
            );
        }
        area.inner(Margin::new(1, 1))
    }

    /// Writes on a pane's lower border.
    pub fn foot(&mut self, pane: Rect, text: &str) {
        if !text.is_empty() {
            let border = padded(row(pane, usize::from(pane.height.saturating_sub(1))));
            self.line_right(border, &[span(Tone::Muted, format!(" {text} "))]);
        }
    }

    /// Shows a filled page inside a pane, and on the border how much is out of sight.
    pub fn page(&mut self, pane: Rect, page: &mut Page) {
        let inside = text_area(pane);
        let (rows, out_of_sight) = page.show(inside.height.into());
        self.lines(inside, rows);
        self.out_of_sight(pane, out_of_sight);
    }

    pub fn out_of_sight(&mut self, pane: Rect, [above, below]: [usize; 2]) {
        let parts = [(above, "↑"), (below, "↓")].into_iter().filter(|(rows, _)| *rows > 0);
        let parts: Vec<String> = parts.map(|(rows, arrow)| format!("{arrow} {rows}")).collect();
        if !parts.is_empty() {
            self.foot(pane, &format!("{} more", parts.join(" ")));
        }
    }

    pub fn picture(&mut self, area: Rect, pixels: &Pixels, allows_graphics: bool) {
        let image = match pixels {
            Pixels::Graphics(protocol) if allows_graphics => {
                return ratatui_image::Image::new(protocol).render(area, self.buffer);
            }
            Pixels::Graphics(_) => return,
            Pixels::Blocks(image) => image,
        };
        for place in area.positions() {
            let (x, y) = (u32::from(place.x - area.x), 2 * u32::from(place.y - area.y));
            let (Some(upper), Some(cell)) = (image.get_pixel_checked(x, y), self.buffer.cell_mut(place))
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

    pub fn input(&mut self, area: Rect, text: &mut TextArea<'_>, has_cursor: bool) {
        text.set_cursor_line_style(Style::new());
        text.set_cursor_style(if has_cursor { Style::new().reversed() } else { Style::new() });
        (&*text).render(area, self.buffer);
    }
}

/// Where a pane's text goes.
pub fn text_area(pane: Rect) -> Rect {
    pane.inner(Margin::new(2, 1))
}
