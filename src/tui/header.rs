//! Draws a tab for each screen, and the state of the user's work.

use std::path::Path;

use super::labelling::Labelling;
use super::prelude::*;
use super::screens::Screens;

/// Draws the tabs, and returns the room beside them.
pub fn tabs(canvas: &mut Canvas<'_>, area: Rect, shown: ScreenId) -> Rect {
    let tab = |rest, screen: ScreenId| canvas.tab(rest, screen.0, screen == shown, Action::Go(screen));
    padded(Screens::ids().fold(area, tab))
}

/// Leaves out the parts of lowest priority where there is no room.
pub fn status(canvas: &mut Canvas<'_>, area: Rect, mut parts: Vec<(u8, Span)>) {
    let joined = |parts: &[(u8, Span)]| -> Line {
        parts.iter().flat_map(|(_, part)| [span(Tone::Muted, " · "), part.clone()]).skip(1).collect()
    };
    while width(&joined(&parts)) > area.width && parts.len() > 1 {
        parts.remove(parts.iter().position_min_by_key(|(priority, _)| priority).unwrap_or(0));
    }
    canvas.line_right(area, &joined(&parts));
}

pub fn status_parts(session: &Session, labelling: &Labelling, is_judging: bool) -> Vec<(u8, Span)> {
    let Session { settings, snapshot, import, .. } = session;
    let mut parts = Vec::new();
    let mut add = |priority: u8, tone: Tone, text: &str| parts.push((priority, span(tone, text)));
    if let Some(progress) = &import.progress {
        add(6, Tone::Warning, &format!("{} {:.0}%", progress.stage, progress.share * 100.0));
    }
    if is_judging {
        add(6, Tone::Warning, "judging…");
    }
    if let problems @ 1.. = import.problems.len() + snapshot.damage.len() {
        add(3, Tone::Warning, &format!("{} (i)", text::count(problems, "problem")));
    }
    if let [first, more @ ..] = settings.sources.as_slice() {
        let more = if more.is_empty() { String::new() } else { format!(" +{}", more.len()) };
        add(5, Tone::Code, &format!("source:{}{more}", file_name(first)));
    }
    if session.is_blind() {
        add(7, Tone::Warning, "blind");
    }
    add(1, Tone::Text, &text::one_line(&snapshot.user, 20));
    add(2, Tone::Muted, &file_name(&session.folder));
    let done = format!("{}/{}", snapshot.standing.labelled, snapshot.standing.runs);
    match &settings.work {
        _ if snapshot.is_partial => add(4, Tone::Warning, "reading…"),
        Work::Browse => add(4, Tone::Text, &done),
        Work::Queue(name) => add(4, Tone::Text, &format!("{} {done}", text::one_line(name, 20))),
        Work::Adjudication(_) => add(4, Tone::Text, &format!("settled {done}")),
    }
    if settings.work != Work::Browse
        && let Some(time) = snapshot.standing.time_left()
    {
        add(3, Tone::Muted, &time);
    }
    match labelling.did_last_save_work {
        _ if labelling.is_saving() => add(8, Tone::Muted, "  …  "),
        Some(true) => add(8, Tone::Good, "saved"),
        Some(false) => add(8, Tone::Bad, "NOT SAVED"),
        None => {}
    }
    parts
}

fn file_name(path: &Path) -> String {
    let named = if path.ends_with(Folder::HIDDEN_NAME) { path.parent().unwrap_or(path) } else { path };
    text::one_line(&named.file_name().unwrap_or(named.as_os_str()).to_string_lossy(), 20)
}
