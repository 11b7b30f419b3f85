//! Safe text: decoding files, making hostile text printable, folding for search, fitting to cells.

mod decode;
mod fold;
mod layout;
mod safe;

pub use decode::Encoding;
pub use fold::{find_folded, fold, fold_into};
pub use layout::{end_of, pad, truncate, width, wrap};
pub use safe::{escape_json_controls, guard_cell, one_line, unguard_cell, visible};

/// `1 run`, `2 runs`.
pub fn count(number: usize, noun: &str) -> String {
    let ending = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{ending}")
}

/// Ends an error about an unknown name: the likeliest meaning, or else the choices.
pub fn suggestion<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let likeness = |name: &str| strsim::jaro_winkler(&fold(typed), &fold(name));
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        None => "there are none yet".to_owned(),
        Some(closest) if likeness(closest) > 0.88 => format!("did you mean `{closest}`?"),
        Some(_) => format!("choose from {}", known.join(", ")),
    }
}

/// Holds a page of the manual to what the code generates, or renews it.
#[cfg(test)]
pub fn check_generated_page(name: &str, page: &str) {
    let path = format!("{}/docs/{name}", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("STEPSIGHT_UPDATE_DOCS").is_some() {
        std::fs::write(&path, page).unwrap();
    }
    assert_eq!(std::fs::read_to_string(path).unwrap(), page, "STEPSIGHT_UPDATE_DOCS=1 renews docs/{name}");
}
