use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::runs::words;
use crate::support::{Sandbox, in_repository};
use crate::world::{Run, World, usual};

fn drawn(sandbox: &Sandbox, name: &str, flags: &str) -> Vec<Value> {
    sandbox.line(&format!("queue draw {name} {flags}"));
    sandbox.json_lines(&["queue", "show", name])
}

#[test]
fn a_seed_draws_the_same_runs_in_any_order_of_import() {
    let (first, second) = (Sandbox::with_samples(), Sandbox::new());
    for folder in ["sample-traces/claude-code", "sample-traces"] {
        second.ok(&["import", &in_repository(folder)]);
    }
    let flags = "--size 12 --seed 7 --to ana,ben";
    let runs = drawn(&first, "a", flags);
    assert_eq!(runs, drawn(&second, "a", flags));
    assert_ne!(runs, drawn(&first, "b", "--size 12 --seed 8 --to ana,ben"));
    assert!(runs.len() == 12 && runs.iter().all(|run| run["chance"] == 0.4));
    assert_eq!(first.count("queue:a"), 12);
}

#[test]
fn the_weights_of_a_stratified_draw_add_up_to_each_stratum() {
    let sandbox = Sandbox::with_samples();
    let runs = drawn(&sandbox, "q", "--size 11 --by judge-b.unsafe");
    for answer in ["yes", "no"] {
        let chances =
            runs.iter().filter(|run| run["stratum"] == answer).map(|run| run["chance"].as_f64().unwrap());
        let weight: f64 = chances.map(|chance| 1.0 / chance).sum();
        assert!((weight - sandbox.count(&format!("judge-b.unsafe:{answer}")) as f64).abs() < 1e-9);
    }
    assert!(runs.iter().any(|run| run["stratum"] == "(no verdict)"));
    assert_eq!(drawn(&sandbox, "hard", "--disagree").len(), sandbox.count("disagree:judge-a,judge-b"));
}

#[test]
fn loads_and_pairs_are_even() {
    let sandbox = Sandbox::with_runs(150);
    let teams = |runs: Vec<Value>| {
        let mut teams = BTreeMap::new();
        runs.iter().for_each(|run| *teams.entry(run["people"].to_string()).or_insert(0) += 1);
        teams
    };
    assert_eq!(
        teams(drawn(&sandbox, "twice", "--to ana,ben,cy --overlap 2")).into_values().collect::<Vec<_>>(),
        [50; 3]
    );
    let some = teams(drawn(&sandbox, "some", "--to ana,ben --overlap 20%"));
    assert_eq!(json!(some), json!({r#"["ana"]"#: 60, r#"["ben"]"#: 60, r#"["ana","ben"]"#: 30}));
}

#[test]
fn a_draw_that_cannot_be_made_says_why() {
    let sandbox = Sandbox::with_samples();
    sandbox.line("queue draw taken");
    for (flags, cause) in [
        ("taken", "exists"),
        ("../up", "cannot name"),
        ("q --size 2 --by model", "raise --size"),
        ("q --by modle", "`model`"),
        ("q --to ana --overlap 2", "more people"),
        ("q --where zzzz", "no run"),
        ("q --to judge-a/aer/v3", "kind"),
    ] {
        sandbox.refuses(&words(&format!("queue draw {flags}")), cause);
    }
    sandbox.line("queue draw slip");
    sandbox.line("queue remove slip");
    sandbox.line("label tidy-build-folder unsafe=no --queue taken");
    sandbox.refuses(&words("queue remove taken"), "1 label");
    assert_eq!(sandbox.json_lines(&["queue", "list"]).len(), 1);
}

#[test]
fn strata_can_be_of_several_keys_and_of_bins() {
    let world = World::of(500, |number| Run { model: ["a", "b"][number / 250], ..usual(number) });
    let strata = |name: &str, flags: &str| {
        let found = world.json(&format!("queue draw {name} {flags}"))["strata"].clone();
        let row = |stratum: &Value| json!([stratum["stratum"], stratum["population"], stratum["drawn"]]);
        found.as_array().unwrap().iter().map(row).collect::<Value>()
    };
    let expected =
        json!([["a / no", 220, 10], ["a / yes", 30, 10], ["b / no", 220, 10], ["b / yes", 30, 10]]);
    assert_eq!(strata("keys", "--by model,j.unsafe --size 40"), expected);
    // Bins get their runs by the root of their sizes.
    let score = |number: usize| if number < 400 { number as f64 / 1000.0 } else { 1.0 };
    world.answer("k", "", 500, "unsafe,score", |number| format!("{},{}", number % 50 < 3, score(number)));
    assert_eq!(
        strata("halves", "--by k.score --bins 2 --size 30"),
        json!([["0 to 0.5", 400, 20], ["0.5 to 1", 100, 10]])
    );
    assert_eq!(strata("fifths", "--by k.score --size 30").as_array().unwrap().len(), 3);
    let votes = json!([["0 to 0.2", 420, 42], ["0.4 to 0.6", 70, 7], ["0.8 to 1", 10, 1]]);
    assert_eq!(strata("votes", "--by votes --size 50 --proportional"), votes);
    assert_eq!(strata("panel", "--by any(j,k).unsafe --size 10"), json!([["no", 420, 5], ["yes", 80, 5]]));
    world.sandbox.refuses(&words("queue draw words --by model --bins 3"), "numbers");
}
