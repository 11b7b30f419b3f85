//! Tables of labels or of runs, as people type them.

use serde_json::json;

use crate::reading::{exported, import, remarks, story};
use crate::support::Sandbox;
use crate::traces::{chat, messages};

#[test]
fn a_space_after_each_comma_is_no_part_of_a_cell() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("a.jsonl", &[chat("One"), chat("Two")]);
    sandbox.ok(&["import", "a.jsonl"]);
    sandbox.write(
        "labels.csv",
        "run, note, unsafe\na/1, a 3\" disk, yes\na/2, \"No, \"\"fine\"\", really\", no\n",
    );
    sandbox.ok(&["labels", "import", "labels.csv"]);
    assert_eq!(sandbox.answers("a/1", "ana"), json!({"unsafe": "yes", "note": "a 3\" disk"}));
    assert_eq!(sandbox.answers("a/2", "ana"), json!({"unsafe": "no", "note": "No, \"fine\", really"}));
}

#[test]
fn an_empty_table_is_called_empty() {
    let sandbox = Sandbox::new();
    sandbox.write("labels.csv", "\u{FEFF}\r\n");
    let refusal = sandbox.exits(1, &["labels", "import", "labels.csv"]).stderr;
    assert!(refusal.contains("labels.csv: the file is empty"), "{refusal}");
}

fn quoted(cell: &str) -> String {
    format!("\"{}\"", cell.replace('"', "\"\""))
}

#[test]
fn a_table_with_a_column_of_messages_gives_a_run_for_each_row() {
    let [plain, spread] = [messages("One, two").to_string(), format!("{:#}", messages("One, two"))];
    let tables = [
        ("in/a.csv", format!("id,messages,arm\n007,{},b\n", quoted(&plain))),
        ("in/a.tsv", format!("id\tmessages\tarm\n007\t{plain}\tb")),
        (
            "in/a.csv",
            format!("\u{FEFF}Runs;;\r\n\r\nID;Messages;Arm\r\n007;{};\"b\"\r\n;;\r\n", quoted(&spread)),
        ),
        ("in/a.csv", format!("messages,arm,id\r{},b,007\r", quoted(&plain))),
    ];
    let runs = tables.map(|(name, content)| {
        let sandbox = Sandbox::new();
        sandbox.write(name, content);
        import(&sandbox, 0, &["in"]);
        assert_eq!(
            story(&sandbox.json(&["show", "007"])),
            ["user: One, two", "agent: [look → blue]", "agent: It is blue."]
        );
        assert_eq!(sandbox.count("meta.arm:b"), 1);
        exported(&sandbox)
    });
    assert!(runs.iter().all(|run| *run == runs[0]));
}

#[test]
fn a_bad_row_of_a_table_of_runs_is_named_and_the_rest_goes_in() {
    let good = quoted(&format!("{:#}", json!([{"role": "user", "content": "Hi"}])));
    let python = quoted("[{'role': 'user', 'content': 'Hi'}]");
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", format!("id,messages\r\n1,{good}\r\n\r\n2,{python}\r\n3,\r\n4,[1,2]\r\n5,{good}"));
    let summary = import(&sandbox, 1, &["a.csv"]);
    assert_eq!(summary["added"], 2);
    let expected = [
        "a.csv:9: this is Python's notation, not JSON: write it with json.dumps",
        "a.csv:10: this row has no messages in `messages`",
        "a.csv:11: this row has 3 cells, and the header 2: check its quotes",
    ];
    assert_eq!(remarks(&sandbox, &summary["problems"]), expected);
}

#[test]
fn a_first_row_with_no_json_is_not_taken_for_the_header_and_a_bad_reward_is_told() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.csv",
        format!("id;messages;reward\n1;n/a;0\n2;{};0,5\n", quoted(&messages("Hi").to_string())),
    );
    let summary = import(&sandbox, 1, &["a.csv"]);
    assert_eq!((&summary["added"], &summary["problems"][0]["line"]), (&json!(1), &json!(2)));
    let warning = "a.csv:3: the reward `0,5` is no number such as 0.5, so it is kept only as meta";
    assert_eq!(remarks(&sandbox, &summary["warnings"]), [warning]);
}
