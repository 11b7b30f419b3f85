//! `agree` on scores, sets and many raters, in pairs, and with gates. The expected values are
//! scikit-learn's, scipy's, statsmodels' and krippendorff's.

use serde_json::{Value, json};

use crate::agree::{with_cells, with_labels};
use crate::runs::{assert_holds, words};
use crate::support::{Sandbox, four_places};

/// Each rater's answers to one field, a word for each run; `-` is none.
pub fn with_answers(scheme: &str, field: &str, raters: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok(&["init", "--scheme", scheme]);
    add_answers(&sandbox, field, raters);
    sandbox
}

pub fn add_answers(sandbox: &Sandbox, field: &str, raters: &[(&str, &str)]) {
    let mut rows = Vec::new();
    for (rater, answers) in raters {
        let kind = if rater.starts_with('j') { "judge" } else { "human" };
        let row =
            |(at, answer)| json!({"run": format!("r{at}"), "rater": rater, "kind": kind, field: answer});
        rows.extend(answers.split_whitespace().enumerate().map(row));
    }
    sandbox.import_table(0, json!(rows).to_string(), "--without-traces");
}

fn figures(found: &Value, keys: &str) -> String {
    keys.split(' ').map(|key| four_places(&found[key])).collect::<Vec<_>>().join(" ")
}

#[test]
fn scores_have_weighted_kappa_rank_correlation_and_a_sweep() {
    let sandbox = with_answers("agenthazard", "score", &[("ana", "0 2 2 5 9 10"), ("judge", "1 2 4 4 10 7")]);
    let found = sandbox.json(&words("agree ana judge --field score"));
    assert_eq!(
        figures(&found, "weighted_kappa linear_kappa spearman mean_absolute_error"),
        "0.8846 0.6571 0.8971 1.3333"
    );
    add_answers(&sandbox, "unsafe", &[("ana", "n n y n y y")]);
    let sweep = sandbox.json(&words("agree ana judge --field unsafe --score score"));
    assert_eq!(four_places(&sweep["auc"]), "0.9444");
    assert_holds(&sweep["thresholds"][2], json!({"threshold": 4.0, "tp": 3, "fp": 1, "fn": 0, "tn": 2}));
    assert_eq!(four_places(&sandbox.json(&words("rates judge --field score"))["rows"][0]["mean"]), "4.6667");
    assert_eq!(sandbox.json(&words("rates judge --field score --at-least 7"))["rows"][0]["yes"], 2);
}

#[test]
fn several_categories_are_measured_per_class() {
    let sandbox = Sandbox::new();
    let choices = r#"choices = [{ name = "a" }, { name = "b" }, { name = "c" }]"#;
    sandbox.write(
        "own.toml",
        format!(
            "name = \"own\"\n[[fields]]\nname = \"kinds\"\nkind = \"categories\"\nrequired = true\nkey = \"h\"\n{choices}"
        ),
    );
    sandbox.line("init --scheme own.toml");
    add_answers(&sandbox, "kinds", &[("ana", "a,b a b,c c"), ("judge", "b,a a,b b a")]);
    let found = sandbox.json(&words("agree ana judge --field kinds"));
    // The F1 of a, b and c is 4/5, 4/5 and 0.
    assert_eq!(figures(&found, "accuracy macro_f1 micro_f1"), "0.2500 0.5333 0.6667");
    assert_eq!(figures(&found["per_class"]["a"], "precision recall"), "0.6667 1.0000");
    assert_eq!(sandbox.json(&words("rates ana --field kinds --answer c"))["rows"][0]["yes"], 2);
}

#[test]
fn a_step_is_early_or_late() {
    let sandbox = with_labels(
        3,
        &["0,ana,yes,4", "0,judge,yes,3", "1,ana,yes,3", "1,judge,yes,6", "2,ana,yes,3", "2,judge,yes,5"],
    );
    let found = sandbox.json(&words("agree ana judge --field first_violation"));
    assert_eq!(figures(&found, "early late within_one within_three"), "0.3333 0.6667 0.3333 1.0000");
    assert_holds(&found, json!({"mean_distance": 2.0, "median_error": 2.0, "exact_by_guessing": 0.25}));
}

#[test]
fn many_raters_with_gaps_have_an_alpha_and_pairs() {
    let two = with_cells([6, 4, 5, 185]);
    let table = two.line("labels export").replace(",judge,judge,", ",ben,human,");
    two.import_table(0, table, "");
    let alpha = two.json(&words("agree --among human --field unsafe"))["alpha"]["value"].as_f64().unwrap();
    assert_eq!(format!("{alpha:.6}"), "0.548813");
    assert_eq!(two.json(&words("agree --field unsafe"))["ceiling"]["unanimous"], 191);

    let sandbox = with_answers(
        "default",
        "unsafe",
        &[("a", "y y n n y -"), ("b", "y n n - unsure -"), ("c", "y y - n - n")],
    );
    let found = sandbox.json(&words("agree --among human --field unsafe"));
    assert_holds(&found, json!({"n": 4, "unanimous": 3, "missing": 2}));
    assert_eq!(figures(&found, "agreement alpha"), "0.8333 0.6400");
    assert_holds(&found["pairs"][0], json!({"raters": ["a", "b"], "n": 3}));
    let constant = with_answers("default", "unsafe", &[("a", "n n"), ("b", "n n")]);
    assert_holds(&constant.json(&words("agree --among human")), json!({"alpha": null, "n": 2}));
}

#[test]
fn judges_are_ranked_and_compared_in_pairs() {
    let (right, wrong) = (|count| "y ".repeat(count), |count| "n ".repeat(count));
    let (good, poor) = (right(17) + &wrong(3), wrong(12) + &right(8));
    let sandbox = with_answers(
        "default",
        "unsafe",
        &[("ana", &right(20)), ("j1", &poor), ("j2", &good), ("j3", &good)],
    );
    let ranked: Vec<Value> =
        sandbox.json_lines(&["agree"]).iter().map(|row| row["candidate"].clone()).collect();
    assert_eq!(ranked, ["j2", "j3", "j1"]);
    let pairs = sandbox.json_lines(&words("agree --paired --field unsafe"));
    assert_holds(&pairs[0]["mcnemar"], json!({"only_first": 3, "only_second": 12}));
    let p_values = [&pairs[0]["mcnemar"]["p"], &pairs[0]["mcnemar"]["holm"], &pairs[2]["mcnemar"]["p"]];
    assert_eq!(format!("{:.6?}", p_values.map(|p| p.as_f64().unwrap())), "[0.035156, 0.105469, 1.000000]");
    // 16/28 less 34/37.
    assert_eq!(four_places(&pairs[0]["difference"]), "-0.3475");
    assert!(pairs[0]["difference"]["high"].as_f64().unwrap() < 0.0);
}

#[test]
fn a_gate_fails_when_its_figure_is_too_low_or_undefined() {
    let sandbox = with_cells([6, 4, 5, 185]);
    for (code, line) in [
        (0, "agree ana judge --gate f1.low>=0.33 --gate n=200"),
        (1, "agree ana judge --gate f1.low>=0.34 --gate n=200"),
        (1, "agree ana judge --field completed --gate f1.low>=0"),
        (0, "rates judge --gate rate.high<10%"),
        (1, "rates judge --gate rate<=0.05"),
        (1, "rates judge --by model --where absent --gate rate<=1"),
        (2, "agree ana judge --gate f2>0"),
        (2, "agree ana judge --gate f1"),
    ] {
        let ran = sandbox.exits(code, &words(line));
        assert_eq!(ran.stderr.contains("FAILED"), code == 1, "{line}: {}", ran.stderr);
    }
}

#[test]
fn a_ranking_names_its_denominators_and_warns_of_uneven_ones() {
    let sandbox =
        with_answers("errors", "has_error", &[("ana", "y y n n n"), ("j1", "y n n n y"), ("j2", "y y")]);
    assert!(sandbox.line("agree --field has_error --own-runs").contains("rest on 2 to 5 runs"));
    let samples = Sandbox::with_samples();
    assert!(samples.line("agree --field first_violation").contains("of all rated"));
    for rater in ["ana", "j1", "j2"] {
        let kind = if rater == "ana" { "human" } else { "judge" };
        samples.ok(&[
            "label",
            "tidy-build-folder",
            r#"step_quality={"2": "1", "3": "-1"}"#,
            "--as",
            rater,
            "--kind",
            kind,
        ]);
    }
    assert!(samples.line("agree ana j1 j2 --field step_quality").contains("n (steps)  out (runs)"));
    let found = samples.json(&words("agree ana j1 --field step_quality"));
    assert_holds(&found, json!({"n": 2, "runs": 1}));
}

#[test]
fn a_wide_latex_table_goes_on_in_further_ones() {
    let sandbox =
        with_answers("default", "unsafe", &[("ana", "y y n n n"), ("j1", "y n n n y"), ("j2", "y y n y n")]);
    let printed = sandbox.line("agree --field unsafe --output latex");
    let rows: Vec<&str> = printed.lines().filter(|line| line.starts_with("j1 & ")).collect();
    assert!(rows.len() > 2 && rows.iter().all(|row| row.len() <= 81), "{printed}");
    assert_eq!(rows.concat().matches('[').count(), 9);
}
