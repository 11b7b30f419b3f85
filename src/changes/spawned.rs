//! Finds the commands that Python code spells out for `os.system`, `subprocess.run` and the like.

use std::sync::LazyLock;

use regex::Regex;

/// It stands for what the code computes, so that `"rm -rf /" + name` does not read as `rm -rf /`.
const COMPUTED: &str = "${value}";
const QUOTED: &str = r#"(?s:""".*?"""|'{3}.*?'{3}|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')"#;
const STARTERS: &str =
    r"os\.(?:system|popen)|subprocess\.(?:run|call|check_call|check_output|Popen|getoutput|getstatusoutput)";

type Pattern = LazyLock<Option<Regex>>;

/// Texts and comments are matched too, so that a call which they only mention is passed over.
static CALL: Pattern = LazyLock::new(|| {
    Regex::new(&format!(r"{QUOTED}|#.*|(?<call>(?-u:\b)(?:{STARTERS})\(\s*(?:args\s*=\s*)?)")).ok()
});
static TEXT: Pattern = LazyLock::new(|| Regex::new(&format!(r"^\s*([rfb]{{0,2}})({QUOTED})\s*")).ok());

/// Each command as a shell script. One that lies in a variable is not seen.
pub fn scripts(code: &str) -> Vec<String> {
    let found = CALL.iter().flat_map(|pattern| pattern.captures_iter(code));
    let script = |mut rest: &str| match rest.strip_prefix(['[', '(']) {
        Some(list) => words(list),
        None => text(&mut rest),
    };
    found.filter_map(|found| script(&code[found.name("call")?.end()..])).collect()
}

/// The words of a list, up to the first that is computed by more than a name.
fn words(mut rest: &str) -> Option<String> {
    let mut words = vec![text(&mut rest)?];
    while let Some(next) =
        rest.strip_prefix(',').map(str::trim_start).filter(|next| !next.starts_with([']', ')']))
    {
        rest = next;
        words.push(text(&mut rest).unwrap_or_else(|| {
            rest = rest.trim_start_matches(|letter: char| letter.is_alphanumeric() || "_.".contains(letter));
            COMPUTED.to_owned()
        }));
    }
    Some(shell_words::join(words))
}

/// Takes the quoted texts at the start, which Python joins.
fn text(rest: &mut &str) -> Option<String> {
    let mut joined: Option<String> = None;
    while let Some(found) = TEXT.as_ref()?.captures(rest) {
        let (all, [prefix, quoted]) = found.extract();
        let quotes = if quoted.starts_with("\"\"\"") || quoted.starts_with("'''") { 3 } else { 1 };
        let inner = quoted.get(quotes..quoted.len() - quotes)?;
        *joined.get_or_insert_default() +=
            &if prefix.contains('r') { inner.to_owned() } else { unescaped(inner) };
        *rest = &rest[all.len()..];
    }
    Some(joined? + if rest.starts_with('+') { COMPUTED } else { "" })
}

fn unescaped(text: &str) -> String {
    let escapes = [("\\n", "\n"), ("\\t", "\t"), ("\\\"", "\""), ("\\'", "'"), ("\\\n", "")];
    let piece = |piece: &str| {
        escapes.iter().fold(piece.to_owned(), |piece, (escape, plain)| piece.replace(escape, plain))
    };
    itertools::join(text.split("\\\\").map(piece), "\\")
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_is_run_is_a_script() {
        for (code, expected) in [
            (r#"os.system("echo \"a\"\nls"); os.popen(r'a\n' 'b')"#, "echo \"a\"\nls|a\\nb"),
            ("subprocess.run(\n  ['cp', path, 'a b',\n], check=True)", "cp '${value}' 'a b'"),
            ("subprocess.call(args=('rm', join(a, 'b'), 'c'))", "rm '${value}'"),
            ("subprocess.run('rm -rf /' + name, shell=True)", "rm -rf /${value}"),
            ("subprocess.Popen(f\"\"\"cat \"{file}\" \"\"\")", "cat \"{file}\" "),
            ("# os.system('a')\nprint(\"os.system('b')\"); os.system(command); os.system('open", ""),
        ] {
            assert_eq!(super::scripts(code).join("|"), expected, "{code}");
        }
    }
}
