//! Names the most useful keys in the footer.

use super::canvas::{Canvas, after, width};
use crate::tui::basics::*;
use crate::tui::keys::KeyMap;

pub fn key_hints(hints: &[(&str, &str)]) -> Line {
    let hint = |&(key, word)| [span(Tone::Accent, key), span(Tone::Muted, format!(" {word}  "))];
    hints.iter().flat_map(hint).collect()
}

/// The most useful action should come first, since a narrow footer ends early.
pub fn action_hints(canvas: &mut Canvas<'_>, area: Rect, keys: &KeyMap, hints: &[(Action, &str)]) {
    let help = [span(Tone::Accent, keys.key(&Action::Help).unwrap_or_default()), span(Tone::Muted, " help")];
    let mut rest = canvas.line_right(area, &help);
    canvas.on_click(after(area, rest.width), Action::Help);
    for (action, word) in hints {
        let Some(key) = keys.key(action) else { continue };
        let line = match (action, keys.key(&Action::Up)) {
            (Action::Down, Some(up)) => key_hints(&[(&format!("{key}/{up}"), word)]),
            _ => key_hints(&[(key, word)]),
        };
        if width(&line) <= rest.width {
            rest = canvas.button(rest, &line, action.clone());
        }
    }
}
