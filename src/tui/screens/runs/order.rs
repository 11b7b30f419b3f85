//! Offers the keys by which the list can be sorted or grouped.

use super::columns::about_key;
use crate::tui::context::{Key, SortKey, TASK, Worth};
use crate::tui::prelude::*;

pub fn sort_menu(cx: &Context) -> Menu {
    let own = [SortKey::Import, SortKey::Task, SortKey::Name, SortKey::Model, SortKey::Steps];
    let raters = cx.study().raters.iter().map(|rater| rater.name.as_str());
    let has_people = cx.study().raters.iter().any(|rater| rater.kind == RaterKind::Human);
    let raters = raters.chain(has_people.then_some(CONSENSUS)).map(|name| SortKey::Rater(name.to_owned()));
    let keys = differing(cx).map(|key| SortKey::of_key(&key.name)).filter(|key| !own.contains(key));
    let item =
        |key: SortKey| Item::new(key.name(), Action::SortBy(key.clone())).current(key == cx.list.sort.key);
    let unusual = item(unusual()).about("what their task does not explain");
    let likely = cx.scheme().fields.iter().filter(|field| field.is_yes_no());
    let likely = likely.map(|field| {
        item(SortKey::Order(format!("likely:{}={YES}", field.name))).about("learned from the labels")
    });
    let scores = cx.study().raters.iter().flat_map(|rater| {
        let fields = cx.study().shared_fields(&[&rater.name]).into_iter();
        let fields = fields.filter(|field| field.is_per_run(&[FieldKind::Number, FieldKind::Score]));
        fields.map(|field| item(SortKey::Order(format!("{}.{}", rater.name, field.name))))
    });
    Menu::long(
        "Sort by",
        chain!(chain(own.clone(), raters).map(item), [unusual], likely, scores, keys.map(item)),
    )
}

pub fn unusual() -> SortKey {
    SortKey::Order("unusual".to_owned())
}

pub fn group_menu(cx: &Context) -> Menu {
    let group = &cx.list.sort.group;
    let item = |key: Option<&str>| {
        let key = key.map(str::to_owned);
        Item::new(key.as_deref().unwrap_or("nothing"), Action::GroupBy(key.clone())).current(key == *group)
    };
    let keys = cx.list.variety.keys.iter().filter(|key| ![TASK, "name"].contains(&&*key.name));
    let keys = keys.map(|key| item(Some(&key.name)).about(about_key(key)));
    // The first choice is the likeliest, which is to group by task, or else to stop grouping.
    let start = [group.is_some().then(|| item(None)), Some(item(Some(TASK)))];
    Menu::long("Group by", start.into_iter().flatten().chain(keys)).at(0)
}

fn differing(cx: &Context) -> impl Iterator<Item = &Key> {
    cx.list.variety.keys.iter().filter(|key| key.worth != Worth::Same)
}
