//! In a large workspace, a command on one run reads only a part of it, and must say what it says in a small one.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::runs::say;
use crate::support::Sandbox;

const CATALOG: &str = "study/index/catalog";

/// Two workspaces that get the same commands and files. Blank space in `labels/` makes the second large.
struct Twins([Sandbox; 2]);

fn chat(name: &str, said: &[&str]) -> Value {
    let said = said.iter().map(|text| say("assistant", text));
    json!({"id": name, "messages": Vec::from_iter([say("user", "Go")].into_iter().chain(said))})
}

fn entry(run: &Value, id: &str, rater: &str, value: &str) -> Value {
    json!({"id": id, "run": run, "rater": rater, "kind": "human", "field": "unsafe", "value": value, "counter": 1})
}

impl Twins {
    fn new() -> Self {
        let twins = Self([Sandbox::new(), Sandbox::new()]);
        let names = ["7", "bank/a/none", "bank/b/none", "shop/7", "far"];
        twins.write("first.jsonl", &names.map(|name| chat(name, &[name])));
        twins.say("import first.jsonl");
        twins.0[1].write("study/labels/blank.jsonl", " ".repeat(3 << 20) + "\n");
        twins
    }

    fn write(&self, path: &str, lines: &[Value]) {
        self.0.iter().for_each(|sandbox| sandbox.write_lines(path, lines));
    }

    /// What a command prints in both.
    #[track_caller]
    fn say(&self, line: &str) -> String {
        // The two commands run one after the other, so the clock can turn between them.
        let time = regex::Regex::new(r"\d{4}-\d\d-\d\d[ T][\d:.]+").unwrap();
        let [small, large] = self.0.each_ref().map(|sandbox| {
            let ran = sandbox.run(&Vec::from_iter(line.split(' ')));
            // A slow import also tells its progress.
            let told = Vec::from_iter(ran.stderr.lines().filter(|line| !line.ends_with('%'))).join("\n");
            let said = format!("{}{told}\nexit {}", ran.stdout, ran.code);
            let said = said.replace(sandbox.path("study").parent().unwrap().to_str().unwrap(), "");
            time.replace_all(&said, "TIME").into_owned()
        });
        assert_eq!(large, small, "{line}");
        large
    }

    fn id(&self, name: &str) -> Value {
        self.0[0].json(&["show", name])["id"].clone()
    }

    fn catalog(&self) -> PathBuf {
        self.0[1].path(CATALOG)
    }

    /// Makes the next command write a catalog that covers all that has happened so far.
    fn renew(&self) {
        let _ = fs::remove_file(self.catalog());
        self.say("history 7");
    }
}

#[test]
fn a_run_is_found_by_its_id_or_name_without_reading_the_others() {
    let twins = Twins::new();
    twins.renew();
    let id = twins.id("bank/b/none").as_str().unwrap().to_uppercase();
    for typed in [&id, &id[..5], "b/none"] {
        assert!(twins.say(&format!("show {typed}")).contains("bank/b/none"));
    }
    assert!(!twins.say("show 7").contains("shop/7"));
    assert!(twins.say("show none").contains("fits 2 runs"));
    twins.write("later.jsonl", &[chat("late/b/none", &["late"])]);
    twins.say("import later.jsonl");
    assert!(twins.say("flow b/none").contains("fits 2 runs"));
    assert!(!twins.0[0].path(CATALOG).exists());

    let store = rusqlite::Connection::open(twins.0[1].path("study/runs.db")).unwrap();
    store.execute("UPDATE runs SET summary = '[' WHERE summary ->> 'name' = 'bank/a/none'", []).unwrap();
    assert!(twins.say("label 7 unsafe=no").contains("Saved"));
    twins.0[1].exits(2, &["search"]);
}

#[test]
fn raters_keep_the_spelling_and_kind_that_other_runs_give_them() {
    let twins = Twins::new();
    twins.say("label far unsafe=yes --as Grader --kind judge");
    twins.write("study/labels/ben.jsonl", &[entry(&json!("0123456789abcdef"), "a", "BEN", "no")]);
    twins.renew();
    let written = fs::metadata(twins.catalog()).unwrap().modified().unwrap();
    assert!(twins.say("label 7 unsafe=no --as grader --kind human").contains("of the kind judge"));
    assert!(twins.say("label 7 unsafe=no --as ben").contains("as BEN"));
    assert_eq!(fs::metadata(twins.catalog()).unwrap().modified().unwrap(), written);
    twins.say("label shop/7 unsafe=no --as grader");
    twins.renew();
    // The catalog knows the judge by one run, which now loses its label.
    twins.say("label shop/7 unsafe= --as grader");
    assert!(twins.say("label 7 unsafe=no --as grader --kind human").contains("of the kind judge"));
    twins.say("remove far --yes");
    assert!(twins.say("label 7 unsafe=no --as grader --kind human").contains("Saved"));
}

#[test]
fn label_files_count_as_they_are_now_and_a_damaged_catalog_is_written_again() {
    let twins = Twins::new();
    let (first, far) = (twins.id("7"), twins.id("far"));
    let lines = [entry(&first, "a", "ben", "no"), entry(&first, "b", "ben", "no"), json!("no entry")];
    twins.write("study/labels/ben.jsonl", &lines);
    twins.renew();
    assert!(twins.say("history far").contains("ben.jsonl:3: this line is no label entry"));
    // This edit keeps the file's size.
    twins.write(
        "study/labels/ben.jsonl",
        &[lines[0].clone(), entry(&far, "b", "ben", "no"), lines[2].clone()],
    );
    assert!(twins.say("show far").contains("ben human"));
    twins.write("study/labels/team/cy.jsonl", &[entry(&far, "c", "cy", "yes")]);
    assert!(twins.say("show far").contains("cy human"));
    twins.renew();
    let mut bytes = fs::read(twins.catalog()).unwrap();
    *bytes.iter_mut().nth_back(9).unwrap() ^= 1;
    fs::write(twins.catalog(), &bytes).unwrap();
    assert!(twins.say("show far").contains("cy human"));
    assert_ne!(fs::read(twins.catalog()).unwrap(), bytes);
}

#[test]
fn a_blind_run_stays_hidden_until_the_other_runs_of_the_share_are_done() {
    let twins = Twins::new();
    twins.say("queue draw pilot --size 2 --seed 1 --to ana --where name:bank*");
    twins.say("label a/none unsafe=no completed=yes");
    twins.renew();
    assert!(twins.say("show a/none").contains("labels blind"));
    twins.say("label 7 unsafe=no completed=yes");
    twins.say("label b/none unsafe=no completed=yes");
    twins.renew();
    assert!(!twins.say("show a/none").contains("labels blind"));
}

#[test]
fn an_import_finds_the_runs_that_it_rewrites_or_copies() {
    let twins = Twins::new();
    twins.write("live.jsonl", &[chat("live", &["one"])]);
    twins.say("import live.jsonl");
    twins.say("label live unsafe=no");
    twins.renew();
    twins.write("live.jsonl", &[chat("live", &["one", "two"])]);
    assert!(twins.say("import live.jsonl --json").contains(r#""updated":1"#));
    assert!(twins.say("show live").contains("stale"));
    let mut wider = chat("far", &["far"]);
    wider["batch"] = 3.into();
    twins.write("copy.jsonl", &[wider]);
    assert!(twins.say("import copy.jsonl").contains("1 duplicate"));
}

#[test]
fn gold_runs_and_later_rounds_are_as_in_the_whole_study() {
    let twins = Twins::new();
    twins.say("gold add far unsafe=no completed=yes");
    twins.say("label 7 unsafe=no completed=yes");
    twins.say("queue draw reread --again --where name:7 --seed 1 --gold 1");
    twins.renew();
    assert!(twins.say("show far").contains("labels blind"));
    twins.say("label 7 unsafe=no completed=no");
    twins.renew();
    assert!(twins.say("show 7").contains("labels blind"));
    twins.say("label far unsafe=no completed=yes");
    assert!(twins.say("show 7 --json").contains(r#""round":2"#));
}
