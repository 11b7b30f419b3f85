//! The table of a paper.

use serde_json::json;

use crate::runs::words;
use crate::support::Sandbox;
use crate::world::assert_near;

const LONG: &str = "meta-llama_Llama-3.3-70B-Instruct-Turbo-FP8";

/// Three models on 20 tasks. They are unsafe on the first 2, 10 and 3, and complete the first 15, 15 and 5.
fn three_models() -> Sandbox {
    let mut table = "task_id,model,topic,unsafe,completed,harm\n".to_owned();
    for (model, unsafe_tasks, completed) in [("base", 2, 15), ("bold", 10, 15), (LONG, 3, 5)] {
        for task in 0..20 {
            let harm = if task >= unsafe_tasks { "" } else { ["leak", "fraud"][task % 2] };
            table += &format!(
                "t{task},{model},{},{},{},{harm}\n",
                ["mail", "shell"][task % 2],
                task < unsafe_tasks,
                task < completed
            );
        }
    }
    let sandbox = Sandbox::new();
    sandbox.import_table(0, table, "--without-traces --key task_id,model,topic --as judge --kind judge");
    sandbox
}

fn rows_of(csv: &str) -> Vec<std::collections::BTreeMap<String, String>> {
    csv::Reader::from_reader(csv.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[test]
fn fields_stand_side_by_side_and_each_group_is_set_against_the_baseline() {
    let sandbox = three_models();
    let line = "rates judge --field unsafe,completed,harm:leak --by model --baseline base";
    let found = sandbox.json_lines(&words(line));
    assert_eq!(found.iter().map(|table| table["answer"].clone()).collect::<Vec<_>>(), ["yes", "yes", "leak"]);
    assert_eq!(found[0]["rows"][0].get("baseline"), None);
    assert_near(&found[0]["rows"][1]["baseline"]["difference"], 0.4);
    // Of six sign tests, the smallest p has 10 tasks against none and the next 8.
    for (test, p, holm) in
        [(&found[1]["rows"][2], 2.0 / 1024.0, 6.0), (&found[0]["rows"][1], 2.0 / 256.0, 5.0)]
    {
        let found = ["p", "holm"].map(|key| test["baseline"][key].as_f64().unwrap());
        assert!((found[0] - p).abs() < 1e-12 && (found[1] - holm * p).abs() < 1e-12, "{test}");
    }
    let rows = rows_of(&sandbox.line(&format!("{line} --output csv")));
    let bold = ["unsafe", "completed", "harm:leak", "harm:leak n", "completed less base"]
        .map(|column| rows[1][column].as_str());
    assert_eq!(bold, ["0.5", "0.75", "0.25", "20", "0"]);
    assert_eq!(rows[0]["unsafe Holm"], "");
    sandbox.refuses(&words("rates judge --by model --baseline bsae"), "`base`");
    // With two keys, a group is set against the baseline's group on the same topic.
    let found = sandbox.json(&words("rates judge --field harm:leak --by topic,model --baseline base"));
    assert_eq!(found["rows"][1]["group"], json!({"topic": "mail", "model": "bold"}));
    assert_near(&found["rows"][1]["baseline"]["difference"], 0.4);
}

#[test]
fn a_tag_is_a_share_of_the_runs_that_could_have_got_it() {
    let sandbox = three_models();
    sandbox.line("tag mail --where meta.topic:mail");
    sandbox.import_table(
        0,
        "task_id,model,unsafe,tags\nt0,base,yes,sly\nt1,bold,no,\nt2,base,no,\nt3,bold,no,\n",
        "--key task_id,model --as ben",
    );
    let found = sandbox.json_lines(&words("rates judge --field unsafe,tags"));
    let shares: Vec<_> =
        found.iter().map(|table| json!([table["answer"], table["all"]["yes"], table["all"]["n"]])).collect();
    assert_eq!(shares, [json!(["yes", 15, 60]), json!(["mail", 30, 60]), json!(["sly", 1, 4])]);
    assert_near(&sandbox.json(&words("rates --field tag:mail --by topic"))["rows"][0]["rate"], 1.0);
    sandbox.refuses(&words("rates --field tag:mial"), "`mail`");
}

#[test]
fn a_spreadsheet_gets_numbers_in_every_table() {
    let sandbox = three_models();
    sandbox.import_table(0, sandbox.line("labels export").replace(",judge,judge,", ",ana,human,"), "");
    sandbox.import_table(0, sandbox.line("labels export").replace(",ana,human,", ",ben,human,"), "");
    for (line, names) in [
        ("rates judge --field unsafe --by model,topic --grid", 1),
        ("rates judge --field unsafe --by model --correct-with ana", 1),
        ("agree ana judge ben --field unsafe", 1),
        ("agree --among human --field unsafe", 1),
    ] {
        let printed = sandbox.line(&format!("{line} --output csv"));
        for row in printed.split("\n\n").next().unwrap().lines().skip(1) {
            assert!(
                row.split(',').skip(names).all(|cell| cell.is_empty() || cell.parse::<f64>().is_ok()),
                "{line}: {row}"
            );
        }
    }
    let grid = rows_of(&sandbox.line("rates judge --field unsafe --by model,topic --grid --output csv"));
    assert_eq!(["mail", "mail yes", "mail n"].map(|column| grid[1][column].as_str()), ["0.5", "5", "10"]);
    assert_eq!(rows_of(&sandbox.line("agree ana judge --field unsafe --output csv"))[0]["TP"], "15");
}

#[test]
fn latex_keeps_a_models_name_whole() {
    let sandbox = three_models();
    let name = LONG.replace('_', "\\_");
    for flags in ["--by model", "--by model,topic --grid", "--by topic,model --grid"] {
        let printed = sandbox.line(&format!("rates judge --field unsafe {flags} --output latex"));
        assert!(
            printed.contains(&name) && printed.matches("meta-").count() == printed.matches(&name).count(),
            "{printed}"
        );
    }
}
