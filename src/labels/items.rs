//! Edits and merges tags, marks, comments and spans item by item.

use std::collections::HashSet;
use std::hash::{Hash, Hasher};

use itertools::Itertools;

use super::lineage::Lineage;
use crate::model::{Answer, Field, FieldKind, Mark, Per, RunSummary};

#[derive(Clone, PartialEq)]
enum Item {
    Word(String),
    Mark(Mark),
}

/// JSON has no NaN, so every item equals itself.
impl Eq for Item {}

impl Hash for Item {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        match self {
            Self::Word(word) => word.hash(hasher),
            Self::Mark(mark) => mark.at.step.hash(hasher),
        }
    }
}

fn set_of(items: &[Item]) -> HashSet<&Item> {
    items.iter().collect()
}

/// Splits an answer into items. A free text is one item.
fn items(answer: Option<&Answer>) -> Vec<Item> {
    match answer {
        Some(Answer::Word(text)) => vec![Item::Word(text.clone())],
        Some(Answer::Words(words)) => words.iter().cloned().map(Item::Word).collect(),
        Some(Answer::Marks(marks)) => marks.iter().flat_map(of_mark).map(Item::Mark).collect(),
        _ => Vec::new(),
    }
}

/// Each span of a step is an item of its own.
fn of_mark(mark: &Mark) -> Vec<Mark> {
    match &mark.value {
        Answer::Spans(spans) => {
            spans.iter().map(|span| Mark { at: mark.at, value: Answer::Spans(vec![span.clone()]) }).collect()
        }
        _ => vec![mark.clone()],
    }
}

/// Builds an answer from items. Texts for the same field or step are joined, so that none is lost.
fn answer_of(field: &Field, mut items: Vec<Item>) -> Option<Answer> {
    items.sort_by_key(|item| if let Item::Mark(mark) = item { Some(mark.at.step) } else { None });
    let (mut words, mut marks) = (Vec::new(), Vec::<Mark>::new());
    for item in items {
        match item {
            Item::Word(word) => words.push(word),
            Item::Mark(mark) => match marks
                .iter_mut()
                .rev()
                .take_while(|other| other.at.step == mark.at.step)
                .find(|other| other.at == mark.at)
            {
                Some(Mark { value: Answer::Spans(spans), .. }) => spans.extend_from_slice(mark.value.spans()),
                Some(other) if field.kind == FieldKind::Text => {
                    other.value = Answer::Word(format!("{}\n{}", other.value, mark.value))
                }
                _ => marks.push(mark),
            },
        }
    }
    match field.kind {
        _ if field.per == Per::Step && !marks.is_empty() => Some(Answer::Marks(marks)),
        FieldKind::Tags => Answer::words(words),
        _ if words.is_empty() => None,
        _ => Some(Answer::Word(words.join("\n"))),
    }
}

/// An answer with one more item.
pub fn with_item(field: &Field, current: Option<&Answer>, mark: Mark) -> Option<Answer> {
    rebased(field, [None, Some(&Answer::Marks(vec![mark]))], current)
}

/// Makes the change from `before` to `after` in `current`, which others may have changed meanwhile.
pub fn rebased(
    field: &Field,
    [before, after]: [Option<&Answer>; 2],
    current: Option<&Answer>,
) -> Option<Answer> {
    if before == current || !field.has_items() {
        return after.cloned();
    }
    let [before, after, current] = [before, after, current].map(items);
    let [was, is_meant, is_there] = [&before, &after, &current].map(|items| set_of(items));
    let kept = current.iter().filter(|item| is_meant.contains(item) || !was.contains(item));
    let added = after.iter().filter(|item| !was.contains(item) && !is_there.contains(item));
    answer_of(field, kept.chain(added).cloned().collect())
}

/// Keeps each item that some writer added, unless a writer who had seen it removed it.
pub fn merged(field: &Field, lineage: &Lineage<'_>, run: &RunSummary) -> Option<Answer> {
    let all = 0..lineage.entries.len();
    let own: Vec<usize> = all.clone().filter(|at| lineage.entries[*at].field == field.name).collect();
    let mut lists = vec![Vec::new(); all.len()];
    own.iter().for_each(|at| lists[*at] = items(lineage.entries[*at].answer(run).as_ref()));
    let (sets, mut kept) = (lists.iter().map(|items| set_of(items)).collect_vec(), Vec::new());
    for at in own.iter().copied() {
        let parents = lineage.heads(own.iter().copied().rev().filter(|other| lineage.follows(at, *other)));
        for item in &lists[at] {
            let is_added = parents.iter().all(|parent| !sets[*parent].contains(item));
            let takes_away = |other: &usize| lineage.follows(*other, at) && !sets[*other].contains(item);
            if is_added && !own.iter().any(takes_away) {
                kept.push(item);
            }
        }
    }
    answer_of(field, kept.into_iter().unique().cloned().collect())
}
