//! Shows figures, with a cursor that moves from count to count.

use super::counts::{Cell, Count, Counted, Rows};
use crate::analysis::{self, Analysis, Method};
use crate::model::Panel;
use crate::tui::context::Subset;
use crate::tui::prelude::*;
use crate::workspace::Runs;

/// From this width on, the runs behind the selected count stand beside the figures.
const RUNS_BESIDE: u16 = 130;

/// Each choice is a name and some words about it.
type Choices<'a> = Vec<(&'a str, String)>;

pub struct Board<T> {
    pub figures: Option<T>,
    request: Request<Result<T>>,
    pub is_current: bool,
    /// These raters may be formulas, and are computed for the next count alone.
    pub formulas: Vec<String>,
    pub cursor: Cell,
    /// This line stays in view once the user has scrolled away from the cursor.
    scrolled_to: Option<usize>,
    window: Window,
    rows: Rows,
    areas: [Rect; 3],
}

impl<T> Default for Board<T> {
    fn default() -> Self {
        let (figures, request, is_current, formulas, cursor, scrolled_to, window, rows, areas) =
            Default::default();
        Self { figures, request, is_current, formulas, cursor, scrolled_to, window, rows, areas }
    }
}

impl<T: Counted> Board<T> {
    pub fn is_counting(&self) -> bool {
        self.request.is_pending()
    }

    /// Drops figures that would be wrong, and not just a moment old.
    pub fn clear(&mut self) {
        (self.figures, self.is_current) = (None, false);
        self.request.cancel();
    }

    pub fn on_change(&mut self, change: &Change) {
        match change {
            Change::Snapshot | Change::Query => self.is_current = false,
            Change::View | Change::FigureScope => self.clear(),
            _ => {}
        }
    }

    /// Takes in new figures, and says whether they are due to be counted again.
    pub fn refresh(&mut self, cx: &Context, out: &mut Effects) -> bool {
        if let Some(figures) = self.request.take() {
            self.figures = out.or_report(figures);
            self.move_to(self.cursor);
        }
        !self.is_current && !self.is_counting() && !cx.session.is_changing_view
    }

    /// Analyses the runs in view in the background, grouped by some keys. Without a job, there is no figure.
    pub fn count(
        &mut self,
        job: Option<(Vec<String>, impl FnOnce(&Analysis<'_>) -> T + Send + 'static)>,
        cx: &Context,
        out: &Effects,
    ) {
        let job = job.map(|(by, count)| (by, |analysis: &Analysis<'_>, _: &Runs| count(analysis)));
        self.count_with_traces(job, cx, out);
    }

    /// As `count`, for a job that also reads traces.
    pub fn count_with_traces(
        &mut self,
        job: Option<(Vec<String>, impl FnOnce(&Analysis<'_>, &Runs) -> T + Send + 'static)>,
        cx: &Context,
        out: &Effects,
    ) {
        self.is_current = true;
        let Some((by, count)) = job else { return self.figures = None };
        let (study, in_view, list) = (cx.study().clone(), cx.session.snapshot.runs.clone(), &cx.list);
        let query = if list.limits_figures { list.query.clone() } else { Query::default() };
        let disputes = cx.session.is_adjudicating().then_some("this adjudication");
        let words = disputes.into_iter().chain(list.limits_figures.then_some(&*list.typed)).join(" and ");
        let is_queue = matches!(cx.session.settings.work, Work::Queue(_));
        let formulas = self.formulas.clone();
        self.request.start(&out.background, move |runs, _| {
            let mut study = study;
            for formula in formulas.iter().filter(|name| Panel::threshold(name).is_some()) {
                Arc::make_mut(&mut study).admit_rater(formula)?;
            }
            // The user's part of a queue stands for all the runs that the queue was drawn from.
            let (indexes, share) =
                if is_queue { (&study.runs_from(&[]), Some(&in_view[..])) } else { (&*in_view, None) };
            let (study, query, words, by, method) = (&study, &query, &words, &by, Method::default());
            let request = analysis::Request { study, indexes, query, words, by, share, method };
            Ok(count(&Analysis::new(request, runs)?, runs))
        });
    }

    /// Counts on the workspace's thread, for figures that need more than the user may see.
    pub fn count_on_workspace(
        &mut self,
        count: impl FnOnce(&Workspace) -> T + Send + 'static,
        out: &Effects,
    ) {
        self.is_current = true;
        self.request.start_on_workspace(&out.background, move |worker| Ok(count(&worker.workspace)));
    }

    pub fn update(&mut self, action: Action, cx: &Context, out: &mut Effects) {
        let ((row, column), counts) = (self.cursor, self.counts());
        let (height, width, page) =
            (counts.len(), counts.get(row).map_or(0, Vec::len), self.window.page_rows());
        let first_stacked = self.figures.as_ref().map_or(usize::MAX, T::first_stacked_row);
        let (is_stacked, line) = (row >= first_stacked, self.scrolled_to.unwrap_or(0));
        match action {
            Action::Back => out.act(Action::Go(RUNS)),
            Action::Find => [Action::Go(RUNS), Action::Find].into_iter().for_each(|next| out.act(next)),
            Action::Cell(row, column) if (row, column) != self.cursor => self.move_to((row, column)),
            Action::Open | Action::Cell(..) => {
                self.selected().into_iter().for_each(|count| list_runs(count, cx, out))
            }
            Action::Down if is_stacked && column + 1 < width => self.move_to((row, column + 1)),
            Action::Up if is_stacked && column > 0 => self.move_to((row, column - 1)),
            Action::Down if row + 1 >= first_stacked && row + 1 < height => self.move_to((row + 1, 0)),
            Action::Up if is_stacked => self.move_to((row - 1, usize::MAX)),
            Action::Down => self.move_to((row + 1, column)),
            Action::Up => self.move_to((row.saturating_sub(1), column)),
            Action::Left => self.move_to((row, column.saturating_sub(1))),
            Action::Right => self.move_to((row, column + 1)),
            Action::ScrollDown | Action::PageDown => self.scrolled_to = Some(line + page),
            Action::ScrollUp | Action::PageUp => self.scrolled_to = Some(line.saturating_sub(page)),
            Action::WithinSearch if cx.list.has_search() => out.list(ListChange::ToggleFigures),
            Action::WithinSearch => out.hint("Search first, with /."),
            _ => {}
        }
    }

    fn counts(&self) -> Vec<Vec<Count<'_>>> {
        self.figures.as_ref().map(T::counts).unwrap_or_default()
    }

    pub fn selected(&self) -> Option<Count<'_>> {
        self.counts().into_iter().nth(self.cursor.0)?.into_iter().nth(self.cursor.1)
    }

    fn move_to(&mut self, (row, column): Cell) {
        let counts = self.counts();
        let row = row.min(counts.len().saturating_sub(1));
        let column = column.min(counts.get(row).map_or(0, Vec::len).saturating_sub(1));
        if self.cursor != (row, column) {
            (self.cursor, self.scrolled_to) = ((row, column), None);
        }
    }

    pub fn layout(&mut self, area: Rect, cx: &Context, write: impl FnOnce(&mut Rows, &T, Cell)) {
        let [top, body] = split_above(area, 1);
        let has_runs = || self.counts().iter().flatten().any(|count| !count.runs.is_empty());
        let has_side = area.width >= RUNS_BESIDE && has_runs();
        let beside = if has_side { (area.width - 84).min(area.width * 2 / 5) } else { 0 };
        let [main, side] = Layout::horizontal([Fill(1), Length(beside)]).areas(body);
        let rows = Rows { lines: Vec::new(), width: text_area(main).width.into() };
        (self.areas, self.rows) = ([top, main, side], rows);
        let Some(figures) = &self.figures else { return };
        if cx.session.is_blind() {
            let Session { settings, snapshot, .. } = &cx.session;
            let is_done = (1..=snapshot.standing.labelled).contains(&snapshot.standing.runs);
            let warning = if is_done && matches!(settings.work, Work::Queue(_)) {
                "Your runs stay hidden, and do not count, until you leave the queue with Q."
            } else {
                "Runs whose verdicts are hidden from you do not count; b shows them."
            };
            self.rows.text(Tone::Warning, warning);
        }
        write(&mut self.rows, figures, self.cursor);
        let length = self.rows.lines.len();
        self.scrolled_to = self.scrolled_to.map(|line| line.min(length.saturating_sub(1)));
        let followed = self.scrolled_to.or(self.rows.line_of(self.cursor)).unwrap_or(0);
        self.window.fit(followed, length, text_area(main).height.into());
    }

    /// `advice` is shown while there is nothing to count.
    pub fn view(&self, canvas: &mut Canvas<'_>, cx: &Context, roles: &[(Role, String)], advice: &str) {
        let [top, main, side] = self.areas;
        view_roles(canvas, padded(top), cx, roles);
        let Some(figures) = &self.figures else {
            canvas.pane(main, cx.screen.0, true);
            let text = if self.is_counting() || cx.session.is_changing_view { "Counting…" } else { advice };
            return canvas.blocks(text_area(main), &[Block::default(), Block::new(Tone::Text, text)]);
        };
        let scope = match cx.keys().key(&Action::WithinSearch) {
            _ if !cx.list.has_search() => String::new(),
            _ if cx.list.limits_figures => format!(" · within {}", cx.list.typed),
            // The header shows the search, so the title must say that the figures ignore it.
            key => {
                format!(" · not within the search{}", key.map(|key| format!(" ({key})")).unwrap_or_default())
            }
        };
        canvas.pane(main, &(figures.title() + &scope), true);
        canvas.out_of_sight(main, self.window.out_of_sight());
        for (line, index) in self.window.rows().enumerate() {
            let mut rest = row(text_area(main), line);
            for (spans, cell) in &self.rows.lines[index] {
                let area = within(rest, width(spans));
                rest = canvas.line(rest, spans);
                let Some(cell) = *cell else { continue };
                canvas.on_click(area, Action::Cell(cell.0, cell.1));
                if cell == self.cursor {
                    canvas.line(area, &[pointer(self.rows.line_of(cell) == Some(index))]);
                    canvas.select(area);
                }
            }
        }
        if !side.is_empty()
            && let Some(count) = self.selected()
        {
            view_runs_behind(canvas, side, cx.study(), &count);
        }
    }
}

pub fn list_runs(Count { title, runs, .. }: Count<'_>, cx: &Context, out: &mut Effects) {
    if runs.is_empty() {
        return out.hint("No run is behind this count.");
    }
    out.list(ListChange::Limit(Subset { title, runs: Arc::new(runs.to_vec()), from: cx.screen }));
    // A search left in the bar would hide some of the runs that were counted.
    let typed = if cx.list.limits_figures { cx.list.typed.clone() } else { String::new() };
    out.list(ListChange::Search(typed, None));
    out.act(Action::Go(RUNS));
}

pub fn pick(role: Role, roles: &[(Role, String)], choices: Choices<'_>, out: &mut Effects) {
    let Some((_, current)) = roles.iter().find(|(own, _)| *own == role) else { return };
    let item = |(name, about): (&str, String)| {
        Item::new(or_none(name), Action::Choose(role, name.to_owned())).about(about).current(name == current)
    };
    out.show(Menu::new(role.to_string(), choices.into_iter().map(item)));
}

/// The fields that all the raters have answered come first.
pub fn field_choices<'a>(study: &'a Study, raters: &[&str], fits: fn(&Field) -> bool) -> Choices<'a> {
    let answered = study.shared_fields(raters);
    let is_new = |field: &&Field| field.is_measurable() && answered.iter().all(|own| own.name != field.name);
    let rest = study.scheme.fields.iter().filter(is_new).map(|field| (field, "not answered"));
    let fields = answered.iter().map(|field| (*field, "")).chain(rest).filter(|(field, _)| fits(field));
    fields.map(|(field, about)| (field.name.as_str(), about.to_owned())).collect()
}

/// `figure` may add some words about a rater.
pub fn rater_choices(study: &Study, figure: impl Fn(&str) -> Option<String>) -> Choices<'_> {
    let raters = study.raters.iter().map(|rater| {
        let (runs, figure) = (text::count(rater.runs, "run"), figure(&rater.name).unwrap_or_default());
        let age = if is_outdated(study, &rater.name) { ", outdated" } else { "" };
        (rater.name.as_str(), format!("{}, {runs}{figure}{age}", rater.kind.name()))
    });
    [(CONSENSUS, "adjudicated, else the people's majority".to_owned())].into_iter().chain(raters).collect()
}

/// Whether the rater is, or rests on, a version of a judge that has a later one.
fn is_outdated(study: &Study, rater: &str) -> bool {
    study.sources_of(rater).iter().any(|source| study.newer_version(source).is_some())
}

fn or_none(name: &str) -> &str {
    if name.is_empty() { "none" } else { name }
}

fn view_roles(canvas: &mut Canvas<'_>, mut area: Rect, cx: &Context, roles: &[(Role, String)]) {
    let (keys, room) = (cx.keys(), usize::from(area.width.saturating_sub(46)).max(24) / 2);
    for (role, name) in roles {
        let line = [
            span(Tone::Accent, keys.key(&Action::Pick(*role)).unwrap_or_default()),
            span(Tone::Muted, format!(" {role} ").to_lowercase()),
            span(Tone::Heading, text::one_line(or_none(name), room)),
            span(
                Tone::Warning,
                if *role != Role::Judge && is_outdated(cx.study(), name) { " (outdated)" } else { "" },
            ),
        ];
        area = after(canvas.button(area, &line, Action::Pick(*role)), 2);
    }
}

fn view_runs_behind(canvas: &mut Canvas<'_>, area: Rect, study: &Study, count: &Count<'_>) {
    canvas.pane(area, &format!("{} · {}", text::count(count.runs.len(), "run"), count.title), false);
    canvas.on_click(area, Action::Open);
    let inside = text_area(area);
    let line = |run: &RunIndex| {
        let summary = &study.runs[*run].summary;
        let name = span(Tone::Muted, text::pad(&text::one_line(&summary.name, 30), 32));
        vec![name, span(Tone::Text, text::one_line(evidence::task(summary), inside.width.into()))]
    };
    let lines = count.runs.iter().take(inside.height.into()).map(line).collect_vec();
    canvas.lines(inside, &lines);
    canvas.out_of_sight(area, [0, count.runs.len() - lines.len()]);
}
