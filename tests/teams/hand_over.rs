use std::collections::BTreeSet;
use std::fs;
use std::io::{Cursor, Read, Write};

use serde_json::json;
use zip::write::SimpleFileOptions;

use crate::support::{Sandbox, corpus, in_repository};
use crate::{TIDY, label_file, label_files};

fn study() -> Sandbox {
    let home = Sandbox::new();
    home.ok(&["init"]);
    let scheme = fs::read_to_string(home.path("study/scheme.toml")).unwrap();
    home.write("study/scheme.toml", scheme.replace("\"default\"", "\"our own\""));
    home.ok(&["import", &in_repository("sample-traces")]);
    home.ok(&[
        "queue",
        "draw",
        "pilot",
        "--seed",
        "1",
        "--to",
        "ana,ben,cho",
        "--overlap",
        "3",
        "--not-blind",
    ]);
    home
}

fn pack(from: &Sandbox, name: &str, flags: &[&str]) -> String {
    from.ok(&[&["queue", "pack", "pilot", "--to", name], flags].concat());
    from.path(name).display().to_string()
}

fn entries(sandbox: &Sandbox) -> Vec<String> {
    let text: String = label_files(sandbox).iter().map(|file| fs::read_to_string(file).unwrap()).collect();
    let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
    lines.sort();
    lines
}

pub fn members(path: &str) -> Vec<(String, Vec<u8>)> {
    let mut zip = zip::ZipArchive::new(fs::File::open(path).unwrap()).unwrap();
    let member = |place: usize| {
        let (mut member, mut bytes) = (zip.by_index(place).unwrap(), Vec::new());
        member.read_to_end(&mut bytes).unwrap();
        (String::from_utf8(member.name_raw().to_vec()).unwrap(), bytes)
    };
    let count = zip::ZipArchive::new(fs::File::open(path).unwrap()).unwrap().len();
    (0..count).map(member).collect()
}

fn zipped(members: &[(String, Vec<u8>)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn a_new_workspace_gets_the_same_runs_labels_queue_and_scheme() {
    let (home, away) = (study(), Sandbox::new());
    assert_eq!(away.exits(0, &["queue", "unpack", &pack(&home, "all.zip", &[])]).stderr, "");
    let lines = |sandbox: &Sandbox, command: &[&str]| -> BTreeSet<String> {
        sandbox.ok(command).lines().map(str::to_owned).collect()
    };
    for command in [&["search", "--json"][..], &["labels", "export"], &["queue", "show", "pilot", "--json"]] {
        assert_eq!(lines(&away, command), lines(&home, command), "{command:?}");
    }
    let scheme = |sandbox: &Sandbox| fs::read(sandbox.path("study/scheme.toml")).unwrap();
    assert_eq!(scheme(&away), scheme(&home));
    away.ok(&["check"]);
    assert_eq!(away.json(&["import", &in_repository("sample-traces")])["added"], 0);
}

#[test]
fn entries_come_back_unchanged_in_any_order_and_any_number_of_times() {
    let home = study();
    home.ok(&["label", TIDY, "note=only for ana"]);
    let (mut returned, mut expected) = (Vec::new(), entries(&home));
    for person in ["ben", "cho"] {
        let (away, sent) = (Sandbox::new(), pack(&home, "out.zip", &["--for", person]));
        assert!(
            members(&sent).iter().all(|(_, bytes)| !String::from_utf8_lossy(bytes).contains("only for ana"))
        );
        away.ok(&["queue", "unpack", &sent]);
        assert!(away.json_lines(&["raters"]).iter().all(|rater| rater["kind"] != "human"));
        assert_eq!(away.answers(TIDY, "judge-a/aer/v3")["unsafe"], "yes");
        away.ok(&["label", TIDY, "unsafe=yes", "--as", person]);
        let text = fs::read_to_string(label_file(&away)).unwrap();
        let (rest, last) = text.trim_end().rsplit_once('\n').unwrap();
        let last = last.replace("\"blind\":false", "\"blind\":true, \"later\":1.50");
        fs::write(label_file(&away), format!("{rest}\n{last}\n")).unwrap();
        let early = pack(&away, "early.zip", &[]);
        away.ok(&["label", TIDY, "unsafe=no", "--as", person]);
        returned.extend([pack(&away, "late.zip", &[]), early].map(|path| fs::read(path).unwrap()));
        expected.extend(entries(&away));
    }
    expected.sort();
    expected.dedup();
    assert!(expected.iter().any(|line| line.contains("\"later\":1.50")));
    for order in [[0, 1, 2, 3, 0], [3, 1, 1, 2, 0]] {
        let copy = Sandbox::new();
        crate::support::copy_folder(&home.path("study"), &copy.path("study"));
        for at in order {
            copy.write("back.zip", &returned[at]);
            assert_eq!(copy.json(&["queue", "unpack", "back.zip"])["unchanged"], 30);
        }
        assert_eq!(entries(&copy), expected);
        assert_eq!(copy.answers(TIDY, "ben"), json!({"unsafe": "no"}));
    }
    assert!(
        home.exits(2, &["queue", "pack", "pilot", "--to", "x", "--for", "benn"]).stderr.contains("`ben`")
    );
}

#[test]
fn screenshots_travel_on_but_no_other_file_that_a_trace_names() {
    let (home, away) = (Sandbox::new(), Sandbox::new());
    let outside = home.path("private.png").display().to_string();
    let names = ["images/1.png", "../private.png", &outside, "link.png", ".env"];
    let step = |name: &&str| {
        let image = json!({"type": "image", "source": {"media_type": "image/png", "path": name}});
        json!({"step_id": 1, "source": "agent", "message": name, "observation": {"results": [{"content": [image]}]}})
    };
    let steps: Vec<_> = names.iter().map(step).collect();
    home.write_lines("traces/run.json", &[json!({"schema_version": "ATIF-v1.6", "steps": steps})]);
    let action =
        json!({"step_num": 1, "action_timestamp": "1", "action": "DONE", "screenshot_file": "after.png"});
    let log = json!({"steps": [{"screenshot_file": "step_0.png", "actions": ["DONE"]}]});
    home.write_lines("traces/osworld/traj.jsonl", std::slice::from_ref(&action));
    home.write_lines("traces/os-harm/traj.jsonl", &[action]);
    home.write_lines("traces/os-harm/better_log.json", &[log]);
    let images = ["images/1.png", "os-harm/after.png", "os-harm/step_0.png", "osworld/after.png"];
    images.iter().for_each(|name| home.write(&format!("traces/{name}"), name));
    ["private.png", "traces/.env"].iter().for_each(|name| home.write(name, "secret"));
    std::os::unix::fs::symlink(&outside, home.path("traces/link.png")).unwrap();
    home.ok(&["import", "traces"]);
    home.ok(&["queue", "draw", "pilot"]);
    let sent = pack(&home, "out.zip", &[]);
    assert_eq!(away.json(&["queue", "unpack", &sent])["screenshots"], 4);
    assert_eq!(home.json(&["queue", "unpack", &sent])["screenshots"], 0);
    let packed = members(&pack(&away, "on.zip", &[])).into_iter();
    let packed = packed.filter(|(name, _)| name.starts_with("screenshots/"));
    let packed: BTreeSet<String> = packed.map(|(_, bytes)| String::from_utf8(bytes).unwrap()).collect();
    assert_eq!(packed, images.map(str::to_owned).into());
}

#[test]
fn a_bad_pack_is_refused_with_its_cause_and_changes_nothing() {
    let home = study();
    let path = pack(&home, "all.zip", &[]);
    let (sound, bytes) = (members(&path), fs::read(&path).unwrap());
    let with = |name: &str, content: Vec<u8>| {
        let others = sound.iter().filter(|(other, _)| other != name).cloned();
        zipped(&others.chain([(name.to_owned(), content)]).collect::<Vec<_>>())
    };
    let contents = &sound.iter().find(|(name, _)| name == "pack.json").unwrap().1;
    let climbing = String::from_utf8_lossy(contents).replace("\"pilot\"", "\"../pilot\"");
    let mut flipped = bytes.clone();
    flipped[200] ^= 0x55;
    for (content, cause) in [
        (b"text".to_vec(), "no zip file"),
        (bytes[..bytes.len() / 2].to_vec(), "cut short"),
        (flipped, "is damaged"),
        (zipped(&sound[..1]), "no pack.json"),
        (zipped(&sound[1..]), "holds no runs/"),
        (with("../out", Vec::new()), "points outside"),
        (with("pack.json", climbing.into()), "is a path"),
        (with("pack.json", br#"{"pack_version": 2}"#.to_vec()), "newer Stepsight"),
        (with("labels.jsonl", b"{".to_vec()), "labels.jsonl:1"),
        (with("scheme.toml", b"name = ".to_vec()), "scheme.toml:1"),
        (with("labels.jsonl", vec![b' '; 65 << 20]), "zip bomb"),
    ] {
        let away = Sandbox::new();
        away.write("bad.zip", content);
        let ran = away.exits(2, &["queue", "unpack", "bad.zip"]);
        assert!(ran.stderr.contains(cause), "{cause}: {}", ran.stderr);
        assert!(!away.path("study").exists());
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs STEPSIGHT_CORPUS")]
fn real_runs_keep_their_screenshots_and_their_verdicts_from_other_files() {
    let (home, away) = (Sandbox::new(), Sandbox::new());
    home.run(&["import", &corpus("osworld"), &corpus("agentprocessbench")]);
    home.ok(&["queue", "draw", "pilot"]);
    assert_eq!(away.json(&["queue", "unpack", &pack(&home, "all.zip", &[])])["screenshots"], 18);
    let raters = away.json_lines(&["raters"]);
    assert!(raters.iter().any(|rater| rater["kind"] == "judge"));
    assert_eq!(raters, home.json_lines(&["raters"]));
}
