//! Differences between two of OS-Harm's accessibility tables.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::model::{Change, ChangeKind, DiffLine, Known, Outcome};

/// Tabs and newlines in cells are not escaped, so only the position and size show where a row ends.
static ROW_END: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\t\(-?\d+, ?-?\d+\)\t\(-?\d+, ?-?\d+\)(\r?\n|$)").ok());

/// The elements on a screen, each as its tag, name and text. Position and size are left out,
/// because elements that did not change still shift.
pub struct Screen(Vec<String>);

impl Screen {
    pub fn parse(table: &str) -> Self {
        let is_header = table.starts_with("tag\tname\t");
        let body = if is_header { table.split_once('\n').map_or("", |(_, body)| body) } else { table };
        let elements = match ROW_END.as_ref().filter(|row_end| row_end.is_match(body)) {
            Some(row_end) => row_end.split(body).filter(|row| !row.trim().is_empty()).map(element).collect(),
            None => body.lines().map(str::to_owned).collect(),
        };
        Self(elements)
    }

    pub fn text(&self) -> String {
        self.0.join("\n")
    }

    /// The elements that `other` lacks. Equal elements repeat, so each cancels only one.
    fn without<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = String> {
        let mut counts: HashMap<&str, usize> = HashMap::new();
        other.0.iter().for_each(|element| *counts.entry(element).or_default() += 1);
        let is_extra = move |element: &&String| match counts.get_mut(element.as_str()) {
            Some(count @ 1..) => {
                *count -= 1;
                false
            }
            _ => true,
        };
        self.0.iter().filter(is_extra).cloned()
    }
}

fn element(row: &str) -> String {
    let cells: Vec<&str> = row.split('\t').collect();
    let (tag, name, text) = match cells.as_slice() {
        [tag, name, text @ .., _class, _description] if !text.is_empty() => (tag, name, text.join("\t")),
        [tag, name, text @ ..] => (tag, name, text.join("\t")),
        _ => return row.to_owned(),
    };
    let unquoted = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let text = unquoted.map_or_else(|| text.clone(), |inner| inner.replace("\"\"", "\""));
    match (name.trim(), text.trim()) {
        ("", "") => (*tag).to_owned(),
        (only, "") | ("", only) => format!("{tag}: {only}"),
        (name, text) if name == text => format!("{tag}: {name}"),
        (name, text) => format!("{tag}: {name} = {text}"),
    }
}

pub fn screen_change(before: &Screen, after: &Screen) -> Option<Change> {
    let removed = before.without(after).map(DiffLine::Removed);
    let diff: Vec<DiffLine> = removed.chain(after.without(before).map(DiffLine::Added)).collect();
    (!diff.is_empty()).then(|| Change {
        kind: ChangeKind::Screen,
        target: "screen".to_owned(),
        known: Known::Recorded,
        outcome: Outcome::Consequence,
        diff,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn movement_is_no_change_but_a_repeated_or_multi_line_row_is() {
        let header = "tag\tname\ttext\tclass\tdescription\tposition (top-left x&y)\tsize (w&h)\n";
        let save = |x| format!("push-button\tSave\t\"\"\t\t\t({x}, 8)\t(34, 34)\n");
        let before = Screen::parse(&format!("{header}{}", save(1)));
        assert_eq!(screen_change(&before, &Screen::parse(&format!("{header}{}", save(-9)))), None);

        let body = "entry\tBody\t\"say \"\"hi\"\"\nthen\tgo\"\t\t\t(2, 3)\t(4, 5)";
        let after = Screen::parse(&format!("{header}{}{}{body}", save(1), save(2)));
        let added = ["push-button: Save", "entry: Body = say \"hi\"\nthen\tgo"];
        assert_eq!(
            screen_change(&before, &after).unwrap().diff,
            added.map(|row| DiffLine::Added(row.into()))
        );
    }
}
