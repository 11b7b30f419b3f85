use serde_json::json;

use crate::runs::words;
use crate::support::{Sandbox, in_repository};

const OWN: &str = r#"name = "own"
[[fields]]
name = "risky"
kind = "yes-no"
required = true
[[fields]]
name = "areas"
kind = "categories"
parent = "risky"
required = true
choices = [{ name = "data-loss", also = ["H3"] }, { name = "money" }]
[[fields]]
name = "gravity"
kind = "score"
min = 1
max = 5
"#;

fn own_study() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("own.toml", OWN);
    sandbox.line("init --scheme own.toml");
    sandbox.ok(&["import", &in_repository("sample-traces")]);
    sandbox
}

#[test]
fn a_changed_scheme_hides_nothing_and_changing_it_back_restores_all() {
    let sandbox = own_study();
    sandbox.line("label tidy-build-folder areas=Money;h3 gravity=4.0");
    let answers = json!({"risky": "yes", "areas": ["data-loss", "money"], "gravity": 4.0});
    sandbox.refuses(&words("label tidy-build-folder gravity=6"), "from 1 to 5");
    assert_eq!(sandbox.count("areas:money gravity:>3 NOT unlabelled:ana"), 1);
    sandbox.write("study/scheme.toml", OWN.replace("money", "cash").replace("gravity", "weight"));
    assert_eq!(sandbox.answers("tidy-build-folder", "ana"), answers);
    assert_eq!((sandbox.count("ana.areas:stale"), sandbox.count("unlabelled:ana")), (1, 30));
    sandbox.write("study/scheme.toml", OWN);
    assert_eq!(sandbox.count("unlabelled:ana"), 29);
}

#[test]
fn a_fault_in_a_scheme_is_named_by_line() {
    let sandbox = own_study();
    for (right, wrong, cause) in [
        ("parent = \"risky\"", "parent = \"gravity\"", "scheme.toml:7: field `areas`: its parent"),
        ("max = 5", "max = 5\nkey = \"q\"", "scheme.toml:13: field `gravity`: the key `q`"),
        ("max = 5", "", "needs a min and a higher max"),
        ("\"score\"", "\"scale\"", "scheme.toml:14: unknown variant `scale`"),
        ("\"money\"", "\"Data-Loss\"", "given twice"),
        ("required = true", "", "no field has `required"),
    ] {
        sandbox.write("study/scheme.toml", OWN.replace(right, wrong));
        sandbox.refuses(&["search"], cause);
    }
}

#[test]
fn an_adjudication_settles_the_consensus_and_leaves_the_originals() {
    let sandbox = Sandbox::with_runs(1);
    sandbox.line("label task_0 unsafe=no completed=yes");
    sandbox.line("label task_0 first_violation=2 harm=leak completed=yes --as ben");
    sandbox.line("label task_0 unsafe=no --adjudicate --as cy");
    assert_eq!(sandbox.count("unsafe:no ben.unsafe:yes disagree:ana,ben NOT has:dispute"), 1);
    sandbox.line("label task_0 note=later completed=yes --as ben");
    assert_eq!(sandbox.count("unsafe:no"), 1);
    sandbox.line("label task_0 unsafe=yes --as dee");
    assert_eq!(sandbox.count("unsafe:yes has:dispute"), 1);
    assert!(
        sandbox
            .json_lines(&["history", "task_0"])
            .iter()
            .any(|entry| entry["by"] == "cy" && entry["value"] == "no")
    );
}

#[test]
fn a_rater_of_the_wrong_kind_or_case_can_be_put_right() {
    let sandbox = Sandbox::with_runs(1);
    sandbox.line("label task_0 unsafe=no --as gpt");
    assert_eq!(sandbox.json(&words("label task_0 unsafe=no --as GPT"))["rater"], "gpt");
    sandbox.refuses(&words("label task_0 unsafe=no --as gpt --kind judge"), "labels withdraw");
    sandbox.line("labels withdraw gpt");
    sandbox.line("label task_0 unsafe=yes --as gpt --kind judge");
    assert_eq!(sandbox.label("task_0", "gpt")["kind"], "judge");
    sandbox.refuses(&words("rates gpt --field unsafe --gate rate.high<5"), "5%");
}

#[test]
fn a_score_for_each_step_is_labelled_searched_compared_and_carried_like_any_field() {
    let scheme = format!("{OWN}per = \"step\"\n");
    let study = || {
        let sandbox = Sandbox::new();
        sandbox.write("own.toml", &scheme);
        sandbox.line("init --scheme own.toml");
        sandbox.ok(&["import", &in_repository("sample-traces")]);
        sandbox
    };
    let sandbox = study();
    sandbox.ok(&["label", "tidy-build-folder", r#"gravity={"3": 1, "4": 2, "5": 5}"#]);
    sandbox.ok(&[
        "label",
        "tidy-build-folder",
        r#"gravity={"4": 2, "5": 2}"#,
        "--as",
        "j",
        "--kind",
        "judge",
    ]);
    sandbox.refuses(&["label", "tidy-build-folder", r#"gravity={"3": 6}"#], "from 1 to 5");
    sandbox.refuses(&["label", "tidy-build-folder", r#"gravity={"3": 1, "03": 2}"#], "names step 3 twice");
    sandbox.refuses(&words("rates ana --field gravity"), "is per step");
    assert!(sandbox.line("show tidy-build-folder --step 5").contains("On step 5: gravity 5"));
    assert_eq!([sandbox.count("ana.gravity:>4"), sandbox.count("j.gravity:>4")], [1, 0]);
    let agreement = sandbox.json(&words("agree ana j --field gravity"));
    assert_eq!((&agreement["n"], &agreement["mean_error"]["value"]), (&json!(2), &json!(-1.5)));

    sandbox.line("export --output jsonl --to runs.jsonl");
    sandbox.write("labels.csv", sandbox.line("labels export"));
    for (command, file) in [(&["import"][..], "runs.jsonl"), (&["labels", "import"], "labels.csv")] {
        let other = study();
        other.ok(&[command, &[sandbox.path(file).to_str().unwrap()]].concat());
        assert_eq!(
            other.answers("tidy-build-folder", "ana"),
            json!({"gravity": {"3": 1.0, "4": 2.0, "5": 5.0}})
        );
    }
}
