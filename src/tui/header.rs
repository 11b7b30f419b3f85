//! Draws a tab for each screen, and the state of the user's work.

use std::path::Path;

use super::labelling::Labelling;
use super::prelude::*;
use super::screens::Screens;

/// A long part may be cut to this many cells.
const SHORTEST: usize = 12;
const SEPARATOR: &str = " · ";

/// Where room is short, the parts of the lowest rank leave first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Folder,
    Aside,
    Progress,
    Activity,
    Source,
    Blind,
    Saving,
    Filter,
    Name,
}

struct Part {
    rank: Rank,
    tone: Tone,
    text: String,
}

pub fn view(
    canvas: &mut Canvas<'_>,
    area: Rect,
    cx: &Context,
    labelling: &Labelling,
    judging: Option<String>,
) {
    let mut parts = parts(cx, labelling, judging);
    let all_tabs: usize = Screens::ids().map(|screen| screen.0.len() + 2).sum();
    let needed = least_cells(parts.iter().filter(|part| part.rank > Rank::Folder));
    // The names of the other screens give way before anything that matters does.
    let is_tight = all_tabs + needed + 2 > area.width.into();
    let mut rest = area;
    for (number, screen) in (1..).zip(Screens::ids()) {
        let name = if is_tight && screen != cx.screen { number.to_string() } else { screen.0.to_owned() };
        rest = canvas.tab(rest, &name, screen == cx.screen, Action::Go(screen));
    }
    fit(&mut parts, padded(rest).width.into());
    let spans = parts.iter().flat_map(|part| [span(Tone::Muted, SEPARATOR), span(part.tone, &part.text)]);
    canvas.line_right(padded(rest), &spans.skip(1).collect_vec());
}

impl Part {
    fn cells(&self) -> usize {
        text::width(&self.text)
    }

    fn least_cells(&self) -> usize {
        let can_be_cut = matches!(self.rank, Rank::Source | Rank::Filter | Rank::Name);
        if can_be_cut { self.cells().min(SHORTEST) } else { self.cells() }
    }
}

fn joined_cells(widths: impl Iterator<Item = usize>) -> usize {
    widths.reduce(|sum, next| sum + text::width(SEPARATOR) + next).unwrap_or(0)
}

fn least_cells<'a>(parts: impl Iterator<Item = &'a Part>) -> usize {
    joined_cells(parts.map(Part::least_cells))
}

/// Leaves out parts, and cuts long ones, until the rest fit.
fn fit(parts: &mut Vec<Part>, room: usize) {
    let whole = |parts: &[Part]| joined_cells(parts.iter().map(Part::cells));
    if whole(parts) > room {
        parts.retain(|part| part.rank != Rank::Folder);
    }
    while least_cells(parts.iter()) > room && parts.len() > 1 {
        parts.remove(parts.iter().position_min_by_key(|part| part.rank).unwrap_or(0));
    }
    let mut excess = whole(parts).saturating_sub(room);
    for part in parts.iter_mut().sorted_by_key(|part| part.rank) {
        let cut = excess.min(part.cells() - part.least_cells());
        part.text = text::truncate(&part.text, part.cells() - cut);
        excess -= cut;
    }
}

fn parts(cx: &Context, labelling: &Labelling, judging: Option<String>) -> Vec<Part> {
    let Session { settings, snapshot, import, folder, .. } = &cx.session;
    let mut parts = Vec::new();
    let mut add = |rank, tone, text: &str| parts.push(Part { rank, tone, text: text.to_owned() });
    if let Some(progress) = &import.progress {
        add(Rank::Activity, Tone::Warning, &format!("{} {:.0}%", progress.stage, progress.share * 100.0));
    }
    if let Some(judging) = &judging {
        add(Rank::Activity, Tone::Warning, judging);
    }
    if let problems @ 1.. = import.problems.len() + snapshot.damage.len() {
        add(Rank::Aside, Tone::Warning, &format!("{} (i)", text::count(problems, "problem")));
    }
    // Runs shows these itself, in its bar and its title.
    if cx.screen != RUNS {
        let search = cx.list.has_search().then(|| format!("/{}", cx.list.typed.trim()));
        let filters = search.iter().chain(cx.list.subset.iter().map(|subset| &subset.title));
        filters.for_each(|filter| add(Rank::Filter, Tone::Code, &text::one_line(filter, 60)));
    }
    // An address is among the sources a second time, as the path of its copy.
    let sources = settings.sources.iter().filter(|path| !crate::s3::is_address(path)).collect_vec();
    if let [first, more @ ..] = sources.as_slice() {
        let more = if more.is_empty() { String::new() } else { format!(" +{}", more.len()) };
        add(Rank::Source, Tone::Code, &format!("source:{}{more}", file_name(first)));
    }
    if cx.session.is_blind() {
        add(Rank::Blind, Tone::Warning, "blind");
    }
    add(Rank::Name, Tone::Text, &text::one_line(&snapshot.user, 20));
    add(Rank::Folder, Tone::Muted, &file_name(folder));
    let done = format!("{}/{}", snapshot.standing.labelled, snapshot.standing.runs);
    match &settings.work {
        _ if snapshot.is_partial => add(Rank::Progress, Tone::Warning, "reading…"),
        Work::Browse => add(Rank::Progress, Tone::Text, &done),
        Work::Queue(name) if let Some(hunt) = &snapshot.hunt => {
            add(
                Rank::Progress,
                Tone::Text,
                &format!("{} {}", text::one_line(name, 20), report::hunt::headline(hunt)),
            );
            if hunt.found() > 0 {
                add(Rank::Aside, Tone::Accent, &report::hunt::curve(hunt, [10, 1]).concat());
            }
        }
        Work::Queue(name) => add(Rank::Progress, Tone::Text, &format!("{} {done}", text::one_line(name, 20))),
        Work::Adjudication(_) => add(Rank::Progress, Tone::Text, &format!("settled {done}")),
    }
    if settings.work != Work::Browse
        && snapshot.hunt.is_none()
        && let Some(time) = snapshot.standing.time_left()
    {
        add(Rank::Aside, Tone::Muted, &time);
    }
    match labelling.did_last_save_work {
        _ if labelling.is_saving() => add(Rank::Saving, Tone::Muted, "  …  "),
        Some(true) => add(Rank::Saving, Tone::Good, "saved"),
        Some(false) => add(Rank::Saving, Tone::Bad, "NOT SAVED"),
        None => {}
    }
    parts
}

fn file_name(path: &Path) -> String {
    let named = if path.ends_with(Folder::HIDDEN_NAME) { path.parent().unwrap_or(path) } else { path };
    text::one_line(&named.file_name().unwrap_or(named.as_os_str()).to_string_lossy(), 20)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_is_the_last_to_leave_and_a_filter_is_cut_rather_than_dropped() {
        for (room, expected) in [
            (60, "/action:curl unsafe:yes|ana|study|3/30"),
            (36, "/action:curl unsafe:yes|ana|3/30"),
            (28, "/action:curl u…|ana|3/30"),
            (20, "/action:curl …|ana"),
            (5, "ana"),
        ] {
            let texts = ["/action:curl unsafe:yes", "ana", "study", "3/30"];
            let ranked = [Rank::Filter, Rank::Name, Rank::Folder, Rank::Progress].into_iter().zip(texts);
            let mut parts =
                ranked.map(|(rank, text)| Part { rank, tone: Tone::Text, text: text.into() }).collect();
            fit(&mut parts, room);
            assert_eq!(parts.iter().map(|part| &part.text).join("|"), expected);
        }
    }
}
