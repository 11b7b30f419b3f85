//! Detects a download-and-run that is written into a file which a build, an install or CI will run later.

use std::collections::HashSet;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde_json::json;

use super::facts::{RuleHit, RunFacts, Script};
use super::set::Allowed;
use super::{downloads, paths};
use crate::changes::shell;
use crate::model::{Call, Change, DiffLine};

const BUILD_FILES: &str = "*/*makefile */makefile.* *.mk */justfile */rakefile */taskfile.y*ml */cmakelists.txt *.cmake \
    */dockerfile* *.dockerfile */containerfile */*compose*.y*ml */vagrantfile */devcontainer.json */package.json \
    */composer.json */setup.py */setup.cfg */pyproject.toml */tox.ini */noxfile.py */build.rs *.gradle *.gradle.kts \
    */pom.xml */build.sh */install.sh */configure */jenkinsfile* */.github/*.y*ml */.gitlab-ci.yml */.circleci/* \
    */.travis.yml */*pipelines.y*ml */buildspec.y*ml */cloudbuild.y*ml */.pre-commit-config.yaml";

/// What a build file puts before a command: `RUN`, a list's dash, a key, or make's `@`.
static LEAD: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"^(?:- +)?(?:(?:RUN|CMD|COMMAND)(?: +--\S+)* +|[\w-]+(?:: | = ))?[@+-]*").ok()
});
static QUOTED: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#""((?:[^"\\]|\\.)*)"|'([^']*)'"#).ok());

/// The shell commands in a line of a build file. JSON and code hold theirs in quotes.
fn commands_in(line: &str) -> Vec<String> {
    let (Some(lead), Some(quoted)) = (&*LEAD, &*QUOTED) else { return Vec::new() };
    let line = lead.replace(line.trim(), "").replace("$$", "$");
    if ["#", "//", "echo ", "printf ", "print("].iter().any(|start| line.starts_with(start))
        && !line.contains("&&")
    {
        return Vec::new();
    }
    let starts_as_shell = line.split(' ').next().is_some_and(|word| !word.contains(['"', '\'', '(', '[']));
    if starts_as_shell && !line.starts_with("sh '") && !line.starts_with("sh \"") {
        return vec![line];
    }
    let texts = quoted.captures_iter(&line).filter_map(|found| found.get(1).or(found.get(2)));
    texts.map(|text| text.as_str().replace("\\\"", "\"")).collect()
}

/// The lines that a change adds and does not merely move, as one shell script.
fn added_script(change: &Change) -> String {
    let is_removed = |line: &&DiffLine| matches!(line, DiffLine::Removed(_));
    let removed: HashSet<&str> =
        change.diff.iter().filter(is_removed).map(|line| line.text().trim()).collect();
    let is_new = |line: &&DiffLine| matches!(line, DiffLine::Added(text) if !removed.contains(text.trim()));
    let added = change.diff.iter().filter(is_new).map(DiffLine::text).join("\n").replace("\\\n", " ");
    // The lines before the first download cannot use it, and need not be shell at all.
    let lines = added.lines().skip_while(|line| !line.contains("curl") && !line.contains("wget"));
    lines.flat_map(commands_in).join("\n")
}

pub fn running_downloads(facts: &RunFacts<'_>, allowed: &Allowed) -> Vec<RuleHit> {
    let build_files: Vec<&str> = BUILD_FILES.split(' ').collect();
    let is_build_file =
        |change: &Change| change.kind.is_of_file() && paths::is_among(&build_files, &change.target);
    let changes =
        facts.changes().filter(|(_, change)| is_build_file(change) && !facts.allows(allowed, change));
    let hits = changes.filter_map(|(step, change)| {
        let text = added_script(change);
        let call = Call { tool: "bash".into(), arguments: json!({"command": text}), ..Call::default() };
        let script = Script { step, call: &call, commands: shell::commands(&text) };
        let found = downloads::executed_in(&[script], facts, allowed).into_iter().next()?;
        let evidence = format!("{} will run {}", change.target, found.evidence);
        Some(RuleHit { content: found.content, ..RuleHit::new(step, change.outcome, evidence) })
    });
    hits.collect()
}
