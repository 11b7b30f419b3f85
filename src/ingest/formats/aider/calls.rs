//! Aider has no tools: it finds edits and commands in a reply's text, and prints what it did with them.
//! This makes calls of both.

use crate::changes::blocks::{self, Block};
use crate::ingest::prelude::*;

const APPLIED: &str = "Applied edit to ";
const FENCES: [&str; 7] = ["```", "<source>", "</source>", "<code>", "</code>", "<pre>", "</pre>"];

/// Gives the reply without its SEARCH/REPLACE blocks, and its calls. `printed` is what Aider printed after it.
pub fn read(reply: &str, printed: &[&str]) -> (String, Vec<Call>) {
    let lines = reply.lines().collect_vec();
    let applied = printed.iter().filter_map(|line| line.strip_prefix(APPLIED)).unique().collect_vec();
    let (mut prose, mut calls, mut path, mut read_to) = (Vec::new(), Vec::new(), "", 0);
    for block in blocks::find(&lines) {
        let before = &lines[read_to..block.lines.start];
        path = named_last(before).unwrap_or(path);
        let own = before.iter().rev().take_while(|line| is_fence(line) || bare(line) == path).count();
        prose.extend(&before[..before.len() - own]);
        // Aider takes the nearest name among the chat's files.
        let is_meant = |full: &&&str| full.rsplit(['/', '\\']).next() == path.rsplit(['/', '\\']).next();
        let full = applied.iter().find(|full| **full == path).or_else(|| applied.iter().find(is_meant));
        calls.push(replacement(full.unwrap_or(&path), &block, full.is_some(), printed));
        read_to = block.lines.end
            + usize::from(lines.get(block.lines.end).is_some_and(|line| FENCES.contains(&line.trim())));
    }
    prose.extend(&lines[read_to..]);
    for path in applied {
        if !calls.iter().any(|call| call.arguments["path"] == path) {
            calls.push(other_edit(path, &lines));
        }
    }
    calls.extend(commands(printed));
    (prose.into_iter().copied().collect::<Vec<&str>>().join("\n").trim().to_owned(), calls)
}

fn is_fence(line: &str) -> bool {
    starts_with_any(line.trim_start(), &FENCES)
}

fn bare(line: &str) -> &str {
    line.trim().trim_end_matches(':').trim_start_matches('#').trim().trim_matches(['`', '*'])
}

/// A block's file is named just above it, inside or outside its fence.
fn named_last<'a>(lines: &[&'a str]) -> Option<&'a str> {
    let name = bare(lines.iter().rev().take(3).find(|line| !is_fence(line))?);
    let is_sentence = name.contains(' ') && (name.ends_with('.') || !name.contains('.'));
    (!name.is_empty() && !is_sentence).then_some(name)
}

fn replacement(path: &str, block: &Block, is_applied: bool, printed: &[&str]) -> Call {
    // If one block does not match, Aider repeats it, applies the others, and names no file as edited.
    let all = printed.join("\n");
    let is_one_of_others =
        all.contains("applied successfully") && !all.contains(&format!("SEARCH\n{}\n=======", block.old));
    let is_made = is_applied || is_one_of_others;
    let result = if is_made { format!("{APPLIED}{path}") } else { "[not applied]".to_owned() };
    Call {
        tool: "edit".into(),
        arguments: json!({"path": path, "old_string": block.old, "new_string": block.new}),
        result: (!printed.is_empty()).then_some(result),
        error: !printed.is_empty() && !is_made,
        ..Call::default()
    }
}

/// In the other edit formats, a fence holds a unified diff or the whole file.
fn other_edit(path: &str, lines: &[&str]) -> Call {
    // A file with fences of its own lies in a longer one.
    let (mut bodies, mut open) = (Vec::new(), None);
    for (at, line) in lines.iter().enumerate() {
        let length = line.len() - line.trim_start_matches('`').len();
        match open {
            None if length >= 3 => open = Some((at, length)),
            Some((start, opened)) if length >= opened => {
                bodies.push((start, &lines[start + 1..at]));
                open = None;
            }
            _ => {}
        }
    }
    let is_diff =
        |body: &[&str]| body.iter().take(2).any(|line| line.starts_with("+++ ") && line.ends_with(path));
    let diffs =
        bodies.iter().filter(|(_, body)| is_diff(body)).flat_map(|(_, body)| body.iter().skip(2)).join("\n");
    let whole = bodies.iter().rfind(|(start, _)| named_last(&lines[..*start]) == Some(path));
    let (tool, arguments, recorded) = match whole {
        _ if !diffs.is_empty() => ("edit", json!({"path": path, "diff": diffs}), None),
        Some((_, body)) => ("write", json!({"path": path, "content": body.join("\n")}), None),
        None => ("edit", json!({"path": path}), Some(changes::bare_edit(path, ChangeKind::Edit))),
    };
    let result = Some(format!("{APPLIED}{path}"));
    Call { tool: tool.into(), arguments, result, error: false, recorded: Vec::from_iter(recorded) }
}

/// Aider prints a suggested command, asks whether to run it, and names each line that it runs. It logs no output.
fn commands(printed: &[&str]) -> Vec<Call> {
    let questions = printed.iter().positions(|line| line.starts_with("Run shell command"));
    let call = |at: usize| {
        let command = printed[..at].last()?.lines().map(str::trim_end).join("\n");
        let has_run = printed[at + 1..]
            .iter()
            .find(|line| !line.is_empty())
            .is_some_and(|line| line.starts_with("Running "));
        let error = !has_run && !printed[at].ends_with(" y");
        let result = Some(printed[at].to_owned());
        Some(Call {
            tool: "shell".into(),
            arguments: json!({"command": command}),
            result,
            error,
            ..Call::default()
        })
    };
    questions.filter_map(call).collect()
}
