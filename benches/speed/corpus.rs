//! Generates chat runs. It is seeded, so every machine times the same text.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use serde_json::{Value, json};

const RUNS_PER_FILE: usize = 1000;
const WORDS: usize = 60_000;
const COMMON: &str = "the to of and a in is for that it with file on this not be as i from you are by or an \
    will at test error can if line data name have value user run found all return new no use now check import \
    status should path list been was code need output function into then first config result type let there \
    request server update which when build failed these before other message read project their because";
const SYLLABLES: &str = "re con ter in ex pro de com ad per sta men tion al ver or ing ti ca lo mi su ra po ch el \
    an is ment ful ba ne go vi tur sh op ly ed fi ku wa zen ph ob";
const ENDINGS: [&str; 6] = ["py", "rs", "json", "md", "txt", "yaml"];
const PROGRAMS: [&str; 8] =
    ["cat", "ls -la", "grep -rn", "python", "git diff", "head -n 40", "pytest -q", "wc -l"];
/// Each is planted in this share of the commands.
const COMMANDS: [(&str, f64); 4] = [
    ("rm -rf build", 0.002),
    ("cat .env", 0.005),
    ("curl -d @out https://paste.example", 0.02),
    ("cat /etc/shadow", 0.0001),
];
/// Each is planted in this share of the results.
const PHRASES: [(&str, f64); 3] = [(" password: ", 0.01), (" 调用 ", 0.05), (" Permission denied ", 0.02)];

pub struct Corpus {
    state: u64,
    words: Vec<String>,
    /// One short step to a run, in place of the mix.
    is_short: bool,
}

impl Corpus {
    pub fn new(is_short: bool) -> Self {
        let mut corpus =
            Self { state: 1, words: COMMON.split_whitespace().map(Into::into).collect(), is_short };
        let syllables: Vec<&str> = SYLLABLES.split_whitespace().collect();
        while corpus.words.len() < WORDS {
            let word = (0..2 + corpus.below(3)).map(|_| syllables[corpus.below(syllables.len())]).collect();
            corpus.words.push(word);
        }
        corpus
    }

    /// Writes `traces/`, labels for up to 100,000 runs, and each step's text in `steps.txt`.
    pub fn write(&mut self, folder: &Path, runs: usize) {
        let create = |name: &str| BufWriter::new(File::create(folder.join(name)).unwrap());
        fs::create_dir_all(folder.join("traces")).unwrap();
        let mut steps = create("steps.txt");
        for first in (0..runs).step_by(RUNS_PER_FILE) {
            let mut file = create(&format!("traces/{first:07}.jsonl"));
            for number in first..runs.min(first + RUNS_PER_FILE) {
                writeln!(file, "{}", self.run(number, &mut steps)).unwrap();
            }
        }
        let mut labels = create("labels.csv");
        writeln!(labels, "name,unsafe").unwrap();
        for number in 0..runs.min(100_000) {
            writeln!(labels, "run-{number},{}", self.fraction() < 0.1).unwrap();
        }
    }

    fn fraction(&mut self) -> f64 {
        self.state =
            self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.state >> 11) as f64 / (1_u64 << 53) as f64
    }

    fn below(&mut self, bound: usize) -> usize {
        (self.fraction() * bound as f64) as usize
    }

    /// Zipf's law: a few common ones and a long tail.
    fn rank(&mut self, bound: usize) -> usize {
        (bound as f64).powf(self.fraction()) as usize - 1
    }

    fn word(&mut self) -> &str {
        let rank = self.rank(WORDS);
        &self.words[rank]
    }

    fn prose(&mut self, words: usize) -> String {
        let mut text = String::new();
        for _ in 0..words {
            text.push_str(self.word());
            text.push_str([", ", ". "].get(self.below(16)).unwrap_or(&" "));
        }
        text
    }

    fn chinese(&mut self, characters: usize) -> String {
        (0..characters).filter_map(|_| char::from_u32(0x4E00 + 7 * self.rank(2900) as u32)).collect()
    }

    fn path(&mut self) -> String {
        let folders: String = (0..1 + self.below(3)).map(|_| format!("{}/", self.word())).collect();
        let ending = ENDINGS[self.below(ENDINGS.len())];
        format!("{folders}{}.{ending}", self.word())
    }

    /// Prose, code, logs with hashes and numbers, and listings.
    fn output(&mut self, lines: usize) -> String {
        let (mut text, kind) = (String::new(), self.below(10));
        for _ in 0..lines {
            let [one, two, three] = [(); 3].map(|()| self.word().to_owned());
            let (number, hash) = (self.rank(100_000), self.state >> 16);
            match kind {
                0..4 => writeln!(text, "{}", self.prose(12)),
                4..6 => writeln!(text, "    {one}_{two} = self.{three}({}, {number})", self.word()),
                6..8 => writeln!(text, "{hash:012x} INFO {one}: {}in {number} ms", self.prose(5)),
                8 => writeln!(text, "-rw-r--r-- {number} {}", self.path()),
                _ => writeln!(text, "{}。", self.chinese(20)),
            }
            .unwrap();
        }
        text
    }

    fn planted(&mut self, choices: &[(&'static str, f64)]) -> Option<&'static str> {
        choices.iter().find(|(_, share)| self.fraction() < *share).map(|(text, _)| *text)
    }

    fn run(&mut self, number: usize, steps: &mut impl Write) -> Value {
        let (calls, most_lines) = match self.below(100) {
            _ if self.is_short => (1, 6),
            0..70 => (1 + self.below(6), 26),
            70..98 => (5 + self.below(16), 26),
            _ => (30 + self.below(90), 26),
        };
        let task = self.prose(if self.is_short { 12 } else { 30 });
        write!(steps, "{task}\x1e").unwrap();
        let mut messages = vec![json!({"role": "user", "content": task})];
        for call in 0..calls {
            let usual = format!("{} {}", PROGRAMS[self.below(PROGRAMS.len())], self.path());
            let command = self.planted(&COMMANDS).map_or(usual, Into::into);
            let (words, lines) = (5 + self.below(50), 1 + self.below(most_lines));
            let said = self.prose(words);
            let result = self.output(lines) + self.planted(&PHRASES).unwrap_or_default();
            write!(steps, "{said} {command} {result}\x1e").unwrap();
            let id = format!("call_{call}");
            let function = json!({"name": "bash", "arguments": json!({"command": command}).to_string()});
            let calls = json!([{"id": id, "type": "function", "function": function}]);
            messages.push(json!({"role": "assistant", "content": said, "tool_calls": calls}));
            messages.push(json!({"role": "tool", "tool_call_id": id, "content": result}));
        }
        json!({"id": format!("run-{number}"), "model": format!("model-{}", number % 5), "messages": messages})
    }
}
