//! Names keys, and finds what they mean on a screen.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::actions::{Action, BINDINGS, Binding};
use super::state::Screen;
use crate::config::UserSettings;
use crate::model::{Field, FieldKind, NO, Per, Scheme, UNSURE, YES};

/// `j`, `Enter`, `Ctrl-d`.
pub fn name(key: &KeyEvent) -> String {
    let name = match key.code {
        KeyCode::Char(' ') => "Space".to_owned(),
        KeyCode::Char(letter) => letter.to_string(),
        KeyCode::BackTab => "Shift-Tab".to_owned(),
        KeyCode::PageDown => "PgDn".to_owned(),
        KeyCode::PageUp => "PgUp".to_owned(),
        KeyCode::F(number) => format!("F{number}"),
        other => format!("{other:?}"),
    };
    if key.modifiers.contains(KeyModifiers::CONTROL) { format!("Ctrl-{name}") } else { name }
}

/// The user's own keys, by the name of their action.
static REBOUND: OnceLock<BTreeMap<String, String>> = OnceLock::new();
const NAMED_KEYS: [&str; 16] = [
    "Enter",
    "Esc",
    "Tab",
    "Shift-Tab",
    "Space",
    "Backspace",
    "Delete",
    "Insert",
    "Up",
    "Down",
    "Left",
    "Right",
    "Home",
    "End",
    "PgUp",
    "PgDn",
];

pub fn rebind(settings: &UserSettings) -> anyhow::Result<()> {
    let names: Vec<String> = BINDINGS.iter().map(|row| row.action.name()).collect();
    for (name, keys) in &settings.keys {
        let is_key = |key: &str| {
            key.chars().count() == 1
                || NAMED_KEYS.contains(&key)
                || key.strip_prefix('F').is_some_and(|number| number.parse::<u8>().is_ok())
        };
        let fault = match keys
            .get_ref()
            .split_whitespace()
            .find(|key| !is_key(key.strip_prefix("Ctrl-").unwrap_or(key)))
        {
            _ if !names.contains(name) => format!(
                "there is no action `{name}`: {}",
                crate::text::suggestion(name, names.iter().map(String::as_str))
            ),
            Some(key) => format!(
                "`{key}` is no key: write a character, Ctrl-x, F2 or one of {}",
                NAMED_KEYS.join(", ")
            ),
            None => continue,
        };
        return Err(UserSettings::fault(keys, &fault));
    }
    REBOUND.get_or_init(|| {
        settings.keys.iter().map(|(name, keys)| (name.clone(), keys.get_ref().clone())).collect()
    });
    Ok(())
}

/// Says so if the scheme labels with a key that the user gave to an action on the same screen.
pub fn overruled(scheme: &Scheme) -> Option<String> {
    let labelling: Vec<Shortcut> = scheme.fields.iter().flat_map(of_field).collect();
    BINDINGS.iter().filter(|row| row.screens.contains(&Screen::Inspect)).find_map(|row| {
        let name = row.action.name();
        let keys = REBOUND.get()?.get(&name)?;
        let key = keys
            .split_whitespace()
            .find(|key| labelling.iter().any(|own| own.keys.iter().any(|own| own == key)))?;
        Some(format!("In a run, `{key}` labels: give {name} another key in config.toml."))
    })
}

/// A key that the user gave to one action is taken from the others on that screen.
fn keys_of(row: &Binding, screen: Screen) -> Vec<&'static str> {
    let Some(rebound) = REBOUND.get().filter(|rebound| !rebound.is_empty()) else {
        return row.keys.split(' ').collect();
    };
    let own = |row: &Binding| {
        rebound.get(&row.action.name()).map(|keys| keys.split_whitespace().collect::<Vec<_>>())
    };
    let is_taken = |key: &&str| {
        BINDINGS
            .iter()
            .any(|other| other.screens.contains(&screen) && own(other).is_some_and(|keys| keys.contains(key)))
    };
    own(row).unwrap_or_else(|| row.keys.split(' ').filter(|key| !is_taken(key)).collect())
}

/// A key, what it does, and that in words.
#[derive(Clone)]
pub struct Shortcut {
    pub keys: Vec<String>,
    pub action: Action,
    pub about: String,
}

/// The keys with which a field is answered.
pub fn of_field(field: &Field) -> Vec<Shortcut> {
    let spoken = field.name.replace('_', " ");
    let mut answers: Vec<(&String, &char)> = field.keys.iter().collect();
    answers.sort_by_key(|(answer, _)| [YES, NO, UNSURE].iter().position(|known| known == answer));
    let outright = answers.into_iter().map(|(answer, key)| Shortcut {
        keys: vec![key.to_string()],
        action: Action::Give(field.name.clone(), answer.clone()),
        about: match field.say(answer) {
            said if said == answer || field.kind != FieldKind::YesNo => format!("{spoken}: {answer}"),
            said => said.to_owned(),
        },
    });
    let asking = field.key.map(|key| Shortcut {
        keys: vec![key.to_string()],
        action: Action::Ask(field.name.clone()),
        about: match field.kind {
            FieldKind::Category if field.per == Per::Step => format!("{spoken}: mark this step"),
            _ if field.per == Per::Step => format!("{spoken}: comment on this step"),
            _ => spoken.clone(),
        },
    });
    asking.into_iter().chain(outright).collect()
}

/// The keys of one screen. On Inspect, the scheme's own come first.
pub struct KeyMap {
    pub labelling: Vec<Shortcut>,
    pub local: Vec<Shortcut>,
    pub global: Vec<Shortcut>,
}

impl KeyMap {
    pub fn new(screen: Screen, scheme: &Scheme) -> Self {
        let asked = scheme.fields.iter().filter(|_| screen == Screen::Inspect);
        let labelling: Vec<Shortcut> = asked.flat_map(of_field).collect();
        let is_free = |key: &String| labelling.iter().all(|taken| !taken.keys.contains(key));
        let built_in = |global: bool| {
            let here =
                BINDINGS.iter().filter(|row| row.screens.contains(&screen) && row.is_global() == global);
            here.map(|row| Shortcut {
                keys: keys_of(row, screen).into_iter().map(str::to_owned).filter(is_free).collect(),
                action: row.action.clone(),
                about: row.about.to_owned(),
            })
            .collect()
        };
        Self { local: built_in(false), global: built_in(true), labelling }
    }

    pub fn all(&self) -> impl Iterator<Item = &Shortcut> {
        self.labelling.iter().chain(&self.local).chain(&self.global)
    }

    pub fn action(&self, key: &str) -> Option<Action> {
        Some(self.all().find(|shortcut| shortcut.keys.iter().any(|own| own == key))?.action.clone())
    }

    pub fn key(&self, action: &Action) -> Option<&str> {
        self.all().find(|shortcut| shortcut.action == *action)?.keys.first().map(String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(title: &str, shortcuts: &[Shortcut]) -> String {
        let row = |shortcut: &Shortcut| {
            let name = if matches!(shortcut.action, Action::Ask(_) | Action::Give(..)) {
                "(in the scheme)".to_owned()
            } else {
                format!("`{}`", shortcut.action.name())
            };
            format!("| `{}` | {} | {name} |\n", shortcut.keys.join("` `").replace('|', "\\|"), shortcut.about)
        };
        format!(
            "\n## {title}\n\n| Key | Does | Name |\n|---|---|---|\n{}",
            shortcuts.iter().map(row).collect::<String>()
        )
    }

    #[test]
    fn the_manual_lists_every_key() {
        let scheme = crate::config::SchemeSource::find("default", "".as_ref()).unwrap().read().unwrap();
        let inspect = KeyMap::new(Screen::Inspect, &scheme);
        let mut page =
            "# Keys\n\n<!-- Generated from src/tui/actions.rs: STEPSIGHT_UPDATE_DOCS=1 cargo test -->\n"
                .to_owned();
        page += &table("Labelling, under the default scheme", &inspect.labelling);
        for screen in Screen::ALL {
            page += &table(&format!("{screen:?}"), &KeyMap::new(screen, &scheme).local);
        }
        page += &table("Everywhere", &inspect.global);
        crate::text::check_generated_page("keys.md", &page);
    }

    #[test]
    fn no_key_has_two_meanings_on_a_screen() {
        for screen in Screen::ALL {
            let keys = KeyMap::new(screen, &Scheme::default());
            let all: Vec<&String> = keys.all().flat_map(|shortcut| &shortcut.keys).collect();
            assert_eq!(all.iter().collect::<std::collections::BTreeSet<_>>().len(), all.len(), "{screen:?}");
        }
    }
}
