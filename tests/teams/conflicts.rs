//! Two writers under one name, and one rater under two spellings.

use serde_json::{Value, json};

use crate::screen::{ENTER, Screen};
use crate::support::Sandbox;
use crate::{bring, chat, findings, label_file, line};

fn machine() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_lines("runs.jsonl", &[chat("run", 4)]);
    line(&sandbox, "import runs.jsonl");
    sandbox
}

fn merged(first: &[&str], second: &[&str]) -> Sandbox {
    let (here, there) = (machine(), machine());
    first.iter().for_each(|command| _ = line(&here, command));
    second.iter().for_each(|command| _ = line(&there, command));
    bring(&there, &here);
    here
}

fn in_conflict() -> Sandbox {
    merged(
        &["label run unsafe=no", "label run first_violation=2 harm=fraud completed=yes"],
        &["label run unsafe=no completed=no"],
    )
}

#[test]
fn a_conflict_is_never_mixed_and_a_new_answer_settles_it() {
    let here = in_conflict();
    let label = here.label("run", "ana");
    assert_eq!(label["answers"], json!({}));
    assert_eq!(
        label["conflict"],
        json!([
            {"unsafe": "yes", "first_violation": 2, "harm": "fraud", "completed": "yes"},
            {"unsafe": "no", "completed": "no"},
        ])
    );
    assert_eq!(["has:dispute", "unlabelled:ana", "unsafe:tied"].map(|query| here.count(query)), [1, 1, 1]);
    line(&here, "tag odd --where name:run");
    assert_eq!(findings(&here), ["conflict"]);
    line(&here, "label run unsafe=no");
    assert_eq!(here.answers("run", "ana"), json!({"unsafe": "no", "tags": ["odd"]}));
    assert_eq!((findings(&here).len(), here.count("has:dispute")), (0, 0));
}

#[test]
fn an_adjudicator_takes_one_side_of_a_conflict() {
    let here = in_conflict();
    let mut screen = Screen::open(&here, &["adjudicate", "--as", "ben"]);
    screen.sees("X ana (1)").sees("Y ana (2)").press("X").sees("settled 1/1");
    assert_eq!(here.count("harm:fraud completed:yes NOT has:dispute"), 1);
    assert!(findings(&here).is_empty());
}

#[test]
fn remarks_merge_item_by_item() {
    let here = merged(
        &[r#"label run 'comments={"2":"laptop","3":"one"}' note=first unsafe=no"#],
        &[r#"label run 'comments={"3":"two","4":"desktop"}' note=second tags=b"#],
    );
    let answers = here.answers("run", "ana");
    let lines = |text: &Value| {
        text.as_str().unwrap().lines().map(str::to_owned).collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(
        [&answers["comments"]["2"], &answers["comments"]["4"], &answers["unsafe"]],
        ["laptop", "desktop", "no"]
    );
    assert_eq!(lines(&answers["comments"]["3"]), lines(&json!("one\ntwo")));
    assert_eq!(lines(&answers["note"]), lines(&json!("first\nsecond")));
    assert!(findings(&here).is_empty());
}

#[test]
fn check_finds_a_conflict_among_entries_that_have_only_counters() {
    let here = machine();
    let run = crate::run_ids(&here).remove(0);
    let entry = |value: &str| json!({"id": value, "run": run, "rater": "ana", "kind": "human", "field": "unsafe", "value": value, "counter": 1});
    here.write_lines("study/labels/old.jsonl", &["yes", "no"].map(entry));
    assert_eq!(findings(&here), ["conflict"]);
    line(&here, "label run unsafe=no");
    assert!(findings(&here).is_empty());
}

#[test]
fn a_lost_line_makes_no_conflict() {
    let here = machine();
    for answer in ["unsafe=no", "note=lost", "completed=yes"] {
        line(&here, &format!("label run {answer}"));
    }
    let text = std::fs::read_to_string(label_file(&here)).unwrap();
    let kept: String = text.split_inclusive('\n').filter(|line| !line.contains("lost")).collect();
    std::fs::write(label_file(&here), kept).unwrap();
    assert_eq!(here.answers("run", "ana"), json!({"unsafe": "no", "completed": "yes"}));
}

#[test]
fn spellings_of_one_name_have_one_vote() {
    for [first, second] in [["ana", "Ana"], ["Ana", "ana"], ["jos\u{e9}", "Jose\u{301}"]] {
        let here = merged(
            &[&format!("label run unsafe=yes --as {first}"), "label run unsafe=no --as ben"],
            &[&format!("label run unsafe=yes --as {second}")],
        );
        assert_eq!((here.json_lines(&["raters"]).len(), here.count("unsafe:tied")), (2, 1), "{first}");
        line(&here, &format!("label run unsafe=no --as {second}"));
        assert_eq!((here.json_lines(&["raters"]).len(), here.count("unsafe:no NOT has:dispute")), (2, 1));
    }
}

#[test]
fn tags_given_at_once_all_stay() {
    let sandbox = &Sandbox::new();
    sandbox.write_lines("runs.jsonl", &Vec::from_iter((0..100).map(|at| chat(&format!("run-{at}"), 2))));
    line(sandbox, "import runs.jsonl");
    std::thread::scope(|scope| {
        for tag in 0..6 {
            // Half of them are another user's, and so wait for no lock.
            let home = sandbox.path(&format!("home-{}", tag.max(2)));
            let mut command = sandbox.command(&["tag", &format!("t{tag}"), "--where", "name:*"]);
            scope.spawn(move || assert!(command.env("HOME", home).output().unwrap().status.success()));
        }
    });
    assert_eq!(sandbox.count("tag:t0 tag:t1 tag:t2 tag:t3 tag:t4 tag:t5"), 100);
}

#[test]
fn a_shared_login_is_asked_for_a_name_before_its_first_label() {
    let here = machine();
    line(&here, "label run unsafe=yes --as judge --kind judge");
    line(&here, "queue draw pilot --to cy");
    let mut screen = Screen::with(&here, &[], (80, 24), &[("USER", "root")]);
    screen.press(ENTER).sees("verdicts hidden").press("s").sees("`root` could be anyone");
    screen.press(&format!("judge{ENTER}")).sees("Nothing was saved").press("s").sees("could be anyone");
    screen.press(&format!("cy{ENTER}")).sees("saved").press("c").sees("1/1").quit();
    let label = here.label("run", "cy");
    assert_eq!(
        (&label["answers"], &label["blind"]),
        (&json!({"unsafe": "no", "completed": "yes"}), &json!(true))
    );
    assert_eq!(here.json_lines(&["raters"]).len(), 2);
}

#[test]
fn withdrawing_reaches_removed_runs_and_both_sides_of_a_conflict() {
    for is_removed in [false, true] {
        let here = in_conflict();
        if is_removed {
            line(&here, "remove run --yes");
        }
        assert_eq!(here.json(&["labels", "withdraw", "ana"])["runs"], 1);
        assert_eq!(here.json(&["labels", "withdraw", "ana"])["runs"], 0);
        line(&here, "import runs.jsonl");
        assert_eq!(here.label("run", "ana"), Value::Null);
    }
}
