//! Holds the runs that the search finds. Runs shows them, Inspect walks them, and figures may count them.

use std::borrow::Cow;

use super::groups::{Groups, leading_rater};
use super::ranking::{KnownBehaviours, RankBy, Ranking};
use super::session::Session;
use super::sort::{Sort, SortKey, in_order};
use super::variety::Variety;
use crate::discover::{self, Order};
use crate::grading;
use crate::search::Mistake;
use crate::tui::basics::*;
use crate::tui::workers::{Background, Request, discard};

const REMEMBERED_SEARCHES: usize = 50;

#[derive(Default)]
pub struct RunList {
    pub typed: String,
    /// A query that cannot be read is most often half typed, so the last good one stays.
    pub query: Query,
    pub mistake: Option<Mistake>,
    pub history: Vec<String>,
    pub subset: Option<Subset>,
    pub sort: Sort,
    /// The hits are in the order in which they are shown, group by group.
    pub hits: Vec<Hit>,
    /// The hits came from a search, which `typed` cannot tell while the next one is under way.
    pub is_narrowed: bool,
    pub groups: Groups,
    pub variety: Variety,
    /// The hits are ranked by what their runs did.
    pub ranking: Option<Ranking>,
    pub behaviours: KnownBehaviours,
    /// This says why the search may have found nothing, or else that it seems to misspell a field.
    pub advice: Option<String>,
    pub cursor: usize,
    /// The hits are only among the first runs of a large workspace.
    pub is_partial: bool,
    /// The user asked for the pending result, so keys that are typed ahead mean its rows.
    pub is_awaited: bool,
    /// The study has changed since the last search.
    pub is_outdated: bool,
    /// Figures count only the runs that the search finds.
    pub limits_figures: bool,
    /// The cursor goes to this run when the next result comes.
    followed: Option<RunIndex>,
    /// The order, the search and the run from which the user asked for runs like one.
    before_likeness: Option<(Sort, String, Option<RunIndex>)>,
    search: Request<Result<Found>>,
}

/// All that takes a pass over the hits is worked out with them, away from the interface's thread.
#[derive(Default)]
pub struct Found {
    hits: Vec<Hit>,
    is_narrowed: bool,
    groups: Groups,
    variety: Variety,
    ranking: Option<Ranking>,
    advice: Option<String>,
}

/// Limits the list, for example to the runs behind a count on another screen.
pub struct Subset {
    pub title: String,
    pub runs: Arc<Vec<RunIndex>>,
    pub from: ScreenId,
}

pub enum ListChange {
    /// The cursor goes to the run if the search finds it, and else to the top.
    Search(String, Option<RunIndex>),
    RememberSearch,
    Sort(Sort),
    /// Lists all runs by their likeness to this one, or to one of its steps.
    Like(RunId, Option<StepNumber>),
    LeaveLikeness,
    Cursor(usize),
    /// A subset takes effect with the next search.
    Limit(Subset),
    LeaveSubset,
    ToggleFigures,
}

impl RunList {
    pub fn selected(&self) -> Option<RunIndex> {
        self.hits.get(self.cursor).map(|hit| hit.run)
    }

    /// The run that the cursor is on, or is about to be on.
    pub fn current_run(&self) -> Option<RunIndex> {
        self.followed.or(self.selected())
    }

    pub fn runs(&self) -> Vec<RunIndex> {
        self.hits.iter().map(|hit| hit.run).collect()
    }

    pub fn row_of(&self, run: RunIndex) -> Option<usize> {
        // Every frame asks for the selected run, which must not cost a pass over the list.
        if self.selected() == Some(run) {
            return Some(self.cursor);
        }
        self.hits.iter().position(|hit| hit.run == run)
    }

    pub fn matching_steps(&self, run: RunIndex) -> Cow<'_, [StepNumber]> {
        self.row_of(run).map(|row| self.hits[row].steps()).unwrap_or_default()
    }

    pub fn has_search(&self) -> bool {
        !self.typed.trim().is_empty()
    }

    pub fn has_valid_search(&self) -> bool {
        self.has_search() && self.mistake.is_none()
    }

    pub fn is_searching(&self) -> bool {
        self.search.is_pending()
    }

    pub fn apply(&mut self, change: ListChange, session: &Session, background: &Background) {
        match change {
            ListChange::Search(typed, keep) => {
                (self.typed, self.followed) = (typed, keep);
                self.search(true, session, background);
            }
            ListChange::RememberSearch if !self.has_valid_search() => {}
            ListChange::RememberSearch => {
                self.history.retain(|earlier| earlier != self.typed.trim());
                self.history.insert(0, self.typed.trim().to_owned());
                self.history.truncate(REMEMBERED_SEARCHES);
            }
            ListChange::Sort(sort) => {
                if sort.group != self.sort.group {
                    self.followed = self.current_run();
                }
                self.sort = sort;
                self.search(true, session, background);
            }
            ListChange::Like(run, step) => {
                if !self.sort.is_by_likeness() {
                    self.before_likeness = Some((self.sort.clone(), self.typed.clone(), self.selected()));
                }
                (self.sort, self.subset) = (Sort::like(run, step), None);
                self.apply(ListChange::Search(String::new(), None), session, background);
            }
            ListChange::LeaveLikeness => {
                let (sort, typed, run) = self.before_likeness.take().unwrap_or_default();
                self.sort = sort;
                self.apply(ListChange::Search(typed, run), session, background);
            }
            ListChange::Cursor(row) => {
                self.cursor = row;
                self.followed = self.followed.and(self.selected());
            }
            ListChange::Limit(subset) => self.subset = Some(subset),
            ListChange::LeaveSubset => {
                self.subset = None;
                self.search_again(true, session, background);
            }
            ListChange::ToggleFigures => self.limits_figures ^= true,
        }
    }

    pub fn select(&mut self, run: RunIndex) {
        self.cursor = self.row_of(run).unwrap_or(self.cursor);
        self.followed = self.followed.and(Some(run));
    }

    pub fn clear(&mut self) {
        let Self { history, limits_figures, behaviours, mut search, .. } = std::mem::take(self);
        search.cancel();
        *self = Self { history, limits_figures, behaviours, search, ..Self::default() };
    }

    /// Repeats the search, and keeps the cursor on its run.
    pub fn search_again(&mut self, is_awaited: bool, session: &Session, background: &Background) {
        self.followed = self.current_run();
        self.search(is_awaited, session, background);
    }

    fn search(&mut self, is_awaited: bool, session: &Session, background: &Background) {
        let study = Arc::clone(&session.snapshot.study);
        // Even an unchanged query is read again, since it may name a rater who has only now arrived.
        match search::parse(&self.typed, &study, session.me()) {
            Ok(query) => (self.query, self.mistake) = (query, None),
            Err(error) => self.mistake = error.downcast().ok(),
        }
        let among = Arc::clone(self.subset.as_ref().map_or(&session.snapshot.runs, |subset| &subset.runs));
        let (query, sort, typed) = (self.query.clone(), self.sort.clone(), self.typed.clone());
        let in_view = Arc::clone(&session.snapshot.runs);
        let counted = match &sort.key {
            SortKey::Rater(rater) => rater.clone(),
            _ => leading_rater(&study, session.me()).to_owned(),
        };
        // An order from an earlier sitting may name a run or a field that is gone, and then gives way.
        let by = match (&sort.key, &session.snapshot.hunt) {
            _ if session.snapshot.is_partial => None,
            (SortKey::Order(typed), _) => Order::parse(typed, &study).ok().map(RankBy::Order),
            (SortKey::Import, Some(hunt)) => Some(RankBy::Answers(hunt.answers.clone())),
            _ => None,
        };
        if by.is_none() && !session.snapshot.is_partial && matches!(sort.key, SortKey::Order(_)) {
            self.sort.key = SortKey::Import;
        }
        let behaviours = self.behaviours.clone();
        self.search.start(background, move |runs, is_wanted| {
            let hits = runs.search(&query, &study, &among, is_wanted)?;
            let (found, mut ranking) = (|| hits.iter().map(|hit| hit.run).collect_vec(), None);
            let ranked = match by {
                None => None,
                Some(RankBy::Order(Order::Key(key))) => Some(discover::sort_by_key(&study, &key, &found())?),
                Some(by) => {
                    let own = Ranking::new(by, behaviours.get(&study, runs, is_wanted)?, Arc::clone(&study));
                    Some(ranking.insert(own).rank(&found())?)
                }
            };
            let mut hits = match ranked {
                Some(ranked) => in_order(hits, ranked, sort.reversed),
                None => sort.apply(hits, &study),
            };
            if !is_wanted() {
                return Ok(Found::default());
            }
            let group = sort.group.as_deref();
            let groups =
                group.map(|key| Groups::gather(&mut hits, key, &counted, &study)).unwrap_or_default();
            let advise = if hits.is_empty() { search::advice } else { search::mistyped_field };
            let (variety, advice) = (Variety::of(&hits, &in_view, group, &study), advise(&typed, &study));
            let advice = advice
                .or_else(|| grading::version_notes(&study, &typed, |judge| study.newer_version(judge)).pop());
            Ok(Found { hits, is_narrowed: !typed.trim().is_empty(), groups, variety, ranking, advice })
        });
        self.is_awaited |= is_awaited;
        self.is_outdated = false;
    }

    pub fn take_reply(&mut self) -> Option<Result<Found>> {
        self.search.take()
    }

    /// Replaces the rows, and says whether the cursor is on the run that it followed.
    pub fn set_hits(&mut self, found: Found, is_partial: bool) -> bool {
        discard((
            std::mem::replace(&mut self.hits, found.hits),
            std::mem::replace(&mut self.groups, found.groups),
            self.ranking.take(),
        ));
        (self.is_narrowed, self.variety, self.advice) = (found.is_narrowed, found.variety, found.advice);
        self.ranking = found.ranking;
        let stayed = if self.is_awaited { 0 } else { self.cursor.min(self.hits.len().saturating_sub(1)) };
        let followed = self.followed.take().and_then(|run| self.row_of(run));
        (self.cursor, self.is_partial, self.is_awaited) = (followed.unwrap_or(stayed), is_partial, false);
        followed.is_some()
    }
}
