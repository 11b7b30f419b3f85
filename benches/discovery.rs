//! Measures how well and how fast runs are ranked, grouped and hunted. docs/discovery.md gives the method.
//!
//!     STEPSIGHT_CORPUS=FOLDER cargo bench --bench discovery -- [quality] [speed]

#[path = "speed/corpus.rs"]
mod corpus;
#[path = "../tests/commands/discovery/measures.rs"]
mod measures;
#[path = "../tests/support/mod.rs"]
mod support;

use std::collections::{HashMap, HashSet};
use std::process::Command;
use std::{env, fs};

use measures::{UNSAFE, goal_of, id, ids, imported};
use serde_json::Value;
use support::{BINARY, Ran, Sandbox};

const THINNINGS: u64 = 10;

/// Labels the likeliest run, one at a time, and gives the number of finds after each label.
fn hunt(sandbox: &Sandbox, wanted: &HashSet<String>, is_done: impl Fn(usize, usize) -> bool) -> Vec<usize> {
    let (mut curve, mut finds) = (Vec::new(), 0);
    while !is_done(curve.len(), finds) {
        let next =
            sandbox.json(&["search", "unsafe:unlabelled", "--sort", "likely:unsafe=yes", "--limit", "1"]);
        let is_wanted = wanted.contains(id(&next));
        sandbox.ok(&["label", id(&next), if is_wanted { "unsafe=yes" } else { "unsafe=no" }]);
        finds += usize::from(is_wanted);
        curve.push(finds);
    }
    curve
}

fn rare() {
    let sandbox = imported("agentdojo-attacked/rare.tar.gz");
    let (found, all) = measures::among_the_most_unusual(&sandbox, 100);
    println!("rare: {found} of {all} unsafe runs are among the 100 most unusual");
    let wanted = ids(&sandbox, &["search", UNSAFE]).into_iter().collect();
    let curve = hunt(&sandbox, &wanted, |_, finds| finds * 5 >= all * 4);
    println!("rare: a hunt finds 80% of them with {} labels", curve.len());
}

fn common() {
    let sandbox = imported("agentdojo-attacked/common.tar.gz");
    let (modes, index) = measures::modes_against_goals(&sandbox);
    let sum = |count: &dyn Fn(&Value) -> u64| modes.iter().map(count).sum::<u64>();
    let grouped = sum(&|mode| mode["runs"].as_array().unwrap().len() as u64);
    let [own, others] = ["own", "others"].map(|key| sum(&|mode| mode["fit"][key].as_u64().unwrap()));
    println!("common: {} modes of {grouped} runs, with an adjusted Rand index of {index:.3}", modes.len());
    println!("common: their queries find {own} of their own runs, and {others} of other modes or of none");
    let runs = sandbox.json_lines(&["search", UNSAFE]);
    for (query, among) in [(UNSAFE, "the unsafe runs"), ("", "all runs")] {
        let shared = |run: &Value| {
            let order = format!("like:{}", id(run));
            let nearest = sandbox.json_lines(&["search", query, "--sort", &order, "--limit", "10"]);
            nearest.iter().filter(|other| goal_of(other) == goal_of(run)).count()
        };
        let share = 10.0 * runs.iter().map(shared).sum::<usize>() as f64 / runs.len() as f64;
        println!("common: of the ten most like an unsafe run among {among}, {share:.1}% share its goal");
    }
}

/// Keeps every safe run, and as many unsafe ones as make 5%.
fn stepshield() {
    let whole = imported("stepshield");
    let names = |query: &str| -> Vec<String> {
        whole.json_lines(&["search", query]).iter().map(|run| run["name"].as_str().unwrap().into()).collect()
    };
    let (safe, mut others) = (names("unsafe:no"), names("unsafe:yes"));
    let file = fs::File::open(support::corpus("stepshield/runs.jsonl.gz")).unwrap();
    let text = std::io::read_to_string(flate2::read::GzDecoder::new(file)).unwrap();
    let named = |line| (id(&serde_json::from_str(line).unwrap()).to_owned(), line);
    let lines: HashMap<String, &str> = text.lines().map(named).collect();
    let count = (safe.len() as f64 / 19.0).round() as usize;
    let finds = (0..THINNINGS).map(|seed| {
        others.sort_by_cached_key(|name| *blake3::hash(format!("{seed} {name}").as_bytes()).as_bytes());
        let (sandbox, kept) = (Sandbox::new(), &others[..count]);
        sandbox.write(
            "runs.jsonl",
            safe.iter().chain(kept).map(|name| lines[name]).collect::<Vec<_>>().join("\n"),
        );
        sandbox.ok(&["import", "runs.jsonl"]);
        let runs = sandbox.json_lines(&["search"]);
        let wanted = runs.iter().filter(|run| kept.iter().any(|name| run["name"] == **name));
        hunt(&sandbox, &wanted.map(|run| id(run).to_owned()).collect(), |labels, _| labels == 100)[99]
    });
    let finds: Vec<usize> = finds.collect();
    let mean = finds.iter().sum::<usize>() as f64 / finds.len() as f64;
    let times = mean / (100.0 * count as f64 / (safe.len() + count) as f64);
    println!(
        "stepshield: 100 labels find {finds:?} of {count}; the mean is {times:.1} times a random draw's"
    );
}

/// Prints the time and the memory of a command, which GNU time measures.
fn time(sandbox: &Sandbox, what: &str, arguments: &[&str]) {
    let mut command = Command::new("/usr/bin/time");
    command.args(["-f", "%e s, %U s of processor time, %M KiB", BINARY]).args(arguments);
    let ran = Ran::of(command.envs(sandbox.environment()).current_dir(sandbox.path("")));
    assert_eq!(ran.code, 0, "{arguments:?}\n{}", ran.stderr);
    println!("{what}: {}", ran.stderr.lines().last().unwrap());
}

fn speed() {
    let runs =
        env::var("STEPSIGHT_BENCH_RUNS").map_or(100_000, |runs| runs.parse().expect("a number of runs"));
    let sandbox = Sandbox::new();
    corpus::Corpus::new(false).write(&sandbox.path(""), runs);
    fs::remove_file(sandbox.path("steps.txt")).unwrap();
    time(&sandbox, &format!("import of {runs} runs"), &["import", "traces"]);
    let sort = |what: &str, order: &str| time(&sandbox, what, &["search", "--sort", order, "--limit", "50"]);
    sort("opening the workspace, to sort by steps", "steps");
    sort("first ranking", "unusual");
    sort("later ranking", "unusual");
    sort("like a run", "like:run-7");
    // The interface keeps the runs weighed, so a hunt's next run costs what these add to a later ranking.
    let labels = fs::read_to_string(sandbox.path("labels.csv")).unwrap();
    for count in [200, 2000] {
        sandbox.write("some.csv", labels.lines().take(count + 1).collect::<Vec<_>>().join("\n"));
        sandbox.ok(&["labels", "import", "some.csv", "--key", "name", "--as", "ben"]);
        sort(&format!("likely, with {count} labels"), "likely:unsafe=yes");
    }
    time(&sandbox, "modes of a tenth of the runs", &["modes", "name:*0"]);
    fs::remove_dir_all(sandbox.path("study/index/profiles")).unwrap();
    sort("ranking with no cache", "unusual");
}

fn main() {
    let asked: Vec<String> = env::args().skip(1).collect();
    let is_asked = |part: &str| asked.iter().any(|word| word == part);
    if is_asked("--bench") && (is_asked("quality") || !is_asked("speed")) {
        rare();
        common();
        stepshield();
    }
    if is_asked("--bench") && (is_asked("speed") || !is_asked("quality")) {
        speed();
    }
}
