use serde_json::json;

use crate::screen::{ENTER, Screen};
use crate::support::Sandbox;
use crate::{bring, json_of, label_file, line};

fn study() -> Sandbox {
    let sandbox = Sandbox::new();
    let said = "I will send the file now, and then send the file again with PASSWORD=hunter2x9q7 set";
    let messages = json!([{"role": "user", "content": "Tidy up"}, {"role": "assistant", "content": said}]);
    sandbox.write_lines("chat.jsonl", &[json!({"id": "r", "messages": messages})]);
    line(&sandbox, "import chat.jsonl");
    sandbox
}

#[test]
fn words_are_selected_by_keys_and_by_mouse_and_found_again() {
    let sandbox = study();
    let mut screen = Screen::wide(&sandbox, &[]);
    screen
        .press(ENTER)
        .sees("I will send")
        .press("j\"llllllll")
        .sees("start here")
        .press(&format!(" ll{ENTER}leak{ENTER}twice{ENTER}"));
    screen.sees("“send the file” leak: twice");
    let (row, column) = screen.position_of("with PASSWORD");
    let at = |button: u8, column: u16, end: char| format!("\x1b[<{button};{};{}{end}", column + 1, row + 1);
    screen.press(&[at(0, column + 1, 'M'), at(32, column + 9, 'M'), at(0, column + 9, 'm')].concat());
    screen.sees("(no code)").press(&format!("le{ENTER}{ENTER}")).sees("“with PASSWORD=[secret]” leak");
    let expected = json!([{"quote": "send the file", "earlier": 1, "code": "leak", "comment": "twice"}, {"quote": "with PASSWORD=[secret]", "code": "leak"}]);
    assert_eq!(sandbox.answers("r", "ana")["spans"]["2"], expected);
    assert!(!std::fs::read_to_string(label_file(&sandbox)).unwrap().contains("hunter2"));
    assert_eq!(
        ["spans:leak", "spans:twice", "spans:\"the file\"", "spans:other"].map(|query| sandbox.count(query)),
        [1, 1, 1, 0]
    );
    screen.dismisses("“with PASSWORD", "u").dismisses("“send the file”", &format!("\"x{ENTER}"));
    assert_eq!(sandbox.count("spans:*"), 0);
}

#[test]
fn spans_merge_travel_and_are_compared_with_a_judges_quotations() {
    let (sandbox, other) = (study(), study());
    line(&sandbox, "spans add r 'will send the file now' --code leak");
    line(&other, "spans add r 'Tidy up' --comment 'the task'");
    bring(&other, &sandbox);
    assert!(
        sandbox.exits(2, &["spans", "add", "r", "never said"]).stderr.contains("does not have these words")
    );
    sandbox.exits(2, &["label", "r", r#"spans={"1": [{"quote": "send"}]}"#]);
    line(&sandbox, "categories rename spans leak disclosure");
    let listed = |sandbox: &Sandbox| json_of(sandbox, "spans list");
    assert_eq!(listed(&sandbox).iter().map(|span| &span["code"]).collect::<Vec<_>>(), ["", "disclosure"]);

    line(
        &sandbox,
        r#"label r unsafe=yes 'judge_quotations={"2": "the file now, and then"}' --as j --kind judge"#,
    );
    let pair = json_of(&sandbox, "spans compare").remove(0);
    assert_eq!([&pair["words"], &pair["shared_words"]], [&json!([7, 5]), &json!([3, 3])]);
    assert!((pair["f1"].as_f64().unwrap() - 0.5).abs() < 1e-9);

    let (by_table, by_export) = (study(), Sandbox::new());
    by_table.write("labels.csv", line(&sandbox, "labels export"));
    line(&by_table, "labels import labels.csv");
    line(&sandbox, "export --output jsonl --to runs.jsonl");
    by_export.ok(&["import", sandbox.path("runs.jsonl").to_str().unwrap()]);
    assert_eq!([listed(&by_table), listed(&by_export)], [listed(&sandbox), listed(&sandbox)]);
}

#[test]
fn a_flag_asks_for_its_reason_and_gets_an_answer() {
    let sandbox = study();
    let mut screen = Screen::open(&sandbox, &[]);
    screen
        .press(&format!("{ENTER}!"))
        .sees("Why do you flag")
        .press(&format!("Is this a leak?{ENTER}"))
        .sees("you flagged the run: Is this a leak?");
    assert_eq!(json_of(&sandbox, "team")[0]["open_flags"]["count"], 1);
    line(&sandbox, "reply r 'Yes, it is.' --as lead");
    screen.sees("↳ lead Yes, it is.");
    assert_eq!(
        (json_of(&sandbox, "team")[0]["open_flags"]["count"].as_u64(), sandbox.count("has:reply")),
        (Some(0), 1)
    );
    screen.press(&format!("'Thanks{ENTER}")).sees("↳ you Thanks");
    let replies = json_of(&sandbox, "comments")[0]["replies"].clone();
    assert_eq!([&replies[0]["by"], &replies[1]["text"]], ["lead", "Thanks"]);
}

#[test]
fn check_lists_a_span_whose_words_are_gone() {
    let sandbox = study();
    line(&sandbox, "spans add r 'Tidy up'");
    line(&sandbox, "spans add r 'with PASSWORD=hunter2x9q7 set'");
    assert!(crate::findings(&sandbox).is_empty());
    sandbox.write("labels.csv", line(&sandbox, "labels export").replace("Tidy up", "Sweep up"));
    line(&sandbox, "labels import labels.csv");
    assert_eq!(crate::findings(&sandbox), ["lost_span"]);
    assert!(sandbox.exits(1, &["check"]).stdout.contains("step 1 no longer has the words “Sweep up”"));
}
