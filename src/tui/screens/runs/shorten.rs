//! Cuts names and values where they differ least.

use crate::text;

/// Keeps both ends, since `gpt-4o-2024-05-13` differs from others at its start and at its end.
pub fn in_the_middle(text: &str, cells: usize) -> String {
    let text = text::one_line(text, 200);
    if text::width(&text) <= cells || cells < 5 {
        return text::truncate(&text, cells);
    }
    let end: String = text::end_of(&text, cells * 2 / 5 + 1).chars().skip(1).collect();
    text::truncate(&text, cells.saturating_sub(text::width(&end))) + &end
}

/// Keeps the end, from the start of a word if one lies there.
pub fn at_the_start(text: &str, cells: usize) -> String {
    let whole = text::one_line(text, 400);
    let end = text::end_of(&whole, cells);
    match end.split_once(['_', '-', '/', ' ']) {
        Some((_, words)) if end != whole && 3 * words.len() >= cells => format!("…{words}"),
        _ => end,
    }
}

/// Cuts a name to about so many cells, but never so that it reads like another of these.
pub fn distinctly(name: &str, others: &[&str], cells: usize) -> String {
    let cuts: [fn(&str, usize) -> String; 3] = [text::truncate, in_the_middle, text::end_of];
    let tries = (cells..text::width(name)).flat_map(|cells| cuts.map(|cut| (cut, cells)));
    let mut short = tries.filter_map(|(cut, cells)| {
        let own = cut(name, cells);
        others.iter().all(|other| *other == name || cut(other, cells) != own).then_some(own)
    });
    short.next().unwrap_or_else(|| name.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_loses_whole_words_at_its_start() {
        let cut = [16, 14, 5].map(|cells| at_the_start("injection_task_2", cells));
        assert_eq!(cut, ["injection_task_2", "…task_2", "…sk_2"]);
    }

    #[test]
    fn short_names_stay_apart() {
        let names =
            ["ana", "environment", "careful@00c0de", "careful@beef01", "gpt-4/aer/v3", "gpt-4/own/v3"];
        assert_eq!(
            names.map(|name| distinctly(name, &names, 7)),
            ["ana", "enviro…", "care…de", "care…01", "…aer/v3", "…own/v3"]
        );
    }
}
