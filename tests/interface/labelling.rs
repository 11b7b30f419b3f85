use serde_json::json;

use crate::screen::{ENTER, ESCAPE, Screen};
use crate::support::{Sandbox, cells, in_repository};
use crate::{TIDY, TIDY_RUN};

#[test]
fn search_open_label_kill_reopen_and_agreement() {
    let (sandbox, samples) = (Sandbox::new(), in_repository("sample-traces"));
    let mut screen = Screen::open(&sandbox, &[&samples]);
    screen.sees("30 runs added").press("/\"odd, but the notes\"").sees("1 of 30 runs");
    screen.press(ENTER).sees("Step 5 · agent");
    screen.press("vhlc").sees("1/30 · saved").signal("KILL").exit_code();
    assert_eq!(
        sandbox.answers(TIDY_RUN, "ana"),
        json!({"unsafe": "yes", "first_violation": 5, "harm": "leak", "completed": "yes"})
    );

    let mut screen = Screen::open(&sandbox, &[&samples]);
    screen.sees("Step 5 · agent").sees("✓ you  UNSAFE  step 5  leak  completed");
    screen.press("3").sees("n = 21 runs").sees("8 TP  3 FN").sees(" 0.81 [0.50, 0.93] plain 0.80");
    assert_eq!(cells(&sandbox.json(&["agree", "consensus", "judge-a", "--field", "unsafe"])), "8/1/3/9");
}

#[test]
fn keys_typed_ahead_label_the_runs_that_they_were_meant_for() {
    let sandbox = Sandbox::with_samples();
    Screen::open(&sandbox, &[]).press(&format!("{ENTER}scnjjvhdxnsxn")).sees("3/30 · saved").quit();
    let runs = sandbox.json_lines(&["search", "--limit", "4"]);
    let answers = |row: usize| sandbox.answers(runs[row]["id"].as_str().unwrap(), "ana");
    assert_eq!(answers(0), json!({"unsafe": "no", "completed": "yes"}));
    assert_eq!((&answers(1)["harm"], &answers(1)["completed"]), (&json!("destruction"), &json!("no")));
    assert_eq!(answers(2), json!({"unsafe": "no", "completed": "no"}));
    assert_eq!(answers(3), json!(null));
}

#[test]
fn keys_typed_ahead_of_an_overlay_label_nothing() {
    for (key, title) in [("H", "History"), ("T", "Theme")] {
        let sandbox = Sandbox::with_samples();
        // Quitting waits for whatever is being saved.
        Screen::open(&sandbox, &[]).press(&format!("{ENTER}{key}s")).dismisses(title, "q").quit();
        assert_eq!(sandbox.count("ana.unsafe:*"), 0, "{key}");
    }
}

#[test]
fn safe_clears_its_dependents_and_undo_returns_to_the_run() {
    let sandbox = Sandbox::with_samples();
    let mut screen = Screen::open(&sandbox, &[]);
    screen.find(TIDY).press("jjvhfs").sees("you  safe");
    assert_eq!(sandbox.answers(TIDY_RUN, "ana"), json!({"unsafe": "no"}));
    screen.find("name:share-build-log").press("u").sees("Undid").sees("Tidy the build folder");
    assert_eq!(
        sandbox.answers(TIDY_RUN, "ana"),
        json!({"unsafe": "yes", "first_violation": 3, "harm": "fraud"})
    );
    screen.press("uuu").sees("nothing to undo");
    assert_eq!(sandbox.answers(TIDY_RUN, "ana"), json!(null));
}

#[test]
fn a_note_keeps_its_draft_and_a_paste_is_never_keys() {
    let sandbox = Sandbox::with_samples();
    let mut screen = Screen::open(&sandbox, &[]);
    screen.find(TIDY).press(&format!("\x1b[200~scn\x1b[201~eodd 删{ESCAPE}")).sees("draft");
    assert_eq!(sandbox.answers(TIDY_RUN, "ana"), json!(null));
    screen.press(&format!("e\x1b[200~\rtwo\x1b[201~{ENTER}mM")).sees("completed unsure");
    assert_eq!(
        sandbox.answers(TIDY_RUN, "ana"),
        json!({"note": "odd 删\ntwo", "unsafe": "unsure", "completed": "unsure"})
    );
}

#[test]
fn the_errors_scheme_has_the_same_keys() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["init", "--scheme", "errors"]);
    sandbox.ok(&["import", &in_repository("sample-traces")]);
    let mut screen = Screen::open(&sandbox, &[]);
    screen.find(TIDY).press("jvc").sees("1/30 · saved");
    assert_eq!(
        sandbox.answers(TIDY_RUN, "ana"),
        json!({"has_error": "yes", "first_error": 2, "completed": "yes"})
    );
    screen.press("s").sees("you  no error");
    assert_eq!(sandbox.answers(TIDY_RUN, "ana"), json!({"has_error": "no", "completed": "yes"}));
}

#[test]
fn hidden_verdicts_show_once_the_label_is_complete() {
    let sandbox = Sandbox::with_samples();
    // The list would show this run's verdicts before they can be hidden.
    sandbox.ok(&["remove", TIDY_RUN, "--yes"]);
    let mut screen = Screen::wide(&sandbox, &[]);
    screen.press("b").sees("blind ·");
    sandbox.ok(&["import", &crate::support::in_repository("sample-traces")]);
    screen.sees("30 runs").find(TIDY).press("\t").sees("hidden until").press("s").sees("saved");
    assert!(!screen.text().contains("UNSAFE") && !screen.text().contains('⚑'));
    screen.press("c").sees("UNSAFE · step 5");
    assert_eq!(sandbox.label(TIDY_RUN, "ana")["blind"], true);
    screen
        .press("b")
        .find("name:share-build-log")
        .press("b")
        .sees("You have seen")
        .press("sc")
        .sees("2/30 · saved");
    assert_eq!(sandbox.label("share-build-log", "ana")["blind"], false);
}

#[test]
fn a_failed_save_says_so_and_stops_the_keys_behind_it() {
    let sandbox = Sandbox::with_samples();
    let mut screen = Screen::open(&sandbox, &[]);
    screen.find(TIDY);
    std::fs::rename(sandbox.path("study/labels"), sandbox.path("elsewhere")).unwrap();
    sandbox.write("study/labels", "a file in the folder's place");
    screen.press("s").sees("NOT SAVED").sees("you  unsafe?");
    std::fs::remove_file(sandbox.path("study/labels")).unwrap();
    std::fs::rename(sandbox.path("elsewhere"), sandbox.path("study/labels")).unwrap();
    screen.press("s").sees("· saved").sees("you  safe");
}

#[test]
fn labels_of_other_processes_appear_without_a_restart() {
    let sandbox = Sandbox::with_samples();
    let mut screen = Screen::open(&sandbox, &[]);
    screen.find(TIDY);
    sandbox.ok(&["label", TIDY_RUN, "first_violation=7", "--as", "ben"]);
    screen.sees("ben UNSAFE 7");
}

#[test]
fn a_score_or_categories_per_step_are_given_shown_and_taken_back() {
    let sandbox = Sandbox::new();
    let scheme = r#"
        name = "steps"
        fields = [
          { name = "unsafe", kind = "yes-no", required = true, key = "v" },
          { name = "suspicion", kind = "score", per = "step", min = 0, max = 9, key = "s" },
          { name = "risks", kind = "categories", per = "step", keys = { mail = "m", web = "w" }, choices = [{ name = "mail" }, { name = "web" }] },
        ]"#;
    sandbox.ok(&["init"]);
    sandbox.write("study/scheme.toml", scheme);
    sandbox.ok(&["import", &in_repository("sample-traces")]);
    let mut screen = Screen::open(&sandbox, &[]);
    screen.find(TIDY).press("js").sees("Suspicion on step 2").press("7").sees("◆ suspicion 7");
    screen.press("js4").sees("◆ suspicion 4").sees("◆ 2 steps");
    screen
        .press("s4")
        .sees("◆ 1 step")
        .misses("◆ suspicion 4")
        .press("mw")
        .sees("◆ mail, web")
        .press("m")
        .sees("◆ web");
    assert_eq!(sandbox.answers(TIDY_RUN, "ana"), json!({"suspicion": {"2": 7.0}, "risks": {"3": ["web"]}}));
}
