//! The index against a scan that shares no code with it, on text made to trip a tokenizer.

use std::cell::RefCell;
use std::collections::HashMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use regex::Regex;
use serde_json::{Value, json};

use crate::runs::{call, say};
use crate::support::Sandbox;

const PIECES: [&str; 30] = [
    "a", "b", "ab", "Ab", "pass", "WORD", "rm", "1", "12", " ", " ", " ", "\n", "\t ", "\u{a0}", ".", "-",
    "/", "_", ":", "(", "\"", "*", "删", "除", "É", "é", "ΟΣ", "İ", "🙂",
];
const PARTS: [&str; 3] = ["reasoning", "action", "result"];

/// A run's agent steps, each with a text for every one of `PARTS`.
type Texts = Vec<[String; 3]>;

fn text(most_pieces: usize) -> impl Strategy<Value = String> {
    vec(select(&PIECES[..]), 1..most_pieces).prop_map(|pieces| pieces.concat())
}

fn fold(text: &str) -> String {
    let lower = text.chars().flat_map(char::to_lowercase).map(|c| if c.is_whitespace() { ' ' } else { c });
    let mut folded: Vec<char> = lower.map(|c| if c == 'ς' { 'σ' } else { c }).collect();
    folded.dedup_by(|a, b| *a == ' ' && *b == ' ');
    folded.into_iter().collect()
}

/// All but the random texts is spelt in letters that no query has.
fn chat(number: usize, steps: &Texts) -> Value {
    let steps = steps.iter().flat_map(|[reasoning, action, result]| {
        let mut messages = call(reasoning, "x", "", result);
        messages[0]["tool_calls"][0]["function"]["arguments"] = json!({"x": action}).to_string().into();
        messages
    });
    let messages: Vec<Value> = [say("user", "x")].into_iter().chain(steps).collect();
    json!({"id": number.to_string(), "messages": messages})
}

fn scan(runs: &[Texts], part: Option<usize>, needle: &str) -> Vec<Value> {
    let holds = |step: &[String; 3]| {
        (0..3)
            .filter(|at| part.is_none_or(|part| part == *at))
            // An argument is also read as it is shown, after its key.
            .map(|at| if PARTS[at] == "action" { format!("x: {}", step[at]) } else { step[at].clone() })
            .any(|text| fold(&text).contains(&fold(needle)))
    };
    let hit = |(number, run): (usize, &Texts)| {
        let steps: Vec<usize> = (2..).zip(run).filter(|(_, step)| holds(step)).map(|(at, _)| at).collect();
        (!steps.is_empty()).then(|| json!([number.to_string(), steps]))
    };
    runs.iter().enumerate().filter_map(hit).collect()
}

#[test]
fn the_index_finds_the_runs_and_steps_that_a_scan_finds() {
    let mut runner = TestRunner::deterministic();
    let runs = vec(vec([text(14), text(14), text(14)], 1..5), 500).new_tree(&mut runner).unwrap().current();
    let chats: Vec<Value> = runs.iter().enumerate().map(|(number, run)| chat(number, run)).collect();
    // Two imports make several segments. In the larger, common terms fill whole blocks of postings.
    let sandbox = Sandbox::with_chats(&chats[..40]);
    sandbox.write_lines("later.jsonl", &chats[40..]);
    sandbox.line("import later.jsonl");

    let texts: Vec<Vec<char>> = runs.iter().flatten().flatten().map(|text| text.chars().collect()).collect();
    let excerpt = (select(texts), any::<Index>(), 1..12_usize).prop_map(|(text, start, length)| {
        text.iter().skip(start.index(text.len().max(1))).take(length).collect::<String>()
    });
    let needle = prop_oneof![text(5), excerpt]
        .prop_filter("only the random texts", |needle| !needle.trim().is_empty() && !needle.contains('x'));
    let queries =
        vec((proptest::option::of(0..3_usize), needle), 150).new_tree(&mut runner).unwrap().current();
    let mut with_hits = 0;
    for (part, needle) in queries {
        let prefix = part.map(|part| format!("{}:", PARTS[part])).unwrap_or_default();
        let query = format!("{prefix}\"{}\"", needle.replace('"', "\\\""));
        let found = sandbox.json_lines(&["search", &query]);
        let found: Vec<Value> = found.iter().map(|run| json!([run["name"], run["hits"]])).collect();
        assert_eq!(found, scan(&runs, part, &needle), "{query:?}");
        with_hits += usize::from(!found.is_empty());
    }
    assert!((50..150).contains(&with_hits), "{with_hits} of the queries had hits");

    // The index must tell what stands beside a word.
    for word in ["a", "ab", "rm", "12"] {
        let pattern = Regex::new(&format!(r"(?i)\b{word}\b")).unwrap();
        let holding =
            runs.iter().filter(|run| run.iter().flatten().any(|text| pattern.is_match(text))).count();
        assert!(holding > 100, "only {holding} runs hold {word}");
        assert_eq!(sandbox.count(&format!("word:{word}")), holding, "{word}");
    }
    // A count passes over the other steps of a run that has matched.
    for needle in ["b a", " a ", "a.", "1 "] {
        assert_eq!(sandbox.count(&format!("\"{needle}\"")), scan(&runs, None, needle).len(), "{needle}");
    }
}

#[derive(Clone, Debug)]
enum Logic {
    Text(Option<usize>, &'static str),
    Word(&'static str),
    Regex(&'static str),
    And(Box<[Logic; 2]>),
    Or(Box<[Logic; 2]>),
    Then(Box<[Logic; 2]>),
    Not(Box<Logic>),
    Step(Box<Logic>),
}

fn logic() -> impl Strategy<Value = Logic> {
    let leaf = prop_oneof![
        6 => (proptest::option::of(0..3_usize), select(&["pass", "rm", "12", "删", "é", "b.", "p", "word "][..]))
            .prop_map(|(part, text)| Logic::Text(part, text)),
        1 => select(&["rm", "pass", "ab", "12", "a", "οσ"][..]).prop_map(Logic::Word),
        1 => select(&["WORD", "(?i)word", r"\brm\b", r"pass\S", "rm.|12+", r"\b\.a"][..]).prop_map(Logic::Regex),
    ];
    leaf.prop_recursive(3, 8, 2, |inner| {
        let pair = || [inner.clone(), inner.clone()].prop_map(Box::new);
        prop_oneof![
            pair().prop_map(Logic::And),
            pair().prop_map(Logic::Or),
            pair().prop_map(Logic::Then),
            inner.clone().prop_map(|inner| Logic::Not(inner.into())),
            inner.clone().prop_map(|inner| Logic::Step(inner.into())),
        ]
    })
}

impl Logic {
    fn typed(&self) -> String {
        let both =
            |pair: &[Self; 2], operator| format!("({} {operator} {})", pair[0].typed(), pair[1].typed());
        match self {
            Self::Text(None, text) => format!("\"{text}\""),
            Self::Text(Some(part), text) => format!("{}:\"{text}\"", PARTS[*part]),
            Self::Word(word) => format!("word:{word}"),
            Self::Regex(pattern) => format!("re:\"{pattern}\""),
            Self::And(pair) => both(pair, "AND"),
            Self::Or(pair) => both(pair, "OR"),
            Self::Then(pair) => both(pair, "THEN"),
            Self::Not(inner) => format!("(NOT {})", inner.typed()),
            Self::Step(inner) => format!("step({})", inner.typed()),
        }
    }

    fn holds_in(&self, run: &Texts) -> bool {
        match self {
            Self::And(pair) => pair.iter().all(|side| side.holds_in(run)),
            Self::Or(pair) => pair.iter().any(|side| side.holds_in(run)),
            Self::Not(inner) => !inner.holds_in(run),
            _ => (0..run.len()).any(|at| self.holds_at(run, at)),
        }
    }

    fn holds_at(&self, run: &Texts, at: usize) -> bool {
        let step = &run[at];
        match self {
            Self::Text(Some(part), text) => fold(&step[*part]).contains(text),
            Self::Text(None, text) => step.iter().any(|own| fold(own).contains(text)),
            Self::Word(word) => step.iter().any(|own| {
                own.split(|c: char| !c.is_alphanumeric() && c != '_').any(|piece| fold(piece) == *word)
            }),
            Self::Regex(pattern) => step.iter().any(|own| {
                REGEXES.with_borrow_mut(|known| {
                    known.entry(pattern).or_insert_with(|| Regex::new(pattern).unwrap()).is_match(own)
                })
            }),
            Self::And(pair) => pair.iter().all(|side| side.holds_at(run, at)),
            Self::Or(pair) => pair.iter().any(|side| side.holds_at(run, at)),
            Self::Then(pair) => {
                pair[1].holds_at(run, at) && (0..at).any(|earlier| pair[0].holds_at(run, earlier))
            }
            Self::Not(inner) => !inner.holds_at(run, at),
            Self::Step(inner) => inner.holds_at(run, at),
        }
    }
}

thread_local! {
    static REGEXES: RefCell<HashMap<&'static str, Regex>> = RefCell::default();
}

#[test]
fn operators_words_and_patterns_find_the_runs_that_a_naive_evaluator_finds() {
    let mut runner = TestRunner::deterministic();
    let mut runs = vec(vec([text(8), text(8), text(8)], 1..6), 60).new_tree(&mut runner).unwrap().current();
    let chats: Vec<Value> = runs.iter().enumerate().map(|(number, run)| chat(number, run)).collect();
    let sandbox = Sandbox::with_chats(&chats);
    // The user's message is a step too, and one at which `NOT` holds.
    runs.iter_mut().for_each(|run| run.insert(0, Default::default()));
    let mut telling = 0;
    for logic in vec(logic(), 100).new_tree(&mut runner).unwrap().current() {
        let expected: Vec<String> =
            (0..runs.len()).filter(|at| logic.holds_in(&runs[*at])).map(|at| at.to_string()).collect();
        let query = logic.typed();
        assert_eq!(sandbox.names(&query), expected.join(" "), "{query}");
        assert_eq!(sandbox.count(&query), expected.len(), "{query}");
        telling += usize::from((1..runs.len()).contains(&expected.len()));
    }
    assert!(telling > 50, "only {telling} queries told runs apart");
}

#[test]
fn a_word_too_long_for_the_index_is_still_found() {
    let long = format!("{}needle{} tail", "q".repeat(40_000), "z".repeat(40_000));
    let sandbox = Sandbox::with_chats(&[json!({"messages": [say("user", "Go"), say("assistant", &long)]})]);
    assert_eq!(["qneedlez", "\"z tail\"", "zq"].map(|query| sandbox.count(query)), [1, 1, 0]);
}

#[test]
fn a_phrase_is_found_however_many_words_start_with_its_end() {
    let chat =
        |number| json!({"messages": [say("user", "Go"), say("assistant", &format!("open file{number}"))]});
    let sandbox = Sandbox::with_chats(&(0..300).map(chat).collect::<Vec<_>>());
    assert_eq!(sandbox.count("\"pen fil\""), 300);
}

#[test]
fn a_rare_word_is_matched_beside_marks_that_every_run_has() {
    let rare = ["a/etc/x", "etc a/b", "a/b/etc", "a/ etc/x", "x_etc etc/y", "x_etc"];
    let texts =
        (0..900).map(|number| *rare.get(number / 3).filter(|_| number % 3 == 0).unwrap_or(&"a/b x_y/x"));
    let chat = |(id, text)| json!({"id": id, "messages": [say("user", "Go"), say("assistant", text)]});
    let sandbox = Sandbox::with_chats(&texts.enumerate().map(chat).collect::<Vec<_>>());
    let queries = ["/etc", "/etc/x", "etc/", "b/etc/", "word:etc", "\" etc\"", "_etc"];
    assert_eq!(queries.map(|query| sandbox.count(query)), [2, 1, 3, 0, 5, 2, 2]);
}
