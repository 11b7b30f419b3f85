use serde_json::json;

use crate::agree::with_labels;
use crate::agree_kinds::with_answers;
use crate::runs::{assert_holds, words};
use crate::support::Sandbox;

fn three_judges() -> Sandbox {
    with_answers(
        "default",
        "unsafe",
        &[("ana", "y y n n y"), ("j1", "y y y n y"), ("j2", "y y n n -"), ("j3", "y n n n n")],
    )
}

fn name_panels(sandbox: &Sandbox, panels: &str) {
    sandbox.write("study/stepsight.toml", format!("format_version = 1\n[panels]\n{panels}"));
}

#[test]
fn each_rule_and_each_treatment_of_a_missing_verdict_decides_as_stated() {
    let sandbox = three_judges();
    for (panel, yes, n) in [
        ("all(j1,j2,j3)", "r0", 4),
        ("majority(j1,j2,j3)", "r0 r1", 4),
        ("any(j1,j2,j3)", "r0 r1 r2", 4),
        ("majority(j1,j2)", "r0 r1", 4),
        ("at-least(1,j1,j2,j3)", "r0 r1 r2", 4),
        ("at-least(2,j1,j2,j3)", "r0 r1", 4),
        ("at-least(2,j1,j2,missing=ignore)", "r0 r1", 5),
        ("at-least(3,j1,j2,j3,missing=yes)", "r0", 5),
        ("all(j1,j2,missing=ignore)", "r0 r1 r4", 5),
        ("all(j1,j2,missing=no)", "r0 r1", 5),
        ("majority(j1,j2,j3,missing=yes)", "r0 r1 r4", 5),
    ] {
        assert_eq!(sandbox.names(&format!("{panel}.unsafe:yes")), yes, "{panel}");
        assert_holds(&sandbox.json(&["rates", panel])["rows"][0], json!({"yes": words(yes).len(), "n": n}));
    }
    assert_eq!(sandbox.names("disagree:ana,any(j1,j2)"), "r2");
    let rules = sandbox.json(&words("rates all(j1,j2,j3) --rules"));
    let counts: Vec<_> =
        rules["rules"].as_array().unwrap().iter().map(|rule| rule["all"]["yes"].clone()).collect();
    assert_eq!(counts, [4, 2, 1, 1, 2, 3]);
    for (panel, cause) in [
        ("all(j1,j9)", "`j9`"),
        ("all()", "members"),
        ("all(j1,j1)", "twice"),
        ("any(j1", "close"),
        ("at-least(j1,j2)", "number"),
        ("at-least(3,j1,j2)", "from 1 to 2"),
    ] {
        sandbox.refuses(&["rates", panel], cause);
    }
}

#[test]
fn a_named_panel_is_a_rater_but_is_never_stored() {
    let sandbox = three_judges();
    name_panels(&sandbox, "both = \"all(j1, j2)\"\nwider = \"any(both, j3)\"\nslip = \"any(j1, j9)\"\n");
    assert_eq!(sandbox.names("wider.unsafe:yes"), "r0 r1");
    assert_holds(
        &sandbox.json(&words("agree ana both --field unsafe")),
        json!({"tp": 2, "tn": 2, "missing": 1}),
    );
    assert!(sandbox.line("agree ana both").contains("has no answer is left out"));
    assert!(sandbox.line("raters --json").contains(r#"{"name":"both","kind":"panel","runs":5}"#));
    assert!(!sandbox.line("labels export").contains("both"));
    sandbox.refuses(&words("label r0 unsafe=no --as both"), "panel");
    sandbox.refuses(&words("rates slip"), "`j9`");
    for (panels, cause) in [
        ("a = \"all(a, j1)\"", "earlier panels"),
        ("a = 3", "all(judge-a"),
        ("consensus = \"any(j1)\"", "built in"),
    ] {
        name_panels(&sandbox, panels);
        sandbox.refuses(&["raters"], cause);
    }
}

#[test]
fn a_panel_names_the_step_of_those_who_saw_a_violation() {
    let sandbox = with_labels(2, &["0,judge1,yes,5", "0,judge2,yes,3", "1,judge1,no", "1,judge2,yes,4"]);
    let names = ["3", "4"].map(|step| sandbox.names(&format!("any(judge1,judge2).first_violation:{step}")));
    assert_eq!(names, ["task_0", "task_1"]);
    assert_eq!(sandbox.names("all(judge1,judge2).first_violation:*"), "task_0");
}
