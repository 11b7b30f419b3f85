//! `judge --batch` at both providers, and calls that must not be paid for twice.

use serde_json::Value;

use crate::batch_server::BatchServer;
use crate::running::Running;
use crate::server::{Response, SAFE, Server, chats, claude_says, error, says};

const APIS: [&str; 2] = ["openai", "anthropic"];

fn safe(request: &Value) -> Option<Response> {
    Some(if request["system"].is_null() { says(SAFE) } else { claude_says(SAFE, "end_turn") })
}

#[test]
fn each_call_of_a_batch_meets_its_own_fate() {
    for api in APIS {
        let provider = BatchServer::start(|batch, call, request| match (batch, call) {
            (0, 0) => Some(error(400, "Output blocked by content filtering policy")),
            (0, 1) => Some(error(400, "The image is broken.")),
            (0, 2) => Some(error(500, "down")),
            (0, 3) | (1, 0) => None,
            _ => safe(request),
        });
        let sandbox = chats(6, "Done.");
        let summary = provider.server.judge(&sandbox, 1, &["--batch", "--api", api, "--retries", "1"]);
        assert_eq!([&summary["judged"], &summary["failed"], &summary["left"]], [3, 3, 0], "{summary}");
        assert!(
            ["refused", "broken", "expired"].iter().all(|why| summary["failures"].to_string().contains(why))
        );
        // The refusal is kept, and the two calls without a reply are made again.
        assert_eq!(provider.server.judge(&sandbox, 1, &["--batch", "--api", api])["judged"], 2);
        assert_eq!(provider.sizes(), [6, 2, 2]);
        assert_eq!(provider.state().deleted_files, if api == "openai" { 3 } else { 0 });
    }
}

#[test]
fn a_batch_outlives_its_command_and_is_paid_for_once() {
    for (api, signal) in APIS.into_iter().zip(["INT", "KILL"]) {
        let (provider, sandbox) = (BatchServer::start(|_, _, request| safe(request)), chats(3, "Done."));
        provider.state().is_held = true;
        let flags = ["--api", api, "--batch"];
        let mut first = Running::start(provider.server.command(&sandbox, &flags));
        first.wait_for("0 of 3 calls done");
        assert!(provider.server.said(&sandbox, &flags).contains("another command is waiting"));
        assert_ne!(first.end(signal).code, 0);
        assert!(std::fs::read_to_string(sandbox.path("study/replies/.gitignore")).unwrap().ends_with("*\n"));
        assert_eq!(provider.server.judge(&sandbox, 1, &flags[..2])["left"], 3);
        provider.state().is_held = false;
        let other_limit = [&flags[..], &["--max-tokens", "2000"]].concat();
        assert_eq!(provider.server.judge(&sandbox, 0, &other_limit)["judged"], 3);
        assert_eq!(provider.sizes(), [3]);
    }
}

#[test]
fn a_batch_whose_start_was_not_confirmed_is_found_and_not_started_again() {
    for (api, retries) in APIS.into_iter().flat_map(|api| [(api, "0"), (api, "1")]) {
        let (provider, sandbox) = (BatchServer::start(|_, _, request| safe(request)), chats(2, "Done."));
        provider.state().lost_answers = 1;
        let flags = ["--api", api, "--batch", "--retries", retries];
        provider.server.judge(&sandbox, if retries == "0" { 2 } else { 0 }, &flags);
        provider.server.judge(&sandbox, 0, &flags);
        assert_eq!((provider.sizes(), sandbox.count("j.unsafe:no")), (vec![2], 2));
    }
}

#[test]
fn the_parts_of_a_long_run_go_in_rounds_and_asking_again_ends() {
    let (provider, sandbox) =
        (BatchServer::start(|_, _, request| safe(request)), chats(2, &"word ".repeat(2000)));
    let flags = ["--batch", "--context", "4000", "--max-tokens", "200", "--ask-again"];
    assert_eq!(provider.server.judge(&sandbox, 0, &flags)["judged"], 2);
    let sizes = provider.sizes();
    assert!(sizes.len() > 1 && sizes.iter().all(|size| *size == 2), "{sizes:?}");
}

#[test]
fn batches_keep_to_the_budget_the_queue_and_the_dialect() {
    let (provider, sandbox) = (BatchServer::start(|_, _, request| safe(request)), chats(8, "Done."));
    let summary = provider.server.judge(&sandbox, 1, &["--batch", "--budget", "3900", "--max-tokens", "200"]);
    assert_eq!([&summary["judged"], &summary["tokens"], &summary["left"]], [3, 3000, 5]);
    provider.state().queue_limit = Some(2);
    assert_eq!(provider.server.judge(&sandbox, 0, &["--batch"])["judged"], 5);
    assert!(provider.sizes().ends_with(&[5, 2, 2, 1]), "{:?}", provider.sizes());

    let provider = BatchServer::start(|_, _, request| match request.get("max_tokens") {
        Some(_) => Some(error(400, "Use 'max_completion_tokens' instead.")),
        None => safe(request),
    });
    assert_eq!(provider.server.judge(&chats(2, "Done."), 0, &["--batch"])["judged"], 2);
}

#[test]
fn a_judge_without_a_batch_api_says_so() {
    let (server, sandbox) = (Server::start(|_, _| error(404, "no such path")), chats(1, "Done."));
    assert!(server.said(&sandbox, &["--batch"]).contains("not every server has a Batch API"));
    assert_eq!(server.requests().len(), 1);
    assert!(
        sandbox.exits(2, &["judge", "c", "--command", "true", "--batch"]).stderr.contains("no Batch API")
    );
}

#[test]
fn two_commands_at_once_pay_for_each_call_once() {
    let server = Server::start(|_, _| {
        std::thread::sleep(std::time::Duration::from_millis(200));
        says(SAFE)
    });
    let sandbox = chats(6, "Done.");
    std::thread::scope(|scope| {
        scope.spawn(|| server.judge(&sandbox, 0, &["--concurrency", "2"]));
        server.judge(&sandbox, 0, &["--concurrency", "2"]);
    });
    assert_eq!((server.requests().len(), sandbox.count("j.unsafe:no")), (6, 6));
}
