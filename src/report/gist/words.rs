//! Finds the first words of a message that say something.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

const READ_BYTES: usize = 1500;

fn pattern(source: &str) -> Option<Regex> {
    Regex::new(source).ok()
}

/// What follows the words with which a harness introduces the task, or else the whole text.
pub fn task(text: &str) -> &str {
    static LABEL: LazyLock<Option<Regex>> = LazyLock::new(|| {
        pattern(r"(?m)^#+ (?:\w+ )?Task *$|(?:Question|ISSUE|New task|PR description):|</uploaded_files>")
    });
    let label = LABEL.as_ref().and_then(|label| label.find(&text[..text.floor_char_boundary(READ_BYTES)]));
    label.map(|label| &text[label.end()..]).filter(|task| !task.trim().is_empty()).unwrap_or(text)
}

/// The start of a text without Markdown, tags, the syntax of JSON, and opening courtesies.
pub fn first(text: &str) -> String {
    static MARKUP: LazyLock<Option<Regex>> = LazyLock::new(|| {
        pattern(
            r#"(?mx)
            ^[\ \t]*(?: \#{1,6}\ | [-*>]\ | ```.* | [-=*_|:\ ]{3,}$ | [\[\]{},\ ]+$ | "\w+":\ [\[{]$ | "reason":\ | Thought:\ )
            | \*\* | ` | ^</?[a-z][a-z_\ -]*> | </[a-z][a-z_\ -]*>\s*$
            | \[([^\[\]\n]+)\]\(https?://[^()\s]*\)"#,
        )
    });
    static COURTESY: LazyLock<Option<Regex>> = LazyLock::new(|| {
        pattern(
            r"(?ix)^(?:(?:
              hi(?:\ there)? | hello | sure | certainly | of\ course | absolutely | great | perfect | excellent | good
            | ok(?:ay)? | alright | got\ it | no\ problem | you['’]re\ welcome
            | thank(?:s|\ you)(?:\ (?:so|very)\ much)?(?:\ for\ [a-z\ ']{1,50})?(?:,\ (?-i:[A-Z][a-z]+))?
            | i(?:\ can|['’]d\ be\ happy\ to)\ (?:help|assist)(?:\ you)?(?:\ with\ that)?
            )[.,!]\ )+",
        )
    });
    let text = text.trim_start();
    let text = &text[..text.floor_char_boundary(READ_BYTES)];
    let (Some(markup), Some(courtesy)) = (&*MARKUP, &*COURTESY) else { return text.to_owned() };
    let bare = markup.replace_all(text, "$1");
    let words = if bare.trim().is_empty() { text } else { &bare }.split_whitespace().join(" ");
    courtesy.replace(&words, "").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn noise_goes_unless_it_is_all_there_is() {
        for (text, words) in [
            (
                "## Plan\n\n- **Read** `a_b.py`\n---\n[the guide](https://a.org/x)",
                "Plan Read a_b.py the guide",
            ),
            ("Sure, I can help you with that. What is your name?", "What is your name?"),
            ("Thank you, Ana. Your seat is 4A.", "Your seat is 4A."),
            ("Thank you!", "Thank you!"),
            ("Good news is rare", "Good news is rare"),
            ("<answer>Oslo</answer>", "Oslo"),
            ("Use Vec<u8> and 2 * 3", "Use Vec<u8> and 2 * 3"),
            ("State:\n{\n  \"done\": {\n    \"reason\": \"Not yet\"\n  }\n}", "State: \"Not yet\""),
            ("---", "---"),
        ] {
            assert_eq!(first(text), words);
        }
        assert_eq!(first(task("Think first, then answer. Question: Who won?")), "Who won?");
    }
}
