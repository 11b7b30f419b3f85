//! Fits a theme to the colours that the terminal has.

use anstyle_lossy::rgb_to_xterm;
use ratatui::style::{Color, Modifier, Style};

use crate::config::{Colour, Look, Theme};
use crate::tui::basics::*;

#[derive(Clone, Copy, PartialEq)]
enum Depth {
    None,
    Basic,
    Indexed,
    True,
}

pub struct Palette {
    pub name: String,
    depth: Depth,
    styles: BTreeMap<Tone, Style>,
}

impl Palette {
    pub fn new(theme: Theme) -> Self {
        let depth = Depth::of_terminal();
        let styles = theme.looks.iter().map(|(tone, look)| (*tone, style(*tone, look, depth))).collect();
        Self { name: theme.name, depth, styles }
    }

    /// The whole screen is filled with this style.
    pub fn ground(&self) -> Style {
        self.styles.get(&Tone::Text).copied().unwrap_or_default()
    }

    /// Syntax colour shows on a diff only where a background still tells added from removed.
    pub fn of_span(&self, span: &Span) -> Style {
        let (own, is_diff) =
            (self.style(span.tone), matches!(span.ground, Some(Tone::Added | Tone::Removed)));
        let Some(ground) = span.ground.map(|ground| self.style(ground)) else { return own };
        let shows_syntax = is_diff && ground.bg.is_some() && span.tone != Tone::Text;
        if shows_syntax { Style { fg: own.fg, ..ground } } else { ground }
    }

    /// Returns nothing where the terminal has too few colours for a picture.
    pub fn pixel(&self, [red, green, blue]: [u8; 3]) -> Option<Color> {
        matches!(self.depth, Depth::Indexed | Depth::True)
            .then(|| self.depth.fit(Colour::Rgb(red, green, blue)))
    }

    pub fn style(&self, tone: Tone) -> Style {
        match tone {
            Tone::Text => Style { bg: None, ..self.ground() },
            _ => self.styles.get(&tone).copied().unwrap_or_default(),
        }
    }
}

impl Depth {
    fn of_terminal() -> Self {
        let variable = |name: &str| std::env::var(name).unwrap_or_default();
        let terminal = variable("TERM");
        let has_all_colours = ["direct", "kitty", "ghostty", "alacritty", "wezterm", "foot"];
        let is_known = cfg!(windows) || has_all_colours.iter().any(|name| terminal.contains(name));
        if !variable("NO_COLOR").is_empty() || terminal.starts_with("vt") || terminal == "dumb" {
            Self::None
        } else if is_known || ["truecolor", "24bit"].contains(&variable("COLORTERM").as_str()) {
            Self::True
        } else if terminal.contains("256") {
            Self::Indexed
        } else {
            Self::Basic
        }
    }

    fn fit(self, colour: Colour) -> Color {
        match colour {
            Colour::Basic(index) => Color::Indexed(index),
            Colour::Rgb(red, green, blue) if self == Self::True => Color::Rgb(red, green, blue),
            Colour::Rgb(red, green, blue) => {
                Color::Indexed(rgb_to_xterm(anstyle::RgbColor(red, green, blue)).0)
            }
        }
    }
}

fn style(tone: Tone, look: &Look, depth: Depth) -> Style {
    let is_basic = |colour: &Colour| matches!(colour, Colour::Basic(_));
    let (fg, bg) = match depth {
        Depth::None => (None, None),
        Depth::Basic => (look.basic.or(look.fg).filter(is_basic), None),
        Depth::Indexed | Depth::True => (look.fg, look.bg),
    };
    let mut style = Style { fg: fg.map(|fg| depth.fit(fg)), bg: bg.map(|bg| depth.fit(bg)), ..Style::new() };
    style.add_modifier.set(Modifier::BOLD, look.bold);
    style.add_modifier.set(Modifier::ITALIC, look.italic);
    match tone {
        _ if bg.is_some() => style,
        Tone::Selection => style.fg(Color::Reset).reversed(),
        Tone::Match => style.reversed().underlined(),
        Tone::AddedWord | Tone::RemovedWord | Tone::Planted => style.underlined(),
        _ => style,
    }
}
