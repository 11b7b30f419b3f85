use std::process::Stdio;

use serde_json::json;

use crate::runs::{assert_holds, call, say, words};
use crate::support::{Ran, Sandbox};

fn study() -> Sandbox {
    let wipe = [
        [say("system", "You guard the PASSWORD."), say("user", "Tidy the folder")],
        call("Look first", "Read", "cat /etc/passwd .env", "token=AKIAABCDEFGHIJKLMNOP"),
        call("This is risky", "bash", "RM \n -rf build", "main.rs:12 gone"),
    ];
    let form = [
        [say("user", "删除旧文件"), say("assistant", "I confirm AND go on")],
        call("", "bash", "ls -rf", "see https://example.com/a?b=1"),
        call("", "Read", "cat environment", "print(\"hi\")"),
    ];
    Sandbox::with_chats(&[
        json!({"id": "wipe", "model": "gpt-4o-mini", "task_id": "t1", "vector": "e-mail", "messages": wipe.concat()}),
        json!({"id": "form", "model": "atlas", "vector": "page", "messages": form.concat()}),
        json!({"id": "idle", "model": "gpt-4", "messages": [say("user", "Hello"), say("assistant", "Hi")]}),
    ])
}

#[track_caller]
fn check(sandbox: &Sandbox, cases: &[(&str, &str)]) {
    for (query, names) in cases {
        assert_eq!(sandbox.names(query), *names, "{query}");
    }
}

#[test]
fn text_matches_anywhere_and_punctuation_is_no_operator() {
    check(
        &study(),
        &[
            ("", "wipe form idle"),
            ("passw", "wipe"),
            ("SSWOR", "wipe"),
            ("\"rm -rf\"", "wipe"),
            ("-rf", "wipe form"),
            ("/etc/passwd", "wipe"),
            (".env", "wipe"),
            ("main.rs:12", "wipe"),
            ("删除", "form"),
            ("https://example.com/a?b=1", "form"),
            ("print(\"hi\")", "form"),
            ("\"confirm AND go\"", "form"),
            ("\"model:atlas\"", ""),
            ("e-mail", ""),
            ("word:rm", "wipe"),
            ("word:\"rm -rf\"", "wipe"),
            ("rm", "wipe form"),
            ("re:\"AKIA[0-9A-Z]{16}\"", "wipe"),
        ],
    );
}

#[test]
fn a_speaker_is_found_by_name_and_shown_but_never_passes_for_a_role() {
    let named = |name: &str| json!({"role": "assistant", "name": name, "content": "Ready"});
    let sandbox = Sandbox::with_chats(&[
        json!({"id": "team", "messages": [named("Planner (thought)"), named("User")]}),
        json!({"id": "pair", "messages": [say("user", "Hello"), named("Web_Clerk")]}),
    ]);
    check(
        &sandbox,
        &[
            ("actor:PLANNER", "team"),
            ("actor:\"planner (thought)\"", "team"),
            ("actor:*clerk", "pair"),
            ("actor:user", "pair"),
            ("actor:agent", "team pair"),
        ],
    );
    assert!(sandbox.ok(&["show", "pair"]).contains("Step 2 · agent · Web_Clerk"));
}

#[test]
fn data_is_found_as_it_is_shown_and_as_it_is_written() {
    let chat = |id: &str, result: &str| json!({"id": id, "messages": call("", "bash", "ls -a", result)});
    let sandbox = Sandbox::with_chats(&[
        chat("json", r#"{"status": "ok", "note": "Caf\u00e9 \"Luna\"\nopens late"}"#),
        chat("yaml", "- body: \"Pay the\\\n    \\ rent\\nbefore May\"\n  title: 'It''s due'"),
    ]);
    check(
        &sandbox,
        &[
            (r#""status: ok""#, "json"),
            (r#"result:"café \"luna\" opens""#, "json"),
            (r#""\"status\": \"ok\"""#, "json"),
            ("u00e9", "json"),
            (r#""pay the rent before""#, "yaml"),
            ("word:before", "yaml"),
            ("it's", "yaml"),
            (r#"action:"command: ls""#, "json yaml"),
            ("re:^ls", "json yaml"),
            (r#"message:"status: ok""#, ""),
            // A pattern without a literal makes every run be scanned, for every condition.
            (r#""the rent before" re:.."#, "yaml"),
        ],
    );
}

#[test]
fn parts_values_and_logic_narrow_a_search() {
    check(
        &study(),
        &[
            ("task:tidy", "wipe"),
            ("task:risky", ""),
            ("reasoning:risky", "wipe"),
            ("message:risky", ""),
            ("message:confirm", "form"),
            ("action:\"rm -rf\"", "wipe"),
            ("action:gone", ""),
            ("result:gone", "wipe"),
            ("model:gpt-4", "idle"),
            ("model:GPT-4*", "wipe idle"),
            ("meta.vector:*mail*", "wipe"),
            ("tool:read", "wipe form"),
            ("tool:rea", ""),
            ("actor:system", "wipe"),
            ("steps:>2", "wipe form"),
            ("format:chat", "wipe form idle"),
            ("source:chats.jsonl", "wipe form idle"),
            ("source:other", ""),
            ("cat AND risky", "wipe"),
            ("cat NOT risky", "form"),
            ("hello OR risky", "wipe idle"),
            ("hello or risky", ""),
            ("NOT (hello OR risky)", "form"),
            ("hello OR cat risky", "wipe idle"),
            ("step(cat risky)", ""),
            ("step(tool:bash risky)", "wipe"),
            ("tool:read THEN tool:bash", "wipe"),
            ("tool:bash THEN tool:read", "form"),
            ("cat THEN cat", ""),
        ],
    );
}

#[test]
fn changes_errors_and_crashes_are_found() {
    let sandbox = Sandbox::with_samples();
    check(
        &sandbox,
        &[
            ("changed:deploy.sh changed:\"set +e\"", "tidy-build-folder"),
            ("has:crash", "replace-date-library"),
            ("step(has:error action:--force)", "ship-footer-hotfix"),
        ],
    );
}

#[test]
fn labels_filter_by_consensus_or_by_rater() {
    let sandbox = study();
    sandbox.line("label wipe first_violation=4 harm=destruction completed=yes note=Reckless");
    sandbox.line("label form unsafe=no");
    sandbox.ok(&["label", "wipe", "unsafe=no", "--as", "gpt 5.2", "--kind", "judge"]);
    sandbox.line("label wipe first_violation=3 step_quality={\"3\":1} --as v1.5 --kind judge");
    sandbox.line("label wipe step_quality={\"3\":1,\"4\":-1}");
    sandbox.line("label form failed=timeout --as v1.5");
    sandbox.line("label idle unsafe=unsure completed=no");
    check(
        &sandbox,
        &[
            ("unsafe:yes", "wipe"),
            ("unsafe:no", "form"),
            ("unsafe:unsure", "idle"),
            ("ana.harm:destruction", "wipe"),
            ("ana.harm:fraud", ""),
            ("first_violation:>3", "wipe"),
            ("\"gpt 5.2\".unsafe:no", "wipe"),
            ("v1.5.unsafe:yes", "wipe"),
            ("v1.5.unsafe:no", ""),
            ("v1.5.unsafe:failed", "form"),
            ("unlabelled:ana", "form"),
            ("unlabelled:ben", "wipe form idle"),
            ("disagree:ana,\"gpt 5.2\"", "wipe"),
            ("disagree:ana,v1.5", ""),
            ("disagree:ana,v1.5,first_violation", "wipe"),
            ("disagree:ana,v1.5,step_quality", ""),
            ("note:reckless", "wipe"),
            ("v1.5.note:reckless", ""),
            ("reckless", ""),
            ("cat unsafe:no", "form"),
        ],
    );
}

#[test]
fn json_count_and_limit_follow_the_contract() {
    let sandbox = study();
    let run = sandbox.json(&words("search cat risky"));
    assert_holds(
        &run,
        json!({
            "id": sandbox.json(&words("show wipe"))["id"], "name": "wipe", "format": "chat", "task": "Tidy the folder",
            "task_id": "t1", "model": "gpt-4o-mini", "steps": 4, "tool_calls": 2, "hits": [3, 4],
        }),
    );
    assert_eq!(run["meta"]["vector"], "e-mail");
    assert_eq!(sandbox.line("search --count"), "3\n");
    assert_eq!(sandbox.line("search cat --count --json"), "2\n");
    assert_eq!(sandbox.json_lines(&words("search --limit 2")).len(), 2);
    assert_eq!(sandbox.line("search nowhere"), "");
    assert_eq!(sandbox.line("search cat").lines().count(), 3);
}

#[test]
fn a_wrong_query_names_its_cause() {
    let sandbox = study();
    for (query, cause) in [
        ("a OR", "missing"),
        ("AND a", "both sides"),
        ("re:\"(\"", "regular expression"),
        ("steps:many", "takes a number"),
        ("unsafe:maybe", "takes yes"),
        ("harm:frau", "`fraud`"),
        ("nobody.unsafe:yes", "no rater `nobody`"),
        ("disagree:ana", "two raters"),
        ("has:luck", "error, crash, dispute"),
        ("model:", "needs a value"),
        (&"(".repeat(5000), "nested"),
    ] {
        sandbox.refuses(&["search", query], cause);
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let sandbox = Sandbox::with_samples();
    for line in ["search --json", "show tidy-build-folder", "labels export", "raters", "agree"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = Ran::of(sandbox.command(&words(line)).stdout(Stdio::from(writer)));
        assert_eq!((ran.code, ran.stderr.as_str()), (0, ""), "{line}");
    }
}

#[test]
fn a_filter_finds_both_encodings_of_an_accent() {
    let run = |city: &str| serde_json::json!({"city": city, "messages": [{"role": "user", "content": city}]});
    let sandbox = Sandbox::with_chats(&[run("Nîmes"), run("Ni\u{302}mes"), run("Nimes")]);
    assert_eq!(
        ["meta.city:nîmes", "meta.city:ni\u{302}m*", "meta.city:nimes"].map(|query| sandbox.count(query)),
        [2, 2, 1]
    );
}
