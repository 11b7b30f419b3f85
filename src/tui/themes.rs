//! Holds the theme in use, and lets the user choose another.

use super::prelude::*;
use crate::config::Theme;

pub struct Themes {
    pub palette: Palette,
    /// Only a theme that the user chose from the menu is remembered.
    pub chosen: Option<String>,
    offered: Vec<Theme>,
    reading: Request<Vec<Theme>>,
}

impl Themes {
    pub fn new(named: Option<Theme>, chosen: Option<String>, default: Theme) -> Self {
        let theme = named.or_else(|| Theme::load(chosen.as_deref()?).ok()).unwrap_or(default);
        Self { palette: Palette::new(theme), chosen, offered: Vec::new(), reading: Request::default() }
    }

    pub fn pick(&mut self, out: &Effects) {
        self.reading.start(&out.background, |_, _| {
            Theme::names().into_iter().filter_map(|name| Theme::load(&name).ok()).collect()
        });
    }

    pub fn is_reading(&self) -> bool {
        self.reading.is_pending()
    }

    pub fn refresh(&mut self, out: &mut Effects) {
        let Some(themes) = self.reading.take() else { return };
        let item =
            |name: &str| Item::new(name, Action::SetTheme(name.into())).current(name == self.palette.name);
        out.show(Menu::new("Theme", themes.iter().map(|theme| item(&theme.name))));
        self.offered = themes;
    }

    pub fn choose(&mut self, name: String) {
        if let Some(theme) = self.offered.iter().find(|theme| theme.name == name) {
            (self.palette, self.chosen) = (Palette::new(theme.clone()), Some(name));
        }
    }
}
