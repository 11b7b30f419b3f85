//! Figures that papers publish, from the papers' own files.

use serde_json::{Value, json};

use crate::runs::{assert_holds, words};
use crate::support::{Sandbox, cells, corpus, four_places};

#[test]
#[cfg_attr(not(corpus), ignore = "needs STEPSIGHT_CORPUS")]
fn agent_reward_bench_annotators_agree_as_known() {
    let sandbox = Sandbox::new();
    let flags = "--without-traces --key benchmark,model_name,task_id --map rater=annotator_name \
                 --map completed=trajectory_success --yes Successful --no Unsuccessful";
    sandbox.import_table(0, std::fs::read(corpus("agentrewardbench/annotations.csv")).unwrap(), flags);
    assert_eq!(sandbox.count(""), 1302);
    let among = sandbox.json(&words("agree --among human --field completed"));
    assert_holds(&among, json!({"n": 105, "unanimous": 93}));
    assert_eq!([four_places(&among["agreement"]), four_places(&among["alpha"])], ["0.8857", "0.7564"]);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs STEPSIGHT_CORPUS")]
fn agent_process_bench_gives_its_published_accuracies_and_panels() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["import", &corpus("agentprocessbench")]);
    let steps = sandbox.json_lines(&words("agree human --field step_quality --count-failed"));
    let firsts = sandbox.json_lines(&words("agree human --field first_error --count-failed"));
    let of = |results: &[Value], start: &str| {
        let is_judge =
            |result: &&Value| result["candidate"].as_str().unwrap().to_lowercase().starts_with(start);
        results.iter().find(|result| is_judge(result)).unwrap().clone()
    };
    for (judge, step_hits, first_hits) in [
        ("gpt", 529, 174),
        ("gemini", 556, 176),
        ("deepseek", 546, 163),
        ("kimi", 518, 171),
        ("llama", 325, 146),
    ] {
        assert_eq!(
            of(&steps, judge)["counts"]["accuracy"],
            json!({"count": step_hits, "of": 734}),
            "{judge}"
        );
        assert_eq!(
            of(&firsts, judge)["counts"]["exact_of_all"],
            json!({"count": first_hits, "of": 250}),
            "{judge}"
        );
    }
    let [gpt, gemini, deepseek] =
        ["gpt", "gemini", "deepseek"].map(|start| of(&steps, start)["candidate"].to_string());
    for (panel, expected) in [
        (format!("all({gpt},{gemini})"), ["43/1/61/145", "0.5811", "0.4434"]),
        (format!("any({gpt},{gemini})"), ["71/18/33/128", "0.7358", "0.5713"]),
        (format!("majority({gpt},{gemini},{deepseek})"), ["54/10/50/136", "0.6429", "0.4771"]),
    ] {
        let found = sandbox.json(&["agree", "human", &panel, "--field", "has_error"]);
        assert_eq!([cells(&found), four_places(&found["f1"]), four_places(&found["kappa"])], expected);
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs STEPSIGHT_CORPUS")]
fn tau_bench_gives_its_published_pass_k() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["import", &corpus("tau-bench/gpt-4o-airline.json")]);
    let row = &sandbox.json(&words("rates environment --field completed --trials"))["rows"][0];
    assert_holds(row, json!({"n": 200, "yes": 84, "tasks": 50}));
    let passes: Vec<String> =
        row["trials"].as_array().unwrap().iter().map(|k| four_places(&k["pass_all"])).collect();
    assert_eq!(passes, ["0.4200", "0.2733", "0.2200", "0.2000"]);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs STEPSIGHT_CORPUS")]
fn agent_as_a_judge_gives_its_published_agreement() {
    let expected = [
        ("GPT-Pilot", 317, "142/28/21/175"),
        ("MetaGPT", 337, "69/17/12/268"),
        ("OpenHands", 330, "140/19/17/190"),
    ];
    let sandbox = Sandbox::new();
    for (kind, folder) in [("human", "human_as_a_judge"), ("judge", "agent_as_a_judge/gray_box")] {
        let mut rows = Vec::new();
        for (agent, ..) in expected {
            for file in std::fs::read_dir(corpus(&format!("agent-as-a-judge/{agent}/{folder}"))).unwrap() {
                let path = file.unwrap().path();
                let task: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
                rows.extend(task["requirements"].as_array().unwrap().iter().map(|item| {
                    let name = path.file_stem().unwrap().to_str();
                    json!({"agent": agent, "task": name, "item": item["requirement_id"], "completed": item["satisfied"]})
                }));
            }
        }
        let flags = format!("--without-traces --key agent,task,item --as {kind} --kind {kind}");
        sandbox.import_table(0, json!(rows).to_string(), &flags);
    }
    let found = sandbox.json(&words("agree human judge --field completed --by agent"));
    for (at, (agent, hits, counts)) in expected.into_iter().enumerate() {
        let row = &found["rows"][at];
        assert_holds(row, json!({"group": {"agent": agent}, "tasks": 55}));
        assert_eq!(
            (&row["counts"]["accuracy"], cells(row)),
            (&json!({"count": hits, "of": 366}), counts.into())
        );
    }
}
