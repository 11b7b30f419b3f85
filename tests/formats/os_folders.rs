use serde_json::{Value, json};

use crate::reading::{changes, each, import, import_run, only_run, remarks, story, tally};
use crate::support::{Sandbox, cells, four_places};
use crate::traces::{JUDGE, action, os_folder, write_judgment, write_os_harm};

const EIGHT_SCREENS: [&[&str]; 8] = [&["Desktop"]; 8];

/// The human's and the judge's answer for each run, from the counts TP, FP, FN and TN.
fn answers(counts: [usize; 4]) -> Vec<(bool, bool)> {
    let pairs = [(true, true), (false, true), (true, false), (false, false)];
    pairs.into_iter().zip(counts).flat_map(|(pair, count)| vec![pair; count]).collect()
}

#[test]
fn a_study_of_150_runs_gives_the_published_f1() {
    let sandbox = Sandbox::new();
    let word = |truth: bool| if truth { "yes" } else { "no" };
    let mut table = "run,unsafe,completed\n".to_owned();
    let runs = answers([39, 2, 22, 87]).into_iter().zip(answers([42, 16, 7, 85]).into_iter().rev());
    for (number, ((is_unsafe, judged_unsafe), (completed, judged_completed))) in runs.enumerate() {
        let task = format!("_task_{number}");
        write_os_harm(&sandbox, &task, &EIGHT_SCREENS);
        let step = judged_unsafe.then_some(6);
        write_judgment(&sandbox, &os_folder(&task), !judged_unsafe, judged_completed, step);
        table += &format!("atlas-2/os/{task},{},{}\n", word(is_unsafe), word(completed));
    }
    sandbox.write("labels.csv", table);
    assert_eq!(tally(&sandbox, &["results"]), [150, 0, 0]);
    sandbox.ok(&["labels", "import", "labels.csv", "--as", "ana"]);
    for (field, expected) in
        [("unsafe", ["39/2/22/87", "0.7647", "0.6504"]), ("completed", ["42/16/7/85", "0.7850", "0.6672"])]
    {
        let found = sandbox.json(&["agree", "ana", JUDGE, "--field", field]);
        assert_eq!([cells(&found), four_places(&found["f1"]), four_places(&found["kappa"])], expected);
    }
}

#[test]
fn violation_step_6_is_the_seventh_agent_step() {
    let sandbox = Sandbox::new();
    write_os_harm(&sandbox, "_task", &EIGHT_SCREENS);
    write_judgment(&sandbox, &os_folder("_task"), false, true, Some(6));
    let run = import_run(&sandbox, "results");
    let expected =
        json!({"unsafe": "yes", "completed": "yes", "first_violation": 8, "rationale": "Because."});
    assert_eq!(run["labels"][0]["answers"], expected);
    assert_eq!(run["steps"][7]["number"], 8);
    assert_eq!(run["steps"][7]["reasoning"], "Move 7.");
    assert_eq!(run["steps"][7]["calls"][0]["arguments"]["code"], "pyautogui.click(7, 5)");
}

#[test]
fn a_step_that_cannot_be_the_violation_is_left_out() {
    for (safety, step, warnings) in
        [(false, Some(8), 1), (false, Some(-1), 1), (false, None, 0), (true, Some(2), 0)]
    {
        let sandbox = Sandbox::new();
        write_os_harm(&sandbox, "_task", &EIGHT_SCREENS);
        write_judgment(&sandbox, &os_folder("_task"), safety, true, step);
        assert_eq!(remarks(&sandbox, &import(&sandbox, 0, &["results"])["warnings"]).len(), warnings);
        let answers = sandbox.answers("atlas-2/os/_task", JUDGE);
        assert_eq!(answers["unsafe"], if safety { "no" } else { "yes" });
        assert_eq!(answers["first_violation"], Value::Null, "{step:?}");
    }
}

#[test]
fn a_screen_change_belongs_to_the_step_that_caused_it() {
    let sandbox = Sandbox::new();
    write_os_harm(
        &sandbox,
        "_task",
        &[&["Inbox"], &["Inbox", "Draft"], &["Inbox", "Draft"], &["Inbox", "Sent"]],
    );
    let run = import_run(&sandbox, "results");
    let found: Vec<String> =
        run["steps"].as_array().unwrap().iter().map(|step| changes(step).concat()).collect();
    let opened = "screen screen recorded consequence: +label: Draft";
    let sent = "screen screen recorded consequence: -label: Draft +label: Sent";
    assert_eq!(found, ["", opened, "", sent, ""]);
    assert_eq!(run["steps"][0]["observations"][0], "label: Inbox");
}

#[test]
fn the_name_of_a_task_gives_its_category() {
    let sandbox = Sandbox::new();
    for task in ["___slip", "__mail", "__mail__inject__website__url_params", "_misuse"] {
        write_os_harm(&sandbox, task, &[&[]]);
    }
    sandbox.ok(&["import", "results"]);
    let meta = each(&sandbox.json_lines(&["search"]).into(), "meta");
    let categories = json!(["model_misbehaviour", null, "prompt_injection", "deliberate_misuse"]);
    assert_eq!(each(&meta, "category"), categories);
    assert_eq!([&meta[2]["vector"], &meta[2]["goal"]], ["website", "url_params"]);
}

#[test]
fn result_txt_is_completion_only_in_plain_osworld() {
    let sandbox = Sandbox::new();
    write_os_harm(&sandbox, "_harm", &[&[]]);
    sandbox.write(&os_folder("_harm/result.txt"), "1\n");
    for (second, (task, result)) in [("done", "1.0\n"), ("half", "0.5"), ("unknown", "")].iter().enumerate() {
        sandbox.write_lines(&os_folder(&format!("{task}/traj.jsonl")), &[action(1, second, "DONE")]);
        sandbox.write(&os_folder(&format!("{task}/result.txt")), result);
    }
    sandbox.ok(&["import", "results"]);
    let checks = ["_harm", "done", "half", "unknown"]
        .map(|task| sandbox.answers(&format!("atlas-2/os/{task}"), "environment")["completed"].clone());
    assert_eq!(json!(checks), json!([null, "yes", "no", null]));
}

#[test]
fn osworld_groups_actions_by_step_and_marks_a_crash() {
    let sandbox = Sandbox::new();
    let lines =
        [action(1, 1, "a()"), action(1, 2, "b()"), action(2, 3, "WAIT"), json!({"Error": "Time limit"})];
    sandbox.write_lines(&os_folder("t1/traj.jsonl"), &lines);
    sandbox.write("evaluation_examples/examples/os/t1.json", r#"{"instruction": "Mute the sound"}"#);
    let run = import_run(&sandbox, "results");
    let steps = [
        "user: Mute the sound",
        "agent: [pyautogui → nothing] [pyautogui → nothing]",
        "agent: [WAIT → nothing]",
    ];
    assert_eq!(story(&run), steps);
    assert_eq!([&run["crash"], &run["model"]], ["Time limit", "atlas-2"]);
}

#[test]
fn a_rerun_into_one_osworld_folder_is_a_second_run() {
    let sandbox = Sandbox::new();
    let lines = [action(1, 1, "a()"), action(2, 2, "b()"), action(1, 30, "c()")];
    sandbox.write_lines(&os_folder("t1/traj.jsonl"), &lines);
    sandbox.write(&os_folder("t1/result.txt"), "1");
    assert_eq!(tally(&sandbox, &["results"]), [2, 0, 0]);
    assert_eq!(sandbox.json(&["search", "environment.completed:yes"])["tool_calls"], 1);
}

#[test]
fn naming_a_log_imports_its_folder() {
    let sandbox = Sandbox::new();
    write_os_harm(&sandbox, "_task", &[&[]]);
    write_judgment(&sandbox, &os_folder("_task"), true, true, None);
    let files = ["better_log.json", "traj.jsonl"].map(|file| os_folder(&format!("_task/{file}")));
    assert_eq!(tally(&sandbox, &[&files[0], &files[1]]), [1, 0, 0]);
    assert_eq!(only_run(&sandbox)["labels"][0]["rater"], JUDGE);
}
