//! The peak memory of importing 1 GB of runs, and of importing and opening one run of 200 MB.
//!
//! `cargo bench --bench memory` needs Linux, and 3 GB of scratch space.

#[path = "../tests/support/mod.rs"]
mod support;

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use support::Sandbox;

const MANY_RUNS_BYTES: usize = 1_000_000_000;
const ONE_RUN_BYTES: usize = 200_000_000;
const LIMIT_MEGABYTES: u64 = 500;

/// Seeded words, from a vocabulary of 50,000.
fn text(state: &mut u64, words: usize) -> String {
    let mut word = |_| {
        *state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        format!("word{:x} ", (*state >> 33) % 50_000)
    };
    (0..words).map(&mut word).collect()
}

/// A call and its result: about 2 kB.
fn exchange(state: &mut u64) -> [Value; 2] {
    let call = json!({"id": "c", "function": {"name": "bash", "arguments": {"command": text(state, 8)}}});
    [
        json!({"role": "assistant", "content": text(state, 30), "tool_calls": [call]}),
        json!({"role": "tool", "tool_call_id": "c", "content": text(state, 160)}),
    ]
}

fn write(
    sandbox: &Sandbox,
    [start, between, end]: [&str; 3],
    bytes: usize,
    mut item: impl FnMut() -> String,
) {
    let mut file = BufWriter::new(File::create(sandbox.path("traces.json")).unwrap());
    let mut written = 0;
    while written < bytes {
        let item = item();
        write!(file, "{}{item}", if written == 0 { start } else { between }).unwrap();
        written += item.len();
    }
    writeln!(file, "{end}").unwrap();
    file.flush().unwrap();
}

/// Prints and returns the peak resident size in megabytes, which the kernel keeps until the process ends.
fn measure(title: &str, sandbox: &Sandbox, arguments: &[&str]) -> u64 {
    let started = Instant::now();
    let mut child = sandbox.command(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let mut peak = 0;
    while child.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let kibibytes = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse::<u64>().ok());
        peak = kibibytes.map_or(peak, |kibibytes| kibibytes * 1024 / 1_000_000);
        std::thread::sleep(Duration::from_millis(5));
    }
    assert!(child.wait().unwrap().success() && peak > 0, "{title} failed");
    println!("{title}: {peak} MB, {:.0?}", started.elapsed());
    peak
}

fn main() {
    // `cargo test --all-targets` runs this too, without `--bench`.
    if !std::env::args().any(|argument| argument == "--bench") {
        return;
    }
    let state = &mut 1;
    let sandbox = Sandbox::new();
    let frame = [r#"{"id": "long", "messages": ["#, ",", "]}"];
    write(&sandbox, frame, ONE_RUN_BYTES, || exchange(state).map(|message| message.to_string()).join(","));
    measure("import one run of 200 MB", &sandbox, &["import", "traces.json"]);
    measure("open it", &sandbox, &["show", "long", "--step", "50000"]);

    let mut peaks = Vec::new();
    for (title, frame) in
        [("import 1 GB of JSON Lines", ["", "\n", ""]), ("import a JSON array of 1 GB", ["[", ",", "]"])]
    {
        let (sandbox, mut runs) = (Sandbox::new(), 0);
        write(&sandbox, frame, MANY_RUNS_BYTES, || {
            runs += 1;
            let request = json!({"role": "user", "content": text(state, 30)});
            let exchanges = (0..5).flat_map(|_| exchange(state));
            let messages: Value = [request].into_iter().chain(exchanges).collect();
            json!({"messages": messages}).to_string()
        });
        peaks.push(measure(&format!("{title} ({runs} runs)"), &sandbox, &["import", "traces.json"]));
        assert_eq!(sandbox.count(""), runs);
    }
    assert!(
        peaks.iter().all(|peak| *peak < LIMIT_MEGABYTES),
        "an import of 1 GB took over {LIMIT_MEGABYTES} MB"
    );
}
