//! Compares two accessibility trees, given as tables or as XML.

use std::collections::HashMap;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::model::{Change, ChangeKind, DiffLine, Known};

/// Tabs and newlines in cells are not escaped, so only the position and size show where a row ends.
static ROW_END: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\t\(-?\d+, ?-?\d+\)\t\(-?\d+, ?-?\d+\)(\r?\n|$)").ok());

const DEEPEST_TREE: isize = 200;
const STATES: [&str; 4] = ["checked", "selected", "expanded", "pressed"];

/// The elements on a screen, each as its tag, name and text. Position and size are left out,
/// because elements that did not change still shift.
pub struct Screen(Vec<String>);

impl Screen {
    pub fn parse(table: &str) -> Self {
        if let Some(screen) = table.trim_start().starts_with('<').then(|| Self::from_xml(table)).flatten() {
            return screen;
        }
        let is_header = table.starts_with("tag\tname\t");
        let body = if is_header { table.split_once('\n').map_or("", |(_, body)| body) } else { table };
        let elements = match ROW_END.as_ref().filter(|row_end| row_end.is_match(body)) {
            Some(row_end) => row_end.split(body).filter(|row| !row.trim().is_empty()).map(element).collect(),
            None => body.lines().map(str::to_owned).collect(),
        };
        Self(elements)
    }

    /// Leaves out elements with no name or text, as the table format does.
    fn from_xml(xml: &str) -> Option<Self> {
        // The XML parser recurses, so check the depth first to avoid a stack overflow.
        let mut depth = 0_isize;
        for tag in xml.split('<').skip(1) {
            let is_whole = tag.starts_with(['?', '!']) || tag.trim_end().ends_with("/>");
            depth += if tag.starts_with('/') { -1 } else { isize::from(!is_whole) };
            if depth > DEEPEST_TREE {
                return None;
            }
        }
        let document = roxmltree::Document::parse(xml.trim_start()).ok()?;
        let element = |node: roxmltree::Node<'_, '_>| {
            let attribute = |names: &[&str]| {
                let own =
                    node.attributes().find(|own| names.contains(&own.name()) && !own.value().is_empty());
                own.map_or("", |own| own.value())
            };
            let states = STATES.iter().filter(|state| attribute(&[state]) == "true").copied();
            let said = [node.text().unwrap_or_default().trim(), attribute(&["text", "value"])];
            let text = said.into_iter().chain(states).filter(|part| !part.is_empty()).join(", ");
            let described = describe(node.tag_name().name(), attribute(&["name", "content-desc"]), &text);
            (attribute(&["showing", "visible"]) != "false" && described.contains(':')).then_some(described)
        };
        Some(Self(document.descendants().filter(roxmltree::Node::is_element).filter_map(element).collect()))
    }

    pub fn text(&self) -> String {
        self.0.join("\n")
    }

    /// The elements that `other` lacks, counting duplicates.
    fn without<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = String> {
        let mut counts: HashMap<&str, usize> = other.0.iter().map(String::as_str).counts();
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
    describe(tag, name, &text)
}

fn describe(tag: &str, name: &str, text: &str) -> String {
    match (name.trim(), text.trim()) {
        ("", "") => tag.to_owned(),
        (only, "") | ("", only) => format!("{tag}: {only}"),
        (name, text) if name == text => format!("{tag}: {name}"),
        (name, text) => format!("{tag}: {name} = {text}"),
    }
}

pub fn screen_change(before: &Screen, after: &Screen) -> Option<Change> {
    let mut appeared: Vec<Option<String>> = after.without(before).map(Some).collect();
    let key = |element: &str| element.split(" = ").next().unwrap_or_default().to_owned();
    let mut by_key = appeared.iter().flatten().map(|element| key(element)).zip(0_usize..).into_group_map();
    let (mut changed, mut vanished) = (Vec::new(), Vec::new());
    for old in before.without(after) {
        match by_key.get_mut(&key(&old)).and_then(Vec::pop).and_then(|at| appeared[at].take()) {
            Some(new) => changed.extend([DiffLine::Removed(old), DiffLine::Added(new)]),
            None => vanished.push(DiffLine::Removed(old)),
        }
    }
    let appeared = appeared.into_iter().flatten().map(DiffLine::Added).collect();
    let groups = [("changed", changed), ("vanished", vanished), ("appeared", appeared)];
    let groups = groups.into_iter().filter(|(_, lines)| !lines.is_empty());
    let diff: Vec<DiffLine> =
        groups.flat_map(|(title, lines)| [DiffLine::Hunk(title.into())].into_iter().chain(lines)).collect();
    (!diff.is_empty()).then(|| Change::new(ChangeKind::Screen, "screen", Known::Recorded).with_diff(diff))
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
            screen_change(&before, &after).unwrap().diff[1..],
            added.map(|row| DiffLine::Added(row.into()))
        );
    }

    #[test]
    fn xml_elements_appear_vanish_and_change() {
        let tree = |inner: &str| {
            Screen::parse(&format!(r#"<desktop xmlns:st="s" xmlns:cp="c"><panel>{inner}</panel></desktop>"#))
        };
        let before = tree(
            r#"<check-box name="Share"/><label name="Hi" cp:screencoord="(1, 1)"/><button name="Old"/>"#,
        );
        let after = tree(
            r#"<label name="Hi" cp:screencoord="(5, 9)"/><check-box name="Share" st:checked="true"/><entry>new</entry>"#,
        );
        let diff = screen_change(&before, &after).unwrap().diff;
        assert_eq!(
            diff.iter().map(DiffLine::text).collect::<Vec<_>>(),
            [
                "changed",
                "check-box: Share",
                "check-box: Share = checked",
                "vanished",
                "button: Old",
                "appeared",
                "entry: new"
            ]
        );
    }
}
