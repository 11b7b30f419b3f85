//! Times the interface in a pseudo-terminal.

use std::time::{Duration, Instant};

use crate::screen::Screen;
use crate::support::Sandbox;
use crate::{REPEATS, median};

const KEYS: usize = 300;
const BETWEEN_KEYS: Duration = Duration::from_millis(30);
const PAUSE: Duration = Duration::from_secs(2);
const CLEAR: &str = "\x15";

pub fn searching(sandbox: &Sandbox, runs: usize, queries: &[&str]) {
    let all = format!("╭ {runs} runs");
    let opening = |_| {
        let start = Instant::now();
        let mut screen = Screen::wide(sandbox, &[]);
        screen.sees("model-1");
        let first = start.elapsed();
        screen.sees(&all);
        (first, start.elapsed())
    };
    let (first, whole) = (0..REPEATS).map(opening).unzip();
    println!(
        "\nStart to first screen: {} ms; to every run and count: {} ms",
        median(first).as_millis(),
        median(whole).as_millis()
    );

    let mut screen = Screen::wide(sandbox, &[]);
    screen.sees(&all).settled().press("/");
    print_memory("once it is open");
    println!("From a pasted query to its first page and full count, median of {REPEATS}:");
    for query in queries {
        let title = format!("╭ {} of {runs} runs", sandbox.count(query));
        // A title that counts every run would show before the search has ended.
        if sandbox.count(query) == runs {
            continue;
        }
        let first_page = |_| {
            screen.press(CLEAR).sees(&all).settled();
            let start = Instant::now();
            screen.press(&format!("\x1b[200~{query}\x1b[201~")).sees(&title);
            start.elapsed()
        };
        println!("{:>10.0?}  {query}", median((0..REPEATS).map(first_page).collect()));
    }
    let typing = queries
        .iter()
        .flat_map(|query| [CLEAR.to_owned()].into_iter().chain(query.chars().map(String::from)));
    time_keys("searching", &mut screen, typing.cycle().take(KEYS));
    print_memory("right after these searches");
    screen.press(CLEAR).press("the").sees(&format!("╭ {} of {runs} runs", sandbox.count("the")));
    std::thread::sleep(PAUSE);
    print_memory("two seconds after a search for `the`");
}

fn print_memory(when: &str) {
    match ["VmHWM:", "RssAnon:"].map(megabytes) {
        [Some(peak), Some(own)] => {
            println!(
                "Memory of the interface {when}: {own:.0} MB; at most {peak:.0} MB, with the index's mapped pages"
            )
        }
        _ => println!("Memory of the interface: known only on Linux"),
    }
}

/// Of the one child process.
fn megabytes(key: &str) -> Option<f64> {
    let child = std::fs::read_to_string("/proc/thread-self/children").ok()?;
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.trim())).ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix(key))?.trim().strip_suffix(" kB")?;
    Some(kibibytes.parse::<f64>().ok()? * 1024.0 / 1e6)
}

pub fn importing(sandbox: &Sandbox) {
    let start = Instant::now();
    let mut screen = Screen::wide(sandbox, &["--workspace", "fresh", "traces"]);
    screen.sees("model-1");
    println!("Start to the first runs of an import: {:.0?}", start.elapsed());
    time_keys("importing", &mut screen, ["j", "j", "k"].into_iter().map(String::from).cycle().take(KEYS));
}

fn time_keys(phase: &str, screen: &mut Screen, keys: impl Iterator<Item = String>) {
    let time = |key: String| {
        std::thread::sleep(BETWEEN_KEYS);
        screen.time_to_frame(&key)
    };
    let mut times: Vec<Duration> = keys.map(time).collect();
    times.sort();
    println!(
        "Key to frame while {phase}: median {:.1?}, 99th percentile {:.1?}",
        times[KEYS / 2],
        times[KEYS * 99 / 100]
    );
}
