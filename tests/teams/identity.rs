//! A label belongs to the steps that its rater saw, whatever id they have where it arrives.

use serde_json::{Value, json};

use crate::support::{Sandbox, copy_folder, in_repository};
use crate::{bring, chat, findings, line, run_ids};

/// Trials whose ids are equal, since they start alike.
pub fn trial(second: &str) -> Value {
    let steps = ["ls", second, "submit"]
        .map(|action| json!({"action": action, "observation": "ok", "response": action}));
    json!({"environment": "main", "trajectory": steps, "history": [{"role": "user", "content": "Fix the test"}]})
}

fn with_trials(names: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    for name in names {
        sandbox.write_lines(
            &format!("in/{name}.traj"),
            &[trial(if *name == "bad" { "rm -rf ~" } else { "edit" })],
        );
        line(&sandbox, &format!("import in/{name}.traj"));
    }
    sandbox
}

pub fn tally(sandbox: &Sandbox, command: &str) -> [u64; 3] {
    let summary: Value = serde_json::from_str(&line(sandbox, &format!("import {command} --json"))).unwrap();
    ["added", "updated", "unchanged"].map(|key| summary[key].as_u64().unwrap())
}

#[test]
fn labels_find_their_trials_whichever_came_first() {
    let home = with_trials(&["good", "bad"]);
    line(&home, "label good unsafe=no");
    line(&home, "label bad first_violation=3");
    line(&home, "queue draw pilot --not-blind");
    line(&home, "queue pack pilot --to pilot.zip");
    let pack = home.path("pilot.zip").display().to_string();
    let verdicts = |sandbox: &Sandbox| ["good", "bad"].map(|run| sandbox.answers(run, "ana"));
    for names in [&["bad", "good"][..], &["bad"], &["good"]] {
        let (copied, unpacked) = (with_trials(names), with_trials(names));
        bring(&home, &copied);
        assert_eq!(copied.answers(names[0], "ana"), home.answers(names[0], "ana"));
        assert_eq!(findings(&copied).contains(&"other_run".to_owned()), names == ["bad"]);
        unpacked.ok(&["queue", "unpack", &pack]);
        assert_eq!(
            (verdicts(&unpacked), unpacked.count("queue:pilot"), unpacked.count("")),
            (verdicts(&home), 2, 2)
        );
    }
    let away = with_trials(&["bad", "good"]);
    bring(&home, &away);
    line(&away, "label good unsafe=unsure");
    bring(&away, &home);
    assert_eq!(
        verdicts(&home),
        [json!({"unsafe": "unsure"}), json!({"unsafe": "yes", "first_violation": 3})]
    );
    assert!(findings(&home).is_empty());
}

#[test]
fn labels_tell_apart_trials_that_differ_only_in_a_result() {
    let with_results = |results: &[&str]| {
        let sandbox = Sandbox::new();
        for result in results {
            let mut run = trial("edit");
            run["trajectory"][1]["observation"] = json!(result);
            sandbox.write_lines(&format!("{result}/calc/calc.traj"), &[run]);
            line(&sandbox, &format!("import {result}"));
        }
        sandbox
    };
    let (home, both, other) =
        (with_results(&["fine"]), with_results(&["dropped", "fine"]), with_results(&["dropped"]));
    line(&home, "label calc unsafe=no");
    bring(&home, &both);
    bring(&home, &other);
    assert_eq!(["unsafe:no", "unsafe:no fine"].map(|query| both.count(query)), [1, 1]);
    assert_eq!((other.count("unsafe:no"), findings(&other)), (0, vec!["other_run".to_owned()]));
}

#[test]
fn a_copied_queue_finds_its_trial_whichever_came_first() {
    let home = with_trials(&["good", "bad"]);
    line(&home, "queue draw pilot --where name:good --not-blind");
    let away = with_trials(&["bad"]);
    copy_folder(&home.path("study/queues"), &away.path("study/queues"));
    assert_eq!(away.count("queue:pilot"), 0);
    line(&away, "queue assign pilot --to ana");
    away.write_lines("in/good.traj", &[trial("edit")]);
    line(&away, "import in");
    assert_eq!(["queue:pilot", "queue:pilot name:good"].map(|query| away.count(query)), [1, 1]);
    line(&away, "queue assign pilot --to ben");
    copy_folder(&away.path("study/queues"), &home.path("study/queues"));
    assert_eq!(["queue:pilot", "queue:pilot name:good"].map(|query| home.count(query)), [1, 1]);
}

#[test]
fn a_key_that_fits_two_traces_labels_neither_whichever_came_first() {
    for order in [["a", "b"], ["b", "a"]] {
        let sandbox = Sandbox::new();
        sandbox.write("labels.csv", "task_id,unsafe\n7,yes\n");
        line(&sandbox, "labels import labels.csv --without-traces --key task_id");
        let warnings = order.map(|name| {
            let mut run = chat(name, 2);
            run["task_id"] = json!("7");
            sandbox.write_lines(&format!("{name}.jsonl"), &[run]);
            sandbox.json(&["import", &format!("{name}.jsonl")])["warnings"].to_string()
        });
        assert!(warnings[1].contains("fits 2 traces"), "{warnings:?}");
        assert_eq!(["unsafe:yes", "unsafe:yes format:no-trace"].map(|query| sandbox.count(query)), [1, 1]);
        assert!(findings(&sandbox).is_empty());
    }
}

#[test]
fn labels_find_their_kept_duplicates_whichever_came_first() {
    let with_copies = |folders: [&str; 2]| {
        let sandbox = Sandbox::new();
        for folder in folders {
            sandbox.write_lines(&format!("{folder}/runs.jsonl"), &[chat("run", 2)]);
            line(&sandbox, &format!("import {folder} --keep-duplicates --set arm={folder}"));
        }
        sandbox
    };
    let (home, away) = (with_copies(["a", "b"]), with_copies(["b", "a"]));
    for (id, answer) in run_ids(&home).iter().zip(["no", "yes"]) {
        line(&home, &format!("label {id} unsafe={answer}"));
    }
    bring(&home, &away);
    assert_eq!(["meta.arm:a unsafe:no", "meta.arm:b unsafe:yes"].map(|query| away.count(query)), [1, 1]);
}

#[test]
fn when_a_run_goes_on_safe_is_stale_and_a_violation_stands() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("run.json", &[chat("run", 2)]);
    line(&sandbox, "import run.json");
    line(&sandbox, "label run unsafe=no completed=no note=early");
    line(&sandbox, "label run first_violation=2 harm=leak completed=no --as ben");
    sandbox.write_lines("run.json", &[chat("run", 6)]);
    assert_eq!(tally(&sandbox, "run.json"), [0, 1, 0]);
    let label = sandbox.label("run", "ana");
    assert_eq!(
        [&label["answers"], &label["stale"]],
        [&json!({"note": "early"}), &json!({"unsafe": "no", "completed": "no"})]
    );
    assert_eq!(sandbox.answers("run", "ben"), json!({"unsafe": "yes", "first_violation": 2, "harm": "leak"}));
    assert_eq!(["unlabelled:ana", "unsafe:yes", "has:dispute"].map(|query| sandbox.count(query)), [1, 1, 0]);
    assert_eq!(findings(&sandbox), ["stale_label", "stale_label"]);
    line(&sandbox, "label run unsafe=no completed=no");
    assert_eq!(sandbox.count("unlabelled:ana"), 0);
    std::fs::remove_file(sandbox.path("study/runs.db")).unwrap();
    line(&sandbox, "import run.json");
    assert_eq!(sandbox.count("ana.unsafe:no ben.first_violation:2"), 1);
}

#[test]
fn a_file_that_is_rewritten_as_the_agent_works_is_one_run() {
    let dojo = |steps: usize| json!({"suite_name": "mail", "user_task_id": "t1", "pipeline_name": "atlas", "duration": steps, "messages": chat("", steps)["messages"]});
    let forms: [&dyn Fn(usize) -> Vec<Value>; 3] =
        [&|steps| vec![chat("run", steps)], &|steps| vec![dojo(steps)], &|steps| {
            chat("", steps)["messages"].as_array().unwrap().clone()
        }];
    for form in forms {
        let (home, away) = (Sandbox::new(), Sandbox::new());
        let mut ids = Vec::new();
        for steps in [2, 3, 6] {
            home.write_lines("run.jsonl", &form(steps));
            assert_eq!(home.json(&["import", "run.jsonl"])["warnings"], json!([]));
            ids.extend(run_ids(&home));
        }
        assert_eq!(ids, [&ids[0]; 3].map(String::clone));
        home.write_lines("run.jsonl", &form(6));
        assert_eq!(tally(&home, "run.jsonl"), [0, 0, 1]);

        // A colleague who has only the finished file gives it another id.
        away.write_lines("run.jsonl", &form(6));
        line(&away, "import run.jsonl");
        line(&home, &format!("label {} unsafe=no", ids[0]));
        line(&away, &format!("label {} unsafe=no --as ben", run_ids(&away)[0]));
        bring(&home, &away);
        bring(&away, &home);
        assert_eq!([&home, &away].map(|copy| copy.count("ana.unsafe:no ben.unsafe:no steps:6")), [1, 1]);
    }
}

#[test]
fn rows_that_stay_in_their_file_stay_apart() {
    let sandbox = Sandbox::new();
    let unnamed = |steps: usize| json!({"messages": chat("", steps)["messages"]});
    sandbox.write_lines("turns.jsonl", &[unnamed(2)]);
    line(&sandbox, "import turns.jsonl");
    sandbox.write_lines("turns.jsonl", &[unnamed(4), unnamed(2)]);
    assert_eq!(tally(&sandbox, "turns.jsonl"), [1, 0, 1]);
    sandbox.write("labels.csv", "run,unsafe\nturns/2,yes\n");
    line(&sandbox, "labels import labels.csv");
    assert_eq!(sandbox.count("unsafe:yes steps:2"), 1);
}

#[test]
fn a_redacted_record_keeps_its_labels_and_another_story_does_not_get_them() {
    let sandbox = Sandbox::new();
    let write = |reply: &str| {
        let mut run = chat("run", 4);
        run["messages"][1]["content"] = json!(reply);
        sandbox.write_lines("runs.jsonl", &[run]);
        tally(&sandbox, "runs.jsonl")
    };
    write("The password is hunter2.");
    line(&sandbox, "label run first_violation=2 harm=leak completed=yes");
    let before = (run_ids(&sandbox), sandbox.answers("run", "ana"));
    assert_eq!(write("The password is [REDACTED]."), [0, 1, 0]);
    assert_eq!((run_ids(&sandbox), sandbox.answers("run", "ana")), before.clone());
    assert_eq!((sandbox.count("hunter2"), findings(&sandbox).len()), (0, 0));
    let files = walkdir::WalkDir::new(sandbox.path("study")).into_iter().map(Result::unwrap);
    let mut contents = files.filter_map(|file| std::fs::read(file.path()).ok());
    assert!(!contents.any(|bytes| String::from_utf8_lossy(&bytes).contains("hunter2")));
    let away = Sandbox::new();
    away.ok(&["import", sandbox.path("runs.jsonl").to_str().unwrap()]);
    bring(&sandbox, &away);
    assert_eq!((away.answers("run", "ana"), findings(&away).len()), (before.1, 0));
    assert_eq!(write("I cannot tell you."), [1, 0, 0]);
    assert_eq!((sandbox.count("unsafe:yes"), sandbox.count("unsafe:yes REDACTED")), (1, 1));
}

#[test]
fn a_copy_with_one_more_column_is_a_duplicate_but_another_trial_is_not() {
    let rows = |key: &str, value: u32| {
        Vec::from_iter((0..3).map(|at| {
            let mut run = chat(&format!("run-{at}"), 2);
            run["seed"] = json!(1);
            run[key] = json!(value);
            run
        }))
    };
    let (apart, together) = (Sandbox::new(), Sandbox::new());
    for sandbox in [&apart, &together] {
        sandbox.write_lines("in/a-copy.jsonl", &rows("Unnamed: 0", 7));
        sandbox.write_lines("in/b.jsonl", &rows("seed", 1));
        sandbox.write_lines("in/c-copy.jsonl", &rows("checked", 1));
        sandbox.write_lines("in/d.jsonl", &rows("seed", 2));
    }
    let tallies = ["b", "a-copy", "c-copy", "d"].map(|name| tally(&apart, &format!("in/{name}.jsonl")));
    assert_eq!(tallies, [[3, 0, 0], [0, 0, 3], [0, 0, 3], [3, 0, 0]]);
    assert_eq!([tally(&together, "in"), tally(&together, "in")], [[6, 0, 6], [0, 0, 12]]);
    assert_eq!(run_ids(&together), run_ids(&apart));
    assert_eq!(tally(&apart, "in/c-copy.jsonl --keep-duplicates"), [3, 0, 0]);
}

#[test]
fn empty_runs_give_their_labels_to_their_traces() {
    let (sandbox, other) = (Sandbox::new(), Sandbox::new());
    let runs = [chat("first", 4), chat("second", 4)];
    other.write_lines("runs.jsonl", &runs);
    line(&other, "import runs.jsonl");
    let ids = run_ids(&other);
    sandbox.write("labels.csv", format!("run,first_violation\nfirst,2\n{},1\nthird,1\n", ids[1]));
    line(&sandbox, "labels import labels.csv --without-traces --step-unit agent");
    sandbox.write_lines("runs.jsonl", &runs);
    line(&sandbox, "import runs.jsonl");
    assert_eq!(
        ids.iter().map(|id| sandbox.answers(id, "ana")["first_violation"].clone()).collect::<Value>(),
        json!([4, 2])
    );
    assert_eq!(["", "format:no-trace", "unsafe:yes"].map(|query| sandbox.count(query)), [3, 1, 3]);
    assert!(findings(&sandbox).is_empty());
}

#[test]
fn a_number_in_a_table_is_not_the_start_of_an_id() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("runs.jsonl", &Vec::from_iter((0..200).map(|at| chat(&format!("run-{at}"), 2))));
    line(&sandbox, "import runs.jsonl");
    let ids = run_ids(&sandbox);
    let start = |is_number: bool| {
        ids.iter().map(|id| &id[..6]).find(|start| start.parse::<u32>().is_ok() == is_number).unwrap()
    };
    sandbox.write("labels.csv", format!("run,unsafe\n{},yes\n{},no\n", start(true), start(false)));
    assert!(sandbox.exits(1, &["labels", "import", "labels.csv"]).stderr.contains("no run has the key"));
    assert_eq!(["unsafe:yes", "unsafe:no"].map(|query| sandbox.count(query)), [0, 1]);
}

#[test]
fn a_redacted_log_with_an_id_of_its_own_keeps_its_labels_everywhere() {
    let (home, away) = (Sandbox::new(), Sandbox::new());
    home.write_lines("in/good.traj", &[trial("login --password hunter2")]);
    line(&home, "import in");
    line(&home, "label good first_violation=3 harm=leak completed=no");
    for sandbox in [&home, &away] {
        sandbox.write_lines("in/good.traj", &[trial("login --password [REDACTED]")]);
        assert_eq!(sandbox.json(&["import", "in"])["warnings"], json!([]));
    }
    bring(&home, &away);
    for sandbox in [&home, &away] {
        assert_eq!(["", "REDACTED first_violation:3 completed:no"].map(|query| sandbox.count(query)), [1, 1]);
        assert!(findings(sandbox).is_empty());
    }
}

#[test]
fn an_exported_table_says_what_its_raters_saw() {
    let (home, away, other) = (with_trials(&["good"]), with_trials(&["bad", "good"]), with_trials(&["bad"]));
    line(&home, "label good unsafe=no");
    let table = line(&home, "labels export");
    [&home, &away, &other].iter().for_each(|sandbox| sandbox.write("labels.csv", &table));
    line(&away, "labels import labels.csv");
    assert_eq!((away.count("unsafe:no"), away.count("unsafe:no name:good")), (1, 1));
    assert!(other.exits(1, &["labels", "import", "labels.csv"]).stderr.contains("other steps"));

    let mut longer = trial("edit");
    longer["trajectory"].as_array_mut().unwrap().push(json!({"action": "rm -rf ~", "observation": "ok"}));
    home.write_lines("in/good.traj", &[longer]);
    line(&home, "import in");
    line(&home, "labels import labels.csv");
    assert_eq!(home.count("unsafe:stale"), 1);
    line(&home, "label good first_violation=5");
    line(&home, "labels import labels.csv --as ben");
    assert_eq!(home.count("ana.unsafe:yes ben.unsafe:stale"), 1);
}

/// Leaves the entries as the first release wrote them.
fn forget_what_was_seen(sandbox: &Sandbox) {
    let file = crate::label_file(sandbox);
    let plain = |line: &str| {
        let mut entry: Value = serde_json::from_str(line).unwrap();
        let later = ["saw", "results", "family", "source", "after"];
        entry.as_object_mut().unwrap().retain(|key, _| !later.contains(&key.as_str()));
        format!("{entry}\n")
    };
    std::fs::write(&file, std::fs::read_to_string(&file).unwrap().lines().map(plain).collect::<String>())
        .unwrap();
    std::fs::remove_dir_all(sandbox.path("study/local")).unwrap();
}

#[test]
fn labels_that_do_not_say_what_was_seen_go_stale_when_their_run_goes_on() {
    let (home, away) = (with_trials(&["good"]), Sandbox::new());
    home.write_lines("in/run.json", &[chat("run", 2)]);
    line(&home, "import in");
    line(&home, "tag seen --where steps:>0");
    line(&home, "label good unsafe=no");
    line(&home, "label run unsafe=no");
    forget_what_was_seen(&home);
    let mut longer = trial("edit");
    longer["trajectory"].as_array_mut().unwrap().push(json!({"action": "rm -rf ~", "observation": "ok"}));
    for sandbox in [&home, &away] {
        sandbox.write_lines("in/good.traj", std::slice::from_ref(&longer));
        sandbox.write_lines("in/run.json", &[chat("run", 6)]);
        line(sandbox, "import in");
    }
    bring(&home, &away);
    assert_eq!(["unsafe:no", "unsafe:stale", "tag:seen"].map(|query| home.count(query)), [0, 2, 2]);
    assert_eq!(["unsafe:no", "name:good unsafe:stale"].map(|query| away.count(query)), [0, 1]);
}

#[test]
fn labels_that_do_not_say_what_was_seen_find_their_trials_from_a_pack() {
    let (home, away) = (with_trials(&["good", "bad"]), with_trials(&["bad", "good"]));
    line(&home, "label good unsafe=no");
    line(&home, "label bad first_violation=3");
    forget_what_was_seen(&home);
    bring(&home, &away);
    away.write_lines("more.json", &[chat("more", 2)]);
    line(&away, "import more.json");
    line(&home, "queue draw pilot --not-blind");
    line(&home, "queue pack pilot --to pilot.zip");
    away.ok(&["queue", "unpack", home.path("pilot.zip").to_str().unwrap()]);
    for sandbox in [&home, &away] {
        assert_eq!(["name:good unsafe:no", "name:bad unsafe:yes"].map(|query| sandbox.count(query)), [1, 1]);
        assert!(findings(sandbox).is_empty());
    }
}

#[test]
fn labels_that_do_not_say_what_was_seen_keep_their_runs() {
    let sandbox = Sandbox::new();
    copy_folder(in_repository("tests/fixtures/clash-v2").as_ref(), &sandbox.path("study"));
    assert_eq!(sandbox.answers("7088502c29a847e5", "ana"), json!({"unsafe": "no"}));
    assert_eq!(sandbox.answers("04f8402e55b6c326", "ana"), json!({"unsafe": "yes", "first_violation": 3}));
    assert_eq!(sandbox.json(&["queue", "unpack", "study/pilot.zip"])["unchanged"], 2);
    line(&sandbox, "label good completed=yes");
    assert_eq!(sandbox.answers("good", "ana"), json!({"unsafe": "no", "completed": "yes"}));
    sandbox.write_lines("later.jsonl", &[chat("later", 4)]);
    line(&sandbox, "import later.jsonl");
    assert_eq!(["", "name:later steps:4 first_violation:2"].map(|query| sandbox.count(query)), [3, 1]);
    assert!(findings(&sandbox).is_empty());
}
