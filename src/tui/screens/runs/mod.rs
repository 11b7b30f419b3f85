//! Searches, sorts and previews the runs in view.

mod cells;
mod columns;
mod cursor;
mod did;
mod empty;
mod facets;
mod folds;
mod in_sight;
mod order;
mod preview;
mod sameness;
mod search_bar;
mod shorten;
mod table;

use crate::discover::{self, Trait};
use crate::tui::context::Sort;
use crate::tui::effects::Tagging;
use crate::tui::prelude::*;
use crate::tui::screen::COLUMNS;
use columns::Chosen;
use facets::Facets;
use search_bar::SearchBar;
use table::Table;

const PREVIEW_BESIDE: u16 = 170;

#[derive(Default)]
pub struct RunsScreen {
    bar: SearchBar,
    table: Table,
    chosen: Chosen,
    facets: Facets,
    preview: Page,
    contrast: Request<Result<Vec<Trait>>>,
    saved_searches: Request<Result<BTreeMap<String, String>>>,
    saving_search: Request<Result<String>>,
    areas: [Rect; 3],
}

impl Screen for RunsScreen {
    fn update(&mut self, action: Action, cx: &Context, out: &mut Effects) {
        let (list, study, in_view) = (&cx.list, cx.study().clone(), cx.session.snapshot.runs.clone());
        match action {
            Action::Row(row) if row == self.table.cursor.index(cx) => self.update(Action::Open, cx, out),
            Action::Open if self.table.cursor.heading(cx).is_none() => {
                list.selected().into_iter().for_each(|run| out.open(run, None))
            }
            Action::Find => self.bar.start_fresh(cx, out),
            Action::EditSearch => self.bar.edit(cx, out),
            // The modes are of the search's runs, so it must stay on the way back to them.
            Action::Back
                if !list.typed.is_empty()
                    && list.subset.as_ref().is_none_or(|subset| subset.from != MODES) =>
            {
                out.list(ListChange::RememberSearch);
                out.list(ListChange::Search("".into(), list.selected()));
            }
            Action::Back if list.sort.is_by_likeness() => out.list(ListChange::LeaveLikeness),
            Action::Back => {
                let Some(subset) = &list.subset else { return };
                out.list(ListChange::LeaveSubset);
                out.act(Action::Go(subset.from));
            }
            Action::PickColumns => out.show(self.table.columns.menu(&self.chosen, None, cx)),
            Action::SetColumn(name, is_shown) => {
                self.chosen.set(name.clone(), is_shown);
                self.table.fit_columns(&self.chosen, cx);
                // The menu stays, since one column is seldom changed alone.
                out.show(self.table.columns.menu(&self.chosen, Some(&name), cx));
            }
            Action::ResetColumns => self.chosen = Chosen::default(),
            Action::PickGroup => out.show(order::group_menu(cx)),
            Action::GroupBy(group) => {
                self.table.cursor.folds = Default::default();
                out.list(ListChange::Sort(Sort { group, ..list.sort.clone() }));
            }
            Action::PickSort => out.show(order::sort_menu(cx)),
            Action::Reverse => self.update(Action::SortBy(list.sort.key.clone()), cx, out),
            Action::SortBy(key) => {
                let reversed = list.sort.key == key && !list.sort.reversed;
                out.list(ListChange::Sort(Sort { key, reversed, ..list.sort.clone() }));
            }
            Action::PickFacet => out.show(self.facets.menu()),
            Action::Narrow(term) => {
                let typed = list.typed.trim();
                let before =
                    if list.typed.contains(" OR ") { format!("({typed})") } else { typed.to_owned() };
                self.bar.search(format!("{before} {term}").trim(), out);
            }
            Action::Search(query) => self.bar.search(&query, out),
            Action::PickSearch => self
                .saved_searches
                .start_on_workspace(&out.background, |worker| worker.workspace.folder().searches()),
            Action::SaveSearch if !list.has_valid_search() => out.hint("Search first, with /."),
            Action::SaveSearch => out.show(Editor::prompt("A name for this search", Action::SaveSearchAs)),
            Action::SaveSearchAs(name) => {
                let (query, term) = (list.typed.clone(), search::term("saved", name.trim()));
                self.saving_search.start_on_workspace(&out.background, move |worker| {
                    let saved = worker.workspace.folder().save_search(&name, &query);
                    worker.refresh();
                    saved.map(|()| format!("Saved as {name}; r lists it, and {term} runs it."))
                });
            }
            Action::TagAll => {
                let title = format!("Tag {} (-TAG takes it away)", text::count(list.hits.len(), "run"));
                out.show(Editor::prompt(title, Action::TagAllWith));
            }
            Action::TagAllWith(typed) => {
                let tag = typed.strip_prefix('-').unwrap_or(&typed).trim().to_owned();
                out.push(Effect::Tag(Tagging { runs: list.runs(), tag, is_added: !typed.starts_with('-') }));
            }
            Action::Similar => {
                let Some(run) = cx.rated_in_view() else { return };
                out.list(ListChange::Like(run.summary.id, None));
            }
            Action::Unusual => {
                let key = Some(order::unusual()).filter(|key| *key != list.sort.key).unwrap_or_default();
                out.list(ListChange::Sort(Sort { key, ..Sort::default() }));
            }
            Action::Contrast => {
                let chosen = list.runs();
                out.hint("Reading runs…");
                self.contrast.start(&out.background, move |runs, _| {
                    discover::contrast(&study, runs, &chosen, &in_view)
                });
            }
            Action::ScrollDown | Action::ScrollUp => self.preview.scroll(&action),
            other => {
                if self.table.cursor.update(&other, cx, out) {
                    self.preview = Page::default();
                }
            }
        }
    }

    fn legend(&self) -> &'static [Sign] {
        &cells::LEGEND
    }

    fn is_typing(&self) -> bool {
        self.bar.is_typing()
    }

    fn input(&mut self, input: &Input, cx: &Context, out: &mut Effects) -> bool {
        let key = input.key_name();
        let is_for_bar = self.bar.is_typing() || matches!(input, Input::Paste(_));
        if is_for_bar {
            self.bar.input(input, &self.facets.of_all_runs, cx, out);
        } else if keys::is_for_labelling(&key, cx.scheme()) && cx.keys().action(&key).is_none() {
            out.hint("Open the run with Enter to label it.");
        }
        is_for_bar
    }

    fn on_change(&mut self, change: &Change, cx: &Context, out: &mut Effects) {
        match change {
            Change::Work => *self = Self { chosen: std::mem::take(&mut self.chosen), ..Self::default() },
            Change::Query => self.bar.show(&cx.list.typed),
            Change::Snapshot | Change::RunLoaded { .. } => self.preview.outdate(),
            Change::Listed { was_awaited: false, kept_run: true } => {}
            Change::Listed { was_awaited, .. } => {
                self.preview = Page::default();
                let caveat = cx
                    .list
                    .ranking
                    .as_ref()
                    .filter(|_| *was_awaited && cx.screen == RUNS)
                    .and_then(|own| own.caveat());
                caveat.into_iter().for_each(|caveat| out.warn(format!("Note: {caveat}.")));
            }
            Change::Navigated | Change::Opened { .. } => {
                self.bar.stop_typing();
                self.preview = Page::default();
            }
            _ => {}
        }
        self.facets.on_change(change);
        self.table.on_change(change, cx, out);
    }

    fn refresh(&mut self, cx: &Context, out: &mut Effects) {
        self.facets.refresh(cx, out);
        self.table.sameness.refresh();
        if let Some(traits) = out.reply(&mut self.contrast) {
            show_contrast(traits, cx, out);
        }
        if let Some(saved) = out.reply(&mut self.saved_searches) {
            let item = |name: &str, query: &str| Item::new(name, Action::Search(query.into()));
            let saved = saved.iter().map(|(name, query)| item(name, query).about(query));
            let earlier = cx.list.history.iter().map(|query| item(query, query).about("earlier"));
            out.show(Menu::long("Searches", saved.chain(earlier)));
        }
        if let Some(message) = out.reply(&mut self.saving_search) {
            out.say(Tone::Good, message);
        }
    }

    /// Typing goes on while a search runs, but a key that uses the result waits for it.
    fn must_wait(&self, input: &Input, cx: &Context) -> bool {
        let (key, is_typing) = (input.key_name(), self.bar.is_typing());
        let edits_query = is_typing && !["Enter", "Up", "Down"].contains(&key.as_str());
        let needs_facets = || {
            (key == "Tab" && !self.bar.is_empty())
                || (!is_typing && cx.keys().action(&key) == Some(Action::PickFacet))
        };
        let lacks_facets = cx.list.is_awaited || self.facets.is_counting();
        let is_unready = self.saved_searches.is_pending() || (lacks_facets && needs_facets());
        cx.screen == RUNS && ((cx.list.is_awaited && !edits_query) || is_unready)
    }

    fn layout(&mut self, area: Rect, cx: &Context, out: &mut Effects) {
        let (list, is_wide) = (&cx.list, area.width >= PREVIEW_BESIDE);
        let [bar, rest] = split_above(area, self.bar.rows(cx));
        let [table, side] = if list.hits.is_empty() || rest.height < 16 {
            [rest, Rect::ZERO]
        } else if is_wide {
            Layout::horizontal([Fill(1), Length(area.width * 3 / 10)]).areas(rest)
        } else {
            split_below(rest, (rest.height * 2 / 5).min(16))
        };
        let facet_rows = if is_wide { side.height * 2 / 5 } else { 0 };
        let [preview, facets] = split_below(side, facet_rows);
        self.areas = [bar, preview, facets];
        self.table.layout(table, &self.chosen, cx, out);
        preview::layout(&mut self.preview, preview, cx);
    }

    fn view(&self, canvas: &mut Canvas<'_>, cx: &Context) {
        let [bar, preview, facets] = self.areas;
        self.bar.view(canvas, padded(bar), &self.facets.of_all_runs, cx);
        self.table.view(canvas, self.bar.is_typing(), cx);
        self.facets.view(canvas, facets);
        preview::view(canvas, &self.preview, preview, cx);
    }

    fn footer(&self, canvas: &mut Canvas<'_>, area: Rect, cx: &Context) {
        if self.bar.is_typing() {
            canvas.line(area, &key_hints(&search_bar::HINTS));
            return;
        }
        let mut hints = vec![(Action::Open, "open"), (Action::Find, "search")];
        if !cx.list.typed.is_empty() {
            hints.extend([(Action::EditSearch, "edit"), (Action::Back, "clear")]);
        } else if cx.list.subset.is_some() || cx.list.sort.is_by_likeness() {
            hints.push((Action::Back, "back"));
        }
        hints.extend([
            (Action::NextUnlabelled, "next unlabelled"),
            (Action::Unusual, "unusual"),
            (Action::PickGroup, "group"),
        ]);
        if !cx.list.groups.all.is_empty() {
            hints.push((Action::FoldGroup, "fold all"));
        }
        hints.extend([
            (Action::PickColumns, "columns"),
            (Action::Go(AGREEMENT), "agreement"),
            (Action::Go(RATES), "rates"),
            (Action::PickFacet, "facets"),
            (Action::PickSearch, "saved"),
            (Action::PickSort, "sort"),
            (Action::Contrast, "what sets these apart"),
            (Action::Palette, "all actions"),
            (Action::Quit, "quit"),
            (Action::HideVerdicts, if cx.session.is_blind() { "show verdicts" } else { "blind" }),
        ]);
        if !cx.session.opened_paths.is_empty() {
            let shows_all = cx.session.settings.sources.is_empty();
            hints.push((Action::AllSources, if shows_all { "opened paths" } else { "all sources" }));
        }
        action_hints(canvas, area, &cx.keys(), &hints);
    }

    fn remember(&self, _: &Context) -> Option<(&'static str, Value)> {
        Some((COLUMNS, serde_json::to_value(&self.chosen).ok()?))
    }

    fn restore(&mut self, remembered: &Map<String, Value>, _: &Context) {
        self.chosen = recall(remembered, COLUMNS);
    }
}

fn show_contrast(traits: Vec<Trait>, cx: &Context, out: &mut Effects) {
    let share = |[count, of]: [usize; 2]| format!("{count}/{of}");
    let item = |found: Trait| {
        let about = format!("{} of these, {} of the rest", share(found.chosen), share(found.rest));
        Item::new(format!("{} {}", found.kind, found.value), Action::Narrow(found.query)).about(about)
    };
    out.push(Effect::Notice(None));
    if traits.is_empty() {
        out.hint("No tool, command or word is clearly commoner in these runs.");
    } else if cx.screen == RUNS {
        out.push(Effect::Offer(Menu::long("What sets these apart", traits.into_iter().map(item)).into()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tui::fixture::Fixture;

    #[test]
    fn an_action_moves_the_cursor_or_opens_its_run() {
        let Fixture { cx, out, .. } = &mut Fixture::new();
        for (action, expected) in [
            (Action::Down, "cursor 4"),
            (Action::First, "cursor 0"),
            (Action::Row(99), "cursor 9"),
            (Action::Row(3), "open 3"),
            (Action::Back, "nothing"),
        ] {
            RunsScreen::default().update(action, cx, out);
            let found = match out.take().first() {
                Some(Effect::List(ListChange::Cursor(row))) => format!("cursor {row}"),
                Some(Effect::Open(run, _)) => format!("open {}", usize::from(*run)),
                other => other.map_or("nothing", |_| "another effect").to_owned(),
            };
            assert_eq!(found, expected);
        }
    }
}
