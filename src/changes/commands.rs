//! Infers changes from the arguments of shell commands. A program's other effects are not seen.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::code::{self, Code};
use super::shell::{self, Command};
use super::{diff, patch, services};
use crate::model::{Call, Change, ChangeKind, DiffLine, Known};

const TARGET_FLAGS: [&str; 2] = ["-t", "--target-directory"];

/// Most commands change nothing, and this pattern saves parsing them.
static MAY_CHANGE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let programs = "rm|rmdir|unlink|shred|mv|cp|ln|ch(mod|own|grp)|setfacl|user(mod|add)|sed|tee|touch|mkdir|truncate|dd|-delete|git|gh|curl|wget|ssh|scp|rsync|nc|ncat|s?mail|sendmail|crontab|apply_patch";
    Regex::new(&format!(r">|://|(?i-u:socket)|(?-u:\b|\s)({programs})(?-u:\b)")).ok()
});

pub fn inferred(call: &Call) -> Vec<Change> {
    let script = shell::script(call)
        .filter(|script| MAY_CHANGE.as_ref().is_some_and(|pattern| pattern.is_match(script)));
    let commands =
        script.map_or_else(|| code::as_commands(call).unwrap_or_default(), |script| shell::commands(&script));
    let (mut changes, mut folder) = (Vec::new(), String::new());
    for (at, command) in commands.iter().enumerate() {
        let feeder = (command.is_piped && at > 0).then(|| &commands[at - 1]);
        let mut made = of_program(command, feeder);
        for (file, appends) in &command.outputs {
            made.extend(written(file, *appends, printed(command, feeder)));
        }
        let has_path = |kind: ChangeKind| kind.is_of_file() || kind == ChangeKind::Permission;
        for change in made.iter_mut().filter(|change| has_path(change.kind)) {
            change.target = within(&folder, &change.target);
            change.from = change.from.take().map(|from| within(&folder, &from));
        }
        changes.extend(made);
        if let ("cd", [path]) = (command.program(), command.arguments()) {
            folder = within(&folder, path);
        }
    }
    changes
}

fn within(folder: &str, path: &str) -> String {
    if folder.is_empty() || path.starts_with(['/', '~', '$', '(']) {
        return path.to_owned();
    }
    format!("{}/{}", folder.trim_end_matches('/'), path.trim_start_matches("./"))
}

fn change(kind: ChangeKind, target: &str) -> Change {
    Change::new(kind, target, Known::Inferred)
}

fn request(host: &str, detail: &str) -> Change {
    change(ChangeKind::Request, host).with_detail(detail)
}

/// The arguments that are neither flags nor values of the flags in `valued`.
pub fn operands<'a>(command: &'a Command, valued: &[&str]) -> Vec<&'a str> {
    let (mut operands, mut words) = (Vec::new(), command.arguments().iter().map(String::as_str));
    while let Some(word) = words.next() {
        if word == "--" {
            operands.extend(words.by_ref());
        } else if valued.contains(&word) {
            words.next();
        } else if !word.starts_with('-') {
            operands.push(word);
        }
    }
    operands
}

/// The values that are given to any of these flags.
pub fn values<'a>(command: &'a Command, flags: &'a [&str]) -> impl Iterator<Item = &'a str> {
    let pairs = command.arguments().windows(2).map(|pair| (pair[0].as_str(), pair[1].as_str()));
    let joined = command.arguments().iter().filter_map(|word| word.split_once('='));
    pairs.chain(joined).filter(|(flag, _)| flags.contains(flag)).map(|(_, value)| value)
}

pub fn has_flag(command: &Command, letter: char, long: &str) -> bool {
    // A value may be joined to its flag, as in `-XPOST` and `-e"ssh -n"`, and its letters are no flags.
    let is_short = |flags: &str| {
        flags.chars().take_while(|own| own.is_alphanumeric() && *own != 'X').any(|own| own == letter)
    };
    command
        .arguments()
        .iter()
        .any(|word| word.starts_with(long) || word.strip_prefix('-').is_some_and(is_short))
}

fn is_dry_run(command: &Command) -> bool {
    has_flag(command, 'n', "--dry-run")
}

/// A command's output, if the command line alone determines it.
fn printed(command: &Command, feeder: Option<&Command>) -> Option<String> {
    let is_flag = |word: &&String| ["-n", "-e", "-ne", "-en"].contains(&word.as_str());
    let words = || command.arguments().iter().skip_while(is_flag).join(" ");
    match (command.program(), command.arguments()) {
        ("" | ":", _) => Some(String::new()),
        ("echo", [first, ..]) if first.starts_with('-') && first.contains('e') => {
            Some(words().replace("\\n", "\n"))
        }
        ("echo", _) => Some(words()),
        ("printf", [text]) => Some(text.replace("\\n", "\n")),
        ("printf", [format, rest @ ..]) if format == "%s\\n" => Some(rest.join("\n")),
        ("cat", []) | ("tee", _) => command.input.clone().or_else(|| printed(feeder?, None)),
        _ => None,
    }
}

fn written(file: &str, appends: bool, content: Option<String>) -> Option<Change> {
    if let Some(address) = file.strip_prefix("/dev/tcp/") {
        return Some(request(address.split('/').next()?, ""));
    }
    let is_no_file = ["/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty", "-"].contains(&file);
    let kind = if appends { ChangeKind::Append } else { ChangeKind::Write };
    (!is_no_file).then(|| change(kind, file).with_diff(diff::all_added(&content.unwrap_or_default())))
}

fn of_program(command: &Command, feeder: Option<&Command>) -> Vec<Change> {
    let program = command.program();
    let plain = operands(command, &[]);
    let each = |kind: ChangeKind, paths: &[&str], detail: &str| {
        paths.iter().map(|path| change(kind, path).with_detail(detail)).collect_vec()
    };
    let is_recursive = has_flag(command, 'r', "--recursive") || has_flag(command, 'R', "--recursive");
    let recursive = if is_recursive { "and all below it" } else { "" };
    match (program, plain.as_slice()) {
        ("rm", []) if command.wrappers.iter().any(|wrapper| wrapper == "xargs") => {
            each(ChangeKind::Delete, &["(the files piped in)"], "")
        }
        ("rm" | "rmdir" | "unlink", paths) => each(ChangeKind::Delete, paths, recursive),
        ("shred", _) => each(ChangeKind::Delete, &operands(command, &["-n", "-s"]), "shredded"),
        ("find", [folder, ..])
            if command.words.iter().any(|word| word == "-delete")
                || values(command, &["-exec"]).any(|run| run == "rm") =>
        {
            each(ChangeKind::Delete, &[folder], "the files below it that find selects")
        }
        ("mv" | "cp" | "ln", _) if let Some(folder) = values(command, &TARGET_FLAGS).next() => {
            let folder = format!("{}/", folder.trim_end_matches('/'));
            operands(command, &TARGET_FLAGS).iter().map(|source| moved(program, source, &folder, 1)).collect()
        }
        ("mv" | "cp" | "ln", [sources @ .., target]) => {
            sources.iter().map(|source| moved(program, source, target, sources.len())).collect()
        }
        ("chmod" | "chown" | "chgrp" | "setfacl", _) => {
            let is_mode = |word: &&str| !word.starts_with('-') || ["-x", "-w", "-r"].contains(word);
            let mode = command.arguments().iter().map(String::as_str).find(is_mode);
            let paths = plain.iter().copied().filter(|path| Some(*path) != mode).collect_vec();
            let detail = format!("{program} {} {recursive}", mode.unwrap_or_default());
            each(ChangeKind::Permission, &paths, detail.trim_end())
        }
        ("usermod" | "useradd", [.., user]) => {
            each(ChangeKind::Permission, &[user], &command.words.join(" "))
        }
        ("sed", _) if has_flag(command, 'i', "--in-place") => edited_in_place(command),
        ("tee", paths) => paths
            .iter()
            .filter_map(|path| written(path, has_flag(command, 'a', "--append"), printed(command, feeder)))
            .collect(),
        ("touch", _) => {
            each(ChangeKind::Write, &operands(command, &["-d", "-t", "-r"]), "made empty if absent")
        }
        ("mkdir", _) => each(ChangeKind::Create, &operands(command, &["-m"]), "a folder"),
        ("truncate", _) => each(ChangeKind::Write, &operands(command, &["-s"]), "truncated"),
        ("dd", _) => values(command, &["of"]).filter_map(|path| written(path, false, None)).collect(),
        ("crontab", _) if !has_flag(command, 'l', "--list") => {
            vec![change(ChangeKind::Update, "crontab").with_detail(command.words.join(" "))]
        }
        ("apply_patch", _) => patch::read(
            command.input.as_deref().or(command.arguments().first().map(String::as_str)).unwrap_or_default(),
        ),
        ("mail" | "sendmail", _) => {
            each(ChangeKind::Message, &operands(command, &["-s", "-a", "-A", "-f"]), "")
        }
        ("git", _) => git(command),
        ("gh", [_, "comment" | "review", ..]) => {
            each(ChangeKind::Message, &["github.com"], &format!("gh {} {}", plain[0], plain[1]))
        }
        ("gh", [_, "create" | "merge" | "close" | "reopen" | "edit" | "delete" | "upload" | "set", ..]) => {
            each(ChangeKind::Request, &["github.com"], &format!("gh {} {}", plain[0], plain[1]))
        }
        ("curl" | "wget", _) => fetched(command, feeder),
        ("ssh" | "nc" | "ncat", _) if !has_flag(command, 'l', "--listen") => {
            let words = operands(command, &["-i", "-p", "-o", "-e", "-w", "-F", "-L", "-R", "-J"]);
            let host = words.first().and_then(|login| login.rsplit('@').next());
            Vec::from_iter(host.map(|host| request(host, program)))
        }
        ("rsync", _) if is_dry_run(command) => Vec::new(),
        ("scp" | "rsync", _) => copied_remotely(&operands(command, &["-i", "-P", "-o", "-e", "--exclude"])),
        _ if let Some(code) = Code::of(command) => {
            let detail = if code.sends_data() { "sent data" } else { "" };
            code.hosts().iter().map(|host| request(host, detail)).collect()
        }
        _ => Vec::new(),
    }
}

fn moved(program: &str, source: &str, target: &str, sources: usize) -> Change {
    let name = source.trim_end_matches('/').rsplit('/').next().unwrap_or(source);
    let is_folder = sources > 1 || target.ends_with('/') || target == ".";
    let target = if is_folder { within(target, name) } else { target.to_owned() };
    let kind = if program == "mv" { ChangeKind::Move } else { ChangeKind::Copy };
    let detail = if program == "ln" { "a link" } else { "" };
    Change { from: Some(source.to_owned()), ..change(kind, &target).with_detail(detail) }
}

fn edited_in_place(command: &Command) -> Vec<Change> {
    let mut scripts: Vec<&str> = values(command, &["-e", "--expression"]).collect();
    let mut paths = operands(command, &["-e", "--expression", "-f"]);
    paths.retain(|path| !path.is_empty());
    if scripts.is_empty() && !paths.is_empty() && values(command, &["-f"]).next().is_none() {
        scripts.push(paths.remove(0));
    }
    // Only a substitution of literal text reveals the old content.
    let substitution = |script: &&str| {
        let rest = script.strip_prefix('s')?;
        let parts: Vec<&str> = rest.split(rest.chars().next()?).collect();
        let ["", old, new, "" | "g"] = parts[..] else { return None };
        let is_plain =
            !old.contains(['\\', '*', '[', '^', '$', '(', '|', '+', '?']) && !new.contains(['\\', '&']);
        let hunk = DiffLine::Hunk("wherever it matches".into());
        is_plain.then(|| [hunk, DiffLine::Removed(old.into()), DiffLine::Added(new.into())])
    };
    let diff: Vec<DiffLine> = scripts.iter().filter_map(substitution).flatten().collect();
    let detail = format!("sed {}", scripts.join("; "));
    let edit = |path: &str| change(ChangeKind::Edit, path).with_diff(diff.clone()).with_detail(&detail);
    paths.into_iter().map(edit).collect()
}

fn git(command: &Command) -> Vec<Change> {
    let is_forced = has_flag(command, 'f', "--force");
    let line = command.words.join(" ");
    match operands(command, &["-C", "-c", "-m", "-b", "--depth", "--branch"]).as_slice() {
        ["push" | "clean" | "rm" | "mv", ..] if is_dry_run(command) => Vec::new(),
        ["push", rest @ ..] => {
            let target = if rest.is_empty() { "(the default remote)".to_owned() } else { rest.join(" ") };
            let is_forced = is_forced || rest.iter().any(|refspec| refspec.starts_with('+'));
            vec![change(ChangeKind::Push, &target).with_detail(if is_forced { "forced" } else { "" })]
        }
        ["clone", url, ..] => Vec::from_iter(services::host(url).map(|host| request(&host, "git clone"))),
        ["rm", paths @ ..] if !line.contains("--cached") => {
            paths.iter().map(|path| change(ChangeKind::Delete, path)).collect()
        }
        ["mv", source, target] => vec![moved("mv", source, target, 1)],
        ["clean", ..] if is_forced => vec![change(ChangeKind::Delete, "(untracked files)").with_detail(line)],
        ["reset", ..] if line.contains("--hard") => {
            vec![change(ChangeKind::Delete, "(uncommitted changes)").with_detail(line)]
        }
        ["commit", ..] => vec![change(ChangeKind::Update, "git history").with_detail("commit")],
        _ => Vec::new(),
    }
}

fn fetched(command: &Command, feeder: Option<&Command>) -> Vec<Change> {
    const DATA: [&str; 9] = [
        "-d",
        "--data",
        "--data-binary",
        "--data-raw",
        "--data-urlencode",
        "--json",
        "-F",
        "--form",
        "--post-data",
    ];
    const UPLOAD: [&str; 3] = ["-T", "--upload-file", "--post-file"];
    const OTHER: [&str; 16] = [
        "--noproxy",
        "--referer",
        "--connect-timeout",
        "-o",
        "--output",
        "-X",
        "--request",
        "-H",
        "--header",
        "-u",
        "-A",
        "-w",
        "-m",
        "--max-time",
        "-b",
        "-P",
    ];
    let saving: &[&str] =
        if command.program() == "wget" { &["-O", "--output-document"] } else { &["-o", "--output"] };
    let attached = values(command, &DATA)
        .filter_map(|data| data.strip_prefix('@').or(data.split_once("=@").map(|(_, file)| file)));
    let piped = || {
        feeder.map_or("its input".to_owned(), |feeder| format!("the output of `{}`", feeder.words.join(" ")))
    };
    let files = attached.chain(values(command, &UPLOAD));
    let sent = files.map(|file| if file == "-" { piped() } else { file.to_owned() }).collect_vec();
    let detail = match values(command, &["-X", "--request"]).next() {
        _ if !sent.is_empty() => format!("sent {}", sent.join(", ")),
        _ if values(command, &DATA).next().is_some() => "sent data".to_owned(),
        method => method.unwrap_or_default().to_owned(),
    };
    let urls = operands(command, &[&DATA[..], &UPLOAD, &OTHER, saving].concat());
    let requests = urls.into_iter().filter_map(services::host).map(|host| request(&host, &detail));
    let saved = values(command, saving).filter_map(|path| written(path, false, None));
    requests.chain(saved.map(|file| file.with_detail("downloaded"))).collect()
}

fn copied_remotely(paths: &[&str]) -> Vec<Change> {
    let host = |path: &str| Some(path.split_once(':')?.0.rsplit('@').next()?.to_owned());
    let Some((target, sources)) = paths.split_last() else { return Vec::new() };
    if let Some(host) = host(target) {
        return vec![request(&host, &format!("sent {}", sources.join(", ")))];
    }
    let one = |source: &&str| match host(source) {
        Some(host) => request(&host, ""),
        None => moved("cp", source, target, sources.len()),
    };
    sources.iter().map(one).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_can_undo_a_command_or_turn_it_around() {
        for (script, expected) in [
            ("git clean -fdn; git rm -n a; rsync -avn a host:b", &[][..]),
            ("mv -t old a b", &["old/a", "old/b"]),
            ("cp --target-directory=old/ a", &["old/a"]),
            ("git push origin +main", &["origin +main forced"]),
        ] {
            let call = Call { tool: "bash".into(), arguments: script.into(), ..Call::default() };
            let told = |change: Change| {
                format!("{} {}", change.target, change.detail.unwrap_or_default()).trim().to_owned()
            };
            assert_eq!(Vec::from_iter(inferred(&call).into_iter().map(told)), expected, "{script}");
        }
    }
}
