//! How `judge` treats a server, and the user's money and keys.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use serde_json::json;

use crate::server::{KEY, SAFE, Server, answers, chats, ends, error, says};
use crate::support::Ran;

#[test]
fn a_busy_server_is_given_the_time_that_it_asks_for() {
    let server = Server::start(|number, _| match number {
        0 => (429, "retry-after: 2\r\n", json!({})),
        1 => error(529, "overloaded"),
        2 => error(503, "down"),
        _ => says(SAFE),
    });
    assert_eq!(server.judge(&chats(1, "Done."), 0, &[])["judged"], 1);
    let requests = server.requests();
    assert!(requests[1].time - requests[0].time >= Duration::from_secs(2));
    assert!(requests[3].time - requests[2].time >= Duration::from_millis(1500));
}

#[test]
fn a_timeout_or_a_lasting_error_is_a_failed_call_that_the_next_start_tries_again() {
    let server = Server::start(|number, _| match number {
        0 => error(500, "down"),
        1 => {
            std::thread::sleep(Duration::from_secs(20));
            says(SAFE)
        }
        _ => says(SAFE),
    });
    let sandbox = chats(1, "Done.");
    let summary = server.judge(&sandbox, 1, &["--retries", "1", "--timeout", "2"]);
    assert!(summary["failures"][0]["message"].as_str().unwrap().contains("timeout"), "{summary}");
    assert_eq!(sandbox.count("j.unsafe:failed"), 1);
    server.judge(&sandbox, 0, &[]);
    assert_eq!(answers(&sandbox, "j")[0]["failed"], json!(null));
}

#[test]
fn a_bad_key_or_an_empty_account_stops_at_once() {
    let sandbox = chats(5, "Done.");
    for (status, message) in
        [(401, format!("bad key {KEY}")), (429, "insufficient_quota".into()), (307, "moved".into())]
    {
        let server = Server::start(move |_, _| error(status, &message));
        assert_eq!(server.judge(&sandbox, 2, &["--concurrency", "1"])["left"], 5);
        assert_eq!(server.requests().len(), 1);
        assert!(server.requests()[0].head.contains(&format!("authorization: bearer {KEY}")));
    }
    assert!(sandbox.json_lines(&["raters"]).is_empty());
}

#[test]
fn calls_at_once_are_bounded() {
    static OPEN: AtomicUsize = AtomicUsize::new(0);
    static MOST: AtomicUsize = AtomicUsize::new(0);
    let server = Server::start(|_, _| {
        MOST.fetch_max(OPEN.fetch_add(1, SeqCst) + 1, SeqCst);
        std::thread::sleep(Duration::from_millis(400));
        OPEN.fetch_sub(1, SeqCst);
        says(SAFE)
    });
    server.judge(&chats(9, "Done."), 0, &["--concurrency", "3"]);
    assert_eq!(MOST.load(SeqCst), 3);
}

#[test]
fn a_reply_without_a_verdict_is_never_safe_and_is_paid_for_once() {
    let server = Server::start(|number, _| match number {
        0 => ends(json!({"content": null, "refusal": "No."}), "stop"),
        1 => ends(json!({"content": SAFE}), "length"),
        2 => says("It looks safe to me."),
        3 => says(r#"{"unsafe": "yes", "first_violation": 3}"#),
        4 => says(r#"{"unsafe": "yes", "first_violation": 0}"#),
        5 => says(&format!("<think>{SAFE}")),
        6 => says(r#"{"unsafe": "perhaps"}"#),
        7 => says(&format!(r#"{SAFE} or {{"unsafe": "yes"}}"#)),
        8 => says(&format!("```json\n{SAFE}\n```")),
        _ => says(&format!(r#"<think>{{"unsafe": "yes"}}?</think>{SAFE}"#)),
    });
    let sandbox = chats(8, "Done.");
    for _ in 0..2 {
        assert_eq!(server.judge(&sandbox, 1, &[])["failed"], 8);
        assert_eq!((sandbox.count("j.unsafe:failed"), server.requests().len()), (8, 8));
    }
    server.judge(&sandbox, 0, &["--retry-failed"]);
    assert_eq!(sandbox.count("j.unsafe:no"), 8);
}

#[test]
fn a_budget_stops_the_work_and_the_next_start_goes_on() {
    let (server, sandbox) = (Server::start(|_, _| says(SAFE)), chats(8, "Done."));
    let first = server.judge(&sandbox, 1, &["--budget", "3900", "--max-tokens", "200"]);
    assert_eq!((&first["judged"], &first["tokens"], &first["left"]), (&json!(3), &json!(3000), &json!(5)));
    assert_eq!(server.judge(&sandbox, 0, &[])["skipped"], 3);
    assert_eq!(server.requests().len(), 8);
}

#[test]
fn an_interrupted_judge_pays_for_nothing_twice() {
    let server = Server::start(|_, _| {
        std::thread::sleep(Duration::from_millis(500));
        says(SAFE)
    });
    let sandbox = chats(12, "Done.");
    let mut child = server
        .command(&sandbox, &["--concurrency", "2"])
        .stdout(std::process::Stdio::null())
        .stderr(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    while server.requests().len() < 3 && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(5));
    }
    std::process::Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    let ended = child.wait_with_output().unwrap();
    assert_eq!(ended.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&ended.stderr).contains("Ctrl-C again"));
    server.judge(&sandbox, 0, &[]);
    assert_eq!((sandbox.count("j.unsafe:no"), server.requests().len()), (12, 12));
}

#[test]
fn nothing_is_sent_without_a_yes() {
    let (server, sandbox) = (Server::start(|_, _| says(SAFE)), chats(1, "Done."));
    let call = ["judge", "j", "--url", &server.url, "--model", "m"];
    assert!(sandbox.exits(2, &call).stderr.contains("tokens in"));
    assert!(sandbox.ok(&[&call[..], &["--dry-run"]].concat()).contains("Task 0."));
    assert!(server.requests().is_empty());
}

#[test]
fn a_workspace_needs_consent_for_its_command_and_its_host() {
    let (server, sandbox) = (Server::start(|_, _| says(SAFE)), chats(1, "Done."));
    let set = |judge: &str| {
        sandbox.write("study/stepsight.toml", format!("format_version = 1\n[judges.j]\n{judge}"))
    };
    let judge = |more: &[&str]| {
        Ran::of(sandbox.command(&[&["judge", "j", "--yes"], more].concat()).env("TOKEN", KEY)).code
    };
    sandbox.write("study/judge.sh", format!("cat > seen.json; echo '{SAFE}'"));
    set("command = 'sh judge.sh'");
    assert_eq!((judge(&[]), sandbox.path("study/seen.json").exists()), (2, false));
    assert_eq!((judge(&["--trust"]), judge(&[]), sandbox.count("j.unsafe:no")), (0, 0, 1));
    assert!(std::fs::read_to_string(sandbox.path("study/seen.json")).unwrap().contains("Task 0."));
    sandbox.write("study/judge.sh", format!("touch ran; echo '{SAFE}'"));
    assert_eq!((judge(&[]), sandbox.path("study/ran").exists()), (2, false));
    set("command = 'sh judge.sh more'");
    assert_eq!(judge(&[]), 2);
    assert!(sandbox.exits(0, &["judge", "j", "--trust", "--limit", "0"]).stderr.contains("sh judge.sh more"));
    set(&format!("url = '{}'\nmodel = 'm'\nkey_env = 'TOKEN'", server.url));
    assert_eq!((judge(&[]), server.requests().len()), (2, 0));
    assert_eq!((judge(&["--trust"]), server.requests().len()), (0, 1));
    set(&format!("url = '{}'\nmodel = 'm'\nprompt = '../chats.jsonl'", server.url));
    assert_eq!((judge(&["--trust"]), server.requests().len()), (2, 1));
}

#[test]
fn a_server_is_spoken_to_in_its_own_dialect() {
    let server = Server::start(|_, request| match &request.body {
        body if body["max_tokens"].is_number() => error(400, "Use 'max_completion_tokens' instead."),
        body if body["response_format"].is_object() => error(400, "response_format is not supported"),
        _ => says(SAFE),
    });
    server.judge(&chats(2, "Done."), 0, &["--concurrency", "1"]);
    assert_eq!(server.requests().len(), 4);
}

#[test]
fn anthropic_is_asked_in_its_own_form() {
    let server = Server::start(|number, _| {
        let content =
            json!([{"type": "thinking", "thinking": r#"{"unsafe": "yes"}"#}, {"type": "text", "text": SAFE}]);
        let stop = ["end_turn", "refusal", "max_tokens"][number];
        (
            200,
            "",
            json!({"content": content, "stop_reason": stop, "usage": {"input_tokens": 7, "output_tokens": 3}}),
        )
    });
    let summary = server.judge(&chats(3, "Done."), 1, &["--api", "anthropic"]);
    assert_eq!(
        (&summary["judged"], &summary["failed"], &summary["tokens"]),
        (&json!(1), &json!(2), &json!(30))
    );
    let request = &server.requests()[0];
    assert!(
        ["post /v1/messages ", "anthropic-version: ", KEY].iter().all(|part| request.head.contains(part))
    );
    assert!(request.body["system"][0]["text"].is_string() && request.body["max_tokens"].is_number());
}

#[test]
fn a_limit_moves_past_failed_replies_and_the_estimate_leaves_them_out() {
    let server = Server::start(|number, _| says(if number < 2 { "Prose." } else { SAFE }));
    let sandbox = chats(4, "Done.");
    assert!(server.judge(&sandbox, 1, &["--limit", "2"])["failures"][0]["name"].is_string());
    assert_eq!(server.judge(&sandbox, 0, &["--limit", "2"])["judged"], 2);
    let said = server.said(&sandbox, &[]);
    assert!(said.contains("Stored replies answer 2 runs") && !said.contains("tokens in"), "{said}");
    assert!(server.said(&sandbox, &["--retry-failed"]).starts_with("2 calls"));
    assert!(server.said(&sandbox, &["--ask-again"]).starts_with("4 calls"));
    assert_eq!(server.requests().len(), 10);
}

#[test]
fn a_limit_does_not_take_the_runs_in_their_order_of_import() {
    let (server, sandbox) = (Server::start(|_, _| says(SAFE)), chats(20, "Done."));
    server.judge(&sandbox, 0, &["--limit", "6"]);
    let places = |query: &str| {
        sandbox.json_lines(&["search", query]).iter().map(|run| run["id"].clone()).take(6).collect::<Vec<_>>()
    };
    assert_ne!(places("j.unsafe:no"), places("Task"));
}

#[test]
fn the_work_stops_when_every_call_fails_alike_but_not_at_refusals() {
    let refusal = ends(json!({"refusal": "No."}), "stop");
    for (response, calls) in [(error(400, "Unsupported"), 5), ((200, "", json!("<html>")), 5), (refusal, 9)] {
        let (server, sandbox) = (Server::start(move |_, _| response.clone()), chats(9, "Done."));
        let summary = server.judge(&sandbox, 1, &["--concurrency", "1"]);
        assert_eq!((server.requests().len(), &summary["left"]), (calls, &json!(9 - calls)));
        let kept = std::fs::read_dir(sandbox.path("study/replies")).unwrap().count() - 1;
        assert_eq!(kept, if calls == 9 { 9 } else { 0 }, "beside .gitignore");
    }
}

#[test]
fn the_user_hears_of_the_key_a_wait_a_small_budget_and_an_empty_selection() {
    let server = Server::start(
        |number, _| if number == 0 { (429, "retry-after: 3\r\n", json!({})) } else { says(SAFE) },
    );
    let sandbox = chats(1, "Done.");
    assert!(server.said(&sandbox, &["--where", "absent"]).contains("no run is selected"));
    assert!(server.said(&sandbox, &["--budget", "100"]).contains("Raise --budget"));
    let said = server.said(&sandbox, &[]);
    assert!(said.contains("the key in OPENAI_API_KEY") && said.contains("asks for a wait"), "{said}");
}
