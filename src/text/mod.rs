//! Handles untrusted text: decodes it, makes it printable, folds it for search, and fits it to a width.

pub mod data;
mod decode;
mod fold;
mod layout;
mod safe;
mod scan;

pub use decode::Encoding;
pub use fold::{find_folded, fits_wildcards, fold, fold_into};
pub use layout::{end_of, pad, truncate, width, wrap};
pub use safe::{escape_json_controls, guard_cell, one_line, unguard_cell, visible};
pub use scan::count_while;

/// Formats a number with its noun: `1 run`, `2 runs`.
pub fn count(number: usize, noun: &str) -> String {
    let ending = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{ending}")
}

/// The hint for an unknown name: the closest known name, or else all of them.
pub fn suggestion<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let likeness = |name: &str| strsim::jaro_winkler(&fold(typed), &fold(name));
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        None => "there are none yet".to_owned(),
        Some(closest) if likeness(closest) > 0.88 => format!("did you mean `{closest}`?"),
        Some(_) => format!("choose from {}", known.join(", ")),
    }
}

/// Asserts that a page in `docs/` equals the generated text, or rewrites the page.
#[cfg(test)]
pub fn check_generated_page(name: &str, page: &str) {
    let path = format!("{}/docs/{name}", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("STEPSIGHT_UPDATE_DOCS").is_some() {
        std::fs::write(&path, page).unwrap();
    }
    assert_eq!(std::fs::read_to_string(path).unwrap(), page, "STEPSIGHT_UPDATE_DOCS=1 renews docs/{name}");
}
