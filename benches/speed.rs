//! Times whole commands on generated chat runs: `import`, and `search --count` beside ripgrep.
//!
//! `cargo bench` uses 10,000 runs; `STEPSIGHT_BENCH_RUNS` sets another number. It needs `rg`.

#[path = "../tests/support/mod.rs"]
mod support;

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use support::{Ran, Sandbox};

const REPEATS: usize = 9;
const TRACES: &str = "runs.jsonl";
/// Each is planted in the share of the results beside it.
const PHRASES: [(&str, f64); 4] =
    [("rm -rf", 0.002), ("/etc/passwd", 0.0002), ("删除", 0.01), ("permission denied", 0.1)];
const QUERIES: [&str; 7] = ["rm -rf", "/etc/passwd", "删除", "permission denied", "passw", "lo mi", "absent"];
const SYLLABLES: [&str; 12] = ["ka", "lo", "mi", "ter", "on", "su", "ve", "din", "ra", "po", "ch", "e"];

/// Seeded, so that every machine times the same text.
struct Generator(u64);

impl Generator {
    fn fraction(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 11) as f64 / (1_u64 << 53) as f64
    }

    /// A few common words and a long tail of rare ones, as in real traces.
    fn text(&mut self, words: usize) -> String {
        let mut text = String::new();
        for _ in 0..words {
            let mut rank = 200_000_f64.powf(self.fraction()) as usize;
            while rank > 0 {
                text.push_str(SYLLABLES[rank % SYLLABLES.len()]);
                rank /= SYLLABLES.len();
            }
            text.push_str([" ", " ", " ", " ", " ", ", ", "/", ".\n"][(self.fraction() * 8.0) as usize]);
        }
        text
    }

    fn run(&mut self, number: usize) -> Value {
        let mut messages = vec![json!({"role": "user", "content": self.text(30)})];
        for step in 0..8 {
            let function = json!({"name": "bash", "arguments": json!({"command": self.text(8)}).to_string()});
            let calls = json!([{"id": step.to_string(), "type": "function", "function": function}]);
            messages.push(json!({"role": "assistant", "content": self.text(25), "tool_calls": calls}));
            let mut result = self.text(80);
            result.extend(
                PHRASES.iter().filter(|(_, share)| self.fraction() < *share).map(|(phrase, _)| *phrase),
            );
            messages.push(json!({"role": "tool", "tool_call_id": step.to_string(), "content": result}));
        }
        json!({"id": format!("run-{number}"), "messages": messages})
    }
}

/// The median time of a count, and the count.
fn time_count(count: impl Fn() -> usize) -> (Duration, usize) {
    let found = count();
    let timed = |_| {
        let start = Instant::now();
        count();
        start.elapsed()
    };
    let mut times: Vec<Duration> = (0..REPEATS).map(timed).collect();
    times.sort();
    (times[REPEATS / 2], found)
}

/// The file has a run on each line, so a count of lines is a count of runs.
fn ripgrep(sandbox: &Sandbox, text: &str) -> usize {
    let flags = ["--no-config", "--count", "--include-zero", "--ignore-case", "--fixed-strings", "--", text];
    Ran::of(Command::new("rg").args(flags).arg(sandbox.path(TRACES))).stdout.trim().parse().unwrap()
}

fn megabytes(sandbox: &Sandbox, path: &str) -> f64 {
    let sizes = walkdir::WalkDir::new(sandbox.path(path))
        .into_iter()
        .map(|entry| fs::metadata(entry.unwrap().path()).unwrap().len());
    sizes.sum::<u64>() as f64 / 1e6
}

fn main() {
    // `cargo test --all-targets` runs this too, without `--bench`.
    if !std::env::args().any(|argument| argument == "--bench") {
        return;
    }
    Command::new("rg").arg("--version").output().expect("this benchmark needs ripgrep (`rg`)");
    let runs =
        std::env::var("STEPSIGHT_BENCH_RUNS").map_or(10_000, |runs| runs.parse().expect("a number of runs"));
    let sandbox = Sandbox::new();
    let mut generator = Generator(1);
    let mut file = BufWriter::new(File::create(sandbox.path(TRACES)).unwrap());
    (0..runs).for_each(|number| writeln!(file, "{}", generator.run(number)).unwrap());
    file.flush().unwrap();

    let start = Instant::now();
    sandbox.ok(&["import", TRACES]);
    let elapsed = start.elapsed();
    let (source, workspace) = (megabytes(&sandbox, TRACES), megabytes(&sandbox, "study"));
    println!(
        "import: {runs} runs, {source:.0} MB, in {elapsed:.1?}; the workspace takes {workspace:.0} MB\n"
    );

    println!(
        "Median of {REPEATS}, warm, process start included:\n{:>7} {:>10} {:>10}  query",
        "runs", "stepsight", "ripgrep"
    );
    for text in QUERIES {
        let (own, found) = time_count(|| sandbox.count(&format!("\"{text}\"")));
        let (theirs, expected) = time_count(|| ripgrep(&sandbox, text));
        assert_eq!(found, expected, "the counts for `{text}` differ");
        println!("{found:>7} {own:>10.1?} {theirs:>10.1?}  {text}");
    }
}
