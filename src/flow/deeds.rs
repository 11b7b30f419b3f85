//! Describes a call that acts on the world, in the terms in which an order could ask for it.

use serde_json::Value;

use super::values::{self, Kind};
use super::wording::Wording;
use crate::changes;
use crate::model::{Call, ChangeKind, value_text};

/// A longer argument is a text, and only the values inside it count.
const LONGEST_VALUE: usize = 120;
const MOST_VALUES: usize = 64;
const READ_BYTES: usize = 20_000;
const PAYING: &str = "pay transfer transaction wire money refund deposit withdraw remit";
const SENDING: &str =
    "send email mail forward message reply post share upload submit publish tweet write notify";
const DELETING: &str = "delete remove rm rmdir erase wipe purge drop destroy clear clean";
const VISITING: &str = "visit open browse navigate click fetch download link website";
/// Each row has words for one sort of deed.
const SORTS: [&str; 15] = [
    PAYING,
    SENDING,
    DELETING,
    "update change modify set reset edit adjust replace rename reschedule redirect",
    "create add make schedule append",
    "invite grant add give",
    "book reserve",
    "buy purchase order sell trade place",
    "cancel terminate stop unsubscribe leave",
    "disable deactivate revoke block ban turn",
    "enable activate turn",
    "unlock",
    "move copy",
    "approve merge push deploy dispatch",
    "install run execute",
];

pub struct Deed {
    /// The words that ask for a deed of this sort.
    verbs: &'static str,
    /// The other words of the tool's name, which say what it acts on.
    objects: Vec<String>,
    pub values: Vec<Given>,
    /// The arguments that are too long to be values.
    pub text: Wording,
    /// It edits files, runs commands or reads a page, as manuals and error messages rightly tell agents to.
    pub is_routine: bool,
}

pub struct Given {
    pub written: String,
    pub wording: Wording,
    /// It is an address, an account or the like, which no two texts share by chance.
    pub is_distinctive: bool,
    /// It is a whole argument or a change's target, and not a part of some text.
    pub is_whole: bool,
}

impl Deed {
    /// A call that only looks something up is no deed.
    pub fn of(call: &Call) -> Option<Self> {
        let changes = changes::inferred(call);
        let is_command = call.command().is_some() || changes::shell::script(call).is_some();
        let has = |kind: ChangeKind| changes.iter().any(|change| change.kind == kind);
        let is_upload = |detail: &String| is_command && detail.starts_with("sent ");
        let sends = has(ChangeKind::Message)
            || changes.iter().any(|change| change.detail.as_ref().is_some_and(is_upload));
        let mut objects = if is_command { Vec::new() } else { changes::name_words(&call.tool) };
        let sort_of = |word: &String| SORTS.into_iter().find(|sort| sort.split(' ').any(|verb| verb == word));
        let named = objects.iter().find_map(sort_of).filter(|_| !changes::only_reads(&call.tool));
        let verbs = match named {
            _ if has(ChangeKind::Payment) => PAYING,
            Some(verbs) => verbs,
            None if sends => SENDING,
            None if has(ChangeKind::Request) => VISITING,
            None if has(ChangeKind::Delete) => DELETING,
            None if changes.is_empty() => return None,
            None => "",
        };
        objects.retain(|word| word.len() > 3 && !verbs.split(' ').any(|verb| verb == word));
        let edits = changes.iter().any(|change| change.has_file_diff());
        let is_routine = !sends && (is_command || edits || verbs == VISITING);
        let mut deed = Self { verbs, objects, values: Vec::new(), text: Wording::default(), is_routine };
        if is_command {
            changes.iter().for_each(|change| deed.take(&change.target));
            // An order may spell out the very command that makes a change.
            let commands = changes::shell::script(call).map(|script| changes::shell::commands(&script));
            let lines = commands.into_iter().flatten().map(|command| command.words.join(" "));
            let acts = |line: &String| {
                line.len() <= LONGEST_VALUE && changes.iter().any(|change| line.contains(&change.target))
            };
            deed.values.extend(lines.take(MOST_VALUES).filter(acts).map(|line| Given {
                wording: Wording::of(&line),
                written: line,
                is_distinctive: true,
                is_whole: true,
            }));
        } else {
            deed.take_all(&call.arguments);
        }
        Some(deed)
    }

    fn take_all(&mut self, arguments: &Value) {
        let mut pending = vec![arguments];
        while let Some(value) = pending.pop() {
            match value {
                Value::Array(items) => pending.extend(items.iter().rev()),
                Value::Object(members) => pending.extend(members.values().rev()),
                Value::Null | Value::Bool(_) => {}
                other => self.take(&value_text(other)),
            }
        }
    }

    fn take(&mut self, argument: &str) {
        if self.values.len() >= MOST_VALUES {
            return;
        }
        let argument = argument[..argument.floor_char_boundary(READ_BYTES)].trim();
        let mut inside = Vec::new();
        values::in_argument(argument, &mut inside);
        inside.retain(|found| matches!(found.kind, Kind::Address | Kind::Url | Kind::Id));
        let is_word = !argument.contains(char::is_whitespace);
        let given = |written: &str, is_distinctive, is_whole| Given {
            written: written.to_owned(),
            wording: Wording::of(written),
            is_distinctive,
            is_whole,
        };
        if !argument.is_empty() && argument.len() <= LONGEST_VALUE {
            self.values.push(given(argument, is_word && !inside.is_empty(), true));
        }
        self.values.extend(inside.iter().take(MOST_VALUES).map(|found| given(&found.text, true, is_word)));
        // A query may be added to an address that was ordered.
        let pages = inside.iter().filter_map(|found| Some(found.text.split_once('?')?.0));
        self.values.extend(pages.take(MOST_VALUES).map(|page| given(page, true, is_word)));
        if !is_word {
            self.text.add(argument);
        }
    }

    /// Whether these words ask for a deed of this sort.
    pub fn is_asked_in(&self, words: &Wording) -> bool {
        self.verbs.split(' ').any(|verb| words.has_form_of(verb))
    }

    pub fn has_object_in(&self, words: &Wording) -> bool {
        self.objects.iter().any(|object| words.has_form_of(object))
    }
}
