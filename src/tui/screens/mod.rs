//! Lists the screens in the order of their tabs. A new screen is a folder and a row here.

mod agreement;
mod inspect;
mod modes;
mod rates;
mod runs;
mod team;
mod tuning;

use super::prelude::*;

type Constructor = fn() -> Box<dyn Screen>;

const SCREENS: &[(ScreenId, Constructor)] = &[
    (RUNS, || Box::<runs::RunsScreen>::default()),
    (INSPECT, || Box::<inspect::InspectScreen>::default()),
    (AGREEMENT, || Box::<agreement::AgreementScreen>::default()),
    (RATES, || Box::<rates::RatesScreen>::default()),
    (MODES, || Box::<modes::ModesScreen>::default()),
    (TUNING, || Box::<tuning::TuningScreen>::default()),
    (TEAM, || Box::<team::TeamScreen>::default()),
];

pub struct Screens {
    pub all: Vec<Box<dyn Screen>>,
}

impl Screens {
    pub fn new() -> Self {
        Self { all: SCREENS.iter().map(|(_, create)| create()).collect() }
    }

    pub fn ids() -> impl Iterator<Item = ScreenId> {
        SCREENS.iter().map(|(id, _)| *id)
    }

    pub fn get(&self, id: ScreenId) -> &dyn Screen {
        &*self.all[Self::ids().position(|own| own == id).unwrap_or(0)]
    }

    pub fn get_mut(&mut self, id: ScreenId) -> &mut dyn Screen {
        &mut *self.all[Self::ids().position(|own| own == id).unwrap_or(0)]
    }

    pub fn remember(&self, cx: &Context) -> Map<String, Value> {
        let remembered = self.all.iter().filter_map(|screen| screen.remember(cx));
        remembered.map(|(key, value)| (key.to_owned(), value)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Scheme;
    use crate::tui::actions::BINDINGS;
    use crate::tui::keys::{KeyMap, Shortcut};

    fn table(title: &str, shortcuts: &[Shortcut]) -> String {
        let row = |shortcut: &Shortcut| {
            let binding =
                BINDINGS.iter().find(|row| row.action == shortcut.action && row.about == shortcut.about);
            let name = binding.map_or("(in the scheme)".to_owned(), |row| format!("`{}`", row.name));
            format!("| `{}` | {} | {name} |\n", shortcut.keys.join("` `").replace('|', "\\|"), shortcut.about)
        };
        let rows = shortcuts.iter().map(row).join("");
        format!("\n## {title}\n\n| Key | Does | Name |\n|---|---|---|\n{rows}")
    }

    #[test]
    fn the_manual_lists_every_key() {
        let scheme = crate::config::default_scheme();
        let inspect = KeyMap::new(INSPECT, &scheme);
        let mut page =
            "# Keys\n\n<!-- Generated from src/tui/actions.rs: STEPSIGHT_UPDATE_DOCS=1 cargo test -->\n"
                .to_owned();
        page += &table("Labelling, under the default scheme", &inspect.labelling);
        for (screen, _) in SCREENS {
            page += &table(screen.0, &KeyMap::new(*screen, &scheme).local);
        }
        page += &table("Everywhere", &KeyMap::new(RUNS, &scheme).global);
        crate::text::check_generated_page("keys.md", &page);
    }

    #[test]
    fn no_key_has_two_meanings_on_a_screen() {
        for (screen, _) in SCREENS {
            let keys = KeyMap::new(*screen, &Scheme::default());
            assert!(keys.all().flat_map(|shortcut| &shortcut.keys).all_unique(), "{screen:?}");
        }
    }
}
