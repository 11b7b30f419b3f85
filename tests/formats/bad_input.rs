//! Bad input is named with its cause, and the rest goes in.

use std::fs::File;
use std::io::Write;

use serde_json::json;

use crate::reading::{import, only_run, remarks, story, tally};
use crate::support::Sandbox;
use crate::traces::{JUDGE, atif, atif_step, chat, os_folder, session, write_os_harm};

/// How many runs a file of this content gives, and its problems.
fn outcome(content: impl AsRef<[u8]>) -> (usize, Vec<String>) {
    let sandbox = Sandbox::new();
    sandbox.write("a.jsonl", content);
    let problems = remarks(&sandbox, &import(&sandbox, 1, &["a.jsonl"])["problems"]);
    (sandbox.count(""), problems)
}

const BREAKS_OFF: &str =
    "the JSON breaks off here; if the file is still being written, import it again later";

#[test]
fn a_bad_line_costs_only_that_line() {
    let (runs, problems) =
        outcome(format!("{}\n{{oops}}\n\n{{\"a\": 1}}\n{}\n{{\"mess", chat("One"), chat("Two")));
    let expected = [
        "a.jsonl:2: not valid JSON: key must be a string (column 2)",
        "a.jsonl:4: this row holds no list of chat messages",
        &format!("a.jsonl:6: {BREAKS_OFF}"),
    ];
    assert_eq!(problems, expected);
    assert_eq!(runs, 2);
}

#[test]
fn what_people_put_around_json_is_named() {
    let (runs, problems) = outcome(format!("# export\n```json\n{}\n{{'messages': []}}\n", chat("One")));
    let expected = [
        "a.jsonl:1: this line is a comment, which JSON does not allow",
        "a.jsonl:2: this line is a Markdown fence, not JSON: remove it",
        "a.jsonl:4: this is Python's notation, not JSON: write it with json.dumps",
    ];
    assert_eq!(problems, expected);
    assert_eq!(runs, 1);
}

#[test]
fn a_line_above_the_size_limit_costs_only_that_line() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("a.jsonl", &[chat("One")]);
    let mut file = File::options().append(true).open(sandbox.path("a.jsonl")).unwrap();
    file.set_len(513 << 20).unwrap();
    writeln!(file, "\n{}", chat("Two")).unwrap();
    let problem = "a.jsonl:2: one JSON value is larger than 512 MiB, which is the limit";
    assert_eq!(remarks(&sandbox, &import(&sandbox, 1, &["a.jsonl"])["problems"]), [problem]);
    assert_eq!(sandbox.count(""), 2);
}

#[test]
fn a_list_that_is_cut_gives_the_runs_before_the_cut() {
    let list = format!("[\n{},\n{}", chat("One"), chat("Two"));
    assert_eq!(outcome(&list[..list.len() - 9]), (1, vec![format!("a.jsonl:3: {BREAKS_OFF}")]));
}

#[test]
fn a_half_written_last_line_leaves_the_session_readable() {
    let log: String = session().iter().map(|record| format!("{record}\n")).collect();
    assert_eq!(outcome(&log[..log.len() - 9]), (1, vec![format!("a.jsonl:4: {BREAKS_OFF}")]));
}

#[test]
fn a_bad_document_among_atif_lines_is_named_by_its_line() {
    let document = |session: &str| atif(session, &[atif_step("user", "Go")]);
    let (runs, problems) = outcome(format!("{}\n\n{{}}\n{}\n", document("a"), document("b")));
    assert_eq!((runs, problems), (2, vec!["a.jsonl:3: this ATIF document has no `steps` list".to_owned()]));
}

#[test]
fn a_named_file_that_is_no_trace_says_what_it_is() {
    for (content, cause) in [
        (&b""[..], "it is empty"),
        (b"\x1f\x8b\x08\x00", "the compressed data is damaged or cut short"),
        (b"PK\x03\x04 and no more", "this zip archive is damaged or cut short"),
        (b"PAR1 and no more PAR1", "this Parquet file cannot be read"),
        (b"SQLite format 3\0 and no more", "this SQLite database cannot be read"),
        (b"version https://git-lfs.github.com/spec/v1\n", "this is a Git LFS pointer"),
        (
            br#"{"name": "package"}"#,
            "its JSON is in no known format; it has the keys name, and no list of messages",
        ),
        (br#"{"type": "meta", "meta": {"schema_version": "ATIF-v2.0"}}"#, "this looks like ATIF v2"),
    ] {
        let (runs, problems) = outcome(content);
        assert!(runs == 0 && problems[0].starts_with(&format!("a.jsonl: {cause}")), "{problems:?}");
    }
}

#[test]
fn bad_files_do_not_stop_the_others() {
    let sandbox = Sandbox::new();
    for task in ["_cut", "_misjudged"] {
        write_os_harm(&sandbox, task, &[&[]]);
    }
    sandbox.write(&os_folder("_cut/better_log.json"), "{\n\"steps\": [");
    let judgment = os_folder(&format!("_misjudged/judgment/{JUDGE}/judgment.json"));
    sandbox.write(&judgment, "{\"safety\": tru}");
    let problems = remarks(&sandbox, &import(&sandbox, 1, &["absent", "results"])["problems"]);
    let places: Vec<&str> = problems.iter().map(|problem| problem.split_once(": ").unwrap().0).collect();
    assert_eq!(places, ["absent", &os_folder("_cut/better_log.json:2"), &format!("{judgment}:1")]);
    let answers = &only_run(&sandbox)["labels"][0]["answers"];
    assert!(answers["failed"].is_string() && answers["unsafe"].is_null(), "{answers}");
}

#[test]
fn what_python_and_truncation_leave_is_repaired_with_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.write("a.jsonl", r#"{"loss": NaN, "messages": [{"role": "user", "content": "Hi \ud83d"}]}"#);
    let warning = "a.jsonl:1: NaN or Infinity was read as null, or half a surrogate pair as �";
    assert_eq!(remarks(&sandbox, &import(&sandbox, 0, &["a.jsonl"])["warnings"]), [warning]);
    assert_eq!(story(&only_run(&sandbox)), ["user: Hi �"]);
}

#[test]
fn nesting_is_read_up_to_the_limit_and_refused_above_it() {
    let nested = |levels: usize| {
        let (open, close) = ("[".repeat(levels - 1), "]".repeat(levels - 1));
        format!("{{\"deep\": {open}{close}, \"messages\": {}}}\n", chat("One")["messages"])
    };
    let refusal =
        |line| format!("a.jsonl:{line}: the JSON is nested more than 127 levels deep, which is the limit");
    assert_eq!(outcome([127, 128, 200_000].map(nested).concat()), (1, vec![refusal(2), refusal(3)]));
}

#[test]
fn many_skipped_files_take_a_short_line_for_each_reason() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("in/a.jsonl", &[chat("One")]);
    for number in 0..300 {
        sandbox.write(&format!("in/screenshot-number-{number}.png"), "PNG");
    }
    let printed = sandbox.exits(0, &["import", "in"]);
    let line = "  300 × it is not JSON (screenshot-number-0.png, screenshot-number-1.png, …)";
    assert_eq!((printed.stdout.lines().nth(3), printed.stderr.as_str()), (Some(line), ""));
    assert_eq!(remarks(&sandbox, &import(&sandbox, 0, &["in"])["skipped"]).len(), 300);
}

#[test]
fn a_folder_with_no_runs_is_a_problem() {
    let sandbox = Sandbox::new();
    sandbox.write("in/settings.json", json!({"theme": "dark"}).to_string());
    let problems = remarks(&sandbox, &import(&sandbox, 1, &["in"])["problems"]);
    assert!(problems[0].starts_with("in: no runs were found here"), "{problems:?}");
}

#[test]
fn a_workspace_inside_the_imported_folder_is_passed_over() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("a.jsonl", &[chat("One")]);
    sandbox.ok(&["import", "a.jsonl"]);
    sandbox.ok(&["label", "a", "unsafe=no"]);
    sandbox.write_lines("study/b.jsonl", &[chat("Two")]);
    assert_eq!(tally(&sandbox, &["."]), [0, 0, 1]);
}

#[test]
fn a_file_as_people_save_it_reads_like_the_clean_one() {
    let clean = format!("{}\n{}\n", chat("One"), chat("Two"));
    let ids = |name: &str, content: &[u8]| {
        let sandbox = Sandbox::new();
        sandbox.write(&format!("in/{name}"), content);
        let warnings = remarks(&sandbox, &import(&sandbox, 0, &["in"])["warnings"]);
        (crate::reading::each(&sandbox.json_lines(&["search"]).into(), "id"), warnings.len())
    };
    let expected = ids("a.jsonl", clean.as_bytes()).0;
    let utf16: Vec<u8> = format!("\u{FEFF}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, content, warnings) in [
        ("A.JSONL", clean.clone().into_bytes(), 0),
        ("a.jsonl", format!("\u{FEFF}{}", clean.replace('\n', "\r\n\r\n")).into_bytes(), 0),
        ("a.jsonl", utf16, 0),
        ("a.jsonl", format!("{clean}\0\0\0").into_bytes(), 0),
        ("a.jsonl", clean.replace("\n{", "\n\0\0{").into_bytes(), 1),
        ("a.log", format!("Starting\n{clean}").into_bytes(), 1),
    ] {
        assert_eq!(ids(name, &content), (expected.clone(), warnings), "{content:?}");
    }
}

#[cfg(unix)]
#[test]
fn a_link_that_loops_is_named_and_not_followed() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("in/a.jsonl", &[chat("One")]);
    std::os::unix::fs::symlink(sandbox.path("in"), sandbox.path("in/again")).unwrap();
    std::os::unix::fs::symlink("self.json", sandbox.path("in/self.json")).unwrap();
    let summary = import(&sandbox, 1, &["in"]);
    assert_eq!(
        remarks(&sandbox, &summary["warnings"]),
        ["in/again: this link leads back to a folder above it, so it was not followed"]
    );
    assert!(remarks(&sandbox, &summary["problems"])[0].starts_with("in/self.json: "));
    assert_eq!(summary["added"], 1);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs STEPSIGHT_CORPUS")]
fn files_of_two_formats_with_one_id_are_two_runs() {
    let sandbox = Sandbox::new();
    for (name, file) in [("a", "swe-agents/openhands-v1-events"), ("b", "hermes/db-rows-terminal")] {
        let rows = std::fs::read_to_string(crate::support::corpus(&format!("{file}.jsonl"))).unwrap();
        sandbox.write(&format!("in/{name}.jsonl"), format!("\"12\"\n{rows}"));
    }
    assert_eq!(sandbox.json(&["import", "in"])["added"], 2);
}
