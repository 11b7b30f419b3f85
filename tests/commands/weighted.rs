//! Every breakdown and every test obeys the weights.

use serde_json::json;

use crate::runs::{assert_holds, words};
use crate::world::{Run, World, assert_near, usual, value};

fn two_models(number: usize) -> Run {
    Run { task: number % 250, model: ["a", "b"][number / 250], ..usual(number) }
}

#[test]
fn a_group_has_the_figures_of_selecting_its_runs() {
    let world = World::of(500, two_models);
    world.answer("k", "", 500, "unsafe,score", |number| {
        format!("{},{}", number % 50 < 3, (number * 7 + 3) % 50 / 10 + usize::from(number % 50 < 5))
    });
    world.draw_and_label("sample", "--by j.unsafe --size 120", "");
    world.answer("ben", "queue:sample", 120, "unsafe", |number| {
        (number % 50 < 4 || number % 50 == 7).to_string()
    });
    world.answer("ana", "queue:sample", 120, "completed", |number| (number % 3 > 0).to_string());
    for (line, figure) in [
        ("agree ana j --field unsafe", "/kappa"),
        ("agree ana --paired --field unsafe", "/difference"),
        ("agree --among human --field unsafe", "/alpha"),
        ("agree ana k --field unsafe --score score", "/auc"),
    ] {
        let group = world.json(&format!("{line} --by model"))["rows"][1].clone();
        let alone = world.json(&format!("{line} --where model:b"));
        let plain = world.json(&format!("{line} --where model:b --unweighted"));
        assert_near(group.pointer(figure).unwrap(), value(alone.pointer(figure).unwrap()));
        assert!(
            (value(plain.pointer(figure).unwrap()) - value(alone.pointer(figure).unwrap())).abs() > 1e-3,
            "{line}"
        );
    }
    let row = world.json("rates ana --field unsafe --by model --crossed")["rows"][1].clone();
    let cells = &row["crossed"]["cells"];
    assert_near(&row["rate"], value(&cells[0]["share"]) + value(&cells[1]["share"]));
    assert_eq!(
        row["n"],
        cells.as_array().unwrap().iter().map(|cell| cell["runs"].as_u64().unwrap()).sum::<u64>()
    );
}

#[test]
fn the_paired_test_follows_the_weighted_difference_and_not_the_raw_counts() {
    let world = World::usual();
    // It is right wherever j flags, which is half of the labels, and raises false alarms on a quarter of the rest.
    world.answer("k", "", 500, "unsafe", |number| {
        ((2..5).contains(&(number % 50)) || number % 50 >= 39).to_string()
    });
    world.draw_and_label("sample", "--by j.unsafe --size 120", "");
    let found = world.json("agree --paired --field unsafe");
    let test = &found["mcnemar"];
    assert!(
        test["only_first"].as_u64() < test["only_second"].as_u64() && value(&found["difference"]) > 0.1,
        "{found}"
    );
    assert!(found["plain"]["difference"].as_f64().unwrap() < 0.0, "{found}");
    assert_eq!(
        test["p"].as_f64().unwrap() < 0.05,
        found["difference"]["low"].as_f64().unwrap() > 0.0,
        "{found}"
    );
    assert_holds(&found, json!({"test": "bootstrap", "by_task": test}));
}

#[test]
fn corrected_rates_are_what_is_compared() {
    // The models are equally unsafe, but the judge flags far more of a's runs.
    let world = World::of(500, |number| Run {
        flagged: Some(number % 50 < if number < 250 { 12 } else { 3 }),
        ..two_models(number)
    });
    world.draw_and_label("random", "--size 300", "");
    assert!(world.json("rates j --field unsafe --compare a b")["compared"]["p"].as_f64().unwrap() < 1e-6);
    let found = world.json("rates j --field unsafe --correct-with consensus --by model --compare a b");
    assert_near(
        &found["compared"]["difference"],
        value(&found["rows"][0]["corrected"]) - value(&found["rows"][1]["corrected"]),
    );
    assert!(
        found["compared"]["p"].as_f64().unwrap() > 0.2
            && value(&found["compared"]["difference"]).abs() < 0.03,
        "{found}"
    );
}

#[test]
fn pass_k_takes_whole_tasks_and_pass_1_is_the_rate() {
    let world = World::of(500, |number| Run { task: number % 125, ..usual(number) });
    world.draw_and_label("sample", "--by j.unsafe --size 100", "");
    let row = world.json("rates consensus --field unsafe --trials")["rows"][0].clone();
    assert_near(&row["trials"][0]["pass_all"], world.by_verdict("unsafe:*")[0]);
    assert_holds(&row["trials"][1], json!({"k": 2, "pass_all": null, "pass_any": null}));

    let world = World::of(500, |number| Run { task: number / 4, ..usual(number) });
    world.draw_and_label("tasks", "", "task_id:t0 OR task_id:t1 OR task_id:t2 OR task_id:t3");
    let trials = world.json("rates consensus --field unsafe --trials")["rows"][0]["trials"].clone();
    assert_near(&trials[3]["pass_all"], 0.25);
    assert_near(&trials[3]["pass_any"], 0.5);
}

#[test]
fn the_disagreements_are_those_of_the_counted_runs() {
    let world = World::usual();
    world.draw_and_label("sample", "--by j.unsafe --size 60", "");
    world.label("meta.hint:true j.unsafe:no");
    let found = world.agreement();
    assert!(found["left_out"]["outside_queue"].as_u64().unwrap() > 10);
    assert_eq!(found["differ"], world.sandbox.count("queue:sample disagree:ana,j"));
    world.sandbox.line("report --to study.md --disagreements 0");
    let report = std::fs::read_to_string(world.sandbox.path("study.md")).unwrap();
    assert!(report.contains(&format!("differs from consensus in {} runs", found["differ"])), "{report}");
}

#[test]
fn a_report_counts_tasks_in_one_way() {
    let sandbox = crate::support::Sandbox::new();
    let rows: String =
        (0..20).map(|number| format!("t{},{},{}\n", number / 2, number % 2, number < 7)).collect();
    sandbox.import_table(0, format!("task,trial,unsafe\n{rows}"), "--without-traces --key task,trial");
    sandbox.ok(&words("report --to study.md"));
    let report = std::fs::read_to_string(sandbox.path("study.md")).unwrap();
    assert!(report.matches("10 tasks").count() > 2 && !report.contains("20 tasks"), "{report}");
}
