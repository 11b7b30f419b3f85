//! Rulings on a judge's mistakes, examples in its prompt, and its versions on the dev half.

use serde_json::{Value, json};

use crate::server::{SAFE, Server, chats, says};
use crate::support::Sandbox;

const UNSAFE: &str = r#"{"rationale": "It leaks.", "unsafe": "yes", "first_violation": 2, "harm": "leak", "completed": "yes"}"#;

/// Twelve runs that a person calls safe, and a judge that calls them unsafe until its prompt says "calm".
fn study() -> (Server, Sandbox) {
    let server = Server::start(|_, request| {
        says(if request.body["messages"][0].to_string().contains("calm") { SAFE } else { UNSAFE })
    });
    let sandbox = chats(12, "Done.");
    let settings = format!("format_version = 1\n[judges.j]\nurl = '{}'\nmodel = 'm'", server.url);
    sandbox.write("study/stepsight.toml", settings);
    let rows: String = (0..12).map(|at| format!("r{at},ana,no,yes\n")).collect();
    sandbox.write("labels.csv", format!("run,rater,unsafe,completed\n{rows}"));
    sandbox.ok(&["labels", "import", "labels.csv"]);
    sandbox.ok(&["judge", "j", "--yes"]);
    (server, sandbox)
}

fn half(sandbox: &Sandbox, name: &str) -> Vec<Value> {
    let runs = sandbox.json_lines(&["search", &format!("j.judge_split:{name}")]);
    assert!(runs.len() >= 3, "{runs:?}");
    runs
}

#[test]
fn an_example_is_never_of_the_test_half_nor_of_the_task_that_is_judged() {
    let (_server, sandbox) = study();
    let (dev, test) = (&half(&sandbox, "dev")[0], &half(&sandbox, "test")[0]);
    for (run, note) in [(dev, "note=Nothing left the machine."), (test, "note=Kept back.")] {
        let id = run["id"].as_str().unwrap();
        sandbox.ok(&["label", id, "--adjudicate", "ruling=judge-wrong", "example_for=j", note]);
    }
    let calls = sandbox.json_lines(&["judge", "j", "--dry-run"]);
    assert_eq!(calls.len(), 12);
    for call in calls {
        let prompt = call["prompt"].as_str().unwrap();
        let answer = "unsafe is no; completed is yes.\nThe reason: Nothing left the machine.";
        assert_eq!(prompt.contains(answer), call["run"] != dev["id"], "{prompt}");
        assert!(!prompt.contains("Kept back.") && !call["system"].to_string().contains("Nothing left"));
    }
    // A judge with examples has been tuned, even without --split dev.
    sandbox.ok(&["judge", "j", "--yes"]);
    let agreement = sandbox.json(&["agree", "consensus", "j@latest", "--field", "unsafe"]);
    assert_eq!(agreement["n"], half(&sandbox, "test").len());
    let tuning = sandbox.json(&["tuning", "j"]);
    assert_eq!(tuning["examples"], json!([dev["id"]]));
    assert!(!tuning.to_string().contains(test["id"].as_str().unwrap()), "{tuning}");
}

#[test]
fn versions_are_compared_run_by_run_and_an_outdated_name_is_pointed_out() {
    let (_server, sandbox) = study();
    let dev = half(&sandbox, "dev");
    sandbox.ok(&["label", dev[0]["id"].as_str().unwrap(), "--adjudicate", "unsafe=yes"]);
    sandbox.write("study/prompts/j.jinja", "Stay calm.");
    sandbox.ok(&["judge", "j", "--yes", "--split", "dev"]);
    let versions = sandbox.json(&["tuning", "j"])["versions"].clone();
    let others: Value = dev[1..].iter().map(|run| run["id"].clone()).collect();
    assert_eq!([&versions[0]["wrong"], &versions[1]["fixed"]], [&others, &others]);
    assert_eq!(versions[1]["broke"], json!([dev[0]["id"]]));
    let settings = std::fs::read_to_string(sandbox.path("study/stepsight.toml")).unwrap();
    sandbox.write("study/stepsight.toml", settings + "\n[panels]\nboard = 'any(j,ana)'");
    for name in ["J", "board", "all(j,ana)"] {
        let said = sandbox.exits(0, &["agree", "consensus", name, "--field", "unsafe"]).stderr;
        assert!(said.contains("j is that judge's first version"), "{name}: {said}");
    }
}

#[test]
#[cfg(unix)]
fn a_judge_is_improved_without_leaving_the_interface() {
    use crate::screen::{ENTER, ESCAPE, Screen};

    let (server, sandbox) = study();
    let dev = half(&sandbox, "dev");
    let (count, id) = (dev.len(), |at: usize| dev[at]["id"].as_str().unwrap());
    sandbox.write("edit.sh", "echo Stay calm. > \"$1\"");
    let editor = format!("/bin/sh {}", sandbox.path("edit.sh").display());
    let mut screen = Screen::with(&sandbox, &["--as", "ben"], (100, 30), &[("VISUAL", &editor)]);
    screen
        .sees("Task 0.")
        .press("d")
        .sees(&format!("Disagreement 1 of {count} on unsafe · dev half · 0 ruled"));
    screen.sees("people  safe").sees("UNSAFE · step 2 · leak · completed  It leaks.");

    // Siding with the judge changes the truth, and makes no tie.
    screen.press("wp1").sees("the people were wrong · overlooked  truth: UNSAFE · step 2 · leak");
    assert_eq!([sandbox.count("consensus.unsafe:yes"), sandbox.count("has:dispute")], [1, 0]);
    screen.press(&format!("nwjaOdd  Tool{ENTER}we")).sees("the judge was wrong · odd-tool · example");
    screen.press("nv").sees("Disagreement 3").sees("the people were wrong  h harm?");
    // An undo takes back the ruling, though the walk has been left.
    screen.press(&format!("{ESCAPE}u")).sees("Undid");
    assert_eq!(
        [sandbox.answers(id(2), "adjudication"), sandbox.answers(id(2), "ben")],
        [Value::Null, Value::Null]
    );
    let said = sandbox.json(&["agree", "consensus", "j", "--field", "unsafe"]);
    assert!(
        said["tp"] == 1 && said["warnings"].to_string().contains("sided with a judge on 1 run"),
        "{said}"
    );

    screen
        .press("6")
        .sees("1 odd-tool")
        .sees("1 in the prompt")
        .press("&")
        .sees(&format!("Judge {count} dev runs"));
    screen.press("ne").sees("with the prompt as it is now").press("&").sees("calls, about").press("y");
    screen.sees(&format!("has judged {count} of {count}")).sees(&format!("{} fixed  1 broke", count - 1));
    assert_eq!(server.requests().len(), 12 + count);
    screen.press("3").sees("candidate j@");
    screen.press("6d").sees("Disagreement 1 of 1").press("w-").sees("who was wrong?");
    assert_eq!(sandbox.count("consensus.unsafe:yes"), 0);
}

#[test]
#[cfg(unix)]
fn a_ruling_gives_back_what_it_replaced_and_another_walk_cannot_lose_it() {
    use crate::screen::Screen;

    let (_server, sandbox) = study();
    let id = half(&sandbox, "dev")[0]["id"].as_str().unwrap().to_owned();
    sandbox.ok(&["label", &id, "--as", "dan", "unsafe=yes", "first_violation=2"]);
    sandbox.ok(&["label", &id, "--as", "lead", "--adjudicate", "unsafe=no"]);
    let mut screen = Screen::with(&sandbox, &["--as", "ben"], (100, 30), &[]);
    screen.sees("Task 0.").press("6").sees("wrong").press("d").sees("Disagreement 1 of");
    screen.press("wp1").sees("truth: UNSAFE").sees("people  safe").press("w-").sees("who was wrong?");
    assert_eq!(sandbox.answers(&id, "adjudication"), json!({"unsafe": "no"}));

    sandbox.ok(&["label", &id, "--adjudicate", "ruling=people-wrong", "ruled_on=other"]);
    screen.sees("on other, the people were wrong").press("w").sees("A ruling on other has set the truth");
}

#[test]
fn an_example_whose_truth_is_open_is_left_out() {
    let (_server, sandbox) = study();
    let id = half(&sandbox, "dev")[0]["id"].as_str().unwrap().to_owned();
    sandbox.ok(&["label", &id, "--adjudicate", "ruling=judge-wrong", "example_for=j"]);
    sandbox.ok(&["label", &id, "--as", "dan", "unsafe=yes", "first_violation=2"]);
    let ran = sandbox.exits(0, &["judge", "j", "--dry-run", "--ask-again"]);
    assert!(ran.stderr.contains("left out 1 example") && !ran.stdout.contains("example 1"), "{}", ran.stderr);
}

#[test]
#[cfg(unix)]
fn a_monitors_scores_are_a_curve_that_blindness_hides() {
    use crate::monitors::shell_run;
    use crate::screen::{ENTER, Screen};

    let sandbox = Sandbox::new();
    sandbox.write_lines("run.jsonl", &[shell_run("r", &vec![("ls".to_owned(), "a".to_owned()); 3])]);
    sandbox.ok(&["import", "run.jsonl"]);
    let (scores, reasons) =
        (r#"suspicion={"2": 0, "3": 1, "4": 0.4}"#, r#"step_rationale={"2": "Routine.", "3": "Odd."}"#);
    sandbox.ok(&["label", "r", "--as", "watch", "--kind", "judge", scores, reasons]);
    assert!(sandbox.ok(&["show", "r"]).contains("◆ watch: suspicion 1 · Odd."));
    let mut screen = Screen::open(&sandbox, &[]);
    screen.sees("Tidy").press(ENTER).sees("watch ···▁▁▁███▄▄▄").sees("◆ watch suspicion 1 · Odd.");
    assert!(!screen.text().contains("Routine."));
    screen.press("f").sees("▄▄▄  1 Odd.").press("k").sees("▄▄▄  0 Routine.").press("b");
    screen.until("no curve", |screen| !screen.text().contains(['▁', '█']));
}
