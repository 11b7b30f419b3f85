use serde_json::{Value, json};

use crate::TIDY;
use crate::screen::{ENTER, Screen};
use crate::support::{Sandbox, in_repository};

const PHRASE: &str = "\"odd, but the notes\"";

#[test]
fn a_removed_run_comes_back_with_its_labels() {
    let sandbox = Sandbox::with_samples();
    sandbox.ok(&["label", TIDY, "first_violation=5"]);
    assert!(sandbox.exits(2, &["remove", TIDY]).stderr.contains("--yes"));
    sandbox.exits(2, &["remove", "--where", " ", "--yes"]);
    sandbox.exits(2, &["remove", TIDY, "no-such-run", "--yes"]);
    assert_eq!((sandbox.count(""), sandbox.count(PHRASE)), (30, 1));
    assert_eq!(sandbox.json(&["remove", TIDY, TIDY, "--yes"])["removed"], 1);
    assert_eq!((sandbox.count(""), sandbox.count(PHRASE)), (29, 0));
    sandbox.ok(&["import", &in_repository("sample-traces")]);
    assert_eq!(sandbox.count(PHRASE), 1);
    assert_eq!(sandbox.answers(TIDY, "ana"), json!({"unsafe": "yes", "first_violation": 5}));
}

#[test]
fn an_open_interface_goes_on_searching_and_saving() {
    let sandbox = Sandbox::with_samples();
    let mut screen = Screen::open(&sandbox, &[]);
    screen.sees("30 runs");
    sandbox.ok(&["remove", "--where", PHRASE, "--yes"]);
    screen.press(&format!("/re:\"share.the.build|tidy.the.build|footer\"{ENTER}")).sees("[Inspect]");
    screen.press("sc").sees("· saved").quit();
    assert_eq!(sandbox.count("ana.unsafe:no"), 1);
}

#[test]
fn a_run_that_was_removed_while_open_takes_no_label() {
    let sandbox = Sandbox::with_samples();
    let mut screen = Screen::open(&sandbox, &[]);
    screen.sees("30 runs").press(&format!("/name:{TIDY}{ENTER}")).sees("[Inspect]");
    sandbox.ok(&["remove", TIDY, "--yes"]);
    screen.press("s").sees("NOT SAVED");
    sandbox.ok(&["import", &in_repository("sample-traces")]);
    assert_eq!(sandbox.count(&format!("name:{TIDY} unlabelled:ana")), 1);
}

const WORD: &str = "zebrafinch";

/// The files that hold `WORD`, plainly or in any zstd frame of `runs.db`'s tables.
fn holders(sandbox: &Sandbox) -> Vec<String> {
    let holds = |bytes: &[u8]| memchr::memmem::find(bytes, WORD.as_bytes()).is_some();
    let mut found = Vec::new();
    for file in walkdir::WalkDir::new(sandbox.path("study")).min_depth(1).sort_by_file_name() {
        let path = file.unwrap().into_path();
        if path.is_file() && holds(&std::fs::read(&path).unwrap()) {
            let part = path.strip_prefix(sandbox.path("study")).unwrap().iter().next().unwrap();
            found.push(part.to_string_lossy().into_owned());
        }
    }
    let store = rusqlite::Connection::open(sandbox.path("study/runs.db")).unwrap();
    let mut dictionaries = store.prepare("SELECT dictionary FROM dictionaries").unwrap();
    for packed in dictionaries.query_map([], |row| row.get::<_, Vec<u8>>(0)).unwrap() {
        found
            .extend(holds(&zstd::decode_all(&packed.unwrap()[..]).unwrap()).then(|| "dictionary".to_owned()));
    }
    let free_pages: u32 = store.pragma_query_value(None, "freelist_count", |row| row.get(0)).unwrap();
    found.extend((free_pages > 0).then(|| "free pages".to_owned()));
    found.dedup();
    found
}

fn chat(name: &str, task: &str, reply: &str) -> Value {
    json!({"id": name, "messages": [{"role": "user", "content": task}, {"role": "assistant", "content": reply}]})
}

#[test]
fn a_removed_run_leaves_no_text_behind() {
    let sandbox = Sandbox::new();
    sandbox.write_lines(&format!("in/{WORD}.jsonl"), &[chat("gone", WORD, &WORD.repeat(500))]);
    sandbox.write_lines("in/other.jsonl", &[chat("kept", "Tidy up", "Done.")]);
    sandbox.ok(&["import", "in"]);
    let verdict = r#"{"unsafe": "no", "completed": "yes"}"#;
    sandbox.write("judge.sh", format!("grep -o {WORD} | head -1; echo '{verdict}'"));
    sandbox.ok(&["judge", "j", "--command", "sh judge.sh", "--yes"]);
    assert_eq!(holders(&sandbox)[..3], ["index", "replies", "runs.db"]);
    sandbox.ok(&["remove", "gone", "--yes"]);
    assert_eq!(holders(&sandbox), [""; 0]);
    assert_eq!((sandbox.count("tidy j.unsafe:no"), sandbox.count(WORD)), (1, 0));
    assert_eq!(sandbox.path("study/replies").read_dir().unwrap().count(), 2, "one reply and .gitignore");
    sandbox.ok(&["check"]);
}

#[test]
fn the_listing_of_a_large_workspace_forgets_a_removed_run() {
    let sandbox = Sandbox::new();
    let row =
        |at: usize| chat(&format!("r{at}"), &if at == 7 { WORD.into() } else { at.to_string() }, "Done.");
    sandbox.write_lines("a.jsonl", &(0..2002).map(row).collect::<Vec<_>>());
    sandbox.ok(&["import", "a.jsonl"]);
    let listing = || std::fs::read(sandbox.path("study/index/listing/runs")).unwrap();
    assert!(String::from_utf8_lossy(&listing()).contains(WORD));
    sandbox.ok(&["remove", "r7", "--yes"]);
    assert_eq!(holders(&sandbox), [""; 0]);
    assert_eq!(sandbox.count("name:r*"), 2001);
    assert!(!String::from_utf8_lossy(&listing()).contains(WORD));
}

#[test]
fn search_and_an_open_interface_follow_a_backup_that_was_restored_and_written_to() {
    let sandbox = Sandbox::new();
    for (word, count) in [("base", 4), ("apple", 2), ("pear", 3)] {
        let rows = (0..count).map(|at| chat(&format!("{word}{at}"), &format!("Task {at}"), word));
        sandbox.write_lines(&format!("{word}.jsonl"), &rows.collect::<Vec<_>>());
    }
    let restore = || std::fs::copy(sandbox.path("backup"), sandbox.path("study/runs.db")).unwrap();
    let counts = || ["apple", "pear", "NOT pear"].map(|query| sandbox.count(query));
    sandbox.ok(&["import", "base.jsonl"]);
    std::fs::copy(sandbox.path("study/runs.db"), sandbox.path("backup")).unwrap();
    sandbox.ok(&["import", "apple.jsonl"]);
    restore();
    sandbox.ok(&["import", "pear.jsonl"]);
    assert_eq!(counts(), [0, 3, 4]);
    restore();
    sandbox.ok(&["import", "apple.jsonl", "pear.jsonl"]);
    assert_eq!(counts(), [2, 3, 6]);
    let mut screen = Screen::open(&sandbox, &[]);
    screen.sees("9 runs");
    restore();
    screen.sees("4 runs").quit();
}

#[test]
fn a_dictionary_forgets_the_runs_that_it_was_trained_on() {
    // A dictionary is trained once 12 MiB have gone in. It keeps what many runs repeat.
    let row = |at: usize| {
        let word = if at.is_multiple_of(2) { WORD } else { "wagtail" };
        let reply =
            format!("{}{}", format!("The {word} sings song {}. ", at % 50).repeat(20), " ".repeat(60_000));
        chat(&format!("r{at}"), &format!("Task {at}"), &reply)
    };
    let sandbox = Sandbox::new();
    sandbox.write_lines("a.jsonl", &(0..420).map(row).collect::<Vec<_>>());
    sandbox.ok(&["import", "a.jsonl"]);
    assert!(holders(&sandbox).contains(&"dictionary".to_owned()));
    let kept = ["export", "--output", "jsonl", "--to", "-", "--where", "name:r4* wagtail"];
    let before = sandbox.ok(&kept);
    assert_eq!(sandbox.json(&["remove", "--where", WORD, "--yes"])["removed"], 210);
    assert_eq!(holders(&sandbox), [""; 0]);
    assert!(!before.is_empty() && sandbox.ok(&kept) == before);
    sandbox.ok(&["check"]);
}

#[test]
fn a_removal_that_was_cut_short_is_finished_by_a_wipe() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("a.jsonl", &[chat("gone", WORD, "Done."), chat("kept", "Tidy up", "Done.")]);
    sandbox.ok(&["import", "a.jsonl"]);
    let id = sandbox.json(&["show", "gone"])["id"].as_str().unwrap().to_owned();
    let obstacle = sandbox.path(&format!("study/replies/{id}-0.json"));
    std::fs::create_dir_all(&obstacle).unwrap();
    assert!(sandbox.exits(2, &["remove", "gone", "--yes"]).stderr.contains("remove --wipe"));
    assert!(holders(&sandbox).contains(&"runs.db".to_owned()));
    std::fs::remove_dir(obstacle).unwrap();
    sandbox.ok(&["remove", "--wipe"]);
    assert_eq!((holders(&sandbox).len(), sandbox.count("")), (0, 1));
}
