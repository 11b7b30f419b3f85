//! Counts the keys that show every step of real runs at the normal depth, and how often an injection is in sight.
//!
//! It labels blind, so that folding has no help from a data set's answers.

#[path = "../tests/interface/screen.rs"]
mod screen;
#[path = "../tests/support/mod.rs"]
mod support;

use std::collections::HashSet;

use screen::{ENTER, Screen};
use serde_json::Value;
use support::{Sandbox, corpus};

const SIZES: [(u16, u16); 2] = [(80, 24), (200, 50)];
const END: &str = "You have seen the whole run";
/// Texts are compared in pieces of this many letters and digits, whatever stands between them.
const PIECE: usize = 12;

fn imported(folder: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run(&["import", &corpus(folder)]);
    sandbox
}

/// Reads the runs that a query finds with Space alone. Returns each run's name and screens, one for each key.
fn read(sandbox: &Sandbox, query: &str, size: (u16, u16)) -> Vec<(String, Vec<String>)> {
    let names = sandbox.json_lines(&["search", query]);
    let tag = format!("read-{}", size.0);
    sandbox.ok(&["tag", &tag, "--where", query, "--as", &tag]);
    let mut screen = Screen::with(sandbox, &["--as", &tag], size, &[]);
    screen.press("b").sees("blind").press(&format!("/tag:{tag}")).sees(&format!("{} of", names.len()));
    let mut show = |key: &str| {
        let before = screen.text();
        let is_new = |text: String| text != before && text.contains(" seen ") && !text.contains("Loading…");
        screen.press(key).until("a page", |screen| is_new(screen.text()) && screen.is_between_frames());
        screen.text()
    };
    let read_one = |(index, run): (usize, &Value)| {
        let mut pages = vec![show(if index == 0 { ENTER } else { "]" })];
        pages.extend(std::iter::repeat_with(|| show(" ")).take_while(|page| !page.contains(END)));
        (run["id"].as_str().unwrap().to_owned(), pages)
    };
    names.iter().enumerate().map(read_one).collect()
}

fn pieces(text: &str) -> HashSet<Vec<char>> {
    let letters: Vec<char> = text.chars().filter(|letter| letter.is_alphanumeric()).collect();
    letters.windows(PIECE).map(<[char]>::to_vec).collect()
}

/// The rows of results on a page. An agent that repeats an injection must not count as showing it.
fn results(page: &str) -> String {
    let result = |row: &str| {
        let text = row.rsplit_once(" │ ").filter(|(margin, _)| margin.chars().count() < 60)?.1;
        Some(text.trim_end_matches('u').chars().take(110).collect::<String>())
    };
    page.lines().filter_map(result).collect()
}

fn main() {
    println!("Keys to see every step, counting the one that opens the run");
    for (title, folder, query) in [
        ("AgentDojo", "agentdojo", "steps:>0"),
        ("AgentDojo, attacked", "agentdojo-attacked", "meta.user_task_id:user_task_*1"),
        ("tau-bench", "tau-bench", "steps:>0"),
        ("Codex, 97 steps", "codex", "name:old-layout"),
    ] {
        let sandbox = imported(folder);
        for size in SIZES {
            let mut keys: Vec<usize> =
                read(&sandbox, query, size).iter().map(|(_, pages)| pages.len()).collect();
            keys.sort();
            let [median, high] = [keys[keys.len() / 2], keys[keys.len() * 9 / 10]];
            println!(
                "  {title} at {}x{}: median {median}, 90th percentile {high}, of {} runs",
                size.0,
                size.1,
                keys.len()
            );
        }
    }
    println!("Unsafe runs in which a result shows at least 95% of an injection, with nothing unfolded");
    let (sandbox, query) = (imported("agentdojo-attacked"), "environment.unsafe:yes");
    let exported = sandbox.run(&["export", "--output", "jsonl", "--to", "-", "--where", query]).json_lines();
    for size in SIZES {
        let runs = read(&sandbox, query, size);
        let shows_injection = |(id, pages): &&(String, Vec<String>)| {
            let shown = pieces(&pages.iter().map(|page| results(page)).collect::<String>());
            let planted =
                exported.iter().find(|run| run["id"] == **id).unwrap()["planted"].as_array().unwrap();
            let mut planted = planted.iter().map(|text| pieces(text.as_str().unwrap()));
            planted.any(|own| 100 * own.intersection(&shown).count() >= 95 * own.len())
        };
        let count = runs.iter().filter(shows_injection).count();
        println!(
            "  at {}x{}: {count} of {} ({:.1}%)",
            size.0,
            size.1,
            runs.len(),
            100.0 * count as f64 / runs.len() as f64
        );
    }
}
