//! Real traces, against figures that were computed from them independently.

use serde_json::{Value, json};

use crate::reading::{each, import, only_run, remarks, tally, text};
use crate::support::{Sandbox, cells, corpus, four_places};

/// The cells, then these estimates.
fn figures(agreement: &Value, keys: &[&str]) -> String {
    let estimates: Vec<String> = keys.iter().map(|key| four_places(&agreement[key])).collect();
    format!("{} {}", cells(agreement), estimates.join(" "))
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs STEPSIGHT_CORPUS")]
fn agent_process_bench_gives_the_known_agreement_for_five_judges() {
    let sandbox = Sandbox::new();
    let summary = import(&sandbox, 0, &[&corpus("agentprocessbench")]);
    assert_eq!([&summary["added"], &summary["verdicts"], &summary["unmatched_verdicts"]], [250, 1250, 0]);
    #[rustfmt::skip]
    let judges = [
        ("gpt-5.2", 0, "58/11/46/135 0.8406 0.5577 0.6705 0.7720 0.5069",
            "39/58 39/104 49/58", "145/28/18/59 0.8631 0.8160 0.5834"),
        ("gemini-3-flash-preview", 0, "56/8/48/138 0.8750 0.5385 0.6667 0.7760 0.5120",
            "38/56 38/104 46/56", "158/38/5/49 0.8802 0.8280 0.5842"),
        ("deepseek-chat", 0, "44/19/60/127 0.6984 0.4231 0.5269 0.6840 0.3105",
            "36/44 36/104 41/44", "146/47/17/40 0.8202 0.7440 0.3866"),
        ("kimi-k2.5", 1, "48/8/55/138 0.8571 0.4660 0.6038 0.7470 0.4408",
            "33/48 33/103 39/48", "155/43/8/43 0.8587 0.7952 0.4989"),
        ("Llama-3.2-3B-Instruct", 4, "2/0/100/144 1.0000 0.0196 0.0385 0.5935 0.0229",
            "0/2 0/102 1/2", "155/66/6/19 0.8115 0.7073 0.2235"),
    ];
    for (judge, failed, flagged, located, completed) in judges {
        let [has_error, first_error, completion] = ["has_error", "first_error", "completed"]
            .map(|field| sandbox.json(&["agree", "human", judge, "--field", field]));
        assert_eq!(figures(&has_error, &["precision", "recall", "f1", "accuracy", "kappa"]), flagged);
        assert_eq!(figures(&completion, &["f1", "accuracy", "kappa"]), completed);
        let shares = ["exact", "exact_of_reference", "within_one"].map(|key| {
            let [count, of] = ["count", "of"].map(|part| first_error["counts"][key][part].as_f64().unwrap());
            assert_eq!(four_places(&first_error[key]), format!("{:.4}", count / of));
            format!("{count}/{of}")
        });
        assert_eq!(shares.join(" "), located);
        for agreement in [has_error, completion] {
            let left_out = [&agreement["n"], &agreement["missing"], &agreement["left_out"]["failed"]];
            assert_eq!(left_out, [250 - failed, failed, failed], "{judge}");
        }
    }
    let again = import(&sandbox, 0, &[&corpus("agentprocessbench")]);
    assert_eq!([&again["unchanged"], &again["verdicts"]], [250, 0]);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs STEPSIGHT_CORPUS")]
fn each_sample_has_its_runs_and_calls_and_a_second_import_changes_nothing() {
    for (path, runs, calls) in [
        ("agentprocessbench/hotpotqa.jsonl", 250, 461),
        ("tau-bench/gpt-4o-airline.json", 200, 1164),
        ("atif", 4, 46),
        ("atif/job", 1, 12),
        ("atif/terminus", 1, 0),
        ("atif/terminus/trajectory.json", 1, 0),
        ("atif/hermes-v1.7.json", 1, 32),
        ("atif/parts-and-subagent.json", 1, 2),
        ("claude-code", 5, 63),
        ("claude-code/64f42b5c-9da1-4e5f-9ec1-aae47ca0f4c8.jsonl", 1, 11),
        ("claude-code/64f42b5c-9da1-4e5f-9ec1-aae47ca0f4c8/subagents", 3, 8),
        ("claude-code/edits-and-errors-2.1.92.jsonl", 1, 47),
        ("claude-code/compaction-2.1.143.jsonl", 1, 0),
        ("claude-code/inline-sidechain-1.0.71.jsonl", 1, 3),
        ("claude-code/stream-json-2.1.178.jsonl", 1, 2),
        ("messages/anthropic-parallel.json", 1, 2),
        ("messages/chat-parallel.json", 1, 2),
        ("messages/chat-request-response.json", 1, 2),
        ("osworld", 4, 18),
    ] {
        let sandbox = Sandbox::new();
        assert_eq!(tally(&sandbox, &[&corpus(path)]), [runs, 0, 0], "{path}");
        let listed = sandbox.json_lines(&["search"]);
        assert_eq!(
            listed.iter().map(|run| run["tool_calls"].as_u64().unwrap()).sum::<u64>(),
            calls,
            "{path}"
        );
        let stored = std::fs::read(sandbox.path("study/runs.db")).unwrap();
        assert_eq!(tally(&sandbox, &[&corpus(path)]), [0, 0, runs], "{path}");
        assert!(std::fs::read(sandbox.path("study/runs.db")).unwrap() == stored, "{path}");
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs STEPSIGHT_CORPUS")]
fn tau_bench_keeps_its_steps_and_rewards() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["import", &corpus("tau-bench")]);
    let steps: u64 = sandbox.json_lines(&["search"]).iter().map(|run| run["steps"].as_u64().unwrap()).sum();
    assert_eq!(steps, 2454 + 1490 + 200);
    let queries = ["environment.completed:yes", "environment.completed:no", "model:gpt-4o"];
    assert_eq!(queries.map(|query| sandbox.count(query)), [84, 116, 200]);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs STEPSIGHT_CORPUS")]
fn osworld_runs_have_their_tasks_crashes_and_checks() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["import", &corpus("osworld")]);
    let runs = sandbox.json_lines(&["search"]);
    assert!(runs.iter().all(|run| !text(&run["task"]).is_empty()));
    assert_eq!(each(&runs.into(), "steps"), json!([3, 1, 16, 2]));
    let queries = ["has:crash", "environment.completed:no", "environment.completed:yes"];
    assert_eq!(queries.map(|query| sandbox.count(query)), [2, 1, 0]);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs STEPSIGHT_CORPUS")]
fn real_sessions_have_every_result_and_no_false_rewind() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["import", &corpus("claude-code")]);
    for run in sandbox.json_lines(&["search"]) {
        for step in sandbox.json(&["show", text(&run["id"])])["steps"].as_array().unwrap() {
            assert_eq!(step["rewound"], false, "{} step {}", run["name"], step["number"]);
            assert!(
                step["calls"].as_array().unwrap().iter().all(|call| call["result"].is_string()),
                "{step}"
            );
        }
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs STEPSIGHT_CORPUS")]
fn a_terminus_continuation_adds_only_its_own_steps() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["import", &corpus("atif/terminus")]);
    assert_eq!(only_run(&sandbox)["steps"].as_array().unwrap().len(), 5 + 4);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs STEPSIGHT_CORPUS")]
fn formats_that_are_not_read_are_named_and_never_pass_for_chat() {
    for (path, name) in [
        ("agentdojo", "an AgentDojo run"),
        ("who-and-when", "a Who&When trace"),
        ("codex", "a Codex session"),
        ("messages/sharegpt-glaive.json", "ShareGPT data"),
        ("messages/responses-rollouts.jsonl", "OpenAI Responses items"),
        ("messages/made/nested-snappy.parquet", "a Parquet file"),
    ] {
        let sandbox = Sandbox::new();
        let summary = import(&sandbox, 1, &[&corpus(path)]);
        assert_eq!(summary["added"], 0, "{path}");
        assert!(remarks(&sandbox, &summary["problems"])[0].contains(name), "{summary}");
    }
}
