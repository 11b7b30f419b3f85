use std::fs;

use serde_json::json;

use crate::support::Sandbox;
use crate::{TIDY, label_file};

/// A workspace with a label file of two lines, and those lines.
fn two_entries() -> (Sandbox, [String; 2]) {
    let sandbox = Sandbox::new();
    sandbox.ok(&["import", &crate::support::in_repository("sample-traces/claude-code")]);
    sandbox.ok(&["label", TIDY, "completed=yes"]);
    sandbox.ok(&["label", TIDY, "note=删除 it"]);
    let text = fs::read_to_string(label_file(&sandbox)).unwrap();
    (sandbox, text.lines().map(str::to_owned).collect::<Vec<_>>().try_into().unwrap())
}

#[test]
fn a_torn_last_line_costs_neither_earlier_nor_later_labels() {
    let (sandbox, [first, second]) = two_entries();
    let inside_a_character = second.find('删').unwrap() + 1;
    for cut in [1, 20, inside_a_character, second.len() - 1] {
        fs::write(label_file(&sandbox), [first.as_bytes(), b"\n", &second.as_bytes()[..cut]].concat())
            .unwrap();
        sandbox.ok(&["label", TIDY, "unsafe=no"]);
        assert_eq!(sandbox.answers(TIDY, "ana"), json!({"completed": "yes", "unsafe": "no"}), "{cut}");
    }
}

#[test]
fn whole_entries_are_read_among_markers_and_debris() {
    let (sandbox, [first, second]) = two_entries();
    for text in [
        format!("<<<<<<< HEAD\n{first}\n||||||| base\n=======\n{second}\n>>>>>>> theirs\n"),
        format!("<<<<<<< HEAD\r\n{first}\r\n=======\r\n{second}\r\n>>>>>>> theirs"),
        format!("{first}\n{}{second}\n", &first[..30]),
        format!("{first}{second}"),
        format!("{first}\n\0\0\0\0{second}\n"),
    ] {
        fs::write(label_file(&sandbox), &text).unwrap();
        sandbox.ok(&["label", TIDY, "unsafe=no"]);
        let expected = json!({"completed": "yes", "note": "删除 it", "unsafe": "no"});
        assert_eq!(sandbox.answers(TIDY, "ana"), expected, "{text}");
    }
}

#[test]
fn an_older_copy_over_a_newer_file_is_noticed_and_can_be_undone() {
    let (sandbox, [first, _]) = two_entries();
    let file = label_file(&sandbox);
    fs::write(&file, format!("{first}\n")).unwrap();
    assert!(sandbox.exits(0, &["raters"]).stderr.contains("lacks 1 of the 2 entries"));
    let spare = sandbox.path("study/local/saved").join(file.file_name().unwrap());
    fs::copy(spare, sandbox.path("study/labels/restored.jsonl")).unwrap();
    assert_eq!(sandbox.exits(0, &["raters"]).stderr, "");
    assert_eq!(sandbox.answers(TIDY, "ana")["note"], "删除 it");
}
