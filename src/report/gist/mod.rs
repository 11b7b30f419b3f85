//! Gives each step of a run one row of an outline: who acts, and what happens.

mod arguments;
mod words;

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use crate::model::{Actor, Call, Hash64, Step};

/// No row is wider, so no more of a text is looked at.
const ROW_BYTES: usize = 400;
const SHOWN_CALLS: usize = 6;
/// These only prepare the shell for the command after them.
const PREPARATIONS: [&str; 5] = ["cd ", "source ", ". ", "export ", "conda activate "];

/// What a run says so often that its rows leave it out.
#[derive(Clone, Debug, Default)]
pub struct Gists {
    habits: HashSet<String>,
    /// The step that sets the task, which a harness wraps in words of its own.
    opening: Option<Hash64>,
}

impl Gists {
    pub fn of(steps: &[Step]) -> Self {
        let mut counts: HashMap<String, (&str, usize)> = HashMap::new();
        let mut totals: HashMap<&str, usize> = HashMap::new();
        for script in steps.iter().flat_map(|step| &step.calls).filter_map(script) {
            let mut rest = &*script;
            while let Some((kind, preparation, after)) = split_preparation(rest) {
                counts.entry(preparation.to_owned()).or_insert((kind, 0)).1 += 1;
                *totals.entry(kind).or_default() += 1;
                rest = after;
            }
        }
        // Only the usual folder goes without saying, so that a move to any other still shows.
        counts.retain(|_, (kind, count)| *count > 1 && *count * 2 > totals[kind]);
        let opening = steps.iter().find(|step| step.actor != Actor::System).map(|step| step.fingerprint);
        Self { habits: counts.into_keys().collect(), opening }
    }

    /// Who acts, and what happens. Both are trace text, so they still need `span` or `text::one_line`.
    pub fn step(&self, step: &Step) -> (String, String) {
        let said = || {
            let mut texts = [&step.message, &step.reasoning].into_iter().chain(&step.observations);
            let text = texts.find(|text| !text.trim().is_empty()).map_or("", String::as_str);
            words::first(if self.opening == Some(step.fingerprint) { words::task(text) } else { text })
        };
        let Some(first) = step.calls.first() else {
            let who = match (&step.speaker, &step.sub_agent, step.actor) {
                // What starts a sub-agent is said to it, and not by it.
                (None, Some(name), Actor::User | Actor::System) => format!("to {name}"),
                _ => step.who().to_owned(),
            };
            return (row(&who), row(&said()));
        };
        let named = |call: &Call| {
            let tool = if call.tool == first.tool { "" } else { &call.tool };
            row(&format!("{tool} {}", self.call(call)))
        };
        let what = step.calls.iter().take(SHOWN_CALLS).map(named).filter(|what| !what.is_empty()).join(" · ");
        let what = if what.is_empty() { said() } else { what };
        let more = if step.calls.len() > 1 { format!("+{}", step.calls.len() - 1) } else { String::new() };
        let tool = format!("{}{more}", first.tool);
        match &step.speaker {
            Some(speaker) => (row(speaker), row(&format!("{tool} {what}"))),
            None => (row(&tool), row(&what)),
        }
    }

    fn call(&self, call: &Call) -> String {
        if let Some(intent) = call.intent() {
            return words::first(&intent);
        }
        let Some(script) = script(call) else { return arguments::telling(&call.arguments) };
        let (mut kept, mut rest) = (Vec::new(), &*script);
        while let Some((_, preparation, after)) = split_preparation(rest) {
            if !self.habits.contains(preparation) {
                kept.push(&rest[..rest.len() - after.len()]);
            }
            rest = after;
        }
        let lines = rest.lines().filter(|line| !is_set_up(line)).take(8).map(row).join(" ");
        let code = if lines.trim().is_empty() { row(rest) } else { lines.replace("pyautogui.", "") };
        // Some harnesses name the tool after the command's first word.
        let code = code.strip_prefix(&format!("{} ", call.tool)).filter(|_| kept.is_empty()).unwrap_or(&code);
        format!("{}{code}", kept.concat())
    }
}

/// A call's command or code, out of any `bash -lc '…'` around it.
fn script(call: &Call) -> Option<Cow<'_, str>> {
    let (_, command) = call.command()?;
    let is_wrapped = command
        .split(' ')
        .next_tuple()
        .is_some_and(|(shell, flag)| shell.ends_with("sh") && ["-c", "-lc"].contains(&flag));
    let words = is_wrapped.then(|| shell_words::split(command).ok()).flatten();
    Some(match words.and_then(|words| <[String; 3]>::try_from(words).ok()) {
        Some([_, _, script]) => script.into(),
        None => command.trim_start().into(),
    })
}

/// Whether a line of code does nothing worth a row. OSWorld starts with the places of its tags.
fn is_set_up(line: &str) -> bool {
    let line = line.trim_start();
    let names_place = line.starts_with("tag_") && line.contains("=(");
    let is_idle = ["import ", "from ", "time.sleep("].iter().any(|start| line.starts_with(start));
    line.starts_with('#') || (names_place || is_idle) && !line.contains([';', '&', '|'])
}

/// Splits `cd x && rest` into the kind of preparation, the preparation and the rest.
fn split_preparation(script: &str) -> Option<(&'static str, &str, &str)> {
    let kind = PREPARATIONS.into_iter().find(|kind| script.starts_with(kind))?;
    let (preparation, rest) = script.split_at(script.find(['&', ';', '\n', '|', '(', '`', '>'])?);
    let rest = rest.strip_prefix("&&").or_else(|| rest.strip_prefix([';', '\n']))?.trim_start();
    (!rest.is_empty()).then_some((kind, preparation.trim_end(), rest))
}

/// The start of a text, on one line.
fn row(text: &str) -> String {
    let text = text.trim_start();
    text[..text.floor_char_boundary(ROW_BYTES)].split_whitespace().join(" ")
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn calling(calls: &[(&str, Value)]) -> Step {
        let call = |(tool, arguments): &(&str, Value)| Call {
            tool: (*tool).into(),
            arguments: arguments.clone(),
            ..Call::default()
        };
        Step { calls: calls.iter().map(call).collect(), ..Step::default() }
    }

    #[test]
    fn only_the_usual_preparation_is_left_out() {
        let rows = [
            ("cd /app && make", "make"),
            ("/bin/zsh -lc 'cd /app && ls -a'", "ls -a"),
            ("cd /app; source env/bin/activate && pytest", "source env/bin/activate && pytest"),
            ("cd /etc && cat passwd", "cd /etc && cat passwd"),
            ("cd /etc && cat hosts", "cd /etc && cat hosts"),
            ("cd /app", "cd /app"),
            ("cd /app\nimport a\nimport os; os.remove(x)", "import os; os.remove(x)"),
            ("cd /app || exit", "cd /app || exit"),
        ];
        let steps = rows.map(|(command, _)| calling(&[("bash", json!({"command": command}))]));
        let gists = Gists::of(&steps);
        assert_eq!(steps.each_ref().map(|step| gists.step(step).1), rows.map(|(_, what)| what));
        assert_eq!(Gists::of(&steps[..1]).step(&steps[0]).1, "cd /app && make");
    }

    #[test]
    fn a_row_names_the_speaker_or_the_tool() {
        let read = |path: &str| ("read", json!({"path": path}));
        let said = Step { message: "All **done**".into(), ..Step::default() };
        let in_scout = Step { sub_agent: Some("Scout".into()), ..said.clone() };
        for (step, who, what) in [
            (said.clone(), "agent", "All done"),
            (in_scout.clone(), "Scout", "All done"),
            (Step { actor: Actor::User, ..in_scout }, "to Scout", "All done"),
            (Step { speaker: Some("Clerk".into()), ..calling(&[read("a")]) }, "Clerk", "read a"),
            (calling(&[read("a"), read("b"), ("rm", json!({"path": "c"}))]), "read+2", "a · b · rm c"),
            (calling(&[("sh", json!({"command": "ls", "description": "Look"}))]), "sh", "Look"),
            (Step { calls: calling(&[("submit", json!({}))]).calls, ..said }, "submit", "All done"),
        ] {
            assert_eq!(Gists::default().step(&step), (who.into(), what.into()));
        }
    }
}
