//! Exploring from the list: snippets, facets, completion, saved searches, likeness and contrast.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use crate::config::Tone;
use crate::discover::{self, Trait};
use crate::report::snippet;
use crate::search;
use crate::text;
use crate::tui::actions::Action;
use crate::tui::messages::{Event, Job, Keep, Lane, Tagging};
use crate::tui::state::{Item, Overlay, Screen, Sort, State, Subset};

const REMEMBERED_SEARCHES: usize = 50;

impl State {
    fn hit_places(&self) -> Vec<usize> {
        self.list.hits.iter().map(|hit| hit.run).collect()
    }

    pub(super) fn explore(&mut self, action: Action) {
        let (study, all) = (Arc::clone(&self.sight.study), Arc::clone(&self.sight.places));
        match action {
            Action::PickFacet => {
                let values = self.list.facets.iter().flat_map(|facet| {
                    facet.values.iter().map(move |(value, runs)| (facet.term(value), *runs))
                });
                let item = |(term, runs): (String, usize)| Item {
                    about: text::count(runs, "run"),
                    ..Item::new(&term, false, Action::Narrow(term.clone()))
                };
                self.overlay = Some(Overlay::long_menu("Narrow to", values.map(item).collect()));
            }
            Action::Narrow(term) => {
                let typed = self.list.typed();
                let before = if typed.contains(" OR ") {
                    format!("({})", typed.trim())
                } else {
                    typed.trim().to_owned()
                };
                self.explore(Action::Search(format!("{before} {term}").trim().to_owned()));
            }
            Action::Search(query) => {
                self.list.bar.clear();
                self.list.bar.insert_str(query);
                (self.list.follow, self.list.is_typing) = (None, false);
                self.read_query();
                self.remember_search();
            }
            Action::PickSearch => self.work(Job::Keep(Keep::Searches)),
            Action::SaveSearch if self.list.typed().trim().is_empty() || self.list.mistake.is_some() => {
                self.say(Tone::Muted, "Search first, with /.")
            }
            Action::SaveSearch => {
                self.overlay = Some(Overlay::prompt("A name for this search", Action::SaveSearchAs))
            }
            Action::SaveSearchAs(name) => self.work(Job::Keep(Keep::SaveSearch(name, self.list.typed()))),
            Action::TagAll => {
                self.overlay = Some(Overlay::prompt(
                    format!("Tag {} (-TAG takes it away)", text::count(self.list.hits.len(), "run")),
                    Action::TagAllWith,
                ))
            }
            Action::TagAllWith(typed) => {
                let (tag, is_added) =
                    typed.strip_prefix('-').map_or((typed.as_str(), true), |tag| (tag, false));
                self.save_tags(
                    Tagging { places: self.hit_places(), tag: tag.trim().to_owned(), is_added },
                    false,
                );
            }
            Action::Similar => {
                if let Some(like) = self.place_in_view() {
                    self.work(Job::Run(
                        Lane::Asked,
                        Box::new(move |_| Event::Similar(discover::similar(&study, &all, like))),
                    ));
                }
            }
            Action::Contrast => {
                let chosen = self.hit_places();
                self.say(Tone::Muted, "Reading runs…");
                self.work(Job::Run(
                    Lane::Asked,
                    Box::new(move |runs| Event::Contrasted(discover::contrast(&study, runs, &chosen, &all))),
                ));
            }
            _ => {}
        }
    }

    pub(super) fn list_similar(&mut self, places: Vec<usize>) {
        let Some(first) = places.first().filter(|_| self.screen == Screen::Runs) else { return };
        let title = format!("most like {}", text::end_of(&self.sight.study.runs[*first].summary.name, 40));
        (self.list.subset, self.list.sort) =
            (Some(Subset { title, places: Arc::new(places), from: Screen::Runs }), Sort::default());
        self.explore(Action::Search(String::new()));
    }

    pub(super) fn show_contrast(&mut self, traits: Vec<Trait>) {
        let share = |[count, of]: [usize; 2]| format!("{count}/{of}");
        let item = |found: Trait| Item {
            about: format!("{} of these, {} of the rest", share(found.chosen), share(found.rest)),
            ..Item::new(format!("{} {}", found.kind, found.value), false, Action::Narrow(found.query))
        };
        self.notice = None;
        if traits.is_empty() {
            self.say(Tone::Muted, "No tool, command or word is clearly commoner in these runs.");
        } else if self.screen == Screen::Runs && self.overlay.is_none() {
            self.overlay =
                Some(Overlay::long_menu("What sets these apart", traits.into_iter().map(item).collect()));
        }
    }

    pub(super) fn show_searches(&mut self, saved: BTreeMap<String, String>) {
        let saved = saved.into_iter().map(|(name, query)| Item {
            about: query.clone(),
            ..Item::new(name, false, Action::Search(query))
        });
        let earlier = self.list.history.iter().map(|query| Item {
            about: "earlier".into(),
            ..Item::new(query, false, Action::Search(query.clone()))
        });
        self.overlay = Some(Overlay::long_menu("Searches", saved.chain(earlier).collect()));
    }

    pub(super) fn remember_search(&mut self) {
        let typed = self.list.typed().trim().to_owned();
        if !typed.is_empty() && self.list.mistake.is_none() {
            self.list.history.retain(|earlier| *earlier != typed);
            self.list.history.insert(0, typed);
            self.list.history.truncate(REMEMBERED_SEARCHES);
        }
    }

    pub(super) fn count_facets(&mut self) {
        if self.list.is_partial {
            return;
        }
        let (study, hits, ticket) = (Arc::clone(&self.sight.study), self.hit_places(), self.list.answered);
        let all = self.list.known_facets.is_empty().then(|| Arc::clone(&self.sight.places));
        let asked = Arc::clone(&self.list.asked);
        let count = move |_: &_| {
            let count = |places: &[usize]| {
                discover::facets(&study, places, &|| asked.load(Ordering::Relaxed) <= ticket)
            };
            let of_hits = count(&hits);
            let of_all =
                all.and_then(|all| if all.len() == hits.len() { of_hits.clone() } else { count(&all) });
            Event::Faceted(ticket, of_hits, of_all)
        };
        self.work(Job::Run(Lane::Facets, Box::new(count)));
    }

    /// Asks for the snippets that these rows lack.
    pub fn fetch_snippets(&mut self, rows: Range<usize>) {
        let list = &mut self.list;
        let shown = &list.hits[rows];
        if shown.iter().all(|hit| list.snippets.contains_key(&hit.run)) {
            return;
        }
        // A newer request replaces an older one, so it takes over what is still on its way.
        list.snippets.retain(|_, snippet| snippet.is_some());
        let lacking = shown.iter().filter(|hit| !list.snippets.contains_key(&hit.run));
        let lacking: Vec<_> =
            lacking.map(|hit| (self.sight.study.runs[hit.run].summary.id, hit.clone())).collect();
        list.snippets.extend(lacking.iter().map(|(_, hit)| (hit.run, None)));
        let (query, ticket) = (list.query.clone(), list.answered);
        self.work(Job::Run(
            Lane::Snippets,
            Box::new(move |runs| {
                let lines = lacking.iter().filter_map(|(id, hit)| {
                    Some((hit.run, snippet::line(&runs.load(*id).ok()?, &hit.steps, &query)))
                });
                Event::Snipped(ticket, lines.collect())
            }),
        ));
    }

    /// The fields and values that the last word in the bar may be the start of.
    pub fn completions(&self) -> Vec<String> {
        let typed = self.list.typed();
        let word = text::fold(typed.rsplit([' ', '(']).next().unwrap_or_default());
        let (study, facets) = (&self.sight.study, &self.list.known_facets);
        let choices: Vec<String> = match word.split_once(':') {
            _ if word.is_empty() || !self.list.is_typing => Vec::new(),
            None => search::keys(study)
                .into_iter()
                .chain(facets.iter().map(|facet| facet.key.as_str()))
                .map(|key| format!("{key}:"))
                .collect(),
            Some(("has", _)) => ["error", "crash", "dispute"].map(|value| search::term("has", value)).into(),
            Some(("actor", _)) => {
                ["system", "user", "agent"].map(|value| search::term("actor", value)).into()
            }
            Some(("saved", _)) => study.searches.keys().map(|name| search::term("saved", name)).collect(),
            Some(("queue", _)) => {
                study.queues.iter().map(|queue| search::term("queue", &queue.name)).collect()
            }
            Some((key @ ("unlabelled" | "disagree"), value)) => {
                let first = value.rsplit_once(',').map_or(String::new(), |(first, _)| format!("{first},"));
                study.raters.iter().map(|rater| format!("{key}:{first}{}", rater.name)).collect()
            }
            Some((key, _)) => facets
                .iter()
                .filter(|facet| text::fold(&facet.key) == key)
                .flat_map(|facet| facet.values.iter().map(|(value, _)| facet.term(value)))
                .collect(),
        };
        let mut seen = std::collections::HashSet::new();
        let goes_on = |choice: &String| {
            text::fold(&choice.replace('"', "")).starts_with(&word)
                && choice.len() > word.len()
                && seen.insert(choice.clone())
        };
        choices.into_iter().filter(goes_on).take(12).collect()
    }

    pub(super) fn complete(&mut self) {
        let Some(first) = self.completions().into_iter().next() else { return self.list.is_typing = false };
        let typed = self.list.typed();
        self.list.bar.clear();
        self.list.bar.insert_str(format!(
            "{}{first}",
            &typed[..typed.rfind([' ', '(']).map_or(0, |before| before + 1)]
        ));
    }
}
