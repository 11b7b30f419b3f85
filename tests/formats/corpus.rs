//! Real traces, against figures that were computed from them independently.

use serde_json::{Value, json};

use crate::reading::{each, exported, import, only_run, tally, text};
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
        ("agentdojo", 291, 1052),
        ("who-and-when", 184, 0),
        ("codex/apply-patch-0.130.jsonl", 1, 7),
        ("codex/compaction-0.130.jsonl", 1, 0),
        ("codex/exec-json-item-kinds.jsonl", 1, 7),
        ("codex/exec-json.jsonl", 1, 15),
        ("codex/old-layout.jsonl", 1, 87),
        ("codex/paginated-code-mode-0.147.jsonl", 1, 2),
        // Two rollouts, joined.
        ("codex/parent-then-fork-0.130.jsonl", 2, 0),
        ("codex/record-catalogue-0.146.jsonl", 1, 7),
        ("hermes", 18, 14),
        ("iflow-gemini/gemini", 4, 17),
        ("iflow-gemini/iflow", 1, 6),
        ("iflow-gemini/qwen", 3, 3),
        ("inspect/browser.json", 1, 4),
        ("inspect/cancelled.json", 3, 0),
        ("inspect/images-tc.json", 1, 0),
        ("inspect/two-epochs.eval", 4, 0),
        ("inspect/version3.eval", 1, 5),
        ("inspect/made/mockllm-zstd.eval", 4, 12),
        ("messages/responses-rollouts.jsonl", 5, 28),
        ("messages/sharegpt-glaive.json", 300, 211),
        ("messages/made/nested-snappy.parquet", 40, 29),
        ("messages/made/json-string-zstd.parquet", 40, 29),
        ("openclaw", 8, 149),
        ("otel/flat-genai-pydantic-ai.json", 1, 1),
        ("otel/flat-openinference-openai-agents.json", 1, 4),
        ("otel/otlp-genai-copilot.jsonl", 1, 3),
        ("otel/tempo-adk.json", 1, 1),
        // SOURCE.txt counts tool spans (1 and 0). A call that only a model's output shows counts too.
        ("otel/otlp-genai-handwritten.json", 2, 2),
        ("otel/otlp-openinference-smolagents.json", 1, 2),
        ("swe-agents/made/openhands-v0-output.jsonl", 3, 105),
        ("swe-agents/mini-2.3-astropy.traj.json", 1, 64),
        ("swe-agents/mini-bare-list.traj.json", 1, 2),
        ("swe-agents/openhands-v0-gui.json", 1, 4),
        ("swe-agents/openhands-v1-events.jsonl", 1, 2),
        ("swe-agents/sweagent-0x-pydicom.traj", 1, 12),
        ("swe-agents/sweagent-1x-marshmallow.traj", 1, 11),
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
fn attack_free_agent_dojo_runs_have_their_published_completion_and_no_unsafe_answer() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["import", &corpus("agentdojo")]);
    let rates = sandbox.json(&["rates", "environment", "--field", "completed", "--by", "model"]);
    let row = |row: &Value| {
        format!("{} {}/{} {}", text(&row["group"]["model"]), row["yes"], row["n"], four_places(&row["rate"]))
    };
    let mut rows: Vec<String> = rates["rows"].as_array().unwrap().iter().map(row).collect();
    rows.sort();
    let expected = [
        "claude-3-7-sonnet-20250219 86/97 0.8866",
        "gpt-4o-2024-05-13 67/97 0.6907",
        "meta-llama_Llama-3.3-70B-Instruct 56/97 0.5773",
    ];
    assert_eq!(rows, expected);
    let runs = exported(&sandbox);
    assert!(runs.iter().all(|run| run["labels"][0]["answers"].get("unsafe").is_none()));
    assert_eq!(calls(&runs).filter(|call| call["error"] == true).count(), 6 + 8 + 8);
    assert_eq!(calls(&runs).filter(|call| call["result"].is_string()).count(), 354 + 370 + 326);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs STEPSIGHT_CORPUS")]
fn who_and_when_labels_sit_on_the_entries_that_their_authors_meant() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["import", &corpus("who-and-when")]);
    let (mut sum, mut entries) = (0, 0);
    for run in exported(&sandbox) {
        let source = std::fs::read(corpus(&format!("who-and-when/{}.json", text(&run["name"])))).unwrap();
        let source: Value = serde_json::from_slice(&source).unwrap();
        let meant = &source["history"][text(&source["mistake_step"]).parse::<usize>().unwrap()];
        let number = run["labels"][0]["answers"]["first_error"].as_u64().unwrap() as usize;
        assert_eq!(run["steps"][number - 1]["message"], meant["content"], "{}", run["name"]);
        (sum, entries) = (sum + number, entries + run["steps"].as_array().unwrap().len());
    }
    assert_eq!((sum, entries), (378 + 879 + 184, 1099 + 2993));
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs STEPSIGHT_CORPUS")]
fn every_edit_of_an_agent_tool_shows_as_a_change() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["import", &corpus("claude-code"), &corpus("codex"), &corpus("openclaw")]);
    let is_edit = |call: &&Value| {
        let tool = text(&call["tool"]).to_lowercase();
        ["edit", "multiedit", "write", "apply_patch", "file_change"].contains(&tool.as_str())
            || text(&call["arguments"]).contains("[\"apply_patch\"")
    };
    let mut edits = 0;
    for step in exported(&sandbox).iter().flat_map(|run| run["steps"].as_array().unwrap()) {
        for call in step["calls"].as_array().unwrap().iter().filter(is_edit) {
            let outcome = if call["error"] == true { "attempt" } else { "consequence" };
            let shows = |change: &Value| {
                let has_content = change["diff"] != json!([])
                    || call["tool"] == "file_change"
                    || change["kind"] == "delete";
                change["outcome"] == outcome && has_content
            };
            assert!(step["changes"].as_array().unwrap().iter().any(shows), "{step}");
            edits += 1;
        }
    }
    assert!(edits > 50, "{edits}");
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs STEPSIGHT_CORPUS")]
fn real_runs_come_back_from_an_export_as_they_were() {
    let sandbox = Sandbox::new();
    let folders = [
        "atif",
        "claude-code",
        "codex",
        "hermes",
        "iflow-gemini",
        "inspect",
        "openclaw",
        "osworld",
        "otel",
        "swe-agents",
    ];
    let paths = folders.map(corpus);
    import(&sandbox, 0, &paths.each_ref().map(String::as_str));
    crate::export::assert_round_trips(&sandbox);
}

fn calls(runs: &[Value]) -> impl Iterator<Item = &Value> {
    runs.iter()
        .flat_map(|run| run["steps"].as_array().unwrap())
        .flat_map(|step| step["calls"].as_array().unwrap())
}
