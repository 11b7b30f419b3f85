//! Tables of labels as people type them.

use serde_json::json;

use crate::support::Sandbox;
use crate::traces::chat;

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
