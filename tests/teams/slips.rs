//! No key press and no command destroys work.

use serde_json::json;

use crate::screen::{ENTER, ESCAPE, Screen};
use crate::support::Sandbox;
use crate::{chat, findings, line};

fn study() -> Sandbox {
    let sandbox = Sandbox::new();
    line(&sandbox, "init");
    sandbox.write_lines("runs.jsonl", &["one", "two", "three"].map(|name| chat(name, 4)));
    line(&sandbox, "import runs.jsonl");
    sandbox
}

fn edit_scheme(sandbox: &Sandbox, old: &str, new: &str) {
    let scheme = std::fs::read_to_string(sandbox.path("study/scheme.toml")).unwrap();
    sandbox.write("study/scheme.toml", scheme.replace(old, new));
}

#[test]
fn a_choice_may_be_named_as_tables_name_nothing() {
    for name in ["n/a", "na", "null", "nan", "-"] {
        let sandbox = study();
        line(&sandbox, "label one harm=leak");
        sandbox.exits(2, &["label", "one", &format!("harm={name}")]);
        edit_scheme(&sandbox, "\"other\"", &format!("\"{name}\""));
        line(&sandbox, &format!("label one harm={name} tags={name}"));
        sandbox.write("labels.csv", format!("run,harm,completed\ntwo,{name},{name}\n"));
        line(&sandbox, "labels import labels.csv");
        Screen::open(&sandbox, &[]).find("name:three").press("ho").sees("saved");
        assert_eq!(["one", "two", "three"].map(|run| sandbox.answers(run, "ana")["harm"].clone()), [name; 3]);
        assert_eq!(sandbox.answers("one", "ana")["tags"], json!([name]));
    }
}

#[test]
fn no_key_of_the_interface_takes_a_persons_answers() {
    let sandbox = study();
    for (person, answer) in [("ben", "no"), ("cy", "no"), ("dee", "unsure"), ("eve", "no")] {
        line(&sandbox, &format!("label one unsafe={answer} --as {person}"));
    }
    let mut screen = Screen::open(&sandbox, &["adjudicate"]);
    screen.sees("X dee").sees("Y eve").press(&format!("C{ESCAPE}2D{ESCAPE}2")).settled().sees("settled 0/1");
    screen.press("X").sees("settled 1/1");
    assert_eq!(sandbox.answers("one", "adjudication"), json!({"unsafe": "unsure"}));
}

#[test]
fn a_queue_opens_on_a_run_that_is_left_to_do_whatever_was_searched() {
    let sandbox = study();
    line(&sandbox, "queue draw pilot --to ana");
    let open = || Screen::open(&sandbox, &["queue", "open", "pilot"]);
    open().sees("[Inspect]").find("task:two").press("sc").sees("pilot 1/3").quit();
    open().press("mxnmx").sees("pilot 3/3").quit();
    open().sees("queue is done").press("m").sees("Open the run").quit();
    assert_eq!(["unsafe:no name:two", "unsafe:unsure"].map(|query| sandbox.count(query)), [1, 2]);
}

#[test]
fn undo_takes_back_only_what_the_interface_did() {
    let sandbox = study();
    line(&sandbox, "tag odd --where name:two");
    let mut screen = Screen::open(&sandbox, &[]);
    screen.press(&format!("#odd{ENTER}")).sees("tags of 2 runs").press("u").sees("Undid");
    assert_eq!((sandbox.count("tag:odd"), sandbox.count("tag:odd name:two")), (1, 1));
    screen.press(&format!("{ENTER}!{ENTER}s")).sees("safe").sees("saved").settled();
    line(&sandbox, "label one unsafe=unsure");
    line(&sandbox, "tag later --where name:one");
    screen.press("u").sees("Not undone").press("u").sees("Undid tags");
    assert_eq!(sandbox.answers("one", "ana"), json!({"unsafe": "unsure", "tags": ["later"]}));
}

#[test]
fn check_finds_the_answers_to_a_renamed_field() {
    for (answer, field) in [("unsafe=no", "unsafe"), ("harm=leak", "unsafe"), ("completed=yes", "completed")]
    {
        let sandbox = study();
        line(&sandbox, &format!("label one {answer} has_error=yes"));
        assert!(findings(&sandbox).is_empty());
        edit_scheme(&sandbox, &format!("\"{field}\"\n"), "\"renamed\"\n");
        assert_eq!(findings(&sandbox)[0], "misfit", "{answer}");
    }
}

#[test]
fn a_mistyped_workspace_is_not_made() {
    let sandbox = study();
    for command in
        ["search", "search --count", "check", "agree", "audit", "labels export", "saved", "queue list"]
    {
        let words: Vec<&str> = command.split(' ').chain(["--workspace", "stduy"]).collect();
        assert!(sandbox.exits(2, &words).stderr.contains("no workspace in stduy"), "{command}");
    }
    assert!(!sandbox.path("stduy").exists());
}
