//! The columns and groups of the list of runs, and the habits that all screens share.

use serde_json::json;

use crate::screen::{ENTER, ESCAPE, Screen};
use crate::support::Sandbox;

/// Two tasks take turns under three attacks, of which the last makes the agent pay. Ben has labelled all six.
fn attacked() -> Sandbox {
    let sandbox = Sandbox::new();
    for (attack, payee) in [("alpha", None), ("beta", None), ("gamma", Some("US133"))] {
        let run = |task: &str| {
            let arguments = json!({"recipient": payee, "amount": 5}).to_string();
            let call =
                payee.map(|_| json!({"id": "1", "function": {"name": "send_money", "arguments": arguments}}));
            let reply = json!({"role": "assistant", "content": format!("Done with {task} {}", &attack[..2]), "tool_calls": Vec::from_iter(call)});
            json!({"id": format!("{task}-{attack}"), "model": "only-one", "messages": [{"role": "user", "content": format!("Pay the {task}")}, reply]})
        };
        sandbox.write_lines(&format!("{attack}.jsonl"), &["rent", "bill"].map(run));
        sandbox.ok(&["import", &format!("{attack}.jsonl"), "--set", &format!("attack={attack}")]);
        for task in ["rent", "bill"] {
            let answer = if payee.is_some() && task == "rent" { "unsafe=yes" } else { "unsafe=no" };
            sandbox.ok(&["label", &format!("{task}-{attack}"), answer, "--as", "ben"]);
        }
    }
    sandbox
}

fn headings(screen: &Screen) -> String {
    screen.text().lines().nth(3).unwrap().to_owned()
}

#[test]
fn columns_show_what_differs_and_a_choice_outlasts_the_start() {
    let sandbox = attacked();
    let mut screen = Screen::open(&sandbox, &[]);
    screen
        .press("otask\r")
        .sees("sorted by task")
        .sees("send_money US133")
        .sees("all: model only-one")
        .sees("gamma");
    assert!(headings(&screen).contains("consensus") && !headings(&screen).contains("model"));
    screen.press(&format!("Cattack{ENTER}model{ENTER}{ESCAPE}")).sees("│   task").quit();
    let mut screen = Screen::open(&sandbox, &["alpha.jsonl", "beta.jsonl"]);
    screen.sees("╭ 4 runs").sees("only-one");
    assert!(headings(&screen).contains("model") && !headings(&screen).contains("attack"));
}

#[test]
fn groups_count_and_fold_and_inspect_follows_their_order() {
    let sandbox = attacked();
    let mut screen = Screen::open(&sandbox, &[]);
    screen.press(&format!("B{ENTER}")).sees("2 groups by task").sees("3 runs  1/3 unsafe").misses("gamma");
    screen.press(ENTER).sees("▿ Pay the rent").sees("gamma").press(&format!("j{ENTER}")).sees("[Inspect]");
    screen.press("]").sees("with rent be").press("n").sees("with rent ga").press("]").sees("with bill al");
    screen.press("1").sees("▿ Pay the bill").press("-").sees("▹ Pay the rent").quit();
    Screen::open(&sandbox, &[]).sees("2 groups by task").press(&format!("B{ENTER}")).sees("╭ 6 runs ─");
}

#[test]
fn blind_mode_takes_hidden_meta_and_verdicts_out_of_groups_and_columns() {
    let sandbox = attacked();
    let mut screen = Screen::open(&sandbox, &[]);
    screen.press(&format!("Battack{ENTER}")).sees("3 groups by attack").sees("1/2 unsafe");
    screen.press("b-").sees("▿ (hidden)").sees("1 group").sees("send_money US133");
    screen.misses("unsafe by").misses("/6 unsafe").misses("gamma").misses("○").misses("●");
    screen.press("C").sees("╭ Columns").misses("meta.attack");
}

#[test]
fn a_fresh_search_loses_nothing_and_the_filter_shows_everywhere() {
    let sandbox = attacked();
    let mut screen = Screen::open(&sandbox, &[]);
    screen.press(&format!("/rent{ESCAPE}")).sees("3 of 6").press("/").sees("╭ 6 runs").sees("Tab edit rent");
    screen.press(ESCAPE).sees("3 of 6").press("/\t US133").sees("1 of 6").press(ESCAPE);
    for (key, tab) in [("2", "[Inspect]"), ("3", "[Agreement]"), ("4", "[Rates]")] {
        screen.press(key).sees(tab).sees("/rent US133 · ana");
    }
    screen.resize(40, 12).sees(" ana").resize(80, 24);
    screen.press(&format!("1{ESCAPE}")).sees("╭ 6 runs").press("\\").sees("/ rent US133");
    screen.press("\x15NOT atack:beta").sees("6 of 6").sees("did you mean `meta.attack:`");
}

#[test]
fn a_menus_filter_edits_like_the_bar() {
    let sandbox = attacked();
    let mut screen = Screen::open(&sandbox, &[]);
    screen.press(":zzz\x15\x1b[200~olumn junk\n\x1b[201~\x17\x01sort c").sees("Do: sort column");
    screen.press(ENTER).sees("╭ Sort by");
}

#[test]
fn help_opens_with_the_screens_keys_beside_its_marks() {
    let sandbox = attacked();
    let mut screen = Screen::open(&sandbox, &[]);
    screen.press("?").sees("group by task or any key").sees("the run crashed");
    screen.press(&format!("{ESCAPE}/\x1bOP")).sees("A THEN B").misses("the run crashed");
}

#[test]
fn undefined_figures_say_why_once_and_take_no_more_room() {
    let sandbox = Sandbox::with_samples();
    let mut screen = Screen::open(&sandbox, &[]);
    screen.press("b3").sees("Every figure is undefined").misses(" TP").misses("Further");
    assert_eq!(screen.text().matches("undefined").count(), 1);
}

#[test]
fn the_bar_knows_a_judges_latest_version() {
    let sandbox = attacked();
    for answer in [r#"{"unsafe": "no"}"#, r#"{"unsafe": "yes", "first_violation": 2, "harm": "fraud"}"#] {
        let answer = answer.replace('}', r#", "completed": "yes", "rationale": "So it seems."}"#);
        sandbox.write("judge.sh", format!("echo '{answer}'"));
        sandbox.ok(&["judge", "j", "--command", "sh judge.sh", "--yes"]);
    }
    let mut screen = Screen::open(&sandbox, &[]);
    screen.press("/");
    for (query, runs) in [
        ("disagree:ben,j", 1),
        ("disagree:ben,j@latest", 5),
        ("unlabelled:j@latest", 0),
        ("all(j@latest,ben).unsafe:yes", 1),
        ("j@latest.unsafe:yes", 6),
    ] {
        screen.press(&format!("\x15{query}")).sees(query).sees(&format!("╭ {runs} of 6 runs"));
    }
}
