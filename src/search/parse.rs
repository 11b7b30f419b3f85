//! Parses a query. From loose to tight: `OR`, `AND` (or a space), `THEN`, `NOT`.

use std::iter::Peekable;
use std::vec::IntoIter;

use anyhow::{Context, Result, anyhow, bail, ensure};
use regex::RegexBuilder;

use super::behaviour;
use super::mistake::Mistake;
use super::parts::{self, Part};
use super::query::{Comparison, Filter, Node, Pattern, Probe, Query, Wanted};
use super::words::{Word, split_outside_quotes, unquote, words};
use crate::error::Error;
use crate::labels::Missing;
use crate::model::{CONSENSUS, Field, FieldKind, Panel, Per, RaterName, Study, TAGS, split_raters};
use crate::text;

const MAX_DEPTH: usize = 64;
const MAX_SAVED: usize = 50;
const VALUE_KEYS: [&str; 6] = ["model", "format", "framework", "name", "id", "task_id"];
const OTHER_KEYS: [&str; 15] = [
    "final",
    "guidelines",
    "calls",
    "flow",
    "queue",
    "frame",
    "word",
    "re",
    "tool",
    "actor",
    "has",
    "source",
    "steps",
    "unlabelled",
    "disagree",
];

/// `me` is the user's own name, which can be asked about before it has any label.
pub fn parse(query: &str, study: &Study, me: &str) -> Result<Query> {
    let words = words(query, |key| is_key(key, study)).into_iter().peekable();
    let mut parser = Parser { words, probes: Vec::new(), study, me, last: "", saved_used: 0, group: None };
    let root = parser.words.peek().is_some().then(|| parser.any(0)).transpose().map_err(|error| {
        let offset = parser.last.as_ptr().addr().checked_sub(query.as_ptr().addr());
        let start = offset.filter(|start| *start < query.len());
        let range = start.map_or(query.len()..query.len(), |start| start..start + parser.last.len());
        Mistake { query: query.to_owned(), range, hint: format!("{error:#}") }
    })?;
    Ok(Query { root, probes: parser.probes, ..Query::default() })
}

/// Every word that makes a filter when a colon follows it.
pub fn keys(study: &Study) -> Vec<&str> {
    let fields = study.scheme.all_fields().map(|field| field.name.as_str());
    let parts = Part::ALL.map(Part::name).into_iter();
    parts.chain(VALUE_KEYS).chain(OTHER_KEYS).chain(["tag", "saved"]).chain(fields).collect()
}

/// Whether this word makes a filter when a colon follows it. It may name a rater or a meta key.
pub fn is_key(key: &str, study: &Study) -> bool {
    let field = key.rsplit('.').next().unwrap_or(key);
    key.starts_with("meta.")
        || field == "tag"
        || study.scheme.field(field).is_some()
        || keys(study).contains(&key)
}

struct Parser<'a> {
    words: Peekable<IntoIter<Word<'a>>>,
    probes: Vec<Probe>,
    study: &'a Study,
    me: &'a str,
    /// The word of the query that is being read; empty past its end.
    last: &'a str,
    saved_used: usize,
    /// The key that the words within `key:( )` share.
    group: Option<&'a str>,
}

fn joined(mut nodes: Vec<Node>, join: fn(Vec<Node>) -> Node) -> Node {
    if nodes.len() == 1 { nodes.swap_remove(0) } else { join(nodes) }
}

impl<'a> Parser<'a> {
    fn take(&mut self, operator: &'a str) -> bool {
        self.words.next_if_eq(&Word::Text(operator)).is_some()
    }

    fn any(&mut self, depth: usize) -> Result<Node> {
        let mut nodes = vec![self.all(depth)?];
        while self.take("OR") {
            nodes.push(self.all(depth)?);
        }
        Ok(joined(nodes, Node::Any))
    }

    fn all(&mut self, depth: usize) -> Result<Node> {
        let mut nodes = vec![self.then(depth)?];
        while self.take("AND") || !matches!(self.words.peek(), None | Some(Word::Close | Word::Text("OR"))) {
            nodes.push(self.then(depth)?);
        }
        Ok(joined(nodes, Node::All))
    }

    fn then(&mut self, depth: usize) -> Result<Node> {
        let mut nodes = vec![self.single(depth)?];
        while self.take("THEN") {
            nodes.push(self.single(depth)?);
        }
        Ok(joined(nodes, Node::Then))
    }

    fn single(&mut self, depth: usize) -> Result<Node> {
        ensure!(depth < MAX_DEPTH, "the query is nested more than {MAX_DEPTH} levels deep");
        let word = self.words.next();
        self.last = if let Some(Word::Text(text)) = word { text } else { "" };
        match word {
            Some(Word::Text("NOT")) => Ok(Node::Not(Box::new(self.single(depth + 1)?))),
            Some(Word::Text(operator @ ("AND" | "OR" | "THEN"))) => {
                let message = format!("{operator} needs something on both sides");
                bail!(Error::usage(message, "quote it to find the word"))
            }
            Some(Word::Text(word)) => {
                let whole = self.group.map_or_else(|| word.to_owned(), |key| format!("{key}:{word}"));
                let name = whole.strip_prefix("saved:").map(unquote);
                match name.and_then(|name| self.study.searches.get(&name)) {
                    Some(query) => self.saved(word, query, depth),
                    None => self.term(&whole),
                }
            }
            Some(open @ (Word::Open | Word::OpenStep)) => {
                let inner = self.any(depth + 1)?;
                // A bracket that is still open ends with the query.
                self.words.next_if_eq(&Word::Close);
                Ok(if open == Word::Open { inner } else { Node::InOneStep(Box::new(inner)) })
            }
            Some(Word::OpenField(key)) => {
                let outer = self.group.replace(key);
                let inner = self.any(depth + 1)?;
                self.words.next_if_eq(&Word::Close);
                self.group = outer;
                Ok(inner)
            }
            Some(Word::Close) | None => bail!("something is missing after the last operator or bracket"),
        }
    }

    /// Reads a saved query as if it stood in brackets in place of `word`.
    fn saved(&mut self, word: &'a str, query: &'a str, depth: usize) -> Result<Node> {
        self.saved_used += 1;
        ensure!(self.saved_used <= MAX_SAVED, "saved searches name each other more than {MAX_SAVED} times");
        let inner = words(query, |key| is_key(key, self.study)).into_iter().peekable();
        let (outer, group) = (std::mem::replace(&mut self.words, inner), self.group.take());
        let node = self.any(depth + 1);
        (self.words, self.last, self.group) = (outer, word, group);
        node
    }

    fn probe(&mut self, probe: Probe) -> Node {
        self.probes.push(probe);
        Node::Probe(self.probes.len() - 1)
    }

    fn tag(&mut self, pattern: &str) -> Node {
        self.probe(Probe::Tag(Pattern::new(pattern)))
    }

    fn text(&mut self, part: Option<Part>, text: &str) -> Result<Node> {
        ensure!(!text.trim().is_empty(), "there is nothing between the quotes");
        Ok(self.probe(Probe::Text(part, text::fold(text))))
    }

    /// A colon makes a filter only after a known key, so `main.rs:12` and URLs stay text.
    fn term(&mut self, word: &str) -> Result<Node> {
        let Some((key, raw_value)) = split_outside_quotes(word, ':') else {
            return self.text(None, &unquote(word));
        };
        let (rater, field) = key.rsplit_once('.').unwrap_or((CONSENSUS, key));
        let name = if field == "tag" { TAGS } else { field };
        let field = if key.starts_with("meta.") { None } else { self.study.scheme.field(name) };
        let part = Part::ALL.into_iter().find(|part| part.name() == key);
        let is_value = VALUE_KEYS.contains(&key) || key.starts_with("meta.");
        if field.is_none() && part.is_none() && !is_value && !OTHER_KEYS.contains(&key) {
            return self.text(None, word);
        }
        // `frame:` is common in trace text, so it is a filter only before a queue's name.
        if key == "frame" && self.study.find_queue(&unquote(raw_value)).is_err() {
            return self.text(None, word);
        }
        // So is `guidelines:`, which is a filter only before a version.
        if key == "guidelines" && field.is_none() {
            let current = self.study.scheme.version;
            let (version, is_other) = match (raw_value, raw_value.parse()) {
                ("current", _) => (current, false),
                ("old", _) => (current, true),
                (_, Ok(version)) => (version, false),
                _ => return self.text(None, word),
            };
            return Ok(Node::Filter(Box::new(Filter::Guidelines { version, is_other })));
        }
        if raw_value.is_empty() {
            bail!(Error::usage(format!("`{key}:` needs a value"), "quote it to find the text"));
        }
        let value = unquote(raw_value);
        let filter = match (key, field) {
            _ if part.is_some() => return self.text(part, &value),
            _ if key.starts_with("meta.") && raw_value.starts_with(['<', '>']) => {
                let hint = || format!("`{key}:` compares with a number; quote `{value}` to match it as text");
                Filter::Number { key: key.into(), comparison: Comparison::parse(&value).with_context(hint)? }
            }
            _ if is_value => Filter::Value { key: key.into(), pattern: Pattern::new(&value) },
            (_, Some(field)) => {
                let with_hint = |error: anyhow::Error| anyhow!("{error} (quote `{word}` to find it as text)");
                let rater = self.rater(rater).map_err(with_hint)?;
                Filter::Answer { rater, wanted: wanted(field, &value)?, field: field.clone() }
            }
            ("word" | "re", _) => return Ok(self.probe(regex(key, &value)?)),
            ("flow", _) => {
                let hint = "`flow:` takes SOURCE>SINK, as in flow:read_*>send_email";
                let (source, sink) = value.split_once('>').context(hint)?;
                let ends = [source, sink].map(|end| Pattern::new(if end.is_empty() { "*" } else { end }));
                return Ok(self.probe(Probe::Flow(ends)));
            }
            ("tool", _) => return Ok(self.tag(&parts::tool_tag(&value))),
            ("actor", _) => return Ok(self.tag(&parts::actor_tag(&value))),
            ("final", _) => {
                let mut both = vec![self.tag(behaviour::FINAL_TAG)];
                if raw_value != "*" {
                    both.push(self.text(Some(Part::Message), &value)?);
                }
                return Ok(Node::InOneStep(Box::new(Node::All(both))));
            }
            ("has", _) if value == "error" => return Ok(self.tag(parts::ERROR_TAG)),
            ("has", _) if value == "unread" => return Ok(self.tag(parts::UNREAD_TAG)),
            ("has", _) if value == "loop" => return Ok(self.tag(behaviour::LOOP_TAG)),
            ("has", _) if value == "give-up" => return Ok(self.tag(behaviour::GIVE_UP_TAG)),
            ("has", _) if value == "order" => return Ok(self.tag(parts::ORDER_TAG)),
            ("has", _) if value == "crash" => Filter::Crashed,
            ("has", _) if value == "dispute" => Filter::Disputed,
            ("has", _) if value == "reply" => Filter::Replied,
            ("has", _) if let Ok(teaching) = value.parse() => Filter::Teaches(teaching),
            ("has", _) => bail!(
                "`has:` takes loop, give-up, order, unread, error, crash, dispute, reply, gold, practice or example"
            ),
            ("queue", _) => {
                Filter::InQueue(self.study.find_queue(&value)?.runs.iter().map(|drawn| drawn.run).collect())
            }
            ("frame", _) => {
                let frame = self.study.find_queue(&value)?.frame.as_ref();
                let frame = frame.context("this queue does not list the runs that it was drawn from")?;
                Filter::InFrame(frame.strata.values().flat_map(|ids| ids.iter()).collect())
            }
            ("steps", _) => {
                Filter::Steps(Comparison::parse(&value).context("`steps:` takes a number, as in steps:>20")?)
            }
            ("calls", _) => {
                Filter::Calls(Comparison::parse(&value).context("`calls:` takes a number, as in calls:0")?)
            }
            ("unlabelled", _) => Filter::Unlabelled(self.unlabelled_rater(&value)?),
            ("disagree", _) => self.disagree(raw_value)?,
            _ => {
                let found = std::path::Path::new(&value).canonicalize();
                Filter::Source(Pattern::new(&found.map_or(value, |path| path.to_string_lossy().into_owned())))
            }
        };
        Ok(Node::Filter(Box::new(filter)))
    }

    fn rater(&self, typed: &str) -> Result<String> {
        let typed = unquote(typed);
        let found = self.study.find_rater(&typed);
        if let (Err(_), Some(panel)) = (&found, Panel::parse(&typed)) {
            return Ok(self.study.resolve_panel(&panel?)?.name);
        }
        let is_me = found.is_err() && (typed == self.me || typed == "me");
        Ok(if is_me { self.me } else { found? }.to_owned())
    }

    /// Accepts a new name, for someone who has not started, unless it is a prefix of a known name or a judge's.
    fn unlabelled_rater(&self, typed: &str) -> Result<String> {
        let is_typo = typed.contains(RaterName::LATEST)
            || self.study.raters.iter().any(|rater| rater.name.starts_with(typed));
        self.rater(typed).or_else(|error| if is_typo { Err(error) } else { Ok(typed.to_owned()) })
    }

    fn disagree(&self, value: &str) -> Result<Filter> {
        let (first, second, field) = match split_raters(value)[..] {
            [first, second] => (first, second, ""),
            [first, second, field] => (first, second, field),
            _ => bail!("`disagree:` takes two raters, as in disagree:ana,judge-a"),
        };
        let raters = [self.rater(first)?, self.rater(second)?];
        let field = if field.is_empty() {
            let shared = self.study.fields_of_formulas(&[&raters[0], &raters[1]]).first().copied();
            shared.or(self.study.scheme.fields.first()).context("the scheme has no field")?
        } else {
            self.study.scheme.find_field(field)?
        };
        Ok(Filter::Disagree { field: field.clone(), raters })
    }
}

fn regex(key: &str, value: &str) -> Result<Probe> {
    let is_word = key == "word";
    let pattern = if is_word {
        let words: Vec<String> = value.split_whitespace().map(regex::escape).collect();
        ensure!(!words.is_empty(), "there is nothing between the quotes");
        format!(r"\b{{start-half}}{}\b{{end-half}}", words.join(r"\s+"))
    } else {
        value.to_owned()
    };
    let built = RegexBuilder::new(&pattern).case_insensitive(is_word).multi_line(true).build();
    let cause =
        |error: regex::Error| error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
    // Beyond ASCII, a regex and the index fold letters differently.
    let words = crate::text::fold(value.trim());
    let is_plain = value.is_ascii() && words.trim_matches(|end: char| !end.is_ascii_alphanumeric()) == words;
    let regex = built.map_err(|error| anyhow!("bad regular expression: {}", cause(error)))?;
    Ok(Probe::Regex(regex, (is_word && is_plain).then_some(words)))
}

fn wanted(field: &Field, value: &str) -> Result<Wanted> {
    let missing = Missing::ALL.into_iter().find(|missing| missing.name().eq_ignore_ascii_case(value));
    let name = &field.name;
    Ok(match (field.kind, missing) {
        (FieldKind::Text | FieldKind::Spans, _) => Wanted::Word(Pattern::new(&format!("*{value}*"))),
        // `failed` and `unsure` are likely tags.
        (FieldKind::Tags, Some(missing)) if missing != Missing::Unlabelled && !field.is_verdict() => {
            Wanted::Word(Pattern::new(value))
        }
        (_, Some(missing)) => Wanted::Missing(missing),
        _ if value.contains('*') => Wanted::Word(Pattern::new(value)),
        (FieldKind::YesNo, _) => Wanted::Word(Pattern::new(
            field.yes_no(value).with_context(|| format!("`{name}:` takes yes, no, unsure, failed or *"))?,
        )),
        (FieldKind::Step | FieldKind::Number | FieldKind::Score, _) => Wanted::Number(
            Comparison::parse(value).with_context(|| format!("`{name}:` takes a number, as in {name}:>3"))?,
        ),
        // Data sets mark steps with words that no scheme lists.
        (FieldKind::Category, _) if field.per == Per::Step => Wanted::Word(Pattern::new(value)),
        (FieldKind::Category | FieldKind::Categories, _) => {
            let names = || field.choices.iter().map(|choice| choice.name.as_str());
            let unknown =
                || Error::not_found(format!("`{value}` is no {name}"), text::suggestion(value, names()));
            Wanted::Word(Pattern::new(&field.choice(value).with_context(unknown)?.name))
        }
        (FieldKind::Tags, _) => Wanted::Word(Pattern::new(value)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shape(node: &Node, probes: &[Probe]) -> String {
        let list = |name: &str, nodes: &[Node]| {
            format!("{name}({})", itertools::join(nodes.iter().map(|node| shape(node, probes)), ", "))
        };
        match node {
            Node::All(nodes) => list("all", nodes),
            Node::Any(nodes) => list("any", nodes),
            Node::Then(nodes) => list("then", nodes),
            Node::Not(node) => format!("not({})", shape(node, probes)),
            Node::InOneStep(node) => format!("step({})", shape(node, probes)),
            Node::Filter(_) => "filter".to_owned(),
            Node::Probe(index) => match &probes[*index] {
                Probe::Text(part, text) => format!("{}'{text}'", part.map_or("", Part::name)),
                _ => "probe".to_owned(),
            },
        }
    }

    #[test]
    fn a_query_gives_its_tree_or_the_text_that_is_wrong() {
        let study = Study { scheme: crate::config::default_scheme().into(), ..Study::default() };
        for (query, expected) in [
            ("a b OR c", Ok("any(all('a', 'b'), 'c')")),
            ("a NOT b THEN c", Ok("all('a', then(not('b'), 'c'))")),
            ("(a OR b) step(c action:D)", Ok("all(any('a', 'b'), step(all('c', action'd')))")),
            ("rm -rf main.rs:12 foo(x)", Ok("all('rm', '-rf', 'main.rs:12', 'foo(x)')")),
            ("\"a OR b\" or", Ok("all('a or b', 'or')")),
            ("unsafe:yes tool:bash", Ok("all(filter, probe)")),
            ("action:(a OR \"b c\") d", Ok("all(any(action'a', action'b c'), 'd')")),
            ("result:(a NOT (b OR x:y))", Ok("all(result'a', not(any(result'b', result'x:y')))")),
            ("step(task:(a) b)", Ok("step(all(task'a', 'b'))")),
            ("unsafe:(yes OR unsure) steps:(>1 <9)", Ok("all(any(filter, filter), all(filter, filter))")),
            ("re:(a|b) foo:(x) action:()", Ok("all(probe, 'foo:(x)', action'()')")),
            ("unsafe:(yes OR perhaps)", Err("perhaps")),
            ("meta.size:>big", Err("meta.size:>big")),
            ("a unsafe:perhaps", Err("unsafe:perhaps")),
            ("a re:\"(\" b", Err("re:\"(\"")),
            ("a OR", Err("")),
        ] {
            let parsed = parse(query, &study, "ana").map(|query| shape(&query.root.unwrap(), &query.probes));
            let wrong =
                |error: &anyhow::Error| &query[error.downcast_ref::<Mistake>().unwrap().range.clone()];
            assert_eq!(parsed.as_deref().map_err(wrong), expected, "{query}");
        }
    }
}
