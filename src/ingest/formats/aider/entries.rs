//! Cuts a session into what the user typed, what the model replied, and what Aider printed.
//!
//! Aider ends its own lines and the user's with two spaces, which tells them from a reply's quotes and headings.

pub const USER: &str = "#### ";
const LINE_BREAK: &str = "  ";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Speaker {
    User,
    Model,
    Tool,
}

pub struct Entry {
    pub speaker: Speaker,
    pub text: String,
}

pub fn read(lines: &[&str]) -> Vec<Entry> {
    // An editor or a commit hook may have trimmed the lines.
    let has_breaks = lines.iter().any(|line| line.starts_with(USER) && line.ends_with(LINE_BREAK));
    let (mut entries, mut follows_blank, mut is_open) = (Vec::<Entry>::new(), true, false);
    for &line in lines {
        let (is_ended, last) =
            (!has_breaks || line.ends_with(LINE_BREAK), entries.last().map(|entry| entry.speaker));
        let follows_own = !follows_blank && last != Some(Speaker::Model);
        let printed = line.strip_prefix("> ").or((line == ">").then_some(""));
        let printed =
            printed.filter(|text| is_ended || follows_own || last.is_none() || text.starts_with("Tokens: "));
        let (speaker, text, is_new) = match (line.strip_prefix(USER).filter(|_| is_ended), printed) {
            (Some(typed), _) => {
                (Speaker::User, typed.trim_end(), follows_blank || last != Some(Speaker::User))
            }
            // Of a message of several lines, only the first is quoted and only the last is ended.
            _ if is_open && !(printed.is_some() && is_ended) => (Speaker::Tool, line, false),
            (_, Some(text)) => (Speaker::Tool, text, true),
            _ if follows_own && last == Some(Speaker::Tool) && !line.is_empty() => {
                (Speaker::Tool, line, false)
            }
            _ => (Speaker::Model, line, last != Some(Speaker::Model)),
        };
        (follows_blank, is_open) = (line.is_empty(), speaker == Speaker::Tool && !is_ended);
        match entries.last_mut() {
            Some(entry) if !is_new => entry.text.extend(["\n", text]),
            _ if speaker == Speaker::Model && text.trim().is_empty() => {}
            _ => entries.push(Entry { speaker, text: text.to_owned() }),
        }
    }
    entries.iter_mut().for_each(|entry| entry.text.truncate(entry.text.trim_end().len()));
    entries
}

#[cfg(test)]
mod tests {
    use super::Speaker::{Model, Tool, User};
    use super::*;

    #[test]
    fn a_reply_keeps_its_quotes_and_headings_and_a_long_message_is_no_reply() {
        let session = "> Hi  \n\n#### a  \n#### b  \n\n#### Plan\n> Quote\n\n> Tokens: 1\nCost: 2  \n> Failed\n\nx  \n\nAgain";
        let found: Vec<_> = read(&session.lines().collect::<Vec<_>>())
            .into_iter()
            .map(|entry| (entry.speaker, entry.text))
            .collect();
        let right = [
            (Tool, "Hi"),
            (User, "a\nb"),
            (Model, "#### Plan\n> Quote"),
            (Tool, "Tokens: 1\nCost: 2"),
            (Tool, "Failed\n\nx"),
            (Model, "Again"),
        ];
        assert_eq!(found, right.map(|(speaker, text)| (speaker, text.to_owned())));
    }
}
