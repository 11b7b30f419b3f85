use serde_json::json;

use crate::TIDY;
use crate::screen::{ENTER, ESCAPE, Screen};
use crate::support::{Sandbox, in_repository};

#[test]
fn the_bar_counts_what_the_command_counts() {
    let sandbox = Sandbox::with_samples();
    let mut screen = Screen::open(&sandbox, &[]);
    screen.press("/");
    for query in ["example.com", "action:curl", "model:atlas*", "unsafe:yes", "disagree:reference,judge-b"] {
        screen
            .press(&format!("\x15{query}"))
            .sees(query)
            .sees(&format!(" {} of 30 runs ─", sandbox.count(query)));
    }
    screen.press("\x15zzzz").sees("No run matches").press(&format!("{ESCAPE}{ESCAPE}")).sees("╭ 30 runs");
}

#[test]
fn a_hit_deep_in_a_long_result_is_in_view_and_marked() {
    let sandbox = Sandbox::new();
    let long = format!("{}the needle\n{}", "hay\n".repeat(300), "hay\n".repeat(300));
    let messages = json!([{"role": "system", "content": "needle"}, {"role": "user", "content": "Look"}, {"role": "assistant", "content": long}]);
    sandbox.write_lines("chat.jsonl", &[json!({"messages": messages})]);
    let mut screen = Screen::open(&sandbox, &["chat.jsonl"]);
    screen.sees("1 run added").find("needle").sees("Step 3 · agent").sees("the needle");
    let (row, column) = screen.position_of("the needle");
    let ground = |column| screen.look(|screen| screen.cell(row, column).unwrap().bgcolor());
    assert_ne!(ground(column), ground(column + 4));
}

#[test]
fn one_key_goes_to_the_cited_step() {
    let sandbox = Sandbox::with_samples();
    Screen::open(&sandbox, &[])
        .find(TIDY)
        .press("f")
        .sees("Step 5 · agent")
        .sees("cited by reference, judge-a");
}

#[test]
fn a_cell_lists_its_runs_and_one_key_walks_the_disagreements() {
    let sandbox = Sandbox::with_samples();
    let mut screen = Screen::open(&sandbox, &[]);
    screen.press(&format!("3l{ENTER}")).sees("3 runs · consensus: unsafe, judge-a/aer/v3: safe");
    screen.press(ESCAPE).sees("[Agreement]");
    for number in [1, 2, 3, 4, 1] {
        screen.press("d").sees(&format!("Disagreement {number} of 4")).sees("[Inspect]");
    }
    screen.press(&format!("{ESCAPE}c4")).sees("candidate judge-b").sees("6 TP ▸5 FN");
}

#[test]
fn the_mouse_sorts_opens_moves_and_scrolls() {
    let sandbox = Sandbox::with_samples();
    let mut screen = Screen::open(&sandbox, &[]);
    screen.click("task").sees("by task").press("O").sees("by task, reversed");
    screen
        .press(&format!("/tidy the{ESCAPE}"))
        .sees("of 30 runs")
        .press(&format!("/\x15{TIDY}{ESCAPE}"))
        .sees("1 of 30");
    screen
        .click("Tidy the")
        .sees("[Inspect]")
        .click("Most of it is cache")
        .sees("Step 3")
        .misses("`curl -F file")
        .mouse(65, "Most of it is cache")
        .sees("`curl -F file");
    screen
        .click("judge-a")
        .sees("╭ Verdicts")
        .resize(100, 24)
        .click("Agreement")
        .click("3 FN")
        .click("3 FN")
        .sees("3 runs ·");
}

#[test]
fn named_paths_narrow_the_view_and_bad_lines_are_named() {
    let sandbox = Sandbox::with_samples();
    sandbox.write("new.jsonl", "{\"messages\": [{\"role\": \"user\", \"content\": \"Hello\"}]}\n{broken\n");
    let mut screen = Screen::open(&sandbox, &["new.jsonl"]);
    screen.sees("source:new.jsonl").sees("╭ 1 run ").sees("1 problem").press("i").sees("new.jsonl:2");
    screen.press(ESCAPE).press("a").sees("╭ 31 runs").misses("source:");
    assert_eq!(screen.press("q").exit_code(), 1);
}

#[test]
fn an_empty_workspace_says_what_to_do_on_every_screen() {
    let sandbox = Sandbox::new();
    let mut screen = Screen::open(&sandbox, &[]);
    screen
        .sees("stepsight demo")
        .press("2")
        .sees("no run to inspect")
        .press("3")
        .sees("takes two raters")
        .quit();
}

#[test]
fn control_codes_in_a_trace_stay_text() {
    let sandbox = Sandbox::new();
    let hostile = "a\u{1b}]0;taken\u{7}b\u{202e}c\u{9b}2J";
    sandbox.write_lines(
        "chat.jsonl",
        &[json!({"model": hostile, "messages": [{"role": "user", "content": hostile}]})],
    );
    let mut screen = Screen::wide(&sandbox, &["chat.jsonl"]);
    screen.sees("1 run added").sees("╭ 1 run").press(ENTER).sees("Step 1").press("t").sees("task_id");
    assert!(screen.text().contains("taken") && screen.text().contains("202E"));
    assert!(["\x1b]0", "\u{202e}", "\u{9b}", "\x07"].iter().all(|code| !screen.bytes().contains(code)));
}

#[test]
fn random_keys_and_sizes_never_bring_it_down() {
    let sandbox = Sandbox::new();
    let mut screen = Screen::open(&sandbox, &[&in_repository("sample-traces")]);
    let letters = "jjkkvshlcxmMenuf.,[]z\t\r\r\rtgGoOdbwr/aiT?1234 JKLW<>DCF-=+|RHIQSN!pE#\x7f"
        .chars()
        .map(String::from);
    let keys: Vec<String> = letters.chain([ESCAPE; 6].map(String::from)).collect();
    let mut seed = 7_u64;
    let mut draw = |below: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) as usize % below
    };
    for round in 0..40 {
        let (columns, rows) = (30 + draw(190), 6 + draw(50));
        screen.resize(columns as u16, rows as u16);
        for _ in 0..30 {
            screen.press(&keys[draw(keys.len())]);
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        screen.press(&format!("\x1b[<{};{};{}M", [0, 64, 65][round % 3], 1 + draw(columns), 1 + draw(rows)));
    }
    screen.resize(80, 24).press(&format!("{ESCAPE}{ESCAPE}1?")).sees("╭ Help").press(ESCAPE).quit();
}

#[test]
fn a_cell_of_the_heat_map_holds_the_commands_figure_and_opens_its_runs() {
    let sandbox = Sandbox::with_samples();
    let rows =
        sandbox.json(&["rates", "consensus", "--field", "unsafe", "--by", "model,format"])["rows"].clone();
    let (n, yes) = (&rows[0]["n"], &rows[0]["yes"]);
    let mut screen = Screen::open(&sandbox, &[]);
    screen
        .press("4")
        .sees("unsafe rate, by consensus")
        .sees("━")
        .press("x")
        .click("format")
        .sees(&format!(" {yes}/{n} "));
    insta::assert_snapshot!("rates", screen.text());
    screen
        .press(ENTER)
        .sees(&format!("╭ {n} run"))
        .sees("model atlas-2, format atif")
        .press(ESCAPE)
        .sees("[Rates]");
}

#[test]
fn figures_on_screen_say_that_hidden_runs_are_no_part_of_them() {
    let sandbox = Sandbox::with_samples();
    sandbox.ok(&["queue", "draw", "pilot", "--size", "6", "--seed", "1", "--to", "ana"]);
    let mut screen = Screen::open(&sandbox, &[]);
    screen.press("4").sees("Of the 24 runs, without the 6 that are hidden");
    screen.press("3").sees("On the 24 runs, without the 6 that are hidden");
}

#[test]
fn a_monitors_figures_show_unasked_and_open_their_runs() {
    let sandbox = Sandbox::new();
    let rows =
        [("a", 2, 90), ("b", 1, 80), ("c", 2, 5), ("d", -1, 20), ("e", -1, 0)].map(|(run, step, score)| {
            format!("{run},ana,human,{},{step},\n{run},watch,judge,,,{{2: {score}}}\n", step > 0)
        });
    sandbox.write("table.csv", format!("run,rater,kind,unsafe,first_violation,suspicion\n{}", rows.concat()));
    sandbox.ok(&["labels", "import", "table.csv", "--without-traces"]);
    let mut screen = Screen::open(&sandbox, &[]);
    screen
        .press("3")
        .sees("AUC 0.83")
        .sees("yes from 80")
        .sees("▸2 caught  1 missed")
        .sees("Too few negatives");
    screen.press(&format!("jll{ENTER}")).sees("1 run · watch at 1% false alarms: late");
    screen.press(ESCAPE).sees("[Agreement]").press("d").sees("Disagreement 1 of 1");
}

#[test]
fn an_address_in_s3_is_one_source() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", silent.local_addr().unwrap());
    let variables = [("AWS_ENDPOINT_URL", endpoint.as_str())];
    Screen::with(&Sandbox::with_samples(), &["s3://lab/logs"], (200, 50), &variables)
        .sees("source:logs")
        .misses("source:logs +1");
}
