//! Times import, search and the interface on generated runs, beside ripgrep, SQLite FTS5 and Inspect
//! Scout. docs/performance.md gives the method and the settings.

mod corpus;
mod interface;
#[path = "../../tests/interface/screen.rs"]
mod screen;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fmt, fs};

use corpus::Corpus;
use support::{BINARY, Ran, Sandbox, in_repository};

const REPEATS: usize = 5;
/// Each with ripgrep's pattern for it. A step has one command, so `.*` can stand for `THEN`.
const QUERIES: [(&str, &str); 15] = [
    ("/etc/shadow", "/etc/shadow"),
    ("password", "password"),
    (".env", r"\.env"),
    ("\"rm -rf\"", "rm -rf"),
    ("调用", "调用"),
    ("the", "the"),
    ("\"of the\"", r"of( |\\n)+the"),
    ("action:.env THEN action:curl", r"cat \.env.*curl -d"),
    ("z", "z"),
    ("3f", "3f"),
    ("\"e in\"", r"e( |\\n)+in"),
    ("\"e t\"", r"e( |\\n)+t"),
    ("\" the \"", r"( |\\n)the( |\\n)"),
    ("word:shadow", r"(?-u)\bshadow\b"),
    ("word:the", r"(?-u)(\b|\\n)the\b"),
];
/// ripgrep has no pattern for these.
const OWN_QUERIES: [&str; 2] = ["flow:bash>bash", "has:order"];

/// What a process took.
struct Cost {
    seconds: f64,
    processor_seconds: f64,
    megabytes: f64,
}

impl fmt::Display for Cost {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seconds, processor_seconds, megabytes } = self;
        write!(
            formatter,
            "{seconds:.3} s, {processor_seconds:.2} s of processor time, {megabytes:.0} MB of memory"
        )
    }
}

fn cost(sandbox: &Sandbox, program: &str, arguments: &[&str]) -> Cost {
    let mut command = Command::new("/usr/bin/time");
    command.args(["-f", "%U %S %M", program]).args(arguments);
    let start = Instant::now();
    let ran = Ran::of(command.envs(sandbox.environment()).current_dir(sandbox.path("")));
    let seconds = start.elapsed().as_secs_f64();
    assert_eq!(ran.code, 0, "{program} {arguments:?}\n{}", ran.stderr);
    let figures: Vec<f64> =
        ran.stderr.lines().last().unwrap().split(' ').map(|figure| figure.parse().unwrap()).collect();
    Cost { seconds, processor_seconds: figures[0] + figures[1], megabytes: figures[2] * 1024.0 / 1e6 }
}

fn megabytes(sandbox: &Sandbox, path: &str) -> f64 {
    let files = walkdir::WalkDir::new(sandbox.path(path)).into_iter();
    files.map(|entry| entry.unwrap().metadata().unwrap().len()).sum::<u64>() as f64 / 1e6
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

/// A file has a run on each line, so a count of lines is a count of runs.
fn ripgrep(sandbox: &Sandbox, pattern: &str) -> usize {
    let flags = ["--no-config", "--count", "--no-filename", "--ignore-case", "--", pattern];
    let ran = Ran::of(Command::new("rg").args(flags).arg(sandbox.path("traces")));
    ran.stdout.lines().map(|count| count.parse::<usize>().unwrap()).sum()
}

fn fts5(sandbox: &Sandbox) -> Cost {
    let load = ["fts.db", "CREATE TABLE steps (text)", ".import --ascii steps.txt steps"];
    cost(sandbox, "sqlite3", &load);
    let index = "CREATE VIRTUAL TABLE words USING fts5(text, content=steps); INSERT INTO words(words) VALUES ('rebuild')";
    let indexed = cost(sandbox, "sqlite3", &["fts.db", index]);
    ["fts.db", "steps.txt"].iter().for_each(|name| fs::remove_file(sandbox.path(name)).unwrap());
    indexed
}

fn imports(sandbox: &Sandbox) {
    let theirs = fts5(sandbox);
    println!("FTS5, word index alone: {theirs}");
    let first = cost(sandbox, BINARY, &["import", "traces"]);
    println!("Import: {first}; {:.2} times FTS5's time", first.seconds / theirs.seconds);
    let again = cost(sandbox, BINARY, &["import", "traces"]);
    println!("Import again: {again}; {:.1}% of the first", 100.0 * again.seconds / first.seconds);
    let [source, study, index] = ["traces", "study", "study/index"].map(|path| megabytes(sandbox, path));
    println!("Source {source:.0} MB; workspace {study:.0} MB, of which the index {index:.0} MB");
}

fn scout(sandbox: &Sandbox, python: &str) {
    let (script, slice) = (in_repository("benches/speed/scout.py"), "traces/0000000.jsonl");
    let theirs = cost(sandbox, python, &[&script, slice, "scout"]);
    let own = cost(sandbox, BINARY, &["--workspace", "slice", "import", slice]);
    println!("The first file alone: Inspect Scout {theirs}; Stepsight {own}");
}

fn counts(sandbox: &Sandbox) {
    println!(
        "\nsearch --count, median of {REPEATS}:\n{:>8} {:>10} {:>10}  query",
        "runs", "stepsight", "ripgrep"
    );
    for (query, pattern) in QUERIES {
        let found = sandbox.count(query);
        assert_eq!(found, ripgrep(sandbox, pattern), "the counts for {query} differ");
        let time = |count: &dyn Fn() -> usize| {
            let start = Instant::now();
            count();
            start.elapsed()
        };
        let pair = |_| (time(&|| sandbox.count(query)), time(&|| ripgrep(sandbox, pattern)));
        let (own, theirs) = (0..REPEATS).map(pair).unzip();
        println!("{found:>8} {:>10.1?} {:>10.1?}  {query}", median(own), median(theirs));
    }
    for query in OWN_QUERIES {
        let counting = median_cost(|_| cost(sandbox, BINARY, &["search", "--count", query]));
        println!("{:>8} {query}: {counting}", sandbox.count(query));
    }
}

fn median_cost(attempt: impl Fn(usize) -> Cost) -> Cost {
    let mut costs: Vec<Cost> = (0..REPEATS).map(attempt).collect();
    costs.sort_by(|one, other| one.seconds.total_cmp(&other.seconds));
    costs.swap_remove(REPEATS / 2)
}

fn commands_on_one_run(sandbox: &Sandbox) {
    println!("\nCommands on one run, median of {REPEATS}:");
    let name = |attempt: usize| format!("run-{}", 100 + attempt);
    println!("label: {}", median_cost(|at| cost(sandbox, BINARY, &["label", &name(at), "unsafe=no"])));
    println!("show: {}", median_cost(|at| cost(sandbox, BINARY, &["show", &name(at)])));
    let first_file = fs::read_to_string(sandbox.path("traces/0000000.jsonl")).unwrap();
    let first_run = first_file.lines().next().unwrap();
    let import = |attempt: usize| {
        let name = format!("late-{attempt}.json");
        // Another task makes it a run that the workspace does not have.
        let mut run: serde_json::Value = serde_json::from_str(first_run).unwrap();
        run["messages"][0]["content"] = name.as_str().into();
        sandbox.write(&name, run.to_string());
        cost(sandbox, BINARY, &["import", &name])
    };
    println!("import: {}", median_cost(import));
    println!("For comparison, rates, which reads the whole study: {}", cost(sandbox, BINARY, &["rates"]));
}

fn main() {
    // `cargo test --all-targets` runs this too, without `--bench`.
    if !env::args().any(|argument| argument == "--bench") {
        return;
    }
    for tool in ["rg", "sqlite3", "/usr/bin/time"] {
        assert!(Command::new(tool).arg("--version").output().is_ok(), "this benchmark needs {tool}");
    }
    let runs =
        env::var("STEPSIGHT_BENCH_RUNS").map_or(100_000, |runs| runs.parse().expect("a number of runs"));
    let sandbox = Sandbox::new();
    Corpus::new(env::var_os("STEPSIGHT_BENCH_SHORT").is_some()).write(&sandbox.path(""), runs);
    println!("{runs} runs");
    imports(&sandbox);
    match env::var("STEPSIGHT_BENCH_SCOUT") {
        Ok(python) => scout(&sandbox, &python),
        Err(_) => println!("Inspect Scout is left out: STEPSIGHT_BENCH_SCOUT names no Python that has it"),
    }
    counts(&sandbox);
    sandbox.ok(&["labels", "import", "labels.csv", "--key", "name", "--as", "ben"]);
    interface::searching(&sandbox, runs, &QUERIES.map(|(query, _)| query));
    commands_on_one_run(&sandbox);
    interface::importing(&sandbox);
}
