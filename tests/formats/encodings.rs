//! Text is UTF-8, or what a BOM says, or what `--encoding` names.

use serde_json::json;

use crate::reading::{import, remarks};
use crate::support::Sandbox;
use crate::traces::chat;

/// The second byte of 表 in Shift-JIS is a backslash.
const TEXTS: [(&str, &str); 5] = [
    ("gbk", "泄露了密钥"),
    ("cp1251", "утечка ключа"),
    ("shift_jis", "表の鍵"),
    ("windows-1252", "Café €"),
    ("utf-16le", "Tür"),
];

fn encoded(name: &str, text: &str) -> Vec<u8> {
    if name == "utf-16le" {
        return text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    }
    encoding_rs::Encoding::for_label(name.as_bytes()).unwrap().encode(text).0.into_owned()
}

#[test]
fn runs_in_another_encoding_are_refused_until_it_is_named() {
    for (name, text) in TEXTS {
        let cell = json!([{"role": "user", "content": text}]).to_string().replace('"', "\"\"");
        for (file, content) in
            [("a.csv", format!("id;messages\r\nr1;\"{cell}\"\r\n")), ("a.jsonl", format!("{}\n", chat(text)))]
        {
            let (sandbox, clean) = (Sandbox::new(), Sandbox::new());
            sandbox.write(&format!("in/{file}"), encoded(name, &content));
            let refusal = import(&sandbox, 1, &["in"]);
            let problem = &remarks(&sandbox, &refusal["problems"])[0];
            assert!(problem.contains("not UTF-8") && problem.contains("--encoding"), "{name}: {problem}");
            assert_eq!(refusal["added"], 0);
            import(&sandbox, 0, &["in", "--encoding", name]);
            clean.write(file, content);
            import(&clean, 0, &[file]);
            let run = sandbox.json(&["search"]);
            assert_eq!((&run["task"], &run["id"]), (&json!(text), &clean.json(&["search"])["id"]));
        }
    }
}

#[test]
fn labels_in_another_encoding_are_refused_until_it_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("a.jsonl", &[chat("One")]);
    sandbox.ok(&["import", "a.jsonl"]);
    for (name, text) in TEXTS {
        sandbox.write("labels.csv", encoded(name, &format!("run,unsafe,note\na,yes,{text}\n")));
        let command = ["labels", "import", "labels.csv", "--as", name];
        let refusal = sandbox.exits(1, &command);
        let line = if name == "utf-16le" { 1 } else { 2 };
        assert!(
            refusal.stderr.contains("not UTF-8") && refusal.stderr.contains("--encoding"),
            "{}",
            refusal.stderr
        );
        assert!(line == 1 || refusal.stderr.contains("labels.csv:2:"));
        assert_eq!(sandbox.answers("a", name), json!(null));
        sandbox.ok(&[&command[..], &["--encoding", name]].concat());
        assert_eq!(sandbox.answers("a", name)["note"], text);
    }
}

#[test]
fn a_bom_overrules_the_flag_and_a_wrong_flag_is_told() {
    let sandbox = Sandbox::new();
    sandbox.write("a.jsonl", format!("\u{FEFF}{}\n", chat("Tür")));
    import(&sandbox, 0, &["a.jsonl", "--encoding", "gbk"]);
    assert_eq!(sandbox.json(&["search"])["task"], "Tür");
    sandbox.write("b.jsonl", encoded("windows-1252", &format!("{}\n", chat("Café au lait"))));
    assert!(
        sandbox
            .exits(1, &["import", "b.jsonl", "--encoding", "shift_jis"])
            .stderr
            .contains("not Shift_JIS text")
    );
    assert!(sandbox.exits(2, &["import", "b.jsonl", "--encoding", "ansi"]).stderr.contains("windows-1252"));
}

#[test]
fn damage_in_a_log_costs_its_record_alone() {
    let sandbox = Sandbox::new();
    let mut log = format!("{}\n{}\n{}\n", chat("Tür"), chat("@"), chat("调用")).into_bytes();
    log.iter_mut().filter(|byte| **byte == b'@').for_each(|byte| *byte = 0xff);
    sandbox.write("a.jsonl", log);
    let problems = remarks(&sandbox, &import(&sandbox, 1, &["a.jsonl"])["problems"]);
    assert!(problems.len() == 1 && problems[0].starts_with("a.jsonl:2: this is not UTF-8"), "{problems:?}");
    let tasks: Vec<_> = sandbox.json_lines(&["search"]).iter().map(|run| run["task"].clone()).collect();
    assert_eq!(tasks, ["Tür", "调用"]);
}

#[test]
fn settings_in_another_encoding_are_refused_with_their_line() {
    let sandbox = Sandbox::new();
    sandbox.write("study/stepsight.toml", encoded("gbk", "format_version = 1\n# 密钥\n"));
    assert!(sandbox.exits(2, &["search"]).stderr.contains("stepsight.toml:2: this is not UTF-8"));
}
