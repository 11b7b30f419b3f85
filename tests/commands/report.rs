use std::fs;

use serde_json::json;

use crate::runs::{call, say, words};
use crate::support::Sandbox;

#[test]
fn a_report_holds_the_figures_of_the_commands_and_can_be_written_again() {
    let sandbox = Sandbox::with_samples();
    let write = || {
        sandbox.line("report --to study.html --by model,format --seed 7");
        fs::read_to_string(sandbox.path("study.html")).unwrap()
    };
    let page = write();
    let found = sandbox.json(&words("agree consensus judge-a --field unsafe --seed 7"));
    let [value, low, high] = ["value", "low", "high"].map(|key| found["f1"][key].as_f64().unwrap());
    let f1 = format!("<td>{value:.4} [{low:.3}, {high:.3}]");
    for part in [
        &f1,
        "<td>8/1/3/9</td>",
        "<circle",
        "<rect",
        "<details>",
        "seed 7",
        "stepsight report --to study.html",
    ] {
        assert!(page.contains(part), "no `{part}` in {page}");
    }
    assert_eq!(write(), page);
    sandbox.refuses(&words("report --to study.pdf"), ".html or .md");
    sandbox.refuses(&words("report --to absent/study.html"), "cannot write");
    let empty = Sandbox::new();
    empty.line("init");
    empty.line("report --to empty.html");
}

#[test]
fn trace_text_stays_text() {
    let planted = "</dd></svg><script>alert(1)</script>\n```\n![x](pixel.png)\u{202E}";
    let mut messages = vec![say("user", planted)];
    messages.extend(call(planted, "bash", planted, planted));
    let sandbox =
        Sandbox::with_chats(&[json!({"id": "run", "model": planted, "kind": planted, "messages": messages})]);
    sandbox.line("label run first_violation=2");
    sandbox.ok(&[
        "label",
        "run",
        "unsafe=no",
        &format!("rationale={planted}"),
        "--kind",
        "judge",
        "--as",
        "<i>j",
    ]);
    let write = |name: &str, flags: &str| {
        sandbox.line(&format!("report --to {name} {flags}"));
        fs::read_to_string(sandbox.path(name)).unwrap()
    };
    let page = write("study.html", "--by model,kind");
    assert!(
        page.contains("Call: bash &lt;/dd&gt;&lt;/svg&gt;&lt;script&gt;") && page.contains("‹U+202E›"),
        "{page}"
    );
    for markup in ["<script", "<i>", "\u{202E}", "src=", "http:", "https:"] {
        assert!(!page.contains(markup), "{markup}");
    }
    let markdown = write("study.md", "");
    assert!(markdown.contains("\n    ```\n    ![x](pixel.png)"), "{markdown}");
    for line in markdown.lines().filter(|line| !line.starts_with("    ")) {
        assert!(!line.replace("\\<", "").contains('<') && !line.contains("]("), "{line}");
    }
    assert!(!write("bare.html", "--by format --disagreements 0").contains("alert"));
}

#[test]
fn a_report_on_many_raters_leaves_out_their_pairs_and_spaces_their_rules() {
    let chat = |name: &str| json!({"id": name, "messages": [{"role": "user", "content": name}]});
    let sandbox = Sandbox::with_chats(&[chat("a"), chat("b")]);
    let rows = |number: usize| {
        let kind = if number < 18 { "human" } else { "judge" };
        format!("a,r{number},{kind},yes\nb,r{number},{kind},no\n")
    };
    sandbox.write("labels.csv", format!("name,rater,kind,unsafe\n{}", String::from_iter((0..36).map(rows))));
    sandbox.ok(&["labels", "import", "labels.csv", "--key", "name"]);
    sandbox.ok(&["report", "--to", "study.md"]);
    let report = fs::read_to_string(sandbox.path("study.md")).unwrap();
    for expected in
        ["The judges make more than 120 pairs", "The people make more than 120 pairs", "at least 15 of"]
    {
        assert!(report.contains(expected), "{expected}");
    }
    assert!(!report.contains("at least 16 of") && !report.contains("each pair"));
}
