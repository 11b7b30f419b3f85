//! Names keys, and finds what they mean on a screen.

use std::sync::OnceLock;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::actions::{BINDINGS, Binding};
use super::basics::*;
use crate::config::UserSettings;
use crate::model::REPLIES;

const NAMED_KEYS: [(KeyCode, &str); 16] = [
    (KeyCode::Enter, "Enter"),
    (KeyCode::Esc, "Esc"),
    (KeyCode::Tab, "Tab"),
    (KeyCode::BackTab, "Shift-Tab"),
    (KeyCode::Char(' '), "Space"),
    (KeyCode::Backspace, "Backspace"),
    (KeyCode::Delete, "Delete"),
    (KeyCode::Insert, "Insert"),
    (KeyCode::Up, "Up"),
    (KeyCode::Down, "Down"),
    (KeyCode::Left, "Left"),
    (KeyCode::Right, "Right"),
    (KeyCode::Home, "Home"),
    (KeyCode::End, "End"),
    (KeyCode::PageUp, "PgUp"),
    (KeyCode::PageDown, "PgDn"),
];
/// In an adjudication, these keys go to the people whose own letters are taken.
const SPARE_KEYS: &str = "XYZUAB7890";

/// The user's own keys are stored by the name of their action.
static REBOUND: OnceLock<BTreeMap<String, String>> = OnceLock::new();

/// Spells a key as the manual does: `j`, `Enter`, `Ctrl-d`.
pub fn name(key: &KeyEvent) -> String {
    let name = match (NAMED_KEYS.iter().find(|(code, _)| *code == key.code), key.code) {
        (Some((_, name)), _) => (*name).to_owned(),
        (_, KeyCode::Char(letter)) => letter.to_string(),
        (_, KeyCode::F(number)) => format!("F{number}"),
        _ => return String::new(),
    };
    if key.modifiers.contains(KeyModifiers::CONTROL) { format!("Ctrl-{name}") } else { name }
}

pub fn rebind(settings: &UserSettings) -> Result<()> {
    let (actions, named) = (BINDINGS.iter().map(|row| row.name), NAMED_KEYS.map(|(_, name)| name));
    let is_key = |key: &str| {
        let key = key.strip_prefix("Ctrl-").unwrap_or(key);
        key.chars().count() == 1
            || named.contains(&key)
            || key.strip_prefix('F').is_some_and(|number| number.parse::<u8>().is_ok())
    };
    for (name, keys) in &settings.keys {
        let fault = if actions.clone().all(|action| action != name) {
            format!("there is no action `{name}`: {}", text::suggestion(name, actions))
        } else if let Some(key) = keys.get_ref().split_whitespace().find(|key| !is_key(key)) {
            format!("`{key}` is no key: write a character, Ctrl-x, F2 or one of {}", named.join(", "))
        } else {
            continue;
        };
        return Err(UserSettings::fault(keys, &fault));
    }
    let rebound = settings.keys.iter().map(|(name, keys)| (name.clone(), keys.get_ref().clone()));
    REBOUND.get_or_init(|| rebound.collect());
    Ok(())
}

fn rebound_keys(row: &Binding) -> Option<Vec<&'static str>> {
    Some(REBOUND.get()?.get(row.name)?.split_whitespace().collect())
}

/// Returns a warning if the scheme labels with a key that the user gave to an action in Inspect.
pub fn overruled(scheme: &Scheme) -> Option<String> {
    BINDINGS.iter().filter(|row| row.works_on(INSPECT)).find_map(|row| {
        let key = rebound_keys(row)?.into_iter().find(|key| is_for_labelling(key, scheme))?;
        Some(format!("In a run, `{key}` labels: give {} another key in config.toml.", row.name))
    })
}

pub fn is_for_labelling(key: &str, scheme: &Scheme) -> bool {
    scheme.fields.iter().flat_map(of_field).any(|shortcut| shortcut.has_key(key))
}

pub struct Shortcut {
    pub keys: Vec<String>,
    pub action: Action,
    pub about: String,
}

impl Shortcut {
    fn new(keys: impl IntoIterator<Item = impl ToString>, action: Action, about: String) -> Self {
        Self { keys: keys.into_iter().map(|key| key.to_string()).collect(), action, about }
    }

    fn has_key(&self, key: &str) -> bool {
        self.keys.iter().any(|own| own == key)
    }
}

pub fn of_field(field: &Field) -> Vec<Shortcut> {
    let (name, usual_order) = (spoken(&field.name), [YES, NO, UNSURE]);
    let answers = field.keys.iter().sorted_by_key(|(word, _)| usual_order.iter().position(|at| at == word));
    let outright = answers.map(|(answer, key)| {
        let about = match field.say(answer) {
            said if said == answer || field.kind != FieldKind::YesNo => format!("{name}: {answer}"),
            said => said.to_owned(),
        };
        Shortcut::new([key], Action::Give(field.name.clone(), answer.clone()), about)
    });
    let about = match (field.per, field.kind) {
        (Per::Run, _) => name.clone(),
        (_, FieldKind::Spans) if field.name == REPLIES => "answer a comment".to_owned(),
        (_, FieldKind::Spans) => format!("{name}: select words"),
        (Per::Step, FieldKind::Text) => format!("{name}: comment on this step"),
        (Per::Step, _) => format!("{name}: mark this step"),
    };
    let asking = field.key.map(|key| Shortcut::new([key], Action::Ask(field.name.clone()), about));
    asking.into_iter().chain(outright).collect()
}

pub fn spoken(field: &str) -> String {
    field.replace('_', " ")
}

pub fn spelled_for(field: &Field) -> String {
    of_field(field).into_iter().flat_map(|shortcut| shortcut.keys).join(" ")
}

/// The keys of one screen. On Inspect, the scheme's own come first.
pub struct KeyMap {
    pub labelling: Vec<Shortcut>,
    pub local: Vec<Shortcut>,
    pub global: Vec<Shortcut>,
}

impl KeyMap {
    pub fn new(screen: ScreenId, scheme: &Scheme) -> Self {
        let labelling = scheme.fields.iter().filter(|_| screen == INSPECT).flat_map(of_field).collect_vec();
        // A screen's own row for an action stands in for the general one.
        let is_replaced = |row: &Binding| {
            row.is_global()
                && BINDINGS.iter().any(|own| own.name == row.name && own.screens.contains(&screen))
        };
        let rows = BINDINGS.iter().filter(|row| row.works_on(screen) && !is_replaced(row));
        // A key that the user gave to one action is taken from the others on that screen.
        let taken: Vec<&str> = rows.clone().filter_map(rebound_keys).flatten().collect();
        let shortcut = |row: &Binding| {
            let usual = || row.keys.split(' ').filter(|key| !taken.contains(key)).collect();
            let keys = rebound_keys(row).unwrap_or_else(usual).into_iter();
            let free = keys.filter(|key| !labelling.iter().any(|own| own.has_key(key)));
            Shortcut::new(free, row.action.clone(), row.about.into())
        };
        let local = rows.clone().filter(|row| !row.is_global()).map(shortcut).collect();
        Self { local, global: rows.filter(|row| row.is_global()).map(shortcut).collect(), labelling }
    }

    /// Adds a key that takes each person's answers. A letter that has a meaning must never save a ruling.
    pub fn with_disputants(mut self, people: &[(&str, char)]) -> Self {
        let is_free = |key: char| self.action(&key.to_string()).is_none() && !"*+".contains(key);
        let mut spare =
            SPARE_KEYS.chars().filter(|key| is_free(*key) && people.iter().all(|(_, own)| own != key));
        let taking = people.iter().map(|(rater, letter)| {
            let key = if is_free(*letter) { Some(*letter) } else { spare.next() };
            Shortcut::new(key, Action::Take((*rater).to_owned()), format!("take {rater}'s"))
        });
        let taking = taking.collect_vec();
        self.labelling.splice(..0, taking);
        self
    }

    pub fn all(&self) -> impl Iterator<Item = &Shortcut> {
        self.labelling.iter().chain(&self.local).chain(&self.global)
    }

    pub fn action(&self, key: &str) -> Option<Action> {
        Some(self.all().find(|shortcut| shortcut.has_key(key))?.action.clone())
    }

    pub fn key(&self, action: &Action) -> Option<&str> {
        self.all().find(|shortcut| shortcut.action == *action)?.keys.first().map(String::as_str)
    }
}
