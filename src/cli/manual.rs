//! Generates shell completions, the man page and the command reference from the clap definitions.

use anyhow::Result;
use clap_complete::Shell;

use super::output::Output;
use super::shared::Outcome;

pub fn completions(shell: Shell, mut command: clap::Command) -> Result<Outcome> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "stepsight", &mut script);
    print(&script)
}

/// One page, with a section for each command.
pub fn man(command: clap::Command) -> Result<Outcome> {
    let mut page = Vec::new();
    clap_mangen::Man::new(command.clone()).render(&mut page)?;
    for (name, help) in helps(command, "stepsight") {
        let literal = help.replace('\\', "\\e").replace('\n', "\n\\&");
        page.extend(format!(".SH \"{}\"\n.nf\n\\&{literal}\n.fi\n", name.to_uppercase()).into_bytes());
    }
    print(&page)
}

fn print(text: &[u8]) -> Result<Outcome> {
    Output::with(|output| output.exact(&String::from_utf8_lossy(text)))?;
    Ok(Outcome::Done)
}

/// Each subcommand's own help, without the options that all share.
fn helps(command: clap::Command, path: &str) -> Vec<(String, String)> {
    let describe = |inner: &clap::Command| {
        let name = format!("{path} {}", inner.get_name());
        let bare = inner.clone().disable_help_flag(true).disable_help_subcommand(true);
        let help = bare.bin_name(&name).term_width(110).render_help().to_string();
        [(name.clone(), help)].into_iter().chain(helps(inner.clone(), &name))
    };
    command.get_subcommands().flat_map(describe).collect()
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::cli::Cli;

    #[test]
    fn every_command_shows_an_example_that_parses() {
        // The examples of `search` are queries.
        for (name, help) in
            helps(Cli::command(), "stepsight").into_iter().filter(|(name, _)| name != "stepsight search")
        {
            let examples = help.split_once("\nExample").map_or("", |(_, examples)| examples);
            let example = examples.lines().map(str::trim).find(|line| line.contains(&name));
            let call = example.and_then(|line| line.split("  ").next()?.split(" > ").next());
            let words = shell_words::split(call.unwrap_or_else(|| panic!("{name} has no example"))).unwrap();
            Cli::command().try_get_matches_from(words).unwrap();
        }
    }

    /// The page also pins every command and flag, which later releases must keep.
    #[test]
    fn the_reference_lists_every_command() {
        let mut page =
            "# Command reference\n\n<!-- Generated from src/cli: STEPSIGHT_UPDATE_DOCS=1 cargo test -->\n"
                .to_owned();
        let top = ("stepsight".to_owned(), Cli::command().term_width(110).render_help().to_string());
        for (name, help) in [top].into_iter().chain(helps(Cli::command(), "stepsight")) {
            page += &format!(
                "\n## {name}\n\n```text\n{}\n```\n",
                help.lines().map(str::trim_end).collect::<Vec<_>>().join("\n").trim_end()
            );
        }
        crate::text::check_generated_page("reference.md", &page);
    }

    /// Only parses the commands, since some need a server or the reader's own files.
    #[test]
    fn every_command_in_the_manual_is_understood() {
        let mut understood = 0;
        for page in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap().flatten() {
            let is_written =
                page.file_name() != "reference.md" && page.path().extension() == Some("md".as_ref());
            let text = if is_written { std::fs::read_to_string(page.path()).unwrap() } else { continue };
            for line in
                text.replace("\\\n", " ").lines().filter(|line| line.trim_start().starts_with("stepsight "))
            {
                let words = shell_words::split(line).unwrap();
                let own = words.iter().take_while(|word| ![">", "|", "&&"].contains(&word.as_str()));
                assert_eq!(
                    Cli::command().try_get_matches_from(own).err().map(|error| error.to_string()),
                    None,
                    "{line}"
                );
                understood += 1;
            }
        }
        assert!(understood > 50, "{understood}");
    }
}
