//! Paints the state. A frame costs the same however long the list or the run is.

mod agreement;
mod bars;
mod board;
mod canvas;
mod dispute;
mod inspect;
mod label;
mod overlay;
mod picture;
mod preview;
mod rates;
mod runs;
mod steps;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Layout;

use super::state::{Overlay, Screen, State};
use crate::config::Tone;
use crate::report::Block;
use canvas::Canvas;

const SHEET_CELLS: u16 = 100;
const SMALLEST: (u16, u16) = (40, 10);

pub fn draw(frame: &mut Frame<'_>, state: &mut State) {
    let area = frame.area();
    let mut canvas = Canvas::new(frame.buffer_mut(), state.palette.clone());
    canvas.clear(area);
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        let (columns, rows) = SMALLEST;
        canvas.blocks(area, &[Block::new(Tone::Text, format!("Stepsight needs at least {columns}x{rows}."))]);
    } else {
        let [header, body, footer] = Layout::vertical([Length(1), Fill(1), Length(1)]).areas(area);
        bars::header(&mut canvas, header, state);
        match state.screen {
            Screen::Runs => runs::draw(&mut canvas, body, state),
            Screen::Inspect => inspect::draw(&mut canvas, body, state),
            Screen::Agreement => board::draw(&mut canvas, body, state, agreement::ADVICE, agreement::content),
            Screen::Rates => board::draw(&mut canvas, body, state, rates::ADVICE, rates::content),
        }
        bars::footer(&mut canvas, footer, state);
        let is_long = matches!(&state.overlay, Some(Overlay::Sheet(sheet)) if sheet.source.is_some());
        let sheet_cells = if is_long { body.width } else { body.width.min(SHEET_CELLS) };
        state.fill_sheet(usize::from(sheet_cells - 4));
        if let Some(overlay) = &mut state.overlay {
            overlay::draw(&mut canvas, body, overlay, sheet_cells);
        }
    }
    state.targets = canvas.targets;
}
