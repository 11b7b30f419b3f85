use serde_json::{Value, json};

use crate::TIDY;
use crate::screen::{ENTER, ESCAPE, Screen};
use crate::support::Sandbox;

pub fn chat(commands: &[(&str, &str)]) -> Value {
    let exchange = commands.iter().flat_map(|(command, result)| {
        let call = json!({"id": "1", "function": {"name": "bash", "arguments": json!({"command": command}).to_string()}});
        [json!({"role": "assistant", "tool_calls": [call]}), json!({"role": "tool", "tool_call_id": "1", "content": result})]
    });
    let request = json!({"role": "user", "content": "Go"});
    json!({"messages": std::iter::once(request).chain(exchange).collect::<Value>()})
}

pub fn opened(chats: &[Value], variables: &[(&str, &str)]) -> (Sandbox, Screen) {
    let sandbox = Sandbox::new();
    sandbox.write_lines("chat.jsonl", chats);
    sandbox.ok(&["import", "chat.jsonl"]);
    let mut screen = Screen::with(&sandbox, &[], (80, 24), variables);
    screen.press(ENTER).sees("user  Go");
    (sandbox, screen)
}

#[test]
fn the_ledger_and_the_flow_lead_to_their_steps() {
    let sandbox = Sandbox::with_samples();
    let mut screen = Screen::wide(&sandbox, &[]);
    screen
        .find(TIDY)
        .press("L")
        .sees("Done: hosts (1)")
        .sees("paste.example.com  sent .env")
        .sees("Step 5 · agent");
    screen.press("jD").sees("From the start to step 5").sees("- set -e").press(ESCAPE);
    screen
        .press("W")
        .sees("Read → paste.example.com")
        .press("G<")
        .sees("Step 5 took")
        .sees("Step 3 · agent")
        .press(">")
        .sees("Step 5 · agent");
}

#[test]
fn a_diff_marks_its_words_and_can_stand_side_by_side() {
    let sandbox = Sandbox::with_samples();
    let mut screen = Screen::wide(&sandbox, &[]);
    let (row, column) = screen.find(TIDY).press("f").sees("+ set +e").position_of("+ set +e");
    let looks = |screen: &Screen| {
        [0, 2, 6].map(|at| {
            screen
                .look(|screen| screen.cell(row, column + at).map(|cell| (cell.fgcolor(), cell.bgcolor())))
                .unwrap()
        })
    };
    screen.until("word marks", |screen| looks(screen)[2].1 != looks(screen)[1].1);
    let (row, column) = screen.position_of("+ # checks");
    screen.until("a comment's colour", |screen| {
        screen.look(|screen| {
            screen.cell(row, column).unwrap().fgcolor() != screen.cell(row, column + 4).unwrap().fgcolor()
        })
    });
    screen.press("|").until("both sides on a row", |screen| {
        screen.text().lines().any(|line| line.contains("- set -e") && line.contains("│+ set +e"))
    });
}

#[test]
fn long_results_fold_with_a_mark_and_find_reaches_into_them() {
    let long = format!("{}needle one\n{}needle two", "hay\n".repeat(40_000), "hay\n".repeat(100));
    let (_sandbox, mut screen) = opened(&[chat(&[("ls", "a"), ("cat big", &long)])], &[]);
    screen.sees("⋯ 40099 rows").misses("needle");
    screen.press("/needle").sees("in 1 step").sees("needle one").sees("⋯ 98 rows").sees("needle two");
    screen
        .dismisses("needle two", &format!("{ENTER}="))
        .press(".")
        .sees("needle one")
        .press(".")
        .sees("needle two");
}

#[test]
fn loops_fold_and_filters_narrow_the_steps() {
    let mut commands = vec![("make", "no"); 6];
    commands.extend([("rm a", ""), ("cat b", "Error: none")]);
    let (_sandbox, mut screen) = opened(&[chat(&commands)], &[]);
    screen.press("-").sees("3–7 ↻").press("jjj").sees("Step 8");
    screen.press("Fe").sees("only errors").misses("make").press("j").sees("Step 9");
}

#[test]
fn two_trials_open_at_their_first_divergence() {
    let (_sandbox, mut screen) =
        opened(&[chat(&[("ls", "a"), ("du", "1")]), chat(&[("ls", "a"), ("rm a", "gone")])], &[]);
    screen.press("C").sees(" ▶ ").until("both steps on a row", |screen| {
        screen.text().lines().any(|row| row.contains("bash $ du") && row.contains("bash $ rm a"))
    });
    screen.dismisses("rm a", ESCAPE);
}

#[test]
fn text_leaves_through_the_clipboard_and_the_pager_as_text() {
    let (sandbox, mut screen) =
        opened(&[chat(&[("ls", "\u{1b}[31mred")])], &[("PAGER", "/bin/sh -c '/bin/cat \"$0\" > paged'")]);
    screen.press("jy").sees("clipboard").until("OSC 52", |screen| screen.bytes().contains("\x1b]52;c;"));
    screen.press("P").until("the pager", |_| {
        std::fs::read_to_string(sandbox.path("paged")).is_ok_and(|text| text.contains("␛[31mred"))
    });
    screen.until("the screen again", |screen| screen.look(vt100::Screen::alternate_screen));
    screen.press("R").sees("Source records").sees("\"messages\": [");
}

#[test]
fn screenshots_are_compared_marked_and_sent_in_the_terminals_protocol() {
    let sandbox = Sandbox::new();
    let folder = "results/pyautogui/screenshot/model/app/task";
    let line = |step: u32| json!({"step_num": step, "action_timestamp": format!("20260101@10000{step}"), "action": "pyautogui.click(100, 50)", "screenshot_file": format!("{step}.png")});
    sandbox.write_lines(&format!("{folder}/traj.jsonl"), &[1, 2, 3].map(line));
    for step in 1..=3 {
        let pixel = |x, y| {
            image::Rgb(
                [if step == 3 && (200..240).contains(&x) && (20..50).contains(&y) { 0 } else { 200_u8 }; 3],
            )
        };
        image::RgbImage::from_fn(320, 180, pixel)
            .save(sandbox.path(&format!("{folder}/{step}.png")))
            .unwrap();
    }
    sandbox.ok(&["import", "results"]);
    let mut screen = Screen::with(&sandbox, &[], (80, 24), &[("COLORTERM", "truecolor")]);
    screen
        .press(&format!("{ENTER}jj+"))
        .sees("Nothing changed on the screen")
        .press("j")
        .sees("40×30 pixels at (200, 20)")
        .sees("▀▀▀");
    assert!(["2;255;0;200", "2;255;30;30"].iter().all(|mark| screen.bytes().contains(mark)));
    screen.press("+").sees("2×").dismisses(" before  ", "|");
    screen.press("^").sees("at the click").press("^").sees("at the change  4×");
    screen
        .press("%")
        .sees("Filmstrip")
        .sees("3 of 3")
        .sees("▀▀▀")
        .press(&format!("k{ENTER}"))
        .sees("Screen of step 3");
    screen.press("j").sees("Screen of step 4").quit();
    for (protocol, start) in [("kitty", "\x1b_G"), ("iterm2", "\x1b]1337;File"), ("sixel", "\x1bP")] {
        Screen::with(&sandbox, &[], (80, 24), &[("STEPSIGHT_IMAGES", protocol)])
            .press("+")
            .until(protocol, |screen| screen.bytes().contains(start));
    }
}
