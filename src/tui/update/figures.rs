//! The Agreement and Rates screens: choosing what to count, and opening the runs behind a count.

use std::sync::Arc;

use crate::analysis;
use crate::config::Tone;
use crate::model::{CONSENSUS, Field, FieldKind};
use crate::search::Query;
use crate::text;
use crate::tui::actions::Action;
use crate::tui::messages::{Find, Purpose, Scope, Ticket, Work};
use crate::tui::state::{Item, Overlay, Role, Screen, State, Subset};

impl State {
    pub(super) fn count(&mut self, purpose: Purpose) -> Ticket {
        let query = if self.within_search { self.list.query.clone() } else { Query::default() };
        self.find(Find {
            study: Arc::clone(&self.sight.study),
            places: Arc::clone(&self.sight.places),
            query,
            purpose,
        })
    }

    pub(super) fn scope(&self) -> Scope {
        let disputes = self.lens.work.is_adjudication().then(|| "this adjudication".to_owned());
        let typed = self.within_search.then(|| self.list.typed().to_string());
        let words = disputes.into_iter().chain(typed).collect::<Vec<_>>().join(" and ");
        Scope { words, is_share: matches!(self.lens.work, Work::Queue(_)) }
    }

    pub(super) fn tally(&mut self) {
        self.rates.board.is_current = true;
        match self.rates.chosen.resolve(&self.sight.study) {
            Some((question, keys)) => {
                let keys = keys.into_iter().filter(|key| !key.is_empty()).collect();
                self.rates.board.pending =
                    Some(self.count(Purpose::Tally(Box::new(question), keys, self.scope())))
            }
            None => self.rates.result = None,
        }
    }

    pub(super) fn outdate_figures(&mut self) {
        (self.agreement.board.is_current, self.rates.board.is_current) = (false, false);
    }

    /// The figures on screen would be wrong, not just a moment old.
    pub(super) fn drop_figures(&mut self) {
        self.outdate_figures();
        (self.agreement.result, self.rates.result, self.agreement.board.pending, self.rates.board.pending) =
            (None, None, None, None);
    }

    pub(super) fn act_on_figures(&mut self, action: Action) {
        // Below the Rates screen's totals, the counts of a row stand one above the other.
        let stacked_from = self
            .rates
            .result
            .as_ref()
            .filter(|_| self.screen == Screen::Rates)
            .map(|tally| tally.axes[0].len() + 1);
        let (row, _) = self.board().cursor;
        let (is_stacked, counts) = (stacked_from.is_some_and(|from| row >= from), self.counts());
        let (height, width) = (counts.len(), counts.get(row).map_or(0, Vec::len));
        let board = self.board();
        let ((row, column), page) = (board.cursor, board.window.height.max(1));
        match action {
            Action::Back => self.go(Screen::Runs),
            Action::Cell(to_row, to_column) if (to_row, to_column) != (row, column) => {
                self.move_to_count((to_row, to_column))
            }
            Action::Open | Action::Cell(..) => self.list_count(false),
            Action::Positives => self.list_count(true),
            Action::Down if is_stacked && column + 1 < width => self.move_to_count((row, column + 1)),
            Action::Up if is_stacked && column > 0 => self.move_to_count((row, column - 1)),
            Action::Down if stacked_from.is_some_and(|from| row + 1 >= from) && row + 1 < height => {
                self.move_to_count((row + 1, 0))
            }
            Action::Up if is_stacked => self.move_to_count((row - 1, usize::MAX)),
            Action::Down => self.move_to_count((row + 1, column)),
            Action::Up => self.move_to_count((row.saturating_sub(1), column)),
            Action::Left => self.move_to_count((row, column.saturating_sub(1))),
            Action::Right => self.move_to_count((row, column + 1)),
            Action::ScrollDown | Action::PageDown => {
                board.scrolled_to = Some(board.scrolled_to.unwrap_or(0) + page)
            }
            Action::ScrollUp | Action::PageUp => {
                board.scrolled_to = Some(board.scrolled_to.unwrap_or(0).saturating_sub(page))
            }
            Action::Pick(role) => self.pick(role),
            Action::Choose(role, name) => {
                let (pairing, cut) = (&mut self.agreement.chosen, &mut self.rates.chosen);
                *match role {
                    Role::Reference => &mut pairing.reference,
                    Role::Candidate => &mut pairing.candidate,
                    Role::Field if self.screen == Screen::Agreement => &mut pairing.field,
                    Role::Field => &mut cut.field,
                    Role::Rater => &mut cut.rater,
                    Role::Rows => &mut cut.rows,
                    Role::Columns => &mut cut.columns,
                } = Some(name);
                self.drop_figures();
            }
            Action::WithinSearch if self.list.typed().trim().is_empty() => {
                self.say(Tone::Muted, "Search first, with /.")
            }
            Action::WithinSearch => {
                self.within_search ^= true;
                self.drop_figures();
            }
            _ => {}
        }
    }

    pub(super) fn move_to_count(&mut self, (row, column): (usize, usize)) {
        let counts = self.counts();
        let row = row.min(counts.len().saturating_sub(1));
        let column = column.min(counts.get(row).map_or(0, Vec::len).saturating_sub(1));
        let board = self.board();
        board.scrolled_to = board.scrolled_to.filter(|_| board.cursor == (row, column));
        board.cursor = (row, column);
    }

    fn list_count(&mut self, only_positives: bool) {
        let Some(count) = self.selected_count() else { return };
        let rate = self
            .rates
            .result
            .as_ref()
            .and_then(|tally| tally.rate(self.rates.board.cursor))
            .filter(|_| only_positives);
        let (title, places) = rate
            .map_or((count.title.clone(), count.places), |rate| (format!("{}: yes", count.title), &rate.yes));
        if places.is_empty() {
            return self.say(Tone::Muted, "No run is behind this count.");
        }
        self.list.subset = Some(Subset { title, places: Arc::new(places.to_vec()), from: self.screen });
        // A search left in the bar would hide some of the runs that were counted.
        if !self.within_search {
            self.list.bar.clear();
        }
        self.list.follow = None;
        self.read_query();
        self.go(Screen::Runs);
    }

    /// What is chosen for each role on this screen.
    pub fn roles(&self) -> Vec<(Role, String)> {
        let study = &self.sight.study;
        match self.screen {
            Screen::Rates => self.rates.chosen.resolve(study).map(|(question, [rows, columns])| {
                vec![
                    (Role::Rater, question.rater),
                    (Role::Field, question.field.name),
                    (Role::Rows, rows),
                    (Role::Columns, columns),
                ]
            }),
            _ => self.agreement.chosen.resolve(study).map(|(reference, candidate, field)| {
                vec![
                    (Role::Reference, reference.to_owned()),
                    (Role::Candidate, candidate.to_owned()),
                    (Role::Field, field.name.clone()),
                ]
            }),
        }
        .unwrap_or_default()
    }

    fn pick(&mut self, role: Role) {
        let (study, roles) = (&self.sight.study, self.roles());
        let Some((_, current)) = roles.iter().find(|(own, _)| *own == role) else { return };
        let item = |name: &str, about: String| Item {
            about,
            ..Item::new(
                if name.is_empty() { "none" } else { name },
                name == current,
                Action::Choose(role, name.to_owned()),
            )
        };
        let items = match role {
            Role::Field => {
                let raters: Vec<&str> = roles
                    .iter()
                    .take_while(|(own, _)| *own != Role::Field)
                    .map(|(_, name)| name.as_str())
                    .collect();
                let answered = study.shared_fields(&raters);
                let is_answered = |field: &Field| answered.iter().any(|other| other.name == field.name);
                let has_rate = |field: &&Field| {
                    self.screen != Screen::Rates
                        || field.is_per_run(&[FieldKind::YesNo, FieldKind::Score, FieldKind::Number])
                };
                let rest =
                    study.scheme.fields.iter().filter(|field| field.is_measurable() && !is_answered(field));
                let fields = answered.iter().copied().chain(rest).filter(has_rate);
                fields
                    .map(|field| {
                        item(&field.name, if is_answered(field) { "" } else { "not answered" }.to_owned())
                    })
                    .collect()
            }
            Role::Rows | Role::Columns => [""]
                .into_iter()
                .chain(analysis::group_keys(study))
                .map(|key| item(key, String::new()))
                .collect(),
            _ => {
                let ranking = self
                    .agreement
                    .result
                    .iter()
                    .flat_map(|result| &result.judges.rows)
                    .map(|(_, found)| &found.whole)
                    .filter(|_| role == Role::Candidate);
                let figure = |name: &str| {
                    let measure = ranking.clone().find(|row| row.candidate == name)?.headline()?;
                    let found = measure.estimate?;
                    Some(format!(
                        ", {} {:.2$}",
                        measure.name,
                        found.value,
                        crate::report::numbers::places(found)
                    ))
                };
                let raters = study.raters.iter().map(|rater| {
                    item(
                        &rater.name,
                        format!(
                            "{}, {}{}",
                            rater.kind.name(),
                            text::count(rater.runs, "run"),
                            figure(&rater.name).unwrap_or_default()
                        ),
                    )
                });
                [item(CONSENSUS, "adjudicated, else the people's majority".to_owned())]
                    .into_iter()
                    .chain(raters)
                    .collect()
            }
        };
        self.overlay = Some(Overlay::menu(format!("{role:?}"), items));
    }
}
