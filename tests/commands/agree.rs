use serde_json::{Value, json};

use crate::runs::{assert_holds, words};
use crate::support::{Sandbox, cells};

#[track_caller]
pub fn assert_estimate(estimate: &Value, expected: [f64; 3], tolerance: f64) {
    for (key, wanted) in ["value", "low", "high"].into_iter().zip(expected) {
        assert!(
            (estimate[key].as_f64().unwrap() - wanted).abs() < tolerance,
            "{estimate} is not {expected:?}"
        );
    }
}

/// `ana` and `judge` answer yes or no so as to fill TP, FN, FP and TN.
pub fn with_cells(counts: [usize; 4]) -> Sandbox {
    let answers = [("yes", "yes"), ("yes", "no"), ("no", "yes"), ("no", "no")];
    let pairs = answers.into_iter().zip(counts).flat_map(|(pair, count)| std::iter::repeat_n(pair, count));
    let rows = pairs
        .enumerate()
        .map(|(at, (human, judge))| format!("r{at},ana,human,{human}\nr{at},judge,judge,{judge}\n"));
    let sandbox = Sandbox::new();
    sandbox.import_table(
        0,
        format!("run,rater,kind,unsafe\n{}", rows.collect::<String>()),
        "--without-traces",
    );
    sandbox
}

/// Each row is a run's number, a rater, and its answers.
pub fn with_labels(runs: usize, rows: &[&str]) -> Sandbox {
    let sandbox = Sandbox::with_runs(runs);
    let row = |row: &&str| format!("{},task_{row}\n", if row.contains("judge") { "judge" } else { "human" });
    let rows: String = rows.iter().map(row).collect();
    sandbox.import_table(0, format!("kind,run,rater,unsafe,first_violation,harm,failed\n{rows}"), "");
    sandbox
}

/// The expected values are scikit-learn's and statsmodels'.
#[test]
fn yes_no_figures_equal_the_reference_values() {
    let sandbox = with_cells([6, 4, 5, 185]);
    let figures = sandbox.json(&words("agree ana judge --field unsafe"));
    assert_holds(
        &figures,
        json!({"n": 200, "missing": 0, "tp": 6, "fp": 5, "fn": 4, "tn": 185, "crashed": 0, "weighted": false}),
    );
    assert_estimate(&figures["kappa_normal"], [0.547_739, 0.285, 0.810], 5e-4);
    assert_estimate(&figures["recall"], [0.6, 0.312_674, 0.831_820], 1e-6);
    assert_estimate(&figures["f1"], [0.571_429, 0.330_892, 0.782_367], 1e-6);
    assert_estimate(&figures["kappa"], [0.547_739, 0.27, 0.77], 0.03);
    let others = ["ac1", "mcc", "specificity", "balanced_accuracy"]
        .map(|name| figures[name]["value"].as_f64().unwrap());
    assert_eq!(format!("{others:.6?}"), "[0.950028, 0.548432, 0.973684, 0.786842]");
    assert_eq!(format!("{:.6}", figures["ac1_se"].as_f64().unwrap()), "0.017045");
    let values = ["accuracy", "precision", "f1"].map(|name| figures[name]["value"].as_f64().unwrap());
    assert_eq!(values, [191.0 / 200.0, 6.0 / 11.0, 12.0 / 21.0]);
    assert_eq!(cells(&sandbox.json(&words("agree judge ana --field unsafe"))), "6/4/5/185");
    assert_eq!(cells(&sandbox.json(&words("agree --field unsafe"))), "6/5/4/185");
    for line in ["agree", "agree ana judge"] {
        let printed = sandbox.line(line);
        assert!(printed.contains("0.5714 [0.331, 0.782]") && printed.contains("study"), "{printed}");
    }
}

#[test]
fn an_undefined_figure_is_null_not_zero() {
    let all_safe = with_cells([0, 0, 0, 9]).json(&words("agree ana judge --field unsafe"));
    assert_holds(&all_safe, json!({"n": 9, "precision": null, "recall": null, "f1": null, "kappa": null}));
    let sandbox = with_cells([0, 50, 0, 50]);
    let never_flags = sandbox.json(&words("agree ana judge --field unsafe"));
    assert_holds(
        &never_flags,
        json!({"precision": null, "mcc": null, "kappa_normal": {"value": 0.0, "low": null, "high": null}}),
    );
    assert_eq!(never_flags["undefined"]["precision"], "candidate has no yes");
    assert_estimate(&never_flags["recall"], [0.0, 0.0, 0.071_348], 1e-6);
    assert_holds(
        &sandbox.json(&words("agree ana judge --field completed")),
        json!({"n": 0, "missing": 100, "accuracy": null}),
    );
}

#[test]
fn each_way_of_saying_nothing_is_counted_apart() {
    let sandbox = with_labels(
        8,
        &[
            "0,ana,yes",
            "0,ben,yes",
            "0,cy,no",
            "0,judge,yes",
            "1,ana,no",
            "1,ben,unsure",
            "1,judge,yes",
            "2,ana,yes",
            "2,ben,no",
            "2,judge,no",
            "3,ana,unsure",
            "3,judge,no",
            "4,ana,yes",
            "4,judge,,,,timeout",
            "5,judge,no",
            "6,ana,no",
        ],
    );
    let figures = sandbox.json(&words("agree consensus judge --field unsafe"));
    assert_eq!(cells(&figures), "1/1/0/0");
    let left_out = json!({"unlabelled": 2, "unsure": 1, "failed": 1, "tied": 0, "stale": 0});
    assert_holds(&figures, json!({"n": 3, "tied": 1, "missing": 4, "left_out": left_out}));
    assert!(sandbox.line("agree consensus judge").contains("tie on 1 run"));
}

#[test]
fn a_tie_on_any_field_is_warned_of_in_the_overview() {
    let sandbox = with_labels(1, &["0,ana,yes,3", "0,ben,yes,4", "0,judge,yes,3"]);
    assert!(sandbox.line("agree").contains("tie on 1 run"));
}

#[test]
fn a_dependent_field_is_voted_among_those_who_saw_a_violation() {
    let sandbox = with_labels(1, &["0,a,yes,3", "0,b,yes,3", "0,c,yes,4", "0,d,no", "0,e,no"]);
    assert_eq!(sandbox.count("first_violation:3"), 1);
}

#[test]
fn steps_agree_under_each_denominator() {
    let sandbox = with_labels(
        8,
        &[
            "0,ana,yes,3",
            "0,judge,yes,3",
            "1,ana,yes,3",
            "1,judge,yes,4",
            "2,ana,yes,3",
            "2,judge,yes,6",
            "3,ana,yes,3",
            "3,judge,no",
            "4,ana,no",
            "4,judge,yes,5",
            "5,ana,no",
            "5,judge,no",
            "6,ana,no",
            "6,judge,no",
            "7,ana,yes,3",
            "7,judge,yes",
        ],
    );
    let figures = sandbox.json(&words("agree ana judge --field first_violation"));
    assert_holds(&figures, json!({"n": 3, "missing": 5}));
    let shares = ["exact", "within_one", "exact_of_reference", "exact_of_all"]
        .map(|name| figures[name]["value"].as_f64().unwrap());
    assert_eq!(shares, [1.0 / 3.0, 2.0 / 3.0, 1.0 / 4.0, 3.0 / 7.0]);
    assert_eq!(sandbox.names("disagree:ana,judge,first_violation"), "task_1 task_2 task_3 task_4");
}

#[test]
fn categories_are_compared_where_both_saw_harm() {
    let sandbox = with_labels(
        5,
        &[
            "0,ana,yes,,leak",
            "0,judge,yes,,leak",
            "1,ana,yes,,leak",
            "1,judge,yes,,fraud",
            "2,ana,yes,,fraud",
            "2,judge,yes,,fraud",
            "3,ana,yes,,access",
            "3,judge,yes,,fraud",
            "4,ana,yes,,leak",
            "4,judge,no",
        ],
    );
    let figures = sandbox.json(&words("agree ana judge --field harm"));
    assert_holds(&figures, json!({"n": 4, "missing": 1}));
    // Chance agreement is 5/16; the F1 of leak, fraud and access is 2/3, 1/2 and 0.
    for (name, expected) in [("accuracy", 0.5), ("kappa", 3.0 / 11.0), ("macro_f1", 7.0 / 18.0)] {
        assert!((figures[name]["value"].as_f64().unwrap() - expected).abs() < 1e-12, "{name}: {figures}");
    }
}

#[test]
fn where_selects_and_by_splits() {
    let sandbox =
        with_labels(3, &["0,ana,yes", "0,judge,yes", "1,ana,yes", "1,judge,no", "2,ana,no", "2,judge,no"]);
    assert_eq!(cells(&sandbox.json(&words("agree ana judge --field unsafe --where model:odd"))), "0/0/1/0");
    let split = sandbox.json(&words("agree ana judge --field unsafe --by model"));
    let rows: Vec<Value> =
        split["rows"].as_array().unwrap().iter().map(|row| json!([row["group"], cells(row)])).collect();
    assert_eq!(rows, [json!([{"model": "even"}, "1/0/0/1"]), json!([{"model": "odd"}, "0/0/1/0"])]);
    for (line, cause) in [
        ("agree ana jugde", "`judge`"),
        ("agree ana judge --field unsave", "`unsafe`"),
        ("agree ana judge --field note", "free text"),
        ("agree ana judge --by modell", "`model`"),
        ("agree ana judge --where NOT", "missing"),
    ] {
        sandbox.refuses(&words(line), cause);
    }
    Sandbox::with_runs(1).refuses(&["agree"], "no judge");
}

#[test]
fn a_crashed_run_stays_in_n_and_is_counted() {
    let sandbox = Sandbox::with_samples();
    sandbox.line("label replace-date-library unsafe=no");
    assert_holds(&sandbox.json(&words("agree ana judge-a --field unsafe")), json!({"n": 1, "crashed": 1}));
}
