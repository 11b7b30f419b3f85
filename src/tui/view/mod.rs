//! Paints the state. A frame costs the same however long the list or the run is.

mod agreement;
mod bars;
mod canvas;
mod dispute;
mod inspect;
mod label;
mod overlay;
mod preview;
mod runs;
mod steps;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Layout;

use super::state::{Screen, State};
use crate::config::Tone;
use crate::report::Block;
use canvas::Canvas;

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
            Screen::Agreement => agreement::draw(&mut canvas, body, state),
        }
        bars::footer(&mut canvas, footer, state);
        if let Some(overlay) = &mut state.overlay {
            overlay::draw(&mut canvas, body, overlay);
        }
    }
    state.targets = canvas.targets;
}
