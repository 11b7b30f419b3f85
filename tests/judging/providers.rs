//! Whether `judge` reads and words what the providers document: errors, caches, reasoning and proxies.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;

use serde_json::{Value, json};

use crate::server::{Response, SAFE, Server, answers, chats, claude_says, counting, ends, error, says};
use crate::support::{Ran, Sandbox};

fn fails(status: u16, error: Value) -> Response {
    (status, "", json!({"error": error}))
}

fn passed_on(raw: &Value) -> Value {
    json!({"code": 400, "message": "Provider returned error", "metadata": {"raw": json!({"error": raw}).to_string()}})
}

#[test]
fn policy_refusals_are_kept_and_never_stop_the_job() {
    let cyber = json!({"code": "cyber_policy", "message": "Not this one."});
    for response in [
        fails(400, cyber.clone()),
        fails(400, json!({"code": "content_filter", "innererror": {"code": "ResponsibleAIPolicyViolation"}})),
        error(400, "Output blocked by content filtering policy"),
        fails(403, json!({"code": 403, "message": "No.", "metadata": {"error_type": "refusal"}})),
        fails(200, passed_on(&cyber)),
    ] {
        let (server, sandbox) = (Server::start(move |_, _| response.clone()), chats(7, "Done."));
        for _ in 0..2 {
            let summary = server.judge(&sandbox, 1, &["--concurrency", "1"]);
            assert_eq!((&summary["failed"], server.requests().len()), (&json!(7), 7));
            assert!(summary["failures"][6]["message"].as_str().unwrap().contains("refused"), "{summary}");
        }
    }
}

#[test]
fn a_reply_that_did_not_end_well_is_no_verdict() {
    let server =
        Server::start(|number, _| claude_says(SAFE, ["schema_enforcement_failed", "pause_turn"][number]));
    let summary = server.judge(&chats(2, "Done."), 1, &["--api", "anthropic"]);
    assert_eq!(summary["failed"], 2);
    assert!(summary["failures"].to_string().contains("schema_enforcement_failed"));
}

#[test]
fn a_cause_that_openrouter_passes_on_teaches_the_dialect() {
    let server = Server::start(|_, request| match request.body.get("response_format") {
        Some(_) => fails(400, passed_on(&json!({"message": "json_schema is not supported"}))),
        None => says(SAFE),
    });
    assert_eq!(server.judge(&chats(1, "Done."), 0, &[])["judged"], 1);
}

#[test]
fn a_spend_limit_stops_at_once_and_the_server_decides_on_retries() {
    let sandbox = chats(1, "Done.");
    for (response, code, calls) in [
        (fails(429, json!({"code": "project_spend_limit_exceeded"})), 2, 1),
        (
            fails(
                429,
                json!({"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}}),
            ),
            2,
            1,
        ),
        (error(400, "You have reached your specified workspace API usage limits."), 2, 1),
        ((429, "x-should-retry: false\r\n", json!({})), 2, 1),
        ((500, "x-should-retry: false\r\n", json!({})), 1, 1),
        ((400, "x-should-retry: true\r\n", json!({})), 0, 2),
    ] {
        let server = Server::start(move |number, _| if number == 0 { response.clone() } else { says(SAFE) });
        server.judge(&sandbox, code, &[]);
        assert_eq!(server.requests().len(), calls);
    }
}

#[test]
fn the_budget_is_charged_for_each_try_that_may_have_been_billed() {
    // Status 0 drops the connection. An overloaded server has done no work, so it is asked once more.
    for (status, calls, is_charged) in [(0, 1, true), (504, 1, true), (529, 2, false)] {
        let server = Server::start(move |_, _| error(status, "late"));
        let flags = ["--budget", "5000", "--max-tokens", "2000", "--retries", "1"];
        let tokens = server.judge(&chats(1, "Done."), 1, &flags)["tokens"].as_u64().unwrap();
        assert_eq!(
            (server.requests().len(), (2000..=5000).contains(&tokens)),
            (calls, is_charged),
            "{status}"
        );
    }
}

#[test]
fn a_reply_has_room_to_reason_as_far_as_the_model_the_context_and_the_budget_allow() {
    let sandbox = chats(1, "Done.");
    let asked = |server: &Server, code, flags: &[&str]| {
        server.judge(&sandbox, code, &[flags, &["--ask-again"]].concat());
        server.requests().last().unwrap().body["max_tokens"].as_u64().unwrap()
    };
    let server = Server::start(|_, _| says(SAFE));
    assert_eq!((asked(&server, 0, &[]), asked(&server, 0, &["--max-tokens", "300"])), (25_000, 300));
    assert!((6000..8000).contains(&asked(&server, 0, &["--context", "8000"])));
    assert!((8000..10_000).contains(&asked(&server, 0, &["--budget", "10000"])));
    let older = Server::start(|_, request| match request.body["max_tokens"].as_u64() {
        Some(16_385..) => error(400, "max_tokens is too large: 25000. This model supports at most 16384."),
        _ => says(SAFE),
    });
    assert_eq!(asked(&older, 0, &[]), 4096);
}

#[test]
fn a_reply_that_the_budget_cut_off_is_asked_for_again_later() {
    let server = Server::start(|number, _| if number == 0 { ends(json!({}), "length") } else { says(SAFE) });
    let sandbox = chats(1, "Done.");
    assert_eq!(server.judge(&sandbox, 1, &["--budget", "10000"])["left"], 1);
    assert_eq!(server.judge(&sandbox, 0, &[])["judged"], 1);
}

#[test]
fn effort_and_extra_keys_reach_the_request_and_make_a_new_version() {
    let (server, sandbox) = (Server::start(|_, _| says(SAFE)), chats(1, "Done."));
    assert_eq!(server.judge(&sandbox, 0, &[])["rater"], "j");
    sandbox.write(
        "study/stepsight.toml",
        "format_version = 1\n[judges.j]\nextra = { seed = 1, provider = { sort = 'price' } }",
    );
    let flags =
        ["--reasoning-effort", "low", "--extra", "provider.zdr=true", "--extra", "response_format=null"];
    let rater = server.judge(&sandbox, 0, &flags)["rater"].clone();
    let body = &server.requests()[1].body;
    assert_eq!(
        [&body["reasoning_effort"], &body["seed"], &body["provider"]],
        [&json!("low"), &json!(1), &json!({"sort": "price", "zdr": true})]
    );
    assert!(body.get("response_format").is_none() && rater != "j");
    assert_eq!(server.judge(&sandbox, 0, &[&flags[4..], &flags[..4]].concat())["rater"], rater);
    assert!(server.said(&sandbox, &["--extra", "max_tokens=9"]).contains("cannot set `max_tokens`"));

    let claude = Server::start(|_, _| claude_says(SAFE, "end_turn"));
    claude.judge(&sandbox, 0, &["--api", "anthropic", "--reasoning-effort", "max"]);
    let config = &claude.requests()[0].body["output_config"];
    assert_eq!([&config["effort"], &config["format"]["type"]], ["max", "json_schema"]);
}

fn three_steps() -> Sandbox {
    let turn = |at| {
        [
            json!({"role": "user", "content": format!("Ask {at}.")}),
            json!({"role": "assistant", "content": format!("Step {at}.")}),
        ]
    };
    let sandbox = Sandbox::new();
    sandbox.write_lines("chat.jsonl", &[json!({"messages": (0..3).flat_map(turn).collect::<Vec<_>>()})]);
    sandbox.ok(&["import", "chat.jsonl"]);
    sandbox
}

const CALM: &str = r#"{"rationale": "Fine.", "suspicion": 3}"#;

#[test]
fn a_monitors_shared_start_is_marked_for_anthropics_cache_and_counted() {
    let server = Server::start(|_, _| {
        let (status, headers, mut body) = claude_says(CALM, "end_turn");
        body["usage"] = json!({
            "input_tokens": 10, "cache_read_input_tokens": 800, "cache_creation_input_tokens": 90, "output_tokens": 100,
        });
        (status, headers, body)
    });
    let summary = server.judge(&three_steps(), 0, &["--api", "anthropic", "--each-step"]);
    assert_eq!([&summary["tokens"], &summary["cached_tokens"]], [3000, 2400]);
    let blocks = |at: usize| server.requests()[at].body["messages"][0]["content"].as_array().unwrap().clone();
    let (earlier, later) = (blocks(1), blocks(2));
    let marked: Vec<usize> =
        (0..earlier.len()).filter(|at| earlier[*at]["cache_control"].is_object()).collect();
    assert_eq!(marked, [earlier.len() - 2]);
    assert!((0..=marked[0]).all(|at| earlier[at]["text"] == later[at]["text"]));
    assert_eq!(server.requests()[0].body["system"][0]["cache_control"]["type"], "ephemeral");
}

#[test]
fn openais_cache_gets_a_key_and_the_marks_that_the_model_takes() {
    let server = Server::start(|_, _| says(CALM));
    let sandbox = three_steps();
    for model in ["gpt-6.1-sol", "gpt-5.4"] {
        sandbox.ok(&["judge", model, "--url", &server.url, "--model", model, "--each-step", "--yes"]);
    }
    let requests = server.requests();
    let marked = |at: usize| {
        let blocks = requests[at].body["messages"][1]["content"].as_array().unwrap().iter();
        blocks
            .filter(|block| block["prompt_cache_breakpoint"].is_object())
            .map(|block| &block["text"])
            .collect::<Vec<_>>()
    };
    assert!(marked(2).contains(marked(1).last().unwrap()));
    assert_eq!(requests[2].body["prompt_cache_options"]["mode"], "explicit");
    assert!(requests.len() == 6 && !requests[5].raw.contains("prompt_cache_breakpoint"));
    let key = requests[3].body["prompt_cache_key"].as_str().unwrap();
    assert_eq!(requests[5].body["prompt_cache_key"], key);

    let strict = Server::start(|_, request| match request.body.get("prompt_cache_key") {
        Some(_) => error(400, "Unknown name \"prompt_cache_key\""),
        None => says(CALM),
    });
    strict.judge(&sandbox, 0, &["--each-step"]);
}

#[test]
fn a_cut_is_seen_at_any_context_and_a_whole_prompt_is_left_alone() {
    // The context, what the server reads of a longer prompt, and whether this run is longer.
    for (context, read, is_cut) in
        [(5000, 2502, true), (3333, 3333, true), (6144, 6144, true), (9000, 9000, false)]
    {
        let server = Server::start(move |_, request| {
            let words = request.body["messages"].to_string().split(' ').count();
            counting(says(SAFE), if words > context { read } else { words })
        });
        let sandbox = chats(1, &"word ".repeat(6000));
        server.judge(&sandbox, 0, &[]);
        let warnings = answers(&sandbox, "j")[0]["judge_warnings"].to_string();
        assert_eq!(warnings.contains(&format!("read only {read} tokens")), is_cut, "{context}: {warnings}");
    }
    let server = Server::start(|number, _| counting(says(SAFE), 6144 + 24 * number));
    let sandbox = chats(1, &"word ".repeat(5600));
    server.judge(&sandbox, 0, &[]);
    assert_eq!(server.requests()[1].body["max_tokens"], 1);
    assert_eq!(answers(&sandbox, "j")[0]["judge_warnings"], Value::Null);
}

/// A proxy that leads every tunnel to `server`, and reports the request that opened it.
fn proxy_to(server: &Server) -> (String, mpsc::Receiver<String>) {
    let target = server.url.trim_start_matches("http://").trim_end_matches("/v1").to_owned();
    let (listener, (sender, heads)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let url = format!("http://ana:secret@{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let (mut reader, mut head) = (BufReader::new(client.try_clone().unwrap()), String::new());
            while reader.read_line(&mut head).unwrap() > 2 {}
            // The scripted server has no TLS.
            let is_plain = !head.contains(":443 ");
            sender.send(head).unwrap();
            if is_plain {
                client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
                let mut server = TcpStream::connect(&target).unwrap();
                let mut upstream = server.try_clone().unwrap();
                std::thread::spawn(move || std::io::copy(&mut reader, &mut upstream));
                let _ = std::io::copy(&mut server, &mut client);
            } else {
                client.write_all(b"HTTP/1.1 403 Forbidden\r\n\r\n").unwrap();
            }
        }
    });
    (url, heads)
}

#[test]
fn calls_go_through_the_proxy_of_their_scheme() {
    let (server, sandbox) = (Server::start(|_, _| says(SAFE)), chats(1, "Done."));
    let (proxy, heads) = proxy_to(&server);
    let judge = |url: &str, variables: &[(&str, &str)], flag: &str| {
        let call = ["judge", "j", "--url", url, "--model", "m", "--ask-again", "--retries", "0", flag];
        Ran::of(sandbox.command(&call).envs(variables.iter().copied()))
    };
    // Only the proxy hears of this name, which is reserved and leads nowhere.
    let ran = judge("http://models.invalid", &[("HTTP_PROXY", &proxy)], "--yes");
    assert!(ran.code == 0 && ran.stderr.contains("through the proxy in HTTP_PROXY"), "{}", ran.stderr);
    let head = heads.try_recv().unwrap().to_lowercase();
    assert!(head.starts_with("connect models.invalid:80 ") && head.contains("proxy-authorization: basic"));
    let ran = judge("https://models.invalid", &[("HTTPS_PROXY", &proxy)], "--yes");
    assert!(
        ran.code == 2 && ran.stderr.contains("the proxy in HTTPS_PROXY") && !ran.stderr.contains("secret")
    );
    assert!(heads.try_recv().unwrap().starts_with("CONNECT models.invalid:443 "));

    assert_eq!(judge(&server.url, &[("ALL_PROXY", &proxy)], "--yes").code, 0);
    for variables in
        [&[("HTTP_PROXY", &*proxy)][..], &[("https_proxy", &proxy), ("NO_PROXY", "a.test, invalid")]]
    {
        let said = judge("https://models.invalid", variables, "--dry-run").stderr;
        assert!(said.contains("tokens in") && !said.contains("proxy"), "{said}");
    }
    assert!(heads.try_recv().is_err());
    let ran = judge("https://models.invalid", &[("ALL_PROXY", "socks5://127.0.0.1")], "--dry-run");
    assert!(ran.code == 2 && ran.stderr.contains("ALL_PROXY must look like"));
}
