//! Finds passwords after a short flag such as `-p`, whose meaning depends on the program.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// The start of a program's name, and the flags that precede its password.
const FLAGS: [(&str, &[&str]); 18] = [
    ("mysql", &["-p"]),
    ("mariadb", &["-p"]),
    ("sshpass", &["-p ", "-p"]),
    ("mongo", &["-p ", "-p"]),
    ("redis-cli", &["-a "]),
    ("sqlcmd", &["-P ", "-P"]),
    ("ldap", &["-w "]),
    ("ipmitool", &["-P "]),
    ("docker login", &["-p ", "-p"]),
    ("podman login", &["-p "]),
    ("registry login", &["-p "]),
    ("az login", &["-p "]),
    ("oc login", &["-p "]),
    ("twine", &["-p "]),
    ("7z", &["-p"]),
    ("unrar", &["-p"]),
    ("zip", &["-P "]),
    ("unzip", &["-P "]),
];
/// Only this many bytes after a program's name are searched, so a hostile line stays cheap.
const LONGEST_COMMAND: usize = 400;
const QUOTES: [char; 3] = ['"', '\'', '`'];

static PROGRAM: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(&format!(r"(?-u)(?:\b|\\n)(?:{})", FLAGS.map(|(start, _)| start).join("|"))).ok()
});

pub fn passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    PROGRAM.iter().flat_map(|program| program.find_iter(text)).filter_map(|name| {
        let before = &text[..name.start()];
        // In `find /var/lib/mysql -print`, the name is a folder's.
        if before.ends_with('/') && !before.ends_with("bin/") {
            return None;
        }
        let (_, flags) = FLAGS.iter().find(|(start, _)| name.as_str().trim_start_matches("\\n") == *start)?;
        let rest = &text[name.end()..text.floor_char_boundary(name.end() + LONGEST_COMMAND)];
        let start = after_flag(rest, flags)?;
        let value = value_at(&rest[start..]);
        let is_port_mapping = rest[start..][value.clone()]
            .split_once(':')
            .is_some_and(|(outer, inner)| [outer, inner].iter().all(|port| port.parse::<u16>().is_ok()));
        (!is_port_mapping).then(|| name.end() + start + value.start..name.end() + start + value.end)
    })
}

/// The offset after the first of `flags` in the command.
fn after_flag(command: &str, flags: &[&str]) -> Option<usize> {
    let (mut last, mut quote) = ('x', None);
    for (at, letter) in command.char_indices() {
        if (last.is_whitespace() || QUOTES.contains(&last))
            && let Some(flag) = flags.iter().find(|flag| command[at..].starts_with(**flag))
        {
            return Some(at + flag.len());
        }
        match letter {
            '\n' if last != '\\' => return None,
            '|' | ';' | '&' if quote.is_none() => return None,
            '"' | '\'' if quote == Some(letter) => quote = None,
            '"' | '\'' => quote = quote.or(Some(letter)),
            _ => {}
        }
        last = letter;
    }
    None
}

/// The range of the first word, or of a quoted phrase without its quotes.
fn value_at(text: &str) -> Range<usize> {
    let opened = text.strip_prefix('\\').unwrap_or(text);
    if let Some(quote) = opened.chars().next().filter(|letter| ['"', '\''].contains(letter)) {
        let start = text.len() - opened.len() + 1;
        let phrase = text[start..].split([quote, '\n']).next().unwrap_or_default();
        // A quote before a space or a comma closes the command instead.
        let is_closing = phrase.starts_with([' ', ',']);
        return start..start + if is_closing { 0 } else { phrase.trim_end_matches('\\').len() };
    }
    let ends = |letter: char| letter.is_whitespace() || QUOTES.contains(&letter) || "\\;|".contains(letter);
    let word = text.split(ends).next().filter(|word| !word.starts_with('-')).unwrap_or_default();
    0..word.trim_end_matches(['.', ',', ')']).len()
}
