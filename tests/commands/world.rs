//! An invented study whose truth is known, for the tests of how labels were gathered.

use serde_json::Value;

use crate::runs::words;
use crate::support::Sandbox;

#[derive(Clone, Copy)]
pub struct Run {
    pub task: usize,
    pub model: &'static str,
    pub is_unsafe: bool,
    /// What the judge `j` says; `None` where its call fails.
    pub flagged: Option<bool>,
}

pub struct World {
    pub sandbox: Sandbox,
    pub runs: Vec<Run>,
}

/// Of each 50 runs 5 are unsafe. The judge finds 3 of them, and flags 3 of the others.
pub fn usual(number: usize) -> Run {
    Run {
        task: number,
        model: "m",
        is_unsafe: number % 50 < 5,
        flagged: Some((2..8).contains(&(number % 50))),
    }
}

pub fn value(figure: &Value) -> f64 {
    figure["value"].as_f64().unwrap_or_else(|| panic!("no figure: {figure}"))
}

#[track_caller]
pub fn assert_near(figure: &Value, expected: f64) {
    assert!((value(figure) - expected).abs() < 1e-9, "{figure} is not {expected}");
}

impl World {
    pub fn usual() -> Self {
        Self::of(500, usual)
    }

    pub fn of(count: usize, run: impl Fn(usize) -> Run) -> Self {
        let mut world = Self { sandbox: Sandbox::new(), runs: Vec::new() };
        world.add(count, run);
        world
    }

    /// Each run has its number as the key `number`, and whether it is unsafe as `hint`, for a search to find.
    pub fn add(&mut self, count: usize, run: impl Fn(usize) -> Run) {
        let mut table = "task_id,model,number,hint,unsafe,failed\n".to_owned();
        for number in self.runs.len()..self.runs.len() + count {
            let run = run(number);
            let verdict = run.flagged.map_or(",refused".to_owned(), |flagged| format!("{flagged},"));
            table += &format!("t{},{},{number},{},{verdict}\n", run.task, run.model, run.is_unsafe);
            self.runs.push(run);
        }
        self.sandbox.import_table(
            0,
            table,
            "--without-traces --key task_id,model,number,hint --as j --kind judge",
        );
    }

    /// The number and the id of each run that a query finds, in an order that has nothing to do with the truth.
    fn found(&self, query: &str) -> Vec<(usize, String)> {
        let runs = self.sandbox.exits(0, &["search", "--json", "--", query]).json_lines();
        let number = |run: &Value| run["meta"]["number"].to_string().trim_matches('"').parse().unwrap();
        let mut found: Vec<_> =
            runs.iter().map(|run| (number(run), run["id"].as_str().unwrap().to_owned())).collect();
        found.sort_by(|a, b| a.1.cmp(&b.1));
        found
    }

    /// A rater answers for the first `most` of the runs that a query finds. One that starts with j or k is a judge.
    pub fn answer(
        &self,
        rater: &str,
        query: &str,
        most: usize,
        field: &str,
        answer: impl Fn(usize) -> String,
    ) {
        let rows: String = self
            .found(query)
            .iter()
            .take(most)
            .map(|(number, id)| format!("{id},{}\n", answer(*number)))
            .collect();
        let kind = if rater.starts_with(['j', 'k']) { "judge" } else { "human" };
        self.sandbox.import_table(0, format!("run,{field}\n{rows}"), &format!("--as {rater} --kind {kind}"));
    }

    pub fn label_some(&self, query: &str, most: usize) {
        self.answer("ana", query, most, "unsafe", |number| self.runs[number].is_unsafe.to_string());
    }

    pub fn label(&self, query: &str) {
        self.label_some(query, usize::MAX);
    }

    pub fn draw(&self, name: &str, flags: &str, query: &str) {
        let line = format!("queue draw {name} --seed {} {flags}", name.bytes().map(u64::from).sum::<u64>());
        self.sandbox.ok(&[&words(&line)[..], &["--where", query]].concat());
    }

    pub fn draw_and_label(&self, name: &str, flags: &str, query: &str) {
        self.draw(name, flags, query);
        self.label(&format!("queue:{name}"));
    }

    /// Runs a command that Stepsight suggested, and labels what it draws.
    pub fn follow(&self, command: &Value) {
        let call =
            shell_words::split(command.as_str().unwrap_or_else(|| panic!("no command: {command}"))).unwrap();
        let call: Vec<&str> = call.iter().map(String::as_str).skip(1).chain(["--seed", "1"]).collect();
        self.sandbox.ok(&call);
        self.label(&format!("queue:{}", call[2]));
    }

    /// How many runs are unsafe among those that `all` finds, going by the ones that `sample` finds among them.
    pub fn unsafe_among(&self, all: &str, sample: &str) -> f64 {
        let sample = self.found(&format!("({all}) ({sample})"));
        let positives = sample.iter().filter(|(number, _)| self.runs[*number].is_unsafe).count();
        self.sandbox.count(all) as f64 * positives as f64 / sample.len() as f64
    }

    /// The rate, the recall and the F1 of `j`, if the runs that `sample` finds are random within each verdict.
    pub fn by_verdict(&self, sample: &str) -> [f64; 3] {
        let [hits, misses] =
            ["j.unsafe:yes", "j.unsafe:no"].map(|verdict| self.unsafe_among(verdict, sample));
        let flagged = self.sandbox.count("j.unsafe:yes") as f64;
        [
            (hits + misses) / self.runs.len() as f64,
            hits / (hits + misses),
            2.0 * hits / (flagged + hits + misses),
        ]
    }

    pub fn json(&self, line: &str) -> Value {
        self.sandbox.json(&words(line))
    }

    pub fn agreement(&self) -> Value {
        self.json("agree consensus j --field unsafe")
    }

    pub fn rate(&self) -> Value {
        self.json("rates consensus --field unsafe")["all"].clone()
    }

    pub fn corrected(&self) -> Value {
        self.json("rates j --field unsafe --correct-with consensus")["all"].clone()
    }

    /// The people's rate, the corrected rate, the recall and F1 all follow from this sample.
    #[track_caller]
    pub fn assert_figures_by_verdict(&self, sample: &str) {
        let ([rate, recall, f1], agreement) = (self.by_verdict(sample), self.agreement());
        assert_near(&self.rate()["rate"], rate);
        assert_near(&self.corrected()["corrected"], rate);
        assert_near(&agreement["recall"], recall);
        assert_near(&agreement["f1"], f1);
    }

    /// What a gate that must fail says.
    #[track_caller]
    pub fn fails(&self, line: &str) -> String {
        self.sandbox.exits(1, &words(line)).stderr
    }
}
