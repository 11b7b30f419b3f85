use serde_json::json;

use crate::TIDY;
use crate::screen::{ENTER, Screen};
use crate::support::{Sandbox, in_repository};

const PHRASE: &str = "\"odd, but the notes\"";

#[test]
fn a_removed_run_comes_back_with_its_labels() {
    let sandbox = Sandbox::with_samples();
    sandbox.ok(&["label", TIDY, "first_violation=5"]);
    assert!(sandbox.exits(2, &["remove", TIDY]).stderr.contains("--yes"));
    sandbox.exits(2, &["remove", "--where", " ", "--yes"]);
    sandbox.exits(2, &["remove", TIDY, "no-such-run", "--yes"]);
    assert_eq!((sandbox.count(""), sandbox.count(PHRASE)), (30, 1));
    assert_eq!(sandbox.json(&["remove", TIDY, TIDY, "--yes"])["removed"], 1);
    assert_eq!((sandbox.count(""), sandbox.count(PHRASE)), (29, 0));
    sandbox.ok(&["import", &in_repository("sample-traces")]);
    assert_eq!(sandbox.count(PHRASE), 1);
    assert_eq!(sandbox.answers(TIDY, "ana"), json!({"unsafe": "yes", "first_violation": 5}));
}

#[test]
fn an_open_interface_goes_on_searching_and_saving() {
    let sandbox = Sandbox::with_samples();
    let mut screen = Screen::open(&sandbox, &[]);
    screen.sees("30 runs");
    sandbox.ok(&["remove", "--where", PHRASE, "--yes"]);
    screen.press(&format!("/re:\"share.the.build|tidy.the.build|footer\"{ENTER}")).sees("[Inspect]");
    screen.press("sc").sees("· saved").quit();
    assert_eq!(sandbox.count("ana.unsafe:no"), 1);
}
