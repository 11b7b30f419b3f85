//! Extracts the literals that every match of a regex must contain, so that the index can rule runs out.

use regex::Regex;
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Look};

use super::literal::Literal;
use crate::text;

/// A case-insensitive regex matches this as `s`, but `text::fold` does not.
const LONG_S: char = 'ſ';
/// A shorter text is in nearly every run.
const SHORTEST_BYTES: usize = 3;

/// Literals of which each match holds at least one, if there are any worth looking up.
pub fn literals(regex: &Regex) -> Option<Vec<Literal>> {
    let mut literals = one_of(&regex_syntax::parse(regex.as_str()).ok()?)?;
    literals.push(folded_otherwise());
    Some(literals)
}

/// The index cannot answer a regex for the runs that hold this.
pub fn folded_otherwise() -> Literal {
    Literal::anywhere(&LONG_S.to_string())
}

fn one_of(pattern: &Hir) -> Option<Vec<Literal>> {
    match pattern.kind() {
        HirKind::Capture(group) => one_of(&group.sub),
        HirKind::Repetition(repeated) if repeated.min > 0 => one_of(&repeated.sub),
        HirKind::Alternation(choices) => {
            Some(choices.iter().map(one_of).collect::<Option<Vec<_>>>()?.concat())
        }
        HirKind::Concat(row) => best_in(row),
        HirKind::Literal(_) => best_in(std::slice::from_ref(pattern)),
        _ => None,
    }
}

fn weight(literal: &Literal) -> usize {
    literal.text.len() + usize::from(literal.starts_word) + usize::from(literal.ends_word)
}

fn best_in(row: &[Hir]) -> Option<Vec<Literal>> {
    let mut options: Vec<Vec<Literal>> = Vec::new();
    let mut current = Literal::default();
    for item in row {
        let characters: Vec<Option<char>> = match item.kind() {
            HirKind::Literal(bytes) => {
                str::from_utf8(&bytes.0).ok()?.chars().map(|one| folded([(one, one)])).collect()
            }
            HirKind::Class(Class::Unicode(class)) => {
                vec![folded(class.iter().map(|range| (range.start(), range.end())))]
            }
            HirKind::Look(Look::WordUnicode | Look::WordStartHalfUnicode | Look::WordEndHalfUnicode) => {
                let look = item.properties().look_set();
                let ends_word = !look.contains(Look::WordStartHalfUnicode) && !current.text.is_empty();
                options.push(vec![Literal { ends_word, ..current }]);
                current =
                    Literal { starts_word: !look.contains(Look::WordEndHalfUnicode), ..Literal::default() };
                continue;
            }
            _ => {
                options.extend(one_of(item));
                vec![None]
            }
        };
        for character in characters {
            match character {
                Some(character) => current.text.push(character),
                None => options.push(vec![std::mem::take(&mut current)]),
            }
        }
    }
    options.push(vec![current]);
    for literal in options.iter_mut().flatten() {
        // Beside any other character, a word boundary requires a letter instead of forbidding one.
        literal.starts_word &= literal.text.starts_with(|first: char| first.is_ascii_alphanumeric());
        literal.ends_word &= literal.text.ends_with(|last: char| last.is_ascii_alphanumeric());
    }
    let weakest = |literals: &Vec<Literal>| literals.iter().map(weight).min().unwrap_or(0);
    options.into_iter().filter(|literals| weakest(literals) >= SHORTEST_BYTES).max_by_key(weakest)
}

/// The one character that all of `ranges` fold to, if there is one and it is not a space.
fn folded(ranges: impl IntoIterator<Item = (char, char)>) -> Option<char> {
    let mut class =
        ClassUnicode::new(ranges.into_iter().map(|(start, end)| ClassUnicodeRange::new(start, end)));
    class.try_case_fold_simple().ok()?;
    let members =
        class.iter().flat_map(|range| range.start()..=range.end()).filter(|member| *member != LONG_S);
    let mut folds = members.map(|member| text::fold(&member.to_string()));
    let first = folds.next()?;
    first.parse().ok().filter(|only| *only != ' ' && folds.all(|other| other == first))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_text_that_every_match_holds_is_required() {
        for (pattern, expected) in [
            ("AKIA[0-9A-Z]{16}", "akia"),
            ("(?i)PassWord\\s*=", "password"),
            ("(curl|wget) -", "curl wget"),
            ("\\brm\\b", "<rm>"),
            ("\\b\\.env", ".env"),
            ("(?:secret)?\\d+", ""),
            ("secret|\\d+", ""),
        ] {
            let spelt = |literal: &Literal| {
                let mark = |is_edge, mark| if is_edge { mark } else { "" };
                format!("{}{}{}", mark(literal.starts_word, "<"), literal.text, mark(literal.ends_word, ">"))
            };
            let found = one_of(&regex_syntax::parse(pattern).unwrap()).unwrap_or_default();
            assert_eq!(found.iter().map(spelt).collect::<Vec<_>>().join(" "), expected, "{pattern}");
        }
    }
}
