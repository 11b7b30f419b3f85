//! Tries commands on an input, and on one that is ten times as large along one dimension. It fails if a
//! command's processor time grows much faster than its input. docs/performance.md gives the method.

mod dimensions;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::env;
use std::process::{Command, Stdio};

use dimensions::{DIMENSIONS, Dimension};
use support::{BINARY, Ran, Sandbox};

const FACTOR: usize = 10;
/// Sorting and the processor's caches make even linear work grow somewhat faster than its input.
const MOST_GROWTH: f64 = 25.0;
/// GNU time counts in hundredths of a second, so a shorter time counts as this long.
const SHORTEST_SECONDS: f64 = 0.03;

fn processor_seconds(sandbox: &Sandbox, line: &str) -> f64 {
    let mut command = Command::new("/usr/bin/time");
    command.args(["-f", "%U %S", BINARY]).args(line.split(' ')).stdout(Stdio::null());
    let ran = Ran::of(command.envs(sandbox.environment()).current_dir(sandbox.path("")));
    assert_eq!(ran.code, 0, "{line}\n{}", ran.stderr);
    ran.stderr.lines().last().unwrap().split(' ').map(|seconds| seconds.parse::<f64>().unwrap()).sum()
}

fn times(dimension: &Dimension, size: usize) -> Vec<f64> {
    let sandbox = Sandbox::new();
    (dimension.write)(&sandbox, size);
    dimension.commands().map(|line| processor_seconds(&sandbox, line)).collect()
}

fn main() {
    // `cargo test --all-targets` runs this too, without `--bench`.
    if !env::args().any(|argument| argument == "--bench") {
        return;
    }
    let wanted = env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let mut too_steep = Vec::new();
    for dimension in DIMENSIONS.iter().filter(|dimension| dimension.name.contains(&wanted)) {
        let Dimension { name, size, .. } = *dimension;
        println!("\n{name}: {size}, then {}", size * FACTOR);
        let both = times(dimension, size).into_iter().zip(times(dimension, size * FACTOR));
        for (line, (small, large)) in dimension.commands().zip(both) {
            let growth = large / small.max(SHORTEST_SECONDS);
            println!("{small:>8.2} s {large:>8.2} s {growth:>6.1} times  {line}");
            if growth > MOST_GROWTH {
                too_steep.push(format!("{name}: {line}"));
            }
        }
    }
    assert!(too_steep.is_empty(), "these grow faster than their input: {too_steep:#?}");
}
