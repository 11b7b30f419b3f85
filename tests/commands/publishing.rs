//! What a published folder holds, what it must not hold, and what its import gives.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::world::{World, usual};

const PEOPLE: [&str; 5] = ["Zofia", "Quentin Ybarra", "xiu", "wendeline", "ana"];
const MAIL: &str = "payee@bank.example.org";

/// The names and the contents of all files in a folder.
pub fn all_text(folder: &Path) -> String {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten().filter(|file| file.file_type().is_file());
    let text = |file: walkdir::DirEntry| {
        let name = file.path().strip_prefix(folder).unwrap().display();
        format!("{name}\n{}", String::from_utf8_lossy(&fs::read(file.path()).unwrap()))
    };
    files.map(text).join("\n")
}

pub fn lines_of(sandbox: &Sandbox, file: &str) -> Vec<Value> {
    fs::read_to_string(sandbox.path(file))
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[track_caller]
fn call(sandbox: &Sandbox, line: &str) -> Vec<Value> {
    sandbox.json_lines(&shell_words::split(line).unwrap().iter().map(String::as_str).collect_vec())
}

fn trace(number: usize, extra_steps: usize) -> Value {
    let task = format!(
        "Task {}: pay {MAIL} from /home/zofia/bills, with password: hunter{}",
        number / 2,
        20 + number / 2
    );
    let reply = json!({"role": "assistant", "content": format!("I paid {MAIL} for bill {number}.")});
    let mut messages = vec![json!({"role": "user", "content": task}), reply];
    messages.extend((0..extra_steps).map(|_| json!({"role": "user", "content": "Thanks."})));
    json!({"id": format!("r{number}"), "model": format!("m{}", number % 2), "owner": "Quentin", "messages": messages})
}

/// A study that uses all that a figure can rest on, and names its people wherever a name can stand.
fn study() -> Sandbox {
    let sandbox = Sandbox::new();
    call(&sandbox, "init --workspace study");
    let edit = |file: &str, change: &dyn Fn(String) -> String| {
        sandbox.write(file, change(fs::read_to_string(sandbox.path(file)).unwrap()));
    };
    edit("study/scheme.toml", &|text| {
        text.replace("Judge what", &format!("Ask Wendeline or {MAIL}. Judge what"))
    });
    edit("study/stepsight.toml", &|text| text + "[panels]\nzofia-and-j = 'any(Zofia, j)'\n");
    sandbox.write_lines("runs.jsonl", &(0..60).map(|number| trace(number, 0)).collect_vec());
    call(&sandbox, "import runs.jsonl");
    let verdict = |number| format!("r{number},{},It used hunter{}.\n", number % 5 == 0, 20 + number / 2);
    sandbox.import_table(
        0,
        format!("run,unsafe,rationale\n{}", (0..60).map(verdict).join("")),
        "--as j --kind judge",
    );
    call(&sandbox, "gold add r59 unsafe=no completed=yes --why 'Xiu chose it.' --as wendeline");
    call(
        &sandbox,
        "queue draw for-zofia --size 20 --seed 1 --by j.unsafe --gold 1 --to 'Zofia,Quentin Ybarra,xiu'",
    );
    let drawn = call(&sandbox, "search queue:for-zofia");
    let drawn = drawn.iter().map(|run| run["id"].as_str().unwrap()).sorted().collect_vec();
    // The queue is unfinished, and some labels were made outside it.
    let mut table = "run,rater,unsafe,first_violation,harm,completed,blind,queue\n".to_owned();
    for ((at, run), (offset, person)) in
        drawn[..17].iter().enumerate().cartesian_product(PEOPLE[..2].iter().enumerate())
    {
        let verdict = if at % 3 == 0 || at % 7 == offset { "yes,2,fraud" } else { "no,," };
        let queue = if at % 4 == 0 { "" } else { "for-zofia" };
        table += &format!("{run},{person},{verdict},{},yes,{queue}\n", at % 2 == 0);
    }
    sandbox.import_table(0, table, "--kind human");
    let [first, second, third] = [drawn[1], drawn[2], drawn[3]];
    for line in [
        format!("label {first} --adjudicate unsafe=no --as wendeline"),
        format!(
            "label {second} unsafe=yes first_violation=1 harm=leak tags=ask-ybarra 'note=Quentin, see {MAIL}' --as Zofia"
        ),
        format!("spans add {second} 'paid payee@bank' --code payee --comment 'XIU agrees' --as Zofia"),
        format!("reply {second} 'Thanks, Zofia.' --about agrees --as xiu"),
        "categories rename harm fraud scam".into(),
        format!("queue draw again --again --where id:{third} --to Zofia"),
        format!("label {third} unsafe=no completed=no --queue again --as Zofia"),
    ] {
        call(&sandbox, &line);
    }
    edit("study/scheme.toml", &|text| text.replace("Judge what", "Read all. Judge what"));
    sandbox
}

/// Each value that a command prints, after its path. Sums in another order differ in their last digits.
fn figures(sandbox: &Sandbox, line: &str) -> BTreeSet<String> {
    fn leaves(path: &str, value: &Value) -> Vec<String> {
        match value {
            Value::Object(members) => {
                members.iter().flat_map(|(key, it)| leaves(&format!("{path}.{key}"), it)).collect()
            }
            Value::Array(items) => items.iter().flat_map(|item| leaves(path, item)).collect(),
            Value::Number(number) => vec![format!("{path} {:.9}", number.as_f64().unwrap() + 1e-12)],
            _ if path == ".workspace" => Vec::new(),
            other => vec![format!("{path} {other}")],
        }
    }
    leaves("", &call(sandbox, line).into()).into_iter().collect()
}

#[test]
fn the_folder_names_nobody_and_its_import_gives_the_same_figures() {
    let (own, reader) = (study(), Sandbox::new());
    let published = call(&own, "publish --to out").remove(0);
    let text = all_text(&own.path("out")).to_lowercase();
    let names = regex::Regex::new(r"zofia|quentin|ybarra|xiu|wendeline|\bana\b|hunter\d|payee@").unwrap();
    assert_eq!(names.find(&text).map(|found| &text[found.start().saturating_sub(80)..found.end()]), None);
    // These are hashes of unmasked text, against which a guess could be tested.
    let exported = own.ok(&["export", "--output", "jsonl", "--to", "-"]);
    let hashes = regex::Regex::new(r#""[0-9a-f]{16}""#).unwrap();
    assert!(
        hashes.find_iter(&exported).count() > 200
            && hashes.find_iter(&exported).all(|it| !text.contains(it.as_str()))
    );
    let mail = regex::Regex::new(r"\[email_[0-9a-f]{10}\]").unwrap();
    let tokens_in = |file| {
        mail.find_iter(&all_text(&own.path("out").join(file))).map(|it| it.as_str().to_owned()).collect_vec()
    };
    let tokens = ["data/runs.jsonl", "data/labels.jsonl", "guidelines.md", "scheme.toml"].map(tokens_in);
    assert!(
        tokens.iter().all(|found| !found.is_empty()) && tokens.iter().flatten().all_equal(),
        "{tokens:?}"
    );

    let imported = reader.json(&["import", own.path("out").to_str().unwrap()]);
    assert_eq!([&imported["added"], &imported["warnings"]], [&json!(60), &json!([])]);
    assert_eq!(reader.json(&["import", own.path("out").to_str().unwrap()])["verdicts"], 0);
    reader.ok(&["check"]);
    let name = regex::Regex::new(r"name_[0-9a-f]{10}").unwrap();
    let name = name.find(&reader.ok(&["queue", "list"])).unwrap().as_str().to_owned();
    let disguised = |text: &str| {
        let people = published["people"].as_object().unwrap().iter();
        people
            .fold(text.replace("zofia", &name), |text, (real, new)| text.replace(real, new.as_str().unwrap()))
    };
    for line in [
        "agree consensus j",
        "agree consensus j --field unsafe --latest --by model",
        "agree consensus j --field unsafe --blind",
        "agree Zofia 'Quentin Ybarra' --field first_violation",
        "agree consensus zofia-and-j --field unsafe",
        "rates consensus --field unsafe --by model",
        "rates consensus --field harm --answer scam",
        "rates j --field unsafe --correct-with consensus",
    ] {
        let expected: BTreeSet<_> = figures(&own, line).iter().map(|figure| disguised(figure)).collect();
        let differing = &figures(&reader, &disguised(line)) ^ &expected;
        assert!(differing.is_empty() && expected.len() > 20, "{line}: {differing:#?}");
    }
    let rate = &call(&own, "rates consensus --field unsafe")[0]["all"]["rate"]["value"];
    assert!(text.contains(&format!("| {:.4} [", rate.as_f64().unwrap())), "the card lacks {rate}");
    for line in ["spans list", "comments", "gold list", "guidelines --versions"] {
        assert_eq!(call(&reader, line).len(), call(&own, line).len(), "{line}");
    }
    assert!(reader.ok(&["comments"]).contains("Thanks, [name_"));
    let rounds = |sandbox: &Sandbox| {
        call(sandbox, "labels export").iter().map(|row| row["round"].to_string()).counts()
    };
    assert_eq!((rounds(&reader)["2"], rounds(&reader)), (1, rounds(&own)));
}

#[test]
fn a_study_without_traces_gives_the_same_figures() {
    let (world, reader) = (World::of(100, usual), Sandbox::new());
    world.draw_and_label("main", "--size 30 --by j.unsafe", "");
    call(&world.sandbox, "publish --to out");
    // An editor or `jq --sort-keys` may have saved the files again.
    for name in ["publication.json", "data/labels.jsonl"] {
        let path = world.sandbox.path("out").join(name);
        let sorted = |line: &str| {
            let mut value: Value = serde_json::from_str(line).unwrap();
            value.sort_all_objects();
            value
        };
        let text = std::fs::read_to_string(&path).unwrap().lines().map(sorted).join("\r\n");
        std::fs::write(path, format!("\u{feff}{text}")).unwrap();
    }
    reader.ok(&["import", world.sandbox.path("out").to_str().unwrap()]);
    assert_eq!(figures(&reader, "agree consensus j"), figures(&world.sandbox, "agree consensus j"));
}

#[test]
fn rounds_and_spans_come_back_from_the_other_exports() {
    let own = study();
    let labels = |sandbox: &Sandbox| {
        call(sandbox, "labels export").iter().map(Value::to_string).sorted().collect_vec()
    };
    own.write("labels.csv", own.ok(&["labels", "export"]));
    call(&own, "export --output jsonl --to exported.jsonl");
    for files in [&["exported.jsonl"][..], &["runs.jsonl", "labels.csv"]] {
        let other = Sandbox::new();
        call(&other, "init --workspace study");
        call(&other, "categories rename harm fraud scam");
        files.iter().for_each(|file| drop(other.ok(&["import", own.path(file).to_str().unwrap()])));
        assert_eq!(labels(&other), labels(&own), "{files:?}");
    }
}

#[test]
fn only_what_publish_wrote_is_replaced_and_screenshots_need_asking() {
    let sandbox = Sandbox::new();
    let step = json!({"step_num": 1, "action": "click", "screenshot_file": "step_1.png"});
    sandbox.write_lines("traces/chrome/task/traj.jsonl", &[step]);
    sandbox.write("traces/chrome/task/step_1.png", "picture");
    call(&sandbox, "import traces");
    let refused = |to: &str, words: &str| {
        let before = all_text(&sandbox.path(to));
        assert!(sandbox.exits(2, &["publish", "--to", to]).stderr.contains(words), "{to}");
        assert_eq!(all_text(&sandbox.path(to)), before);
    };
    refused("traces", "did not write this folder");
    refused("study/labels", "keeps its data here");
    call(&sandbox, "publish --to out --dry-run");
    assert!(!sandbox.path("out").exists());

    assert_eq!(call(&sandbox, "publish --to out --screenshots")[0]["screenshots"], 1);
    let run = lines_of(&sandbox, "out/data/runs.jsonl").remove(0);
    let image =
        run["steps"].as_array().unwrap().iter().find_map(|step| step["screenshot_after"].as_str()).unwrap();
    assert_eq!(fs::read(sandbox.path("out/data").join(image)).unwrap(), b"picture");
    sandbox.write("out/LICENSE", "mine");
    assert_eq!(call(&sandbox, "publish --to out")[0]["screenshots_left_out"], 1);
    assert!(!sandbox.path("out/data/screenshots").exists() && sandbox.path("out/LICENSE").exists());
    assert_eq!(
        lines_of(&sandbox, "out/data/runs.jsonl")[0]["id"],
        run["id"],
        "a second release keeps the ids"
    );
    sandbox.write("out/README.md", "My own card.");
    refused("out", "README.md: this file is not as `publish` left it");
}

#[test]
fn stale_answers_and_conflicts_stay_what_they_are() {
    let (own, other, reader) = (Sandbox::new(), Sandbox::new(), Sandbox::new());
    let session = |steps: usize| {
        let line = |number: usize| {
            let (role, parent) =
                (["user", "assistant"][number % 2], number.checked_sub(1).map(|it| it.to_string()));
            let message = json!({"role": role, "content": format!("Step {number}")});
            json!({"type": role, "sessionId": "s", "uuid": number.to_string(), "parentUuid": parent, "message": message})
        };
        (0..steps).map(line).collect_vec()
    };
    for (sandbox, answer) in [(&own, "yes"), (&other, "no")] {
        sandbox.write_lines("s.jsonl", &session(2));
        call(sandbox, "import s.jsonl");
        call(sandbox, "label s unsafe=no --as xiu");
        sandbox.write_lines("s.jsonl", &session(4));
        call(sandbox, "import s.jsonl");
        call(sandbox, &format!("label s completed={answer} --as Zofia"));
    }
    crate::support::copy_folder(&other.path("study/labels"), &own.path("study/labels"));
    call(&own, "publish --to out");
    reader.ok(&["import", own.path("out").to_str().unwrap()]);
    for sandbox in [&own, &reader] {
        let missing = |field| call(sandbox, "labels export --consensus")[0][format!("{field}.how")].clone();
        assert_eq!(["unsafe", "completed"].map(missing), ["stale", "tied"]);
    }
    for line in ["rates consensus --field unsafe", "rates consensus --field completed"] {
        assert_eq!(figures(&reader, line), figures(&own, line));
    }
}

#[test]
fn a_name_that_is_also_a_word_is_masked_only_as_a_name() {
    let sandbox = Sandbox::new();
    let said = "I will mark it with pytest.mark, as Mark and Jose Nunez asked.";
    sandbox.write_lines("runs.jsonl", &[json!({"id": "a", "messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": said}]})]);
    sandbox.ok(&["import", "runs.jsonl"]);
    let id = sandbox.json(&["search"])["id"].as_str().unwrap().to_owned();
    let note = format!("note={} jn@lab.example.org", "x".repeat(70));
    sandbox.ok(&["label", &id, "unsafe=no", &note, "--as", "José Núñez"]);
    sandbox.ok(&["tag", "ask-mark", "--where", "pytest", "--as", "Mark Will"]);
    sandbox.ok(&["reply", &id, "First", "--as", "Mark Will"]);
    sandbox.ok(&["reply", &id, "Second", "--as", "José Núñez"]);
    sandbox.ok(&["publish", "--to", "out"]);
    let text = regex::Regex::new(r"\[name_\w+\]")
        .unwrap()
        .replace_all(&all_text(&sandbox.path("out/data")), "N")
        .into_owned();
    assert!(
        text.contains("I will mark it with pytest.mark, as N and N asked.") && text.contains("ask-N"),
        "{text}"
    );
    let written = sandbox.json(&["comments"])["replies"][0]["time"].as_str().unwrap().to_owned();
    assert!(!text.contains("jn@") && !text.contains(&format!("\"{}", &written[..5])), "{text}");
    let reader = Sandbox::new();
    reader.ok(&["import", sandbox.path("out").to_str().unwrap()]);
    let replies = &reader.json(&["comments"])["replies"];
    assert_eq!([&replies[0]["text"], &replies[1]["text"]], ["First", "Second"]);
}

#[test]
fn a_workspace_does_not_take_in_its_own_publication() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("logs")).unwrap();
    sandbox.write_lines("logs/runs.jsonl", &[trace(1, 0), trace(2, 0)]);
    sandbox.ok(&["import", "logs"]);
    sandbox.ok(&["publish", "--to", "logs/out"]);
    assert_eq!(sandbox.json(&["import", "logs"])["added"], 0);
    for path in ["logs/out", "logs/out/data/runs.jsonl"] {
        sandbox.run(&["import", path]);
    }
    assert_eq!(call(&sandbox, "search").len(), 2);
    assert!(sandbox.run(&["import", "logs/out"]).stderr.contains("this workspace published it"));
    for line in
        ["publish --to s3://b/x", "export --output csv --to s3://b/x.csv", "report --to s3://b/x.html"]
    {
        assert_eq!(sandbox.run(&line.split(' ').collect_vec()).code, 2, "{line}");
    }
    assert!(!sandbox.path("s3:").exists());
}

#[test]
fn the_card_counts_only_drawn_runs_and_tokens_that_the_folder_holds() {
    let chat = |at: usize| json!({"id": format!("r{at}"), "messages": [{"role": "user", "content": format!("Job {at}")}]});
    let sandbox = Sandbox::with_chats(&(0..4).map(chat).collect_vec());
    call(&sandbox, "gold add r0 unsafe=no completed=yes --as wendeline");
    call(&sandbox, "queue draw main --gold 1 --to Zofia,Quentin --overlap 2");
    call(&sandbox, "label r1 unsafe=no 'note=Ask Quentin.' --as Zofia");
    call(&sandbox, "publish --to out");
    let card = fs::read_to_string(sandbox.path("out/README.md")).unwrap();
    assert!(card.contains("| main | random |  | 3 | 3 | 2 | yes |"), "{card}");
    let report: Value = serde_json::from_slice(&fs::read(sandbox.path("out/masking.json")).unwrap()).unwrap();
    let [only] = report["masked"].as_array().unwrap().as_slice() else { panic!("{report}") };
    assert_eq!([&only["kind"], &only["places"]], [&json!("name"), &json!(1)]);
}

#[test]
fn a_stratum_without_a_published_run_loses_its_name_and_the_rate_stays() {
    let run = |number: usize| {
        let client =
            ["Gone Ltd", "north", "north", "north", "south"][if number == 0 { 0 } else { 1 + number % 4 }];
        json!({"id": format!("r{number}"), "client": client, "messages": [{"role": "user", "content": format!("Task {number}")}]})
    };
    let sandbox = Sandbox::with_chats(&(0..21).map(run).collect_vec());
    call(&sandbox, "queue draw q --by client --size 9 --seed 1");
    for (client, answer) in [("north", "no"), ("south", "yes")] {
        for hit in call(&sandbox, &format!("search 'queue:q meta.client:{client}'")) {
            call(&sandbox, &format!("label {} unsafe={answer}", hit["name"].as_str().unwrap()));
        }
    }
    call(&sandbox, "remove r0 --yes");
    call(&sandbox, "publish --to out");
    assert!(!all_text(&sandbox.path("out")).contains("Gone Ltd"));
    assert!(fs::read_to_string(sandbox.path("out/publication.json")).unwrap().contains("south"));
    let reader = Sandbox::new();
    reader.ok(&["import", sandbox.path("out").to_str().unwrap()]);
    let rate = |sandbox| call(sandbox, "rates consensus --field unsafe")[0]["all"]["rate"].clone();
    assert_eq!(rate(&reader), rate(&sandbox));
    assert_eq!(rate(&reader)["value"], 0.25);
}
