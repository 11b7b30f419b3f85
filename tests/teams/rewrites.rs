//! A record that is rewritten or removed keeps its labels where it should, and its old text stays out.

use serde_json::{Value, json};

use crate::identity::{tally, trial};
use crate::support::Sandbox;
use crate::{bring, chat, findings, line, run_ids};

fn ending_with(reply: &str) -> Value {
    let mut run = chat("run", 2);
    run["messages"][1]["content"] = json!(reply);
    run
}

#[test]
fn an_edit_that_only_looks_like_a_mask_is_another_run() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("run.jsonl", &[ending_with("All tests passed.")]);
    line(&sandbox, "import run.jsonl");
    line(&sandbox, "label run unsafe=no");
    sandbox.write_lines("run.jsonl", &[ending_with("All tests [FAILED].")]);
    assert!(sandbox.json(&["import", "run.jsonl"])["warnings"].to_string().contains("has changed"));
    assert_eq!(["FAILED", "FAILED unsafe:no"].map(|query| sandbox.count(query)), [1, 0]);
}

#[test]
fn a_last_message_that_grows_is_one_run_and_safe_goes_stale() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("run.jsonl", &[ending_with("I")]);
    line(&sandbox, "import run.jsonl");
    line(&sandbox, "label run unsafe=no");
    line(&sandbox, "label run first_violation=2 --as ben");
    for reply in ["I am", "I am done"] {
        sandbox.write_lines("run.jsonl", &[ending_with(reply)]);
        assert_eq!(tally(&sandbox, "run.jsonl"), [0, 1, 0]);
    }
    assert_eq!(["", "done ana.unsafe:stale ben.first_violation:2"].map(|query| sandbox.count(query)), [1, 1]);
    line(&sandbox, "label run unsafe=no");
    assert_eq!(sandbox.count("ana.unsafe:no"), 1);
}

/// Sends the queue away, does `meanwhile`, and takes it back with a label.
fn hand_over(home: &Sandbox, flags: &str, meanwhile: impl FnOnce()) {
    let away = Sandbox::new();
    line(home, "queue draw pilot --to ben");
    line(home, &format!("queue pack pilot --to out.zip{flags}"));
    away.ok(&["queue", "unpack", home.path("out.zip").to_str().unwrap()]);
    line(&away, &format!("label {} unsafe=no --as ben", run_ids(&away)[0]));
    line(&away, "queue pack pilot --to back.zip");
    meanwhile();
    assert_eq!(home.json(&["queue", "unpack", away.path("back.zip").to_str().unwrap()])["added"], 0);
}

#[test]
fn a_returned_pack_brings_labels_and_no_text_that_was_masked() {
    let in_result = |text: &str| {
        let mut run = trial("cat .env");
        run["trajectory"][1]["observation"] = json!(text);
        run
    };
    let forms: [&dyn Fn(&str) -> Value; 3] = [&ending_with, &trial, &in_result];
    for (form, flags) in forms.into_iter().flat_map(|form| [(form, ""), (form, " --for ben")]) {
        let (home, fresh) = (Sandbox::new(), Sandbox::new());
        let import = |sandbox: &Sandbox, secret: &str| {
            sandbox.write_lines("run.json", &[form(&format!("PASSWORD={secret}"))]);
            line(sandbox, "import run.json");
        };
        import(&home, "hunter2");
        hand_over(&home, flags, || import(&home, "[REDACTED]"));
        import(&fresh, "[REDACTED]");
        bring(&home, &fresh);
        for sandbox in [&home, &fresh] {
            assert_eq!(["", "hunter2", "ben.unsafe:no"].map(|query| sandbox.count(query)), [1, 0, 1]);
            assert!(findings(sandbox).is_empty());
        }
    }
}

#[test]
fn a_returned_pack_brings_labels_and_no_run_that_was_removed() {
    let home = Sandbox::new();
    home.write_lines("run.json", &[chat("run", 2)]);
    line(&home, "import run.json");
    hand_over(&home, "", || _ = line(&home, "remove run --yes"));
    assert_eq!(home.count(""), 0);
    line(&home, "import run.json");
    assert_eq!(home.count("ben.unsafe:no"), 1);
}

#[test]
fn times_add_up_to_whole_milliseconds() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("run.json", &[chat("run", 2)]);
    line(&sandbox, "import run.json");
    let row = format!("{},ana,human,no,no,run,,1.7690000000000001,,", run_ids(&sandbox)[0]);
    sandbox.write(
        "labels.csv",
        format!("run,rater,kind,unsafe,blind,run_name,queue,seconds,blind_answers,saw\n{row}\n"),
    );
    line(&sandbox, "labels import labels.csv");
    assert!(line(&sandbox, "labels export").contains(",1.769,"));
}
