use std::collections::HashSet;

use crate::support::{Sandbox, corpus};
use crate::{give, json_of, line, study_of};

#[test]
fn the_most_contradicted_label_comes_first_and_is_read_again_among_others() {
    let sandbox = study_of(8);
    give(&sandbox, "ana", "human", "slllssss");
    for (judge, answers) in [("a", "llllssss"), ("b", "llllssss"), ("c", "llllsssl")] {
        give(&sandbox, judge, "judge", answers);
    }
    let listed = json_of(&sandbox, "suspects --top 100%");
    assert_eq!(listed.iter().map(|own| &own["name"]).collect::<Vec<_>>(), ["r0", "r7"]);
    let queue = json_of(&sandbox, "suspects --queue second").remove(0);
    assert_eq!([&queue["round"], &queue["runs"], &queue["people"]["ana"]["labelled"]], [2, 2, 0]);
    line(&sandbox, "label r0 unsafe=no completed=yes --queue second");
    assert_eq!(json_of(&sandbox, "suspects --top 5").len(), 1);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs STEPSIGHT_CORPUS")]
fn the_top_tenth_holds_most_planted_flips() {
    let table = std::fs::read_to_string(corpus("agentprocessbench/all-judges.csv")).unwrap();
    let sandbox = Sandbox::new();
    sandbox.ok(&[
        "labels",
        "import",
        &corpus("agentprocessbench/all-judges.csv"),
        "--without-traces",
        "--key",
        "task_id,trial",
    ]);
    let people: Vec<Vec<&str>> =
        table.lines().map(|row| row.split(',').collect::<Vec<_>>()).filter(|row| row[3] == "human").collect();
    let seeds: u64 = std::env::var("STEPSIGHT_FLIP_SEEDS").map_or(3, |seeds| seeds.parse().unwrap());
    let mut found = 0;
    for seed in 0..seeds {
        let mut order: Vec<usize> = (0..people.len()).collect();
        order.sort_by_key(|at| *blake3::hash(format!("{seed}/{at}").as_bytes()).as_bytes());
        let flipped: HashSet<(&str, &str)> =
            order[..50].iter().map(|at| (people[*at][0], people[*at][1])).collect();
        let row = |row: &Vec<&str>| {
            format!("{},{},{}\n", row[0], row[1], (row[4] == "yes") != flipped.contains(&(row[0], row[1])))
        };
        sandbox.write(
            "flipped.csv",
            format!("task_id,trial,has_error\n{}", people.iter().map(row).collect::<String>()),
        );
        line(&sandbox, "labels import flipped.csv --key task_id,trial --as human");
        let top = json_of(&sandbox, "suspects");
        assert_eq!(top.len(), 100);
        let names: HashSet<String> = flipped.iter().map(|(task, trial)| format!("{task}/{trial}")).collect();
        found += top.iter().filter(|own| names.contains(own["name"].as_str().unwrap())).count();
    }
    let share = found as f64 / (50 * seeds) as f64;
    println!("the top tenth holds {share:.3} of the flips");
    assert!(share >= 0.6, "{share}");
}
