//! Parses a shell script into simple commands with tree-sitter's Bash grammar. Nothing is run or expanded:
//! `$HOME` and `*.log` stay as they are written.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;

use itertools::Itertools;
use tree_sitter::{Node, Parser};

use super::{services, spawned};
use crate::model::Call;

/// A longer script is not read, since the grammar is slow on it.
pub const LONGEST_SCRIPT: usize = 1 << 20;
/// How deep `sh -c` may nest.
const DEEPEST: usize = 4;
const SHELL_WORDS: [&str; 9] =
    ["bash", "shell", "exec", "terminal", "command", "cmd", "run", "sh", "console"];
pub const SHELLS: [&str; 5] = ["sh", "bash", "zsh", "dash", "ksh"];
/// Programs that run the rest of their line, and those of their flags that take a value.
const WRAPPERS: [(&str, &str); 10] = [
    ("sudo", "ugCph"),
    ("doas", "u"),
    ("env", "uC"),
    ("nohup", ""),
    ("time", ""),
    ("nice", "n"),
    ("timeout", "sk"),
    ("xargs", "InPdLsEa"),
    ("exec", ""),
    ("command", ""),
];

#[derive(Clone, Debug, Default)]
pub struct Command {
    /// The unquoted words, without wrappers such as `sudo`. The first is the program, without its folder.
    pub words: Vec<String>,
    pub wrappers: Vec<String>,
    /// Each file that output is redirected to, and whether it is appended to.
    pub outputs: Vec<(String, bool)>,
    pub input_file: Option<String>,
    /// A here-document or here-string.
    pub input: Option<String>,
    /// Whether the previous command in the list is piped into this one.
    pub is_piped: bool,
}

impl Command {
    pub fn program(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }

    pub fn arguments(&self) -> &[String] {
        self.words.get(1..).unwrap_or_default()
    }
}

/// The shell script that a call runs, if it runs one.
pub fn script(call: &Call) -> Option<Cow<'_, str>> {
    let tool = call.tool.to_lowercase();
    let words = services::name_words(&call.tool);
    let names_shell = |word: &String| word == "terminal" || word.ends_with("bash") || word.ends_with("shell");
    if !words.iter().any(|word| SHELL_WORDS.contains(&word.as_str()) || names_shell(word))
        || tool.contains("python")
    {
        return None;
    }
    if let Some(embedded) = in_code(call) {
        return Some(embedded.into());
    }
    let argv = || {
        let words = ["command", "cmd"].iter().find_map(|key| call.arguments[key].as_array())?;
        Some(shell_words::join(words.iter().filter_map(|word| word.as_str())).into())
    };
    // Cline gives a list of commands, each as a text or as a program with its arguments.
    let listed = || {
        let line = |command: &serde_json::Value| {
            let arguments = command["args"].as_array().into_iter().flatten().filter_map(|word| word.as_str());
            let program = command.as_str().or(command["command"].as_str())?;
            Some(format!("{program} {}", shell_words::join(arguments)).trim_end().to_owned())
        };
        let commands = call.arguments.get("commands")?;
        let commands = commands.as_array().map_or(std::slice::from_ref(commands), Vec::as_slice);
        Some(commands.iter().filter_map(line).join("\n").into())
    };
    // Tracers give a lone argument a name of their own, and Copilot spells out the key that ends a line.
    let unnamed = || {
        let typed = call.arguments["input"].as_str().or(call.arguments["args"][0].as_str())?;
        words.iter().any(names_shell).then(|| typed.replace("{enter}", "\n").into())
    };
    let text = call.command().filter(|(key, _)| *key != "code" || tool.contains("sh")).map(|(_, text)| text);
    text.or(call.arguments.as_str()).map(Cow::from).or_else(argv).or_else(listed).or_else(unnamed)
}

/// The commands that Codex's JavaScript passes to `exec_command` as plain strings.
fn in_code(call: &Call) -> Option<String> {
    let members = call.arguments.as_object().into_iter().flat_map(|members| members.values());
    let mut texts = members.chain([&call.arguments]).filter_map(|value| value.as_str());
    let code = texts.find(|code| code.contains("tools.exec_command("))?;
    let literal = |arguments: &str| {
        let value = arguments.split_once("cmd")?.1.trim_start_matches(['"', ':', ' ']);
        let quoted = arguments.get(arguments.len() - value.len() - 1..)?;
        serde_json::Deserializer::from_str(quoted).into_iter::<String>().next()?.ok()
    };
    Some(code.split("tools.exec_command(").skip(1).filter_map(literal).join("\n"))
}

pub fn commands(script: &str) -> Vec<Command> {
    let mut parsed = Parsed::default();
    read(script, 0, &mut parsed);
    parsed.commands
}

/// A command, and then those that it runs in turn.
pub fn with_inner(command: Command) -> Vec<Command> {
    let mut parsed = Parsed::default();
    add(command, 0, &mut parsed);
    parsed.commands
}

/// The reason why `commands` cannot read all of a script, if there is one.
pub fn obstacle(script: &str) -> Option<&'static str> {
    if script.len() > LONGEST_SCRIPT {
        return Some("a script longer than 1 MiB");
    }
    // Few scripts name enough shells to be worth parsing.
    let words = script.split(|letter: char| !letter.is_ascii_alphanumeric());
    words.filter(|word| SHELLS.contains(word)).nth(DEEPEST)?;
    let mut parsed = Parsed::default();
    read(script, 0, &mut parsed);
    parsed.is_too_deep.then_some("shells nested more than 4 deep")
}

#[derive(Default)]
struct Parsed {
    commands: Vec<Command>,
    is_too_deep: bool,
}

fn read(script: &str, depth: usize, parsed: &mut Parsed) {
    thread_local!(static PARSER: RefCell<Parser> = RefCell::new({
        let mut parser = Parser::new();
        // If this fails, `parse` returns `None`.
        let _ = parser.set_language(&tree_sitter_bash::LANGUAGE.into());
        parser
    }));
    parsed.is_too_deep |= depth > DEEPEST;
    if script.len() > LONGEST_SCRIPT || depth > DEEPEST {
        return;
    }
    let Some(tree) = PARSER.with_borrow_mut(|parser| parser.parse(script, None)) else { return };
    let mut pending = vec![(tree.root_node(), Command::default())];
    // A function does nothing until it is called. Its body is read at the first call.
    let mut functions: HashMap<String, Node<'_>> = HashMap::new();
    while let Some((node, mut command)) = pending.pop() {
        let children: Vec<Node<'_>> = node.named_children(&mut node.walk()).collect();
        let (redirects, mut inner): (Vec<_>, Vec<_>) =
            children.into_iter().partition(|child| child.kind().ends_with("_redirect"));
        let mut continuations = Vec::new();
        redirects.into_iter().for_each(|node| redirect(node, script, &mut command, &mut continuations));
        pending.extend(continuations.into_iter().rev());
        match node.kind() {
            "function_definition" => {
                let name = node.child_by_field_name("name").map(|name| word(name, script));
                functions.extend(name.zip(node.child_by_field_name("body")));
                continue;
            }
            "command" => {
                let words = inner.iter().filter(|child| child.kind() != "variable_assignment");
                command.words.splice(..0, words.map(|child| word(*child, script)));
                if let Some(body) = functions.remove(command.program()) {
                    pending.push((body, Command { is_piped: command.is_piped, ..Command::default() }));
                }
                add(std::mem::take(&mut command), depth, parsed);
            }
            "redirected_statement" if inner.is_empty() => add(std::mem::take(&mut command), depth, parsed),
            _ => {}
        }
        // Redirections after a list or a pipeline belong to its last command.
        let is_piped = std::mem::take(&mut command.is_piped);
        inner.retain(|child| child.kind() != "comment");
        for (at, child) in inner.into_iter().enumerate().rev() {
            let is_piped = if at == 0 { is_piped } else { node.kind() == "pipeline" };
            pending.push((child, Command { is_piped, ..std::mem::take(&mut command) }));
        }
    }
}

/// Applies a redirection to `command`. Commands that follow `<<EOF` on its line go to `continuations`.
fn redirect<'a>(
    node: Node<'a>,
    script: &str,
    command: &mut Command,
    continuations: &mut Vec<(Node<'a>, Command)>,
) {
    let children: Vec<Node<'a>> = node.children(&mut node.walk()).collect();
    match node.kind() {
        "heredoc_redirect" => {
            command.input = Some(String::new());
            for child in children.into_iter().filter(Node::is_named) {
                match child.kind() {
                    "heredoc_body" => {
                        // The node leaves out the indentation of its first line.
                        let start = script[..child.start_byte()].trim_end_matches([' ', '\t']).len();
                        command.input = script.get(start..child.end_byte()).map(str::to_owned);
                    }
                    "file_redirect" => redirect(child, script, command, continuations),
                    "heredoc_start" | "heredoc_end" | "file_descriptor" => {}
                    kind => continuations
                        .push((child, Command { is_piped: kind == "pipeline", ..Command::default() })),
                }
            }
        }
        "herestring_redirect" => command.input = children.last().map(|text| word(*text, script)),
        _ => {
            let operator = children.iter().find(|child| !child.is_named()).map_or("", Node::kind);
            let named = children.iter().filter(|child| child.is_named() && child.kind() != "file_descriptor");
            let mut words = named.map(|child| word(*child, script));
            match (operator, words.next()) {
                (">" | ">|" | "&>" | ">>" | "&>>", Some(file)) => {
                    command.outputs.push((file, operator.ends_with(">>")))
                }
                (">&", Some(file)) if file.starts_with('/') => command.outputs.push((file, false)),
                ("<", file) => command.input_file = file,
                _ => {}
            }
            command.words.extend(words);
        }
    }
}

fn word(node: Node<'_>, script: &str) -> String {
    let written = script.get(node.byte_range()).unwrap_or_default();
    match shell_words::split(written).as_deref() {
        Ok([only]) => only.clone(),
        _ => written.to_owned(),
    }
}

fn add(mut command: Command, depth: usize, parsed: &mut Parsed) {
    while let Some(program) = command.words.first_mut() {
        *program = program.rsplit('/').next().unwrap_or_default().to_owned();
        let Some((wrapper, valued)) = WRAPPERS.iter().find(|(wrapper, _)| wrapper == program) else { break };
        let mut own = 1;
        while let Some(word) = command.words.get(own) {
            own += match word.strip_prefix('-') {
                Some("v" | "V") if *wrapper == "command" => break,
                Some(flag) => 1 + usize::from(flag.len() == 1 && valued.contains(flag)),
                None if word.contains('=') || word.starts_with(|letter: char| letter.is_ascii_digit()) => 1,
                None => break,
            };
        }
        command.wrappers.push((*wrapper).to_owned());
        command.words.drain(..own.min(command.words.len()));
    }
    let is_shell = SHELLS.contains(&command.program());
    let takes_script =
        |word: &String| word.starts_with('-') && !word.starts_with("--") && word.ends_with('c');
    let flag = command.words.iter().position(takes_script);
    let inner = flag.and_then(|flag| command.words.get(flag + 1)).or(command.input.as_ref());
    let scripts = match inner {
        Some(script) if is_shell => vec![script.clone()],
        Some(code) if command.program().starts_with("python") => spawned::scripts(code),
        _ => Vec::new(),
    };
    parsed.commands.push(command);
    scripts.iter().for_each(|script| read(script, depth + 1, parsed));
}
