//! Groups the listed runs by what the agent did, and lets the user work with each group.

mod details;
mod view;

use crate::discover::{Mode, Naming};
use crate::grading::default_judge;
use crate::tui::actions::NewQueue;
use crate::tui::context::Subset;
use crate::tui::effects::Tagging;
use crate::tui::prelude::*;

const USUAL_DRAW: usize = 30;
/// From this width on, a mode's details stand beside the list.
const DETAILS_BESIDE: u16 = 130;

#[derive(Default)]
pub struct ModesScreen {
    /// The sorted runs that were grouped.
    found: Option<Arc<Vec<RunIndex>>>,
    /// They were all runs, with no search.
    is_everything: bool,
    is_outdated: bool,
    grouping: Grouping,
    request: Request<Result<Grouping>>,
    /// A judge's call may take long, and other keys need not wait for it.
    naming: Request<Result<Grouping>>,
    pricing: Request<Result<String>>,
    saving: Request<Result<String>>,
    /// The user gave these names, so they outlast a merge.
    own_names: Vec<String>,
    cursor: usize,
    window: Window,
    details: Page,
    areas: [Rect; 2],
}

#[derive(Clone, Default)]
struct Grouping {
    modes: Vec<Mode>,
    caveat: Option<String>,
    /// The cursor goes to this mode.
    cursor: usize,
}

impl Screen for ModesScreen {
    fn update(&mut self, action: Action, cx: &Context, out: &mut Effects) {
        match action {
            Action::Back => return out.act(Action::Go(RUNS)),
            Action::Find => return [Action::Go(RUNS), Action::Find].into_iter().for_each(|own| out.act(own)),
            _ => {}
        }
        let (modes, cursor) = (&self.grouping.modes, self.cursor);
        let Some(mode) = modes.get(cursor) else { return };
        let (name, query, runs) =
            (mode.name.clone(), mode.query.clone(), text::count(mode.runs.len(), "run"));
        match action {
            Action::Row(row) if row == cursor => self.update(Action::Open, cx, out),
            Action::Open => {
                out.list(ListChange::Limit(Subset {
                    title: name,
                    runs: Arc::new(mode.runs.clone()),
                    from: MODES,
                }));
                out.list(ListChange::Search(cx.list.typed.clone(), None));
                out.act(Action::Go(RUNS));
            }
            Action::Rename => out.show(Editor::prompt(format!("A new name for {name}"), Action::RenameTo)),
            Action::RenameTo(name) => {
                self.grouping.modes[cursor].name = text::one_line(&name, 80);
                self.own_names.push(text::one_line(&name, 80));
            }
            Action::PickMerge if modes.len() == 1 => out.hint("There is no other mode."),
            Action::PickMerge => {
                let item = |(at, other): (usize, &Mode)| {
                    Item::new(&other.name, Action::MergeWith(at)).about(text::count(other.runs.len(), "run"))
                };
                out.show(Menu::long(
                    "Merge with",
                    modes.iter().enumerate().filter(|(at, _)| *at != cursor).map(item),
                ));
            }
            Action::MergeWith(other) if other < modes.len() => {
                self.merge([cursor.min(other), cursor.max(other)], cx, out)
            }
            Action::SaveSearch => {
                let then = |name: String, is_confirmed| {
                    if is_confirmed && !name.is_empty() {
                        Action::SaveSearchAs(name)
                    } else {
                        Action::Nothing
                    }
                };
                out.show(Editor::new("Save this mode's query as".into(), &slug(&name), then));
            }
            Action::SaveSearchAs(name) => self.saving.start_on_workspace(&out.background, move |worker| {
                let folder = worker.workspace.folder();
                let is_free = folder.searches()?.get(&name).is_none_or(|saved| *saved == query);
                anyhow::ensure!(is_free, "Another search is saved as {name}, so nothing was saved.");
                folder.save_search(&name, &query)?;
                worker.refresh();
                Ok(format!(
                    "Saved. {} finds these runs, and later ones like them.",
                    search::term("saved", &name)
                ))
            }),
            Action::TagAll => out.show(Editor::prompt(format!("Tag {runs}"), Action::TagAllWith)),
            Action::TagAllWith(tag) => {
                out.push(Effect::Tag(Tagging { runs: mode.runs.clone(), tag, is_added: true }))
            }
            Action::DrawQueue => {
                let all = mode.fit.workspace;
                out.show(Editor::question(
                    format!("How many to draw, of the {all} that its query finds"),
                    &all.min(USUAL_DRAW).to_string(),
                    Action::DrawQueueOf,
                ));
            }
            Action::DrawQueueOf(typed) => match typed.parse() {
                Ok(size @ 1..) => out.act(Action::MakeQueue(NewQueue::Draw {
                    name: free_queue_name(&name, cx),
                    query,
                    size,
                })),
                _ => out.warn("Nothing was drawn: give a number of runs."),
            },
            Action::Judge => {
                let tokens = Naming::of(modes).tokens();
                self.pricing.start_on_workspace(&out.background, move |worker| {
                    Ok(format!(
                        "1 call to {}: about {tokens} tokens in",
                        default_judge(worker.workspace.folder())?.route()
                    ))
                });
            }
            Action::NameModes => {
                let (mut grouping, folder) =
                    (Grouping { cursor, ..self.grouping.clone() }, out.background.folder.clone());
                out.hint("Asking the judge…");
                self.naming.start(&out.background, move |_, _| {
                    Naming::of(&grouping.modes)
                        .ask(&default_judge(&folder)?, &mut grouping.modes)
                        .map(|_| grouping)
                });
            }
            Action::ScrollDown | Action::ScrollUp => self.details.scroll(&action),
            other => {
                self.cursor = self.window.moved(&other, cursor, modes.len()).unwrap_or(cursor);
                self.details = Page::default();
            }
        }
        self.details.outdate();
    }

    fn on_change(&mut self, change: &Change, _: &Context, _: &mut Effects) {
        match change {
            Change::View | Change::Work => *self = Self { is_outdated: true, ..Self::default() },
            Change::Listed { .. } | Change::Navigated => self.is_outdated = true,
            _ => {}
        }
    }

    fn refresh(&mut self, cx: &Context, out: &mut Effects) {
        if let Some(grouping) = out.reply(&mut self.request).or_else(|| out.reply(&mut self.naming)) {
            (self.cursor, self.details) = (grouping.cursor, Page::default());
            self.grouping = grouping;
            out.push(Effect::Notice(None));
        }
        if let Some(cost) = out.reply(&mut self.pricing) {
            let ask = Item::new("ask", Action::NameModes).about(cost);
            out.show(Menu::confirm("Send the modes' traits to the judge?", "do not", ask));
        }
        out.reply(&mut self.saving).into_iter().for_each(|message| out.say(Tone::Good, message));
        let is_due = cx.screen == MODES && !cx.list.is_awaited && !cx.list.is_partial;
        // Looking at one mode's runs must not undo the user's names and merges.
        let shows_mode =
            cx.list.subset.as_ref().is_some_and(|subset| subset.from == MODES) && self.found.is_some();
        if is_due && std::mem::take(&mut self.is_outdated) && !shows_mode {
            let found = Arc::new(cx.list.runs().into_iter().sorted_unstable().collect_vec());
            let is_everything = !cx.list.is_narrowed && cx.list.subset.is_none();
            let has_new_scope = std::mem::replace(&mut self.is_everything, is_everything) != is_everything;
            if self.found.replace(Arc::clone(&found)) != self.found || has_new_scope {
                self.group(found, cx, out);
            }
        }
    }

    fn must_wait(&self, _: &Input, cx: &Context) -> bool {
        cx.screen == MODES && (self.request.is_pending() || self.pricing.is_pending() || cx.list.is_awaited)
    }

    fn layout(&mut self, area: Rect, cx: &Context, _: &mut Effects) {
        let modes = &self.grouping.modes;
        self.areas = match () {
            () if modes.is_empty() => [area, Rect::ZERO],
            () if area.width >= DETAILS_BESIDE => Layout::horizontal([Fill(1), Fill(1)]).areas(area),
            () => split_above(area, cells(modes.len() + 3).min(area.height * 9 / 20)),
        };
        self.window.fit(self.cursor, modes.len(), bordered(self.areas[0]).height.saturating_sub(1).into());
        if let Some(mode) = modes.get(self.cursor)
            && self.details.needs_text(self.areas[1])
        {
            self.details.set_text(&details::blocks(mode, cx), &Query::default());
        }
        self.details.fit(self.areas[1]);
    }

    fn view(&self, canvas: &mut Canvas<'_>, cx: &Context) {
        self.view_list(canvas, cx);
        if let Some(mode) = self.grouping.modes.get(self.cursor) {
            canvas.pane(self.areas[1], &text::one_line(&mode.name, 100), false);
            self.details.view(canvas, self.areas[1]);
        }
    }

    fn footer(&self, canvas: &mut Canvas<'_>, area: Rect, cx: &Context) {
        let hints = [
            (Action::Open, "runs"),
            (Action::Rename, "rename"),
            (Action::PickMerge, "merge"),
            (Action::SaveSearch, "save"),
            (Action::TagAll, "tag"),
            (Action::DrawQueue, "draw a queue"),
            (Action::Find, "search"),
            (Action::Judge, "have a judge name them"),
            (Action::ScrollDown, "scroll"),
        ];
        action_hints(canvas, area, &cx.keys(), &hints);
    }
}

impl ModesScreen {
    fn group(&mut self, found: Arc<Vec<RunIndex>>, cx: &Context, out: &Effects) {
        let (study, known) = (Arc::clone(cx.study()), cx.list.behaviours.clone());
        self.grouping = Grouping::default();
        let is_everything = self.is_everything;
        self.naming.cancel();
        self.request.start(&out.background, move |runs, is_wanted| {
            let behaviours = known.get(&study, runs, is_wanted)?;
            let mut modes = behaviours.modes(&study, runs, &found)?;
            if is_everything {
                behaviours.put_unusual_first(&mut modes, &study, &found)?;
            }
            Ok(Grouping { modes, caveat: behaviours.caveat(), cursor: 0 })
        });
    }

    /// The merged mode takes the place of the first.
    fn merge(&mut self, [first, second]: [usize; 2], cx: &Context, out: &Effects) {
        let (study, known) = (Arc::clone(cx.study()), cx.list.behaviours.clone());
        let (Grouping { mut modes, caveat, .. }, found) =
            (self.grouping.clone(), self.found.clone().unwrap_or_default());
        let own_name = [first, second]
            .into_iter()
            .map(|at| modes[at].name.clone())
            .find(|name| self.own_names.contains(name));
        self.naming.cancel();
        self.request.start(&out.background, move |runs, is_wanted| {
            let second = modes.remove(second);
            let merged =
                known.get(&study, runs, is_wanted)?.merged(&study, runs, &found, [&modes[first], &second])?;
            modes[first] = Mode { name: own_name.unwrap_or(merged.name), ..merged };
            Ok(Grouping { modes, caveat, cursor: first })
        });
    }
}

/// A mode's name in the form that names a search or a queue.
fn slug(name: &str) -> String {
    let words = name.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    words.take(5).join("-").to_lowercase().chars().take(50).collect()
}

fn free_queue_name(mode: &str, cx: &Context) -> String {
    let start = slug(mode);
    cx.study().free_queue_name(if start.is_empty() { "mode" } else { &start })
}
