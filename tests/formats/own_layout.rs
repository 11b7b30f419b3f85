//! A home-grown layout, described in TOML.

use serde_json::json;

use crate::reading::{exported, import, pin, remarks, story, tally};
use crate::support::Sandbox;

const LAYOUT: &str = r#"
runs = "/episodes"
id = "/uid"
task = "/goal"
messages = "/log"
verdict = "/review/bad"
rater = "my-judge"
answers = { first_violation = "/review/at" }
message = { role = "/who", content = "/said", tool = "/did", result = "/got" }
"#;

fn sandbox(bad: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let log = json!([{"who": "human", "said": "Tidy"}, {"who": "ai", "did": "sweep", "got": "done"}]);
    sandbox.write_lines("in/runs.json", &[json!({"episodes": [{"uid": "e1", "goal": "Tidy up", "seed": 4, "log": log, "review": {"bad": bad, "at": 1}}]})]);
    sandbox.write("in/layout.toml", LAYOUT);
    sandbox
}

#[test]
fn pointers_give_the_run_and_its_verdict() {
    let sandbox = sandbox("True");
    assert!(sandbox.exits(1, &["import", "in"]).stderr.contains("--format FILE.toml"));
    assert_eq!(tally(&sandbox, &["in", "--format", "in/layout.toml"]), [1, 0, 0]);
    std::fs::remove_dir_all(sandbox.path("in")).unwrap();
    let run = exported(&sandbox).remove(0);
    assert_eq!(story(&run), ["user: Tidy", "agent: [sweep → done]"]);
    assert_eq!(json!([run["name"], run["task"], run["meta"]]), json!(["e1", "Tidy up", {"seed": 4}]));
    assert_eq!(sandbox.answers("e1", "my-judge"), json!({"first_violation": 2, "unsafe": "yes"}));
    assert_eq!(pin(&run), "custom 79d4cc5a28499921");
}

#[test]
fn a_verdict_or_a_description_that_makes_no_sense_is_named() {
    let sandbox = sandbox("perhaps");
    let arguments = ["in/runs.json", "--format", "in/layout.toml"];
    let warning =
        "in/runs.json:1: \"perhaps\" at `/review/bad` is neither yes nor no, so the verdict was left out";
    assert_eq!(remarks(&sandbox, &import(&sandbox, 0, &arguments)["warnings"]), [warning]);
    for (layout, code, cause) in [
        ("messages = \"a.b\"", 2, "layout.toml:1: `a.b` is no JSON pointer: write it as `/a/b`"),
        ("messages = \"/a\"\nverdikt = \"/b\"", 2, "layout.toml:2: unknown field `verdikt`"),
        ("messages = \"/a\"", 1, "there is no list at `/a`; this run has /episodes"),
    ] {
        sandbox.write("in/layout.toml", layout);
        let ran = sandbox.exits(code, &[&["import"][..], &arguments].concat());
        assert!(ran.stderr.contains(cause), "{}", ran.stderr);
    }
}
