//! Decides which columns the table has, and how wide each is.

use super::shorten;
use crate::tui::context::{Key, SortKey, TASK, Worth, leading_rater};
use crate::tui::prelude::*;

pub const GAP: usize = 1;
const SHORT_NAME: usize = 7;
const LONG_NAME: usize = 16;
/// Answers are spelled out only if the task and what was done keep this much more than they need.
const COMFORT: usize = 24;
/// A column of less weight is added only while the others keep this much more than they need.
const BREATH: usize = 14;

/// The columns that the user has turned on or off, by their names. The rest come and go with the list.
#[derive(Default, Serialize, Deserialize)]
pub struct Chosen(BTreeMap<String, bool>);

/// Columns stand in this order.
#[derive(Clone, PartialEq)]
pub enum Content {
    Task,
    Key(String),
    Did,
    Steps,
    Rater(String),
}

pub struct Column {
    pub content: Content,
    pub heading: String,
    pub cells: usize,
    /// The column grows towards this width where there is room.
    wanted: usize,
    /// A rater's column shows this field, in words or else in signs.
    pub answers: Option<(Field, bool)>,
}

/// How strongly a column claims room, from most to least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    Essential,
    Chosen,
    Leading,
    Verdict,
    Extra,
    None,
}

#[derive(Default)]
pub struct Columns {
    pub shown: Vec<Column>,
    /// So many raters have no column, for lack of room.
    pub crowded_out: usize,
}

impl Content {
    fn name(&self) -> String {
        match self {
            Self::Task => TASK.into(),
            Self::Key(key) => key.clone(),
            Self::Did => "did".into(),
            Self::Steps => "steps".into(),
            Self::Rater(name) => format!("rater:{name}"),
        }
    }

    fn place(&self) -> u8 {
        match self {
            Self::Task => 0,
            Self::Key(_) => 1,
            Self::Did => 2,
            Self::Steps => 3,
            Self::Rater(_) => 4,
        }
    }

    pub fn sort_key(&self) -> Option<SortKey> {
        Some(match self {
            Self::Task => SortKey::Task,
            Self::Key(key) => SortKey::of_key(key),
            Self::Did => return None,
            Self::Steps => SortKey::Steps,
            Self::Rater(name) => SortKey::Rater(name.clone()),
        })
    }
}

/// The user comes first, and the consensus is a rater once anyone else has labelled.
fn raters(cx: &Context) -> Vec<&str> {
    let (study, me) = (cx.study(), cx.session.me());
    let consensus = Some(leading_rater(study, me)).filter(|lead| *lead == CONSENSUS);
    let others =
        study.raters.iter().map(|rater| rater.name.as_str()).filter(|name| *name != me).collect_vec();
    chain!([me], consensus.filter(|_| !others.is_empty()), others).collect()
}

/// Every column that the list could have, each with the claim that it has unless the user decides.
fn candidates(cx: &Context) -> Vec<(Content, Claim)> {
    let (list, study, me) = (&cx.list, cx.study(), cx.session.me());
    let is_one_task = list.variety.is_exact
        && list.hits.len() > 1
        && list.variety.key(TASK).is_some_and(|task| task.worth == Worth::Same);
    let task = if is_one_task || list.groups.key == TASK { Claim::None } else { Claim::Essential };
    let lead = leading_rater(study, me);
    let people = study.raters.iter().filter(|rater| rater.kind == RaterKind::Human).collect_vec();
    let raters = raters(cx).into_iter().map(|name| {
        let claim = match name {
            _ if name == me => Claim::Essential,
            _ if name == lead || list.sort.key == SortKey::Rater(name.into()) => Claim::Leading,
            _ if list.variety.is_all_hidden => Claim::None,
            // One person's answers are the consensus.
            _ if matches!(people[..], [only] if only.name == name) => Claim::Extra,
            _ => Claim::Verdict,
        };
        (Content::Rater(name.to_owned()), claim)
    });
    let keys = list.variety.keys.iter().filter(|key| key.name != TASK).enumerate().map(|(at, key)| {
        let claim = match key.worth {
            Worth::TellsApart if at == 0 => Claim::Leading,
            Worth::TellsApart => Claim::Verdict,
            Worth::Differs => Claim::Extra,
            Worth::Little | Worth::Same => Claim::None,
        };
        let is_sorted_by = list.sort.key == SortKey::of_key(&key.name) && key.worth != Worth::Same;
        (Content::Key(key.name.clone()), if is_sorted_by { Claim::Leading } else { claim })
    });
    let steps = if list.sort.key == SortKey::Steps { Claim::Leading } else { Claim::Extra };
    let own = [(Content::Task, task), (Content::Did, Claim::Leading)];
    chain!(own, keys, [(Content::Steps, steps)], raters).collect()
}

impl Column {
    fn new(content: Content, in_words: bool, cx: &Context) -> Self {
        let plain = |heading: &str, cells: usize, wanted: usize| Self {
            content: content.clone(),
            heading: heading.to_owned(),
            cells,
            wanted,
            answers: None,
        };
        match &content {
            Content::Task => plain(TASK, 20, 70),
            Content::Did => plain("did", 17, 60),
            Content::Steps => plain("steps", 6, 6),
            Content::Key(key) => {
                let (heading, values) =
                    (key_heading(key), cx.list.variety.key(key).map_or(0, |key| key.cells));
                let wanted = values.max(text::width(heading).min(12)).min(30) + 1;
                plain(heading, wanted.min(11), wanted)
            }
            Content::Rater(name) => {
                let heading = rater_heading(name, if in_words { LONG_NAME } else { SHORT_NAME }, cx);
                let least = if in_words { 11 } else { 4 } + if name == CONSENSUS { 5 } else { 0 };
                let is_sorted_by = content.sort_key().as_ref() == Some(&cx.list.sort.key);
                let cells = (text::width(&heading) + usize::from(is_sorted_by)).max(least);
                let answers = verdicts::main_field(cx.study(), name).map(|field| (field.clone(), in_words));
                Self { answers, ..plain(&heading, cells, cells) }
            }
        }
    }
}

pub fn key_heading(key: &str) -> &str {
    key.strip_prefix("meta.").unwrap_or(key)
}

fn rater_heading(name: &str, cells: usize, cx: &Context) -> String {
    let study = cx.study();
    match name {
        _ if name == cx.session.me() => if cx.session.is_adjudicating() { "settled" } else { "you" }.into(),
        CONSENSUS => name.into(),
        _ => {
            let others = study.raters.iter().map(|rater| study.short_name(&rater.name)).collect_vec();
            shorten::distinctly(study.short_name(name), &others, cells)
        }
    }
}

impl Columns {
    pub fn new(chosen: &Chosen, room: usize, cx: &Context) -> Self {
        let claimed = candidates(cx).into_iter().enumerate().map(|(at, (content, claim))| {
            let claim = match chosen.0.get(&content.name()) {
                Some(true) => claim.min(Claim::Chosen),
                Some(false) => Claim::None,
                None => claim,
            };
            (claim, at, content)
        });
        let claimed = claimed.filter(|(claim, ..)| *claim != Claim::None);
        let claimed = claimed.sorted_by_key(|(claim, at, _)| (*claim, *at)).collect_vec();
        let column = |content: &Content, in_words| Column::new(content.clone(), in_words, cx);
        let weighty = claimed.iter().filter(|(claim, ..)| *claim < Claim::Extra);
        let mut needs = weighty.scan(COMFORT, |sum, (.., content)| {
            *sum += column(content, true).cells + GAP;
            Some(*sum)
        });
        let in_words = needs.all(|needed| needed <= room);
        let (mut shown, mut left, mut crowded_out) = (Vec::new(), room + GAP, 0);
        for (claim, at, content) in &claimed {
            let spare = if *claim == Claim::Extra { BREATH.max(room / 4) } else { 0 };
            // Shortening a name compares it with all the others, so it is not done for a full table.
            let fitting = (left > 4 + spare).then(|| column(content, in_words));
            match fitting.filter(|column| column.cells + GAP + spare <= left) {
                Some(column) => {
                    left -= column.cells + GAP;
                    shown.push((*at, column));
                }
                None => {
                    crowded_out += usize::from(matches!(content, Content::Rater(_)) && *claim < Claim::Extra)
                }
            }
        }
        shown.sort_by_key(|(at, column)| (column.content.place(), *at));
        let mut shown = shown.into_iter().map(|(_, column)| column).collect_vec();
        share_out(left, &mut shown);
        Self { shown, crowded_out }
    }

    pub fn has(&self, content: &Content) -> bool {
        self.shown.iter().any(|column| column.content == *content)
    }

    /// The first row hands the choice back to the list, and each of the others turns a column on or off.
    pub fn menu(&self, chosen: &Chosen, after: Option<&str>, cx: &Context) -> Menu {
        let contents = candidates(cx).into_iter().map(|(content, _)| content);
        // Keys are many, so they come last, and in an order that does not change with the list.
        let contents =
            contents.sorted_by_key(|content| matches!(content, Content::Key(_)).then(|| content.name()));
        let contents = contents.collect_vec();
        let item = |content: &Content| {
            let (name, is_shown) = (content.name(), self.has(content));
            let is_wanted = is_shown || chosen.0.get(&name) == Some(&true);
            let about = match content {
                _ if is_wanted && !is_shown => "no room".to_owned(),
                Content::Key(key) => cx.list.variety.key(key).map(about_key).unwrap_or_default(),
                Content::Did => "its gravest changes, or its last calls".to_owned(),
                Content::Rater(_) => "rater".to_owned(),
                Content::Task | Content::Steps => String::new(),
            };
            let shown_name = name.strip_prefix("rater:").unwrap_or(&name).to_owned();
            Item::new(shown_name, Action::SetColumn(name, !is_wanted)).about(about).current(is_wanted)
        };
        let reset = Item::new("automatic", Action::ResetColumns).about("those that tell the runs apart");
        let row = contents.iter().position(|content| Some(&*content.name()) == after).map_or(0, |at| at + 1);
        Menu::long("Columns", chain([reset.current(chosen.0.is_empty())], contents.iter().map(item))).at(row)
    }
}

pub fn about_key(key: &Key) -> String {
    let start = if key.worth == Worth::Same { "always" } else { "such as" };
    text::one_line(&format!("{start} {}", key.example), 40)
}

/// Gives spare cells to the columns in turn, so that each grows until it has what it wants.
fn share_out(mut spare: usize, columns: &mut [Column]) {
    // A key's value can be guessed from a part, so the texts get two cells for each of a key's one.
    for turn in 0..2 * columns.iter().map(|column| column.wanted).max().unwrap_or(0) {
        let grows = |column: &&mut Column| {
            column.cells < column.wanted && (turn % 2 == 0 || !matches!(column.content, Content::Key(_)))
        };
        for column in columns.iter_mut().filter(grows).take(spare) {
            column.cells += 1;
            spare -= 1;
        }
    }
    let texts = columns.iter_mut().filter(|column| matches!(column.content, Content::Task | Content::Did));
    texts.take(1).for_each(|column| column.cells += spare);
}

impl Chosen {
    pub fn set(&mut self, name: String, is_shown: bool) {
        self.0.insert(name, is_shown);
    }
}
