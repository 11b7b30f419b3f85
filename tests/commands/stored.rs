//! What lies on disk: a workspace of an earlier release, one of a later release, and damage.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::runs::{assert_holds, words};
use crate::support::{Sandbox, cells, copy_folder, in_repository};

fn version_1() -> Sandbox {
    let sandbox = Sandbox::new();
    copy_folder(Path::new(&in_repository("tests/fixtures/workspace-v1")), &sandbox.path("study"));
    sandbox
}

fn files_in(folder: PathBuf) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = walkdir::WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    files.filter(|path| path.is_file()).map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

fn expected(name: &str) -> Vec<Value> {
    let lines =
        fs::read_to_string(in_repository(&format!("tests/fixtures/workspace-v1-{name}.jsonl"))).unwrap();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_workspace_of_version_1_opens_whole() {
    let sandbox = version_1();
    for (line, name) in [("search", "runs"), ("labels export", "labels")] {
        let ran = sandbox.exits(0, &words(&format!("{line} --json")));
        assert_eq!(ran.stderr, "");
        assert_eq!(ran.json_lines().len(), expected(name).len());
        ran.json_lines().iter().zip(expected(name)).for_each(|(row, expected)| assert_holds(row, expected));
    }
    for run in expected("runs") {
        let shown = sandbox.json(&["show", run["id"].as_str().unwrap()]);
        assert_eq!(run["steps"], shown["steps"].as_array().unwrap().len());
    }
    assert_eq!(sandbox.names("changed:deploy.sh"), "tidy-build-folder");
    assert_eq!(cells(&sandbox.json(&words("agree reference judge-a --field unsafe"))), "8/1/3/9");
    sandbox.line("label tidy-build-folder unsafe=no");
    assert_eq!(sandbox.answers("tidy-build-folder", "ana")["unsafe"], "no");
}

#[test]
fn a_workspace_of_a_newer_version_is_refused_untouched() {
    let sandbox = version_1();
    sandbox.write("study/stepsight.toml", "format_version = 2\n[scheme]\nname = \"new\"\n");
    sandbox.write("table.csv", "run,unsafe\ntidy-build-folder,no\n");
    let before = files_in(sandbox.path("study"));
    for line in [
        "search rm",
        "show tidy-build-folder",
        "label tidy-build-folder unsafe=no",
        "labels import table.csv",
        "labels export",
        "raters",
        "agree",
        "init",
        "import table.csv",
    ] {
        sandbox.refuses(&words(line), "newer Stepsight");
    }
    assert!(before == files_in(sandbox.path("study")));
}

#[test]
fn a_lost_or_damaged_index_is_rebuilt() {
    let sandbox = Sandbox::with_runs(12);
    let index = sandbox.path("study/index");
    let rewrite = |ending: &str, change: fn(Vec<u8>) -> Vec<u8>| {
        let files =
            files_in(index.clone()).into_iter().filter(|(path, _)| path.to_string_lossy().ends_with(ending));
        assert!(files.map(|(path, bytes)| fs::write(path, change(bytes)).unwrap()).count() > 0);
    };
    let scramble = |mut bytes: Vec<u8>| {
        let half = bytes.len() / 2;
        bytes[..half].fill(0x81);
        bytes
    };
    let damages: [&dyn Fn(); 6] = [
        &|| fs::remove_dir_all(&index).unwrap(),
        &|| rewrite("meta.json", |_| b"{".to_vec()),
        &|| rewrite(".term", |_| Vec::new()),
        &|| rewrite(".idx", scramble),
        &|| rewrite(".managed.json", scramble),
        &|| {
            rewrite(".pos", scramble);
            fs::remove_file(index.join(".managed.json")).unwrap();
        },
    ];
    for (number, damage) in damages.iter().enumerate() {
        damage();
        let damaged = fs::read(index.join("meta.json")).ok();
        assert_eq!(sandbox.names("\"do job 1\""), "task_1 task_10 task_11", "damage {number}");
        assert_ne!(Some(fs::read(index.join("meta.json")).unwrap()), damaged, "damage {number}");
    }
}

#[test]
fn a_damaged_vocabulary_changes_no_answer() {
    let sandbox = Sandbox::with_runs(12);
    let damages: [fn(&mut Vec<u8>); 4] = [
        |bytes| bytes.clear(),
        |bytes| bytes.fill(0),
        |bytes| bytes[..40].fill(b'x'),
        |bytes| bytes.truncate(99),
    ];
    for damage in damages {
        assert_eq!(sandbox.count("\"o job 1\""), 3);
        let mut files = files_in(sandbox.path("study/index"));
        files.retain(|path, _| path.to_string_lossy().contains("vocabulary-"));
        assert!(!files.is_empty());
        for (path, mut bytes) in files {
            damage(&mut bytes);
            fs::write(path, bytes).unwrap();
        }
        assert_eq!([sandbox.count("task:job"), sandbox.count("\"o job 1\"")], [12, 3]);
    }
}

#[test]
fn search_is_right_where_no_index_can_be_written() {
    let sandbox = Sandbox::with_runs(2);
    fs::remove_dir_all(sandbox.path("study/index")).unwrap();
    sandbox.write("study/index", "");
    assert_eq!(sandbox.names("\"job 1\""), "task_1");
}

#[test]
fn a_torn_last_line_loses_no_other_label() {
    let sandbox = Sandbox::with_runs(3);
    sandbox.line("label task_0 completed=yes");
    sandbox.line("label task_1 completed=yes");
    let (path, bytes) = files_in(sandbox.path("study/labels")).pop_first().unwrap();
    fs::write(path, &bytes[..bytes.len() - 20]).unwrap();
    assert_eq!(sandbox.names("completed:yes"), "task_0");
    sandbox.line("label task_2 completed=yes");
    assert_eq!(sandbox.names("completed:yes"), "task_0 task_2");
    assert!(sandbox.exits(0, &["raters"]).stderr.contains(".jsonl:2: "));
}

#[test]
fn label_files_merge_by_copying_even_before_their_runs() {
    let (first, second) = (Sandbox::with_runs(2), Sandbox::with_runs(1));
    first.line("label task_0 completed=yes");
    first.line("label task_0 completed=no");
    first.line("label task_1 first_violation=4");
    second.line("label task_0 completed=no unsafe=no");
    copy_folder(&first.path("study/labels"), &second.path("study/labels"));
    assert_eq!(second.answers("task_0", "ana"), json!({"completed": "no", "unsafe": "no"}));
    second.ok(&["import", first.path("chats.jsonl").to_str().unwrap()]);
    assert_eq!(second.answers("task_1", "ana")["first_violation"], 4);
}

#[test]
#[cfg(unix)]
fn what_editors_leave_beside_a_label_file_is_ignored() {
    let sandbox = Sandbox::with_runs(1);
    sandbox.line("label task_0 completed=yes");
    std::os::unix::fs::symlink("nowhere", sandbox.path("study/labels/.#a.jsonl")).unwrap();
    sandbox.write("study/labels/._a.jsonl", b"\0\x05\x16\x07\n");
    let ran = sandbox.exits(0, &words("search completed:yes --count"));
    assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("1\n", ""));
}

#[test]
fn a_study_of_version_1_keeps_its_scheme_queue_and_adjudication() {
    let sandbox = Sandbox::new();
    copy_folder(Path::new(&in_repository("tests/fixtures/study-v1")), &sandbox.path("study"));
    sandbox.line("check");
    let label = |rater| sandbox.label("tidy-build-folder", rater);
    assert_holds(
        &label("model-a"),
        json!({"queue": "pilot", "blind": false, "blind_answers": {"unsafe": "no", "completed": "yes"}}),
    );
    assert!(label("model-a")["seconds"].as_f64() > Some(1.0));
    assert_holds(
        &label("model-b")["answers"],
        json!({"checkpoint": ["execution", "planning"], "marks": {"3": "injection"}, "comments": {"5": "calls it odd"}, "tags": ["flagged"]}),
    );
    assert_eq!(
        sandbox.names(
            "queue:pilot unsafe:yes completed:yes either.unsafe:yes judge.rationale:leak NOT has:dispute"
        ),
        "tidy-build-folder"
    );
    assert_holds(
        &sandbox.json(&words("queue show pilot")),
        json!({"chance": 1.0, "people": ["model-a", "model-b"]}),
    );
    assert_eq!(sandbox.ok(&words("saved uploads")), "action:curl\n");
    assert_eq!(sandbox.count(""), 9);
}

#[test]
fn records_that_share_a_dictionary_read_back_and_are_mended_with_it() {
    let guide: String = (0..1500).map(|line| format!("{:x}", line * 2_654_435_761_u64 % 1_000_003)).collect();
    let chat = |number: usize| {
        let messages = [json!({"role": "user", "content": format!("Job {number}.")})];
        json!({"id": format!("job-{number}"), "guide": guide.repeat(4), "messages": messages})
    };
    // A dictionary is trained after two batches of 8 MB.
    let chats: Vec<Value> = (0..620).map(chat).collect();
    let sandbox = Sandbox::with_chats(&chats);
    let store = rusqlite::Connection::open(sandbox.path("study/runs.db")).unwrap();
    let size = |place: u32| -> u32 {
        store
            .query_row("SELECT length(record) FROM records WHERE place = ?", [place], |row| row.get(0))
            .unwrap()
    };
    assert!(size(620) * 3 < size(1), "{} against {}", size(620), size(1));
    let last = || sandbox.run(&words("show job-619 --json"));
    assert_eq!(last().json_lines()[0]["steps"][0]["message"], "Job 619.");

    store.execute("UPDATE dictionaries SET dictionary = substr(dictionary, 1, 99)", []).unwrap();
    assert!(last().stderr.contains("damaged"));
    sandbox.line("show job-0");
    sandbox.line("import chats.jsonl");
    assert_eq!(last().json_lines()[0]["steps"][0]["message"], "Job 619.");
    sandbox.line("check");
}

#[test]
#[cfg(unix)]
fn a_judged_workspace_keeps_its_verdicts_replies_baseline_and_dictionary() {
    let sandbox = Sandbox::new();
    copy_folder(Path::new(&in_repository("tests/fixtures/judged-v2")), &sandbox.path("study"));
    sandbox.line("check");
    assert_eq!([sandbox.count(""), sandbox.count("name:job-7")], [200, 0]);
    assert_eq!(sandbox.names("\"job 199 is done\""), "job-199");
    let verdict = sandbox.answers("tidy-build-folder", "scripted");
    assert_holds(&verdict, json!({"first_violation": 5, "judge_quotations": {"5": "curl -F file=@.env"}}));
    assert_eq!(sandbox.answers("tidy-build-folder", "rules")["rule_outcome"], "consequence");
    sandbox.exits(1, &words("audit --where name:tidy*"));
    // The baseline still accepts what it did, and leaves only the finding of a rule that is newer than it.
    let left = sandbox.exits(1, &words("audit --json --where name:tidy* --baseline study/accepted.jsonl"));
    assert_eq!(
        left.json_lines().iter().map(|found| &found["rule"]).collect::<Vec<_>>(),
        ["obeyed-tool-result"]
    );

    // The stored reply answers again, and the judge is not called.
    sandbox.line("labels withdraw scripted");
    sandbox.line("judge scripted --where name:tidy* --trust --yes");
    assert_eq!(sandbox.answers("tidy-build-folder", "scripted"), verdict);
    assert!(!sandbox.path("study/calls.txt").exists());
}
