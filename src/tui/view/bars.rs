//! The header and the footer.

use std::path::Path;

use ratatui::layout::Rect;

use super::canvas::{Canvas, after, padded, width};
use super::label;
use crate::config::Tone;
use crate::model::UNSURE;
use crate::report::{Line, Span, span};
use crate::text;
use crate::tui::actions::Action;
use crate::tui::keys;
use crate::tui::messages::Work;
use crate::tui::state::{Listing, Overlay, Role, Screen, State};
use crate::workspace::Folder;

/// From this width on, the footer names every labelling key.
const WIDE: u16 = 150;

pub fn header(canvas: &mut Canvas<'_>, area: Rect, state: &State) {
    let mut rest = area;
    for screen in Screen::ALL {
        let tab = if screen == state.screen {
            span(Tone::Accent, format!("[{screen:?}]"))
        } else {
            span(Tone::Muted, format!(" {screen:?} "))
        };
        rest = canvas.button(rest, &[tab], Action::Go(screen));
    }
    let rest = padded(rest);
    let mut parts = status(state);
    let joined = |parts: &[(u8, Span)]| -> Line {
        parts.iter().flat_map(|(_, part)| [span(Tone::Muted, " · "), part.clone()]).skip(1).collect()
    };
    while width(&joined(&parts)) > rest.width && parts.len() > 1 {
        let least = (0..parts.len()).min_by_key(|at| parts[*at].0).unwrap_or(0);
        parts.remove(least);
    }
    canvas.line_right(rest, &joined(&parts));
}

fn file_name(path: &Path) -> String {
    let named = if path.ends_with(Folder::HIDDEN_NAME) { path.parent().unwrap_or(path) } else { path };
    text::one_line(&named.file_name().unwrap_or(named.as_os_str()).to_string_lossy(), 20)
}

/// Each part with its weight: the lightest go where there is no room.
fn status(state: &State) -> Vec<(u8, Span)> {
    let mut parts = Vec::new();
    if let Some(progress) = &state.import.progress {
        parts.push((6, span(Tone::Warning, format!("{} {:.0}%", progress.stage, progress.share * 100.0))));
    }
    parts.extend((state.judging > 0).then(|| (6, span(Tone::Warning, "judging…"))));
    let problems = state.import.problems.len() + state.sight.damage.len();
    if problems > 0 {
        parts.push((3, span(Tone::Warning, format!("{} (i)", text::count(problems, "problem")))));
    }
    if let [first, more @ ..] = state.lens.sources.as_slice() {
        let more = if more.is_empty() { String::new() } else { format!(" +{}", more.len()) };
        parts.push((5, span(Tone::Code, format!("source:{}{more}", file_name(first)))));
    }
    if state.is_blind() {
        parts.push((7, span(Tone::Warning, "blind")));
    }
    parts.push((1, span(Tone::Text, text::one_line(&state.user, 20))));
    parts.push((2, span(Tone::Muted, file_name(&state.workspace))));
    let standing = &state.sight.standing;
    let work = match &state.lens.work {
        Work::Browse => String::new(),
        Work::Queue(name) => format!("{} ", text::one_line(name, 20)),
        Work::Adjudication(_) => "settled ".to_owned(),
    };
    let labelled = format!("{work}{}/{}", standing.labelled, standing.runs);
    parts.push((
        4,
        if state.sight.is_partial { span(Tone::Warning, "reading…") } else { span(Tone::Text, labelled) },
    ));
    let time_left = standing.time_left().filter(|_| state.lens.work != Work::Browse);
    parts.extend(time_left.map(|time| (3, span(Tone::Muted, time))));
    parts.extend(match (&state.labelling.saving, &state.labelling.last_save) {
        (Some(_), _) => Some((8, span(Tone::Muted, "  …  "))),
        (_, Some(Ok(()))) => Some((8, span(Tone::Good, "saved"))),
        (_, Some(Err(_))) => Some((8, span(Tone::Bad, "NOT SAVED"))),
        _ => None,
    });
    parts
}

pub fn footer(canvas: &mut Canvas<'_>, area: Rect, state: &mut State) {
    let area = padded(area);
    if let Some(finding) = state
        .inspect
        .finding
        .as_mut()
        .filter(|_| state.screen == Screen::Inspect && state.notice.is_none() && state.overlay.is_none())
    {
        let keys: &[(&str, &str)] = if finding.is_typing {
            &[("↑/↓", "move"), ("Enter", "keep")]
        } else {
            &[(". ,", "next, previous"), ("Esc", "clear")]
        };
        let count = span(
            Tone::Text,
            if finding.pending.is_some() {
                "…  ".to_owned()
            } else {
                format!("in {}  ", text::count(finding.steps.len(), "step"))
            },
        );
        let rest = canvas.line_right(
            area,
            &[count].into_iter().chain(keys.iter().flat_map(|(key, word)| hint(key, word))).collect::<Line>(),
        );
        let rest = canvas.line(rest, &[span(Tone::Accent, "find ")]);
        return canvas.input(rest, &mut finding.bar, finding.is_typing);
    }
    if let Some(notice) = &state.notice {
        canvas.line(area, std::slice::from_ref(notice));
        return;
    }
    let fixed: &[(&str, &str)] = match &state.overlay {
        Some(Overlay::Sheet(_)) => &[("j/k", "scroll"), ("Esc", "close")],
        Some(Overlay::Menu(menu)) if menu.filter.is_some() => {
            &[("type", "to narrow"), ("↑/↓", "move"), ("Enter", "choose"), ("Esc", "cancel")]
        }
        Some(Overlay::Menu(menu)) if menu.ticks_for.is_some() => {
            &[("Space", "or a row's key: tick"), ("Enter", "save"), ("Esc", "cancel")]
        }
        Some(Overlay::Menu(_)) => &[("Enter", "or a row's key: choose"), ("j/k", "move"), ("Esc", "cancel")],
        Some(Overlay::Editor(_)) => &[("Enter", "save"), ("Ctrl-j", "new line"), ("Esc", "cancel")],
        None if state.list.is_typing => &[
            ("Enter", "open"),
            ("↑/↓", "move"),
            ("Esc", "to the list"),
            ("Ctrl-r", "saved"),
            ("F1", "how to search"),
        ],
        None => return hints(canvas, area, state),
    };
    canvas.line(area, &fixed.iter().flat_map(|(key, word)| hint(key, word)).collect::<Line>());
}

fn hint(key: &str, word: &str) -> [Span; 2] {
    [span(Tone::Accent, key), span(Tone::Muted, format!(" {word}  "))]
}

fn hints(canvas: &mut Canvas<'_>, area: Rect, state: &State) {
    let keys = state.keys();
    let help = [span(Tone::Accent, keys.key(&Action::Help).unwrap_or_default()), span(Tone::Muted, " help")];
    let mut rest = canvas.line_right(area, &help);
    canvas.on_click(after(area, rest.width), Action::Help);
    for (action, word) in worth_a_hint(state, area.width >= WIDE) {
        let Some(key) = keys.key(&action) else { continue };
        let line = match (&action, keys.key(&Action::Up)) {
            (Action::Down, Some(up)) => hint(&format!("{key}/{up}"), &word),
            _ => hint(key, &word),
        };
        if width(&line) <= rest.width {
            rest = canvas.button(rest, &line, action);
        }
    }
}

/// The most useful first, since a narrow footer ends early.
fn worth_a_hint(state: &State, is_wide: bool) -> Vec<(Action, String)> {
    let named = |hints: &[(Action, &str)]| -> Vec<(Action, String)> {
        hints.iter().map(|(action, word)| (action.clone(), (*word).to_owned())).collect()
    };
    let blind = (Action::HideVerdicts, if state.is_blind() { "show verdicts" } else { "blind" });
    let quit = (Action::Quit, "quit");
    match state.screen {
        Screen::Runs => {
            let back = match &state.list.subset {
                _ if !state.list.typed().is_empty() => Some((Action::Back, "clear")),
                subset => subset.as_ref().map(|_| (Action::Back, "back")),
            };
            let scope = if state.lens.sources.is_empty() { "opened paths" } else { "all sources" };
            let scope = (!state.opened_paths.is_empty()).then_some((Action::AllSources, scope));
            let first = [(Action::Open, "open"), (Action::Find, "search")];
            let then = [
                (Action::NextUnlabelled, "next unlabelled"),
                (Action::Go(Screen::Agreement), "agreement"),
                (Action::Go(Screen::Rates), "rates"),
                (Action::PickFacet, "facets"),
                (Action::PickSearch, "saved"),
                (Action::PickSort, "sort"),
                (Action::Contrast, "what sets these apart"),
                (Action::Palette, "all actions"),
                quit,
                blind,
            ];
            named(&first.into_iter().chain(back).chain(then).chain(scope).collect::<Vec<_>>())
        }
        Screen::Inspect => {
            let scheme = &state.sight.study.scheme;
            let next = state.inspect.place.and_then(|place| state.open_fields(place).first().copied());
            let leads_to = next.and_then(|field| scheme.dependents(&field.name).next());
            let asked = scheme.fields.iter().filter(|field| !label::is_remark(field));
            let fields: Vec<_> =
                if is_wide { asked.collect() } else { leads_to.into_iter().chain(next).collect() };
            let taking = state
                .keys()
                .labelling
                .into_iter()
                .filter(|shortcut| matches!(shortcut.action, Action::Take(_)));
            let answering = taking
                .chain(fields.into_iter().flat_map(keys::of_field))
                .filter(|shortcut| !shortcut.about.ends_with(UNSURE));
            let answering = answering.map(|shortcut| (shortcut.action, shortcut.about));
            let in_queue: &[(Action, &str)] = match state.lens.work {
                Work::Queue(_) => &[
                    (Action::NextUnlabelled, "next run"),
                    (Action::Skip, "skip"),
                    (Action::Flag, "flag"),
                    (Action::Guidelines, "guidelines"),
                    (Action::RunBefore, "run before"),
                ],
                _ => &[(Action::NextUnlabelled, "next run")],
            };
            let then = [
                (Action::Undo, "undo"),
                (Action::NextPane, "pane"),
                (Action::List(Listing::Ledger), "ledger"),
                (Action::List(Listing::Flow), "flow"),
                (Action::CitedStep, "cited step"),
                (Action::PageDown, "scroll"),
                (Action::Back, "back"),
                blind,
                (Action::Details, "task"),
                (Action::Zoom, "zoom"),
                (Action::Find, "find"),
                quit,
            ];
            named(&[(Action::Down, "step")])
                .into_iter()
                .chain(answering)
                .chain(named(in_queue))
                .chain(named(&then))
                .collect()
        }
        Screen::Rates => named(&[
            (Action::Open, "list runs"),
            (Action::Positives, "only the positive"),
            (Action::Down, "move"),
            (Action::Pick(Role::Columns), "columns"),
            (Action::WithinSearch, "within search"),
            quit,
        ]),
        Screen::Agreement => named(&[
            (Action::Open, "list runs"),
            (Action::NextDisagreement, "walk disagreements"),
            (Action::Down, "move"),
            (Action::Pick(Role::Candidate), "all judges"),
            (Action::Pick(Role::Field), "field"),
            (Action::WithinSearch, "within search"),
            quit,
        ]),
    }
}
