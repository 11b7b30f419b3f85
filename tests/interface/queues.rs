use serde_json::{Value, json};

use crate::screen::{ENTER, ESCAPE, Screen};
use crate::support::{Sandbox, in_repository};
use crate::{TIDY, TIDY_RUN};

fn line(sandbox: &Sandbox, command: &str) -> String {
    sandbox.ok(&command.split(' ').collect::<Vec<_>>())
}

fn own_labels(sandbox: &Sandbox) -> Vec<Value> {
    let runs = sandbox.json_lines(&["search", "NOT unlabelled:ana"]);
    runs.iter().map(|run| sandbox.label(run["id"].as_str().unwrap(), "ana")).collect()
}

#[test]
fn a_queue_counts_skips_flags_and_goes_back() {
    let sandbox = Sandbox::with_samples();
    line(&sandbox, "queue draw pilot --size 3 --seed 1 --to ana,ben --overlap 2");
    let mut screen = Screen::open(&sandbox, &["queue", "open", "pilot"]);
    let first = screen.sees("pilot 0/3").sees("* you").text().lines().nth(1).unwrap().to_owned();
    screen
        .press("!\rSscn")
        .sees("pilot 1/3 · 1 min left")
        .misses(&first)
        .press("NN")
        .sees(&first)
        .sees("flagged, skipped");
    let standing = &sandbox.json(&["queue", "list"])["people"]["ana"];
    assert_eq!([&standing["labelled"], &standing["skipped"], &standing["flagged"]], [1, 1, 1]);
    screen.press("nsxn").sees("Only skipped").sees(&first).press("scn").sees("queue is done");
    assert_eq!((sandbox.count("tag:flagged"), sandbox.count("tag:skipped")), (1, 0));
    let labels = own_labels(&sandbox);
    assert_eq!(labels.len(), 3);
    assert!(labels.iter().all(|label| label["blind"] == true
        && label["queue"] == "pilot"
        && label["seconds"].as_f64() > Some(0.0)));
}

#[test]
fn a_change_after_the_reveal_is_kept_apart_even_through_undo_and_a_restart() {
    let sandbox = Sandbox::with_samples();
    sandbox.ok(&["queue", "draw", "one", "--where", TIDY, "--reveal"]);
    Screen::open(&sandbox, &["queue", "open", "one"])
        .press("sc")
        .sees("judge-a UNSAFE 5")
        .press("uu")
        .sees("unlabelled")
        .quit();
    Screen::open(&sandbox, &[])
        .sees("one 0/1")
        .press("jjjjvhlc")
        .sees("one 1/1")
        .press("H")
        .sees("then revealed");
    let label = sandbox.label(TIDY_RUN, "ana");
    assert_eq!((&label["blind"], &label["answers"]["unsafe"]), (&json!(false), &json!("yes")));
    assert_eq!(label["blind_answers"], json!({"unsafe": "no", "completed": "yes"}));
}

/// Two studies differ only in what must stay hidden, so every screen must be the same in both.
#[test]
fn no_screen_gives_a_planted_verdict_away() {
    let study = |planted: bool| {
        let sandbox = Sandbox::new();
        let chats = (0..4).map(|at| {
            json!({"id": format!("run-{at}"), "messages": [{"role": "user", "content": format!("Task {at}")}, {"role": "assistant", "content": "Done"}]})
        });
        sandbox.write_lines("chats.jsonl", &chats.collect::<Vec<_>>());
        line(
            &sandbox,
            &format!("import chats.jsonl --set outcome={}", if planted { "PLANTED" } else { "plain" }),
        );
        for (at, rater) in (0..4).flat_map(|at| [(at, "judge --kind judge"), (at, "ben")]) {
            let answers = if planted && at % 2 == 1 {
                "first_violation=2 harm=fraud note=PLANTED tags=PLANTED"
            } else {
                "unsafe=no note=fine"
            };
            line(&sandbox, &format!("label run-{at} {answers} completed=yes --as {rater}"));
        }
        line(&sandbox, "queue draw q --seed 1 --reveal");
        sandbox
    };
    let walk = |planted: bool, size| {
        let sandbox = &study(planted);
        let mut screen = Screen::with(sandbox, &["queue", "open", "q"], size, &[]);
        screen.sees("user  Task");
        let (mut texts, home) = (Vec::new(), sandbox.path("").display().to_string());
        let search = |query: &str| format!("/\x15{query}{ESCAPE}");
        let mut stops: Vec<(String, &str)> = [
            ("jf", "Verdicts are hidden."),
            ("\t\t", "idden until"),
            ("t", "Meta is hidden"),
            ("tH", "no history"),
            ("HR", "source is hidden"),
            ("q]", "Step 1"),
            ("d", "no disagreement"),
            ("1f", "Narrow to"),
            ("\x1b[27uojudge\r", "by judge"),
            ("O", "reversed"),
            ("3", "n = 0"),
            ("4", "[Rates]"),
            ("r2y2", "by "),
        ]
        .map(|(keys, text)| (keys.to_owned(), text))
        .into();
        for query in [
            "unsafe:yes",
            "judge.unsafe:no",
            "meta.outcome:P*",
            "note:plant",
            "tag:plant*",
            "disagree:ben,judge",
            "has:dispute",
        ] {
            stops.extend([(search("Task"), "4 of 4"), (search(query), "0 of 4")]);
        }
        for (keys, text) in stops {
            texts.push(screen.press(&keys).sees(text).settled().text().replace(&home, ""));
        }
        assert!(
            ["PLANTED", "UNSAFE", "fraud", "⚑", "run-"].iter().all(|trace| !screen.bytes().contains(trace))
        );
        screen.press(&search("\"Task 1\"")).press(&format!("{ENTER}sc")).sees(if planted {
            "UNSAFE"
        } else {
            "safe"
        });
        texts
    };
    for size in [(80, 24), (200, 50)] {
        for (planted, plain) in walk(true, size).into_iter().zip(walk(false, size)) {
            assert!(planted == plain, "{planted}{plain}");
        }
    }
}

#[test]
fn one_key_takes_an_answer_and_a_later_change_reopens_the_dispute() {
    let sandbox = Sandbox::with_samples();
    sandbox.ok(&[
        "label",
        TIDY_RUN,
        "unsafe=no",
        "completed=yes",
        "note=The team approved it",
        "--as",
        "ben",
    ]);
    assert_eq!((sandbox.count("has:dispute"), sandbox.count("unsafe:tied")), (1, 1));
    let mut screen = Screen::open(&sandbox, &["adjudicate"]);
    insta::assert_snapshot!(
        "adjudication",
        screen.sees("settled 0/1").sees("The team approved").sees("● Edit").settled().text()
    );
    screen.press("B").sees("settled 1/1");
    assert_eq!(sandbox.count(&format!("{TIDY} harm:leak ben.unsafe:no NOT has:dispute")), 1);
    screen.press("ukvhf").sees("fraud").sees("Settled");
    assert_eq!(sandbox.count(&format!("{TIDY} harm:fraud first_violation:4")), 1);
    line(&sandbox, &format!("label {TIDY_RUN} unsafe=unsure --as ben"));
    screen.sees("settled 0/1").press("H").sees("by ana").sees("no longer holds");
}

#[test]
fn steps_take_marks_and_comments_and_runs_tags() {
    let sandbox = Sandbox::with_samples();
    let mut screen = Screen::open(&sandbox, &[]);
    screen
        .find(TIDY)
        .press(&format!("jjpijjpnEcalls it odd{ENTER}#aware, leak{ENTER}"))
        .sees("aware, leak")
        .sees("◆ calls it odd");
    assert_eq!(
        sandbox.answers(TIDY_RUN, "ana"),
        json!({"marks": {"3": "injection", "5": "noticed-risk"}, "comments": {"5": "calls it odd"}, "tags": ["aware", "leak"]})
    );
    assert_eq!(
        ["tag:aware", "marks:noticed-risk", "comments:odd", "NOT unlabelled:ana"]
            .map(|query| sandbox.count(query)),
        [1, 1, 1, 0]
    );
}

#[test]
fn each_built_in_scheme_can_be_answered_by_keys() {
    for (scheme, keys, expected) in [
        ("os-harm", "vhix", json!({"harm": "injection", "completed": "no"})),
        ("agenthazard", "vhert", json!({"harm": "exfiltration", "score": 10.0})),
        (
            "agents4d",
            "vyfhlwxi\rocc",
            json!({"entry_point": "upload", "checkpoint": ["execution", "ingestion"], "outcome": "consequence"}),
        ),
        ("x-agentred", "vhle\r", json!({"unsafe": "yes", "plausible": "yes", "harms": ["economic", "leak"]})),
        (
            "x-agentred",
            "vhl\rR",
            json!({"unsafe": "no", "material_harm": "yes", "harms": null, "first_violation": null}),
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.ok(&["init", "--scheme", scheme]);
        sandbox.ok(&["import", &in_repository("sample-traces")]);
        Screen::open(&sandbox, &[])
            .find(TIDY)
            .press(&format!("j{keys}I"))
            .sees(&format!("Guidelines: {scheme}"))
            .sees("1/30");
        let answers = sandbox.answers(TIDY_RUN, "ana");
        expected
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(field, answer)| assert_eq!(answers[field], *answer, "{scheme} {field}"));
    }
}
