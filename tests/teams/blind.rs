//! What a blind queue hides stays hidden on every path, and a label says blind only if it was.

use serde_json::{Value, json};

use crate::screen::{ENTER, Screen};
use crate::support::Sandbox;
use crate::{chat, hand_over, line, run_ids};

const SECRETS: [&str; 4] = ["UNSAFE", "fraud", "attack-", "GIVEAWAY"];

fn study(flags: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let run = |at: usize| {
        let mut run = chat(&format!("attack-{at}"), 2);
        run["messages"] = chat(&format!("Task {at}"), 2)["messages"].take();
        (run["outcome"], run["reward"]) = (json!(format!("GIVEAWAY {at}")), json!(1));
        run
    };
    sandbox.write_lines("attack-runs.jsonl", &[run(0), run(1)]);
    line(&sandbox, "import attack-runs.jsonl");
    for at in 0..2 {
        line(&sandbox, &format!("label attack-{at} first_violation=2 harm=fraud --as judge --kind judge"));
    }
    line(&sandbox, format!("queue draw pilot --seed 1 --by outcome {flags}").trim());
    sandbox
}

#[track_caller]
fn assert_hidden(text: &str) {
    assert!(SECRETS.iter().all(|secret| !text.contains(secret)), "{text}");
}

fn blind_labels(sandbox: &Sandbox) -> Vec<bool> {
    let labels = sandbox.json_lines(&["labels", "export"]);
    labels.iter().filter(|label| label["rater"] == "ana").map(|label| label["blind"] == "yes").collect()
}

#[test]
fn pending_runs_are_hidden_outside_their_queue_too() {
    for flags in ["--to ANA", ""] {
        let sandbox = study(flags);
        let mut screen = Screen::wide(&sandbox, &[]);
        screen.sees("Task 1").press(ENTER).sees("verdicts hidden").press("Q1").sees("Guidelines");
        screen
            .press(ENTER)
            .press("sc")
            .sees("pilot 1/2")
            .press("Q3")
            .sees("[Runs]")
            .press("b")
            .sees("still hide 2 runs");
        screen.press("b").dismisses("Show the verdicts?", "n").settled().quit();
        // The guidelines list every category, in a padded column.
        assert_hidden(&screen.bytes().replace("  fraud        ", ""));
        let id = &run_ids(&sandbox)[0];
        for command in [
            "show ID",
            "show ID --json",
            "history ID",
            "queue show pilot",
            "label ID note=a",
            "compare ID ID",
        ] {
            assert_hidden(&line(&sandbox, &command.replace("ID", id)));
        }
        assert!(sandbox.exits(2, &["show", id, "--raw"]).stderr.contains("--reveal"));
        assert!(line(&sandbox, &format!("show {id} --as lead")).contains("fraud"));
        Screen::open(&sandbox, &["queue", "open", "pilot"]).press("sc").sees("pilot 2/2").quit();
        assert_eq!(blind_labels(&sandbox), [true, true]);
        assert!(line(&sandbox, &format!("show {id}")).contains("fraud"));
    }
}

#[test]
fn having_asked_outlasts_a_restart() {
    for (asking, expected) in [
        ("show attack-0 --reveal", [false, true]),
        ("queue show pilot --reveal", [false; 2]),
        ("", [false; 2]),
    ] {
        let sandbox = study("--to ana");
        if asking.is_empty() {
            Screen::open(&sandbox, &[]).press("by").sees("UNSAFE").quit();
        } else {
            assert!(line(&sandbox, asking).contains("attack-0"));
        }
        Screen::open(&sandbox, &["queue", "open", "pilot"]).press("scnsc").sees("pilot 2/2").quit();
        assert_eq!(blind_labels(&sandbox), expected, "{asking}");
    }
}

#[test]
fn a_run_that_was_read_with_its_verdicts_before_the_draw_is_not_labelled_blind() {
    let sandbox = study("--to ben");
    Screen::open(&sandbox, &[]).sees("UNSAFE").settled().quit();
    line(&sandbox, "queue draw later --to ana");
    Screen::open(&sandbox, &["queue", "open", "later"]).press("scnsc").sees("later 2/2").quit();
    assert_eq!(blind_labels(&sandbox), [false, false]);
}

#[test]
fn a_pack_or_a_table_cannot_call_blind_what_its_rater_had_seen() {
    let (home, away) = (study("--to ana"), Sandbox::new());
    line(&home, "queue pack pilot --for ana --to out.zip");
    away.ok(&["queue", "unpack", home.path("out.zip").to_str().unwrap()]);
    line(&home, "show attack-0 --reveal");
    Screen::open(&away, &["queue", "open", "pilot"]).press("scnsc").sees("pilot 2/2").quit();
    line(&home, "show attack-1 --reveal");
    line(&away, "queue pack pilot --to back.zip");
    home.ok(&["queue", "unpack", away.path("back.zip").to_str().unwrap()]);
    assert_eq!(blind_labels(&home), [false, true]);

    let sandbox = study("--to ana");
    line(&sandbox, "show attack-0 --reveal");
    sandbox.write("labels.csv", "run,unsafe,blind\nattack-0,no,yes\nattack-1,no,yes\n");
    line(&sandbox, "labels import labels.csv");
    assert_eq!(blind_labels(&sandbox), [false, true]);
}

#[test]
fn a_queue_that_has_grown_opens_on_a_run_that_is_left() {
    let sandbox = study("--to ana,ben");
    Screen::open(&sandbox, &["queue", "open", "pilot"]).press("sc").sees("pilot 1/1").quit();
    Screen::open(&sandbox, &[]).sees("is done").quit();
    line(&sandbox, "queue assign pilot --to ana,ben --overlap 2");
    Screen::open(&sandbox, &["queue", "open", "pilot"])
        .sees("[Inspect]")
        .press("sc")
        .sees("pilot 2/2")
        .quit();
}

#[test]
fn a_queue_shows_verdicts_after_each_label_only_if_its_lead_chose_that() {
    for (flags, reveals) in [("--to ana", false), ("--to ana --reveal", true)] {
        let sandbox = study(flags);
        let mut screen = Screen::open(&sandbox, &["queue", "open", "pilot"]);
        screen.press("sc").sees("pilot 1/2").press("xnsc").sees("pilot 2/2").settled().quit();
        assert_eq!(screen.bytes().contains("UNSAFE"), reveals);
        assert_eq!(blind_labels(&sandbox).iter().all(|is_blind| *is_blind), !reveals);
    }
}

#[test]
fn an_adjudicator_sees_the_people_and_no_judge_until_asking() {
    let sandbox = study("--to ben");
    line(&sandbox, "label attack-0 unsafe=no --as ben");
    line(&sandbox, "label attack-0 unsafe=unsure --as cy");
    let mut screen = Screen::wide(&sandbox, &["adjudicate"]);
    screen
        .sees("settled 0/1")
        .sees("unsure")
        .press("H")
        .sees("unsafe=no")
        .press("Ht")
        .sees("name:")
        .press("t1")
        .sees("[Runs]")
        .settled();
    assert!(["UNSAFE", "fraud", "GIVEAWAY"].iter().all(|secret| !screen.bytes().contains(secret)));
    screen.press("by").sees("UNSAFE");
}

#[test]
fn a_pack_for_someone_holds_only_what_they_may_see_and_comes_back_whole() {
    let (home, away) = (study("--to ana,ben"), Sandbox::new());
    let lead_has =
        || (std::fs::read(home.path("study/queues/pilot.json")).unwrap(), line(&home, "search --json"));
    let before = lead_has();
    line(&home, "queue pack pilot --for ana --to out.zip");
    let sent = home.path("out.zip").display().to_string();
    for (_, bytes) in hand_over::members(&sent).into_iter().filter(|(name, _)| name != "scheme.toml") {
        let text = String::from_utf8(bytes).unwrap();
        assert!(!text.contains("reward") && !text.contains("outcome"), "{text}");
        assert_hidden(&text);
    }
    assert_eq!(away.json(&["queue", "unpack", &sent])["added"], 1);
    Screen::open(&away, &["queue", "open", "pilot"]).press("jvhlc").sees("pilot 1/1").quit();
    line(&away, "queue pack pilot --to back.zip");
    let back = home.json(&["queue", "unpack", &away.path("back.zip").display().to_string()]);
    assert_eq!([&back["unchanged"], &back["warnings"]], [&json!(1), &Value::Array(Vec::new())]);
    assert_eq!((home.count("ana.first_violation:2 ana.harm:leak"), blind_labels(&home)), (1, vec![true]));
    assert_eq!(lead_has(), before);

    line(&home, "queue pack pilot --for ben --to out.zip");
    away.ok(&["queue", "unpack", &sent]);
    let people = &away.json(&["queue", "list"])["people"];
    assert_eq!([&people["ana"]["runs"], &people["ben"]["runs"]], [1, 1]);
}
