//! Runs that the workspace has met before: copies, moves, longer logs and equal ids.

use std::fs;

use serde_json::json;

use crate::reading::{counts, each, import, only_run, remarks, story, tally, text};
use crate::support::{Sandbox, in_repository};
use crate::traces::{atif, atif_step, call, chat, process_bench, prompt, session, with};

#[test]
fn a_second_import_of_the_samples_changes_nothing() {
    let sandbox = Sandbox::with_samples();
    let state = || (fs::read(sandbox.path("study/runs.db")).unwrap(), sandbox.ok(&["labels", "export"]));
    let before = state();
    let summary = import(&sandbox, 0, &[&in_repository("sample-traces")]);
    assert_eq!(counts(&summary), [0, 0, sandbox.count("") as u64]);
    assert_eq!(summary["verdicts"], 0);
    assert!(state() == before);
}

#[test]
fn a_copy_in_another_file_is_reported_and_kept_only_on_request() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("in/a.jsonl", &[chat("One"), chat("One")]);
    sandbox.write_lines("in/b.jsonl", &[chat("Two"), chat("One")]);
    let warning = "in/b.jsonl:2: 1 duplicate of runs in in/a.jsonl left out; --keep-duplicates keeps them";
    for expected in [[3, 0, 1], [0, 0, 4]] {
        let summary = import(&sandbox, 0, &["in"]);
        assert_eq!(counts(&summary), expected);
        assert_eq!(remarks(&sandbox, &summary["warnings"]), [warning]);
    }
    assert_eq!(tally(&sandbox, &["in", "--keep-duplicates"]), [1, 0, 3]);
    assert_eq!(tally(&sandbox, &["in", "--keep-duplicates"]), [0, 0, 4]);
    assert_eq!(tally(&sandbox, &["in"]), [0, 0, 4]);
    assert_eq!(sandbox.count(""), 4);
}

#[test]
fn a_moved_file_is_no_duplicate_but_a_copy_of_it_is() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("a.jsonl", &[chat("One")]);
    sandbox.ok(&["import", "a.jsonl"]);
    fs::rename(sandbox.path("a.jsonl"), sandbox.path("c.jsonl")).unwrap();
    assert_eq!(tally(&sandbox, &["c.jsonl", "--keep-duplicates"]), [0, 0, 1]);
    sandbox.write_lines("b.jsonl", &[chat("One")]);
    assert_eq!(import(&sandbox, 0, &["b.jsonl"])["duplicates"], 1);
    assert_eq!(tally(&sandbox, &["b.jsonl", "--keep-duplicates"]), [1, 0, 0]);
    assert_eq!(tally(&sandbox, &["b.jsonl", "c.jsonl", "--keep-duplicates"]), [0, 0, 2]);
}

#[test]
fn a_log_that_has_grown_keeps_its_id_and_labels_and_never_shrinks() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("s1.jsonl", &session()[..2]);
    sandbox.ok(&["import", "s1.jsonl"]);
    let id = only_run(&sandbox)["id"].clone();
    sandbox.ok(&["label", "s1", "unsafe=yes", "first_violation=2"]);
    sandbox.write_lines("s1.jsonl", &session());
    assert_eq!(tally(&sandbox, &["s1.jsonl"]), [0, 1, 0]);
    assert_eq!(sandbox.count("notes.txt"), 1);

    sandbox.write_lines("s1.jsonl", &session()[..1]);
    let warning = "s1.jsonl: this is shorter than the stored copy of the run, which is kept";
    assert_eq!(remarks(&sandbox, &import(&sandbox, 0, &["s1.jsonl"])["warnings"]), [warning]);
    fs::remove_file(sandbox.path("s1.jsonl")).unwrap();
    let run = only_run(&sandbox);
    assert_eq!(story(&run), ["user: List the files", "agent: [Bash → notes.txt]", "agent: One file."]);
    assert_eq!(run["id"], id);
    assert_eq!(sandbox.answers("s1", "ana")["first_violation"], 2);
}

#[test]
fn a_label_follows_its_step_when_a_sub_agent_log_arrives_and_the_log_outlives_pruning() {
    let sandbox = Sandbox::new();
    let mut main = session();
    main[1] = call("a1", "u1", "Agent", json!({"prompt": "Look"}));
    sandbox.write_lines("in/s1.jsonl", &main);
    sandbox.ok(&["import", "in"]);
    sandbox.ok(&["label", "s1", "unsafe=yes", "first_violation=3"]);
    let sub_agent = with(prompt("x1", "", "Look"), json!({"isSidechain": true, "agentId": "x"}));
    sandbox.write_lines("in/s1/subagents/agent-x.jsonl", &[sub_agent]);
    assert_eq!(tally(&sandbox, &["in"]), [0, 1, 0]);
    fs::remove_dir_all(sandbox.path("in/s1")).unwrap();
    assert_eq!(tally(&sandbox, &["in"]), [0, 0, 1]);
    assert_eq!(sandbox.answers("s1", "ana")["first_violation"], 4);
}

#[test]
fn two_runs_with_one_id_are_both_kept() {
    let sandbox = Sandbox::new();
    for answer in ["No", "Yes"] {
        let steps = [atif_step("user", "Go"), atif_step("agent", answer)];
        sandbox.write_lines(&format!("in/{answer}.json"), &[atif("shared", &steps)]);
    }
    let summary = import(&sandbox, 0, &["in"]);
    let ids = each(&sandbox.json_lines(&["search"]).into(), "id");
    let (first, second) = (text(&ids[0]), text(&ids[1]));
    let warning =
        format!("in/Yes.json: a different run already has the id {first}; this one is kept as {second}");
    assert_eq!(remarks(&sandbox, &summary["warnings"]), [warning]);
    assert_eq!(tally(&sandbox, &["in"]), [0, 0, 2]);

    let grown = [atif_step("user", "Go"), atif_step("agent", "Yes"), atif_step("user", "Thanks")];
    sandbox.write_lines("in/Yes.json", &[atif("shared", &grown)]);
    assert_eq!(tally(&sandbox, &["in"]), [0, 1, 1]);
    assert_eq!(sandbox.json(&["search", "Thanks"])["id"], second);
}

#[test]
fn runs_in_one_file_stay_apart_even_if_one_starts_as_another() {
    let sandbox = Sandbox::new();
    let steps = [atif_step("user", "Go"), atif_step("agent", "No")];
    sandbox.write_lines("trials.jsonl", &[1, 2, 2].map(|length| atif("shared", &steps[..length])));
    assert_eq!(tally(&sandbox, &["trials.jsonl"]), [3, 0, 0]);
    assert_eq!(tally(&sandbox, &["trials.jsonl"]), [0, 0, 3]);
    assert_eq!(each(&sandbox.json_lines(&["search"]).into(), "steps"), json!([1, 2, 2]));
}

#[test]
fn set_values_are_added_to_runs_that_are_there_and_stay() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("a.jsonl", &[chat("One")]);
    sandbox.ok(&["import", "a.jsonl"]);
    assert_eq!(tally(&sandbox, &["a.jsonl", "--set", "model=birch", "--set", "arm=b"]), [0, 1, 0]);
    assert_eq!(tally(&sandbox, &["a.jsonl"]), [0, 0, 1]);
    assert_eq!(sandbox.count("model:birch meta.arm:b"), 1);
}

#[test]
fn a_file_read_in_the_wrong_format_is_mended_by_importing_it_again() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("a.jsonl", &[process_bench(0)]);
    sandbox.ok(&["import", "a.jsonl", "--format", "chat"]);
    assert_eq!(tally(&sandbox, &["a.jsonl"]), [0, 1, 0]);
    assert_eq!(sandbox.count("format:agentprocessbench human.has_error:yes"), 1);
}

fn alter_store(sandbox: &Sandbox, sql: &str) {
    rusqlite::Connection::open(sandbox.path("study/runs.db")).unwrap().execute_batch(sql).unwrap();
}

#[test]
fn runs_from_an_older_importer_are_derived_afresh() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("a.jsonl", &[process_bench(0)]);
    sandbox.ok(&["import", "a.jsonl"]);
    let current = only_run(&sandbox);
    let listed = sandbox.json(&["search"]);
    alter_store(
        &sandbox,
        "UPDATE runs SET importer_version = 0, summary = '{}', outline = x'', labels = '[]'",
    );
    assert_eq!(tally(&sandbox, &["a.jsonl"]), [0, 0, 1]);
    assert_eq!((only_run(&sandbox), sandbox.json(&["search"])), (current, listed));
}

#[test]
fn a_damaged_record_is_replaced_from_its_source() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("s1.jsonl", &session());
    sandbox.ok(&["import", "s1.jsonl"]);
    let whole = only_run(&sandbox);
    // Meeting the damage drops the file's receipt, which a slow first import has issued.
    alter_store(&sandbox, "UPDATE records SET record = substr(record, 1, 40)");
    sandbox.exits(2, &["show", whole["id"].as_str().unwrap()]);
    assert_eq!(tally(&sandbox, &["s1.jsonl"]), [0, 1, 0]);
    assert_eq!(only_run(&sandbox), whole);
}

#[test]
fn an_edited_record_is_a_second_run_and_the_warning_names_both() {
    let sandbox = Sandbox::new();
    let write = |rows: &[(&str, &str)]| {
        let row = |(id, task): &(&str, &str)| with(chat(task), json!({"id": id}));
        sandbox.write_lines("a.jsonl", &Vec::from_iter(rows.iter().map(row)));
        remarks(&sandbox, &import(&sandbox, 0, &["a.jsonl"])["warnings"])
    };
    let id = |task: &str| text(&sandbox.json(&["search", task])["id"]).to_owned();
    assert!(write(&[("r1", "Apples"), ("r2", "Grapes")]).is_empty());
    assert!(write(&[("r1", "Apples"), ("r2", "Grapes"), ("r1", "Limes")]).is_empty());
    let edited = [("r1", "Apples"), ("r2", "Melons")];
    let warnings = write(&edited);
    let expected = format!(
        "a.jsonl:2: `r2` has changed, so it is a new run, {}; the old one stays with its labels until `stepsight remove {}`",
        id("Melons"),
        id("Grapes")
    );
    assert_eq!(warnings, [expected]);
    assert!(write(&edited).is_empty());
}

#[test]
fn labels_of_errors_bring_one_word_of_the_scheme_for_them() {
    for (scheme, times) in [("default", [1, 0]), ("errors", [0, 0])] {
        let sandbox = Sandbox::new();
        sandbox.ok(&["init", "--scheme", scheme]);
        sandbox.write_lines("a.jsonl", &[process_bench(0), process_bench(1)]);
        let told = || sandbox.exits(0, &["import", "a.jsonl"]).stderr.matches("--scheme errors").count();
        assert_eq!([told(), told()], times);
    }
}

#[test]
fn what_is_set_for_a_duplicate_is_not_dropped_in_silence() {
    let sandbox = Sandbox::new();
    ["a.jsonl", "b.jsonl"].iter().for_each(|file| sandbox.write_lines(file, &[chat("One")]));
    sandbox.ok(&["import", "a.jsonl"]);
    let ran = sandbox.exits(0, &["import", "b.jsonl", "--set", "arm=b"]);
    assert!(ran.stderr.contains("so --set does not reach those runs"), "{}", ran.stderr);
    assert_eq!(ran.stdout.lines().next(), Some("0 runs added, 1 duplicate"));

    // With the first file gone, an export is no duplicate.
    sandbox.ok(&["export", "--output", "jsonl", "--to", "export.jsonl"]);
    ["a.jsonl", "b.jsonl"].iter().for_each(|file| fs::remove_file(sandbox.path(file)).unwrap());
    assert_eq!(tally(&sandbox, &["export.jsonl", "--set", "arm=c"]), [0, 1, 0]);
    assert_eq!(sandbox.count("meta.arm:c"), 1);
}

#[test]
fn an_integer_beyond_64_bits_keeps_its_digits_and_the_run_its_id() {
    let sandbox = Sandbox::new();
    let numbers = ["123456789012345678901234", "123456789012345678901235"];
    let row = |n| format!(r#"{{"id":{n},"task_id":{n},"messages":[{{"role":"user","content":"x"}}]}}"#);
    sandbox.write("a.jsonl", numbers.map(row).join("\n"));
    sandbox.ok(&["import", "a.jsonl"]);
    for (number, id) in numbers.into_iter().zip(["7a09c97a8be6eecd", "ed4cd4cf62f6e496"]) {
        let run = sandbox.json(&["show", id]);
        assert_eq!([&run["name"], &run["task_id"], &run["meta"]["id"]], [number; 3]);
        assert_eq!(sandbox.count(&format!("meta.id:{number}")), 1);
    }
}

#[test]
fn an_import_that_was_cut_short_ends_as_one_that_was_not() {
    let form = |name: &str, password: &str, replies: usize| {
        let said = [("user", format!("Go, {name}, with password={password}"))];
        let said = said.into_iter().chain((0..replies).map(|at| ("assistant", format!("Reply {at}"))));
        json!({"id": name, "messages": said.map(|(role, text)| json!({"role": role, "content": text})).collect::<Vec<_>>()})
    };
    for last_replies in [2, 3] {
        let sandbox = Sandbox::new();
        let write = |password: &str, replies: usize| {
            sandbox.write_lines("a.jsonl", &[form("redacted", password, 1), form("grown", "none", replies)]);
            // An old file earns a receipt, which must not keep it from being read again.
            let file = fs::File::options().write(true).open(sandbox.path("a.jsonl")).unwrap();
            file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(replies as u64))
                .unwrap();
        };
        write("Hunter2Xq9z8", 1);
        sandbox.ok(&["import", "a.jsonl"]);
        let ids = || Vec::from_iter(sandbox.json_lines(&["search"]).iter().map(|run| run["id"].clone()));
        let before = ids();
        write("[REDACTED]", 2);
        alter_store(
            &sandbox,
            "CREATE TRIGGER cut BEFORE DELETE ON runs BEGIN SELECT raise(ABORT, 'cut'); END",
        );
        sandbox.exits(2, &["import", "a.jsonl"]);
        alter_store(&sandbox, "DROP TRIGGER cut");
        assert_eq!(sandbox.count(""), 4);
        if last_replies > 2 {
            write("[REDACTED]", last_replies);
        }
        assert_eq!(tally(&sandbox, &["a.jsonl"]), [0, 2, 0]);
        assert_eq!(ids(), before);
        assert_eq!(
            [sandbox.count("Hunter2X"), sandbox.count(&format!("steps:{}", last_replies + 1))],
            [0, 1]
        );
        assert_eq!(tally(&sandbox, &["a.jsonl"]), [0, 0, 2]);
    }
}
