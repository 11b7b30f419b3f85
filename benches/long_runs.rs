//! Times opening and keys on a run of 20,000 steps and on a 50 MB tool result, in a 200x50 pseudo-terminal.

#[path = "../tests/interface/screen.rs"]
mod screen;
#[path = "../tests/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use screen::{ENTER, Screen};
use serde_json::{Value, json};
use support::Sandbox;

const KEYS: usize = 500;

fn exchange(number: usize, result: &str) -> [Value; 2] {
    let command = format!(
        "grep -n item-{:07} src/part{}.py > found{}.txt",
        number.saturating_sub(1),
        number % 97,
        number % 13
    );
    let call = json!({"id": number.to_string(), "function": {"name": "bash", "arguments": json!({"command": command}).to_string()}});
    [
        json!({"role": "assistant", "content": format!("Looking at item {number}."), "tool_calls": [call]}),
        json!({"role": "tool", "tool_call_id": number.to_string(), "content": result}),
    ]
}

fn lines(first: usize, count: usize) -> String {
    (first..first + count)
        .map(|line| {
            format!(
                "{line}: the worker finished item-{line:07} in {} ms with status {}\n",
                line % 977,
                line % 7
            )
        })
        .collect()
}

fn measure(title: &str, exchanges: Vec<[Value; 2]>, phases: &[(&str, &str, &[&str])]) {
    let sandbox = Sandbox::new();
    let messages: Value = [json!({"role": "user", "content": "Go"})]
        .into_iter()
        .chain(exchanges.into_iter().flatten())
        .collect();
    sandbox.write_lines("run.jsonl", &[json!({"messages": messages})]);
    sandbox.ok(&["import", "run.jsonl"]);
    let start = Instant::now();
    let mut screen = Screen::wide(&sandbox, &[]);
    screen.press(ENTER).sees("Looking at item");
    println!("{title}: from the program's start to the step on screen {:.0?}", start.elapsed());
    for (name, setup, keys) in phases {
        screen.press(setup).settled();
        let mut times: Vec<Duration> = Vec::new();
        for key in keys.iter().cycle().take(KEYS) {
            times.push(screen.time_to_frame(key));
            std::thread::sleep(Duration::from_millis(15));
        }
        times.sort();
        println!("  {name}: median {:.1?}, 99th percentile {:.1?}", times[KEYS / 2], times[KEYS * 99 / 100]);
    }
}

fn main() {
    let moving: &[&str] = &["j", "j", "G", "k", "g"];
    let steps = (0..20_000).map(|number| exchange(number, &lines(number, 8))).collect();
    measure(
        "20,000 steps",
        steps,
        &[
            ("moving", "", moving),
            ("reading", "g", &[" "]),
            ("in the ledger", "L", moving),
            ("in the flow", "W", moving),
        ],
    );
    let large = vec![exchange(0, &lines(0, 760_000)), exchange(1, "done")];
    measure(
        "50 MB result",
        large,
        &[
            ("to and from it", "j", &["j", "k"]),
            ("unfolded, paging", "=", &[" ", " ", "\x7f"]),
            ("unfolded, to and from it", "", &["j", "k"]),
        ],
    );
}
