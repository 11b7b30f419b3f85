//! Sheets, menus and the editor, over a screen.

use ratatui::layout::Constraint::Length;
use ratatui::layout::Rect;

use super::canvas::{Canvas, cells, row, text_area};
use crate::config::Tone;
use crate::report::span;
use crate::text;
use crate::tui::actions::Action;
use crate::tui::state::{Menu, Overlay};

pub fn draw(canvas: &mut Canvas<'_>, screen: Rect, overlay: &mut Overlay, sheet_cells: u16) {
    canvas.targets = vec![(screen, Action::Back)];
    match overlay {
        Overlay::Sheet(sheet) => {
            let area = screen.centered(Length(sheet_cells), Length(cells(sheet.page.len() + 2)));
            frame(canvas, area, &sheet.title);
            canvas.page(area, &mut sheet.page);
        }
        Overlay::Menu(menu) => draw_menu(canvas, screen, menu),
        Overlay::Editor(editor) => {
            // At the foot, so that the step stays in view.
            let height = screen.height.min(6);
            let area = Rect { y: screen.bottom() - height, height, ..screen };
            frame(canvas, area, &editor.title);
            canvas.input(text_area(area), &mut editor.text, true);
        }
    }
}

fn frame(canvas: &mut Canvas<'_>, area: Rect, title: &str) -> Rect {
    canvas.clear(area);
    canvas.on_click(area, Action::Nothing);
    let mut letters = title.chars();
    let title: String = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
    canvas.pane(area, &title, true)
}

fn draw_menu(canvas: &mut Canvas<'_>, screen: Rect, menu: &mut Menu) {
    let all = menu.filter.as_ref().map_or(&menu.items, |(_, all)| all);
    let widest_name = if menu.filter.is_some() { 56 } else { 40 };
    let name_cells = all.iter().map(|item| text::width(&item.name)).max().unwrap_or(0).min(widest_name);
    let about_cells = all.iter().map(|item| text::width(&item.about)).max().unwrap_or(0).min(70);
    let title =
        menu.filter.as_ref().map_or(menu.title.clone(), |(typed, _)| format!("{}: {typed}▏", menu.title));
    let width = (name_cells + about_cells + 11).max(text::width(&title) + 6);
    let area = screen.centered(Length(cells(width)), Length(cells(all.len() + 2)));
    let inside = frame(canvas, area, &title);
    let shown = menu.window.around(menu.cursor, menu.items.len(), inside.height.into());
    canvas.out_of_sight(area, [shown.start, menu.items.len() - shown.end]);
    if menu.items.is_empty() {
        canvas.line(inside, &[span(Tone::Muted, " Nothing fits. `stepsight --help` lists the commands.")]);
    }
    for (line, index) in shown.enumerate() {
        let (area, item) = (row(inside, line), &menu.items[index]);
        canvas.line(
            area,
            &[
                span(
                    Tone::Accent,
                    format!(
                        "{}{} ",
                        if index == menu.cursor { "▸" } else { " " },
                        menu.key_of(index).unwrap_or(' ')
                    ),
                ),
                span(Tone::Good, if item.is_current { "✓ " } else { "  " }),
                span(Tone::Text, text::pad(&text::one_line(&item.name, name_cells), name_cells + 2)),
                span(Tone::Muted, text::one_line(&item.about, about_cells)),
            ],
        );
        canvas.on_click(area, Action::Row(index));
        if index == menu.cursor {
            canvas.select(area);
        }
    }
}
