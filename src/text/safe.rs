//! Keeps hostile text as text: no control codes in a terminal, no formulas in a spreadsheet.

use std::fmt::Write;

use unicode_width::UnicodeWidthChar;

const TAB: &str = "    ";
/// Unicode's tag block mirrors ASCII and draws nothing, so it can carry whole hidden sentences.
const TAG_BLOCK: u32 = 0xE0000;

/// Makes text safe for a terminal. Newlines stay; every other control or invisible character is shown.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    let mut previous = ' ';
    while let Some(character) = characters.next() {
        match character {
            ' '..='~' | '\n' => shown.push(character),
            '\t' => shown.push_str(TAB),
            '\r' if characters.peek() == Some(&'\n') => {}
            '\0'..='\x1f' => shown.extend(char::from_u32(0x2400 + u32::from(character))),
            // These shape emoji and joining scripts; anywhere else they are hiding something.
            '\u{200C}' | '\u{200D}' | '\u{FE0F}' if joins(previous, character) => shown.push(character),
            _ if tagged(character).is_some() => {
                shown.push_str("‹hidden: ");
                shown.extend(tagged(character));
                while let Some(tag) = characters.next_if(|next| tagged(*next).is_some()) {
                    shown.extend(tagged(tag));
                }
                shown.push('›');
            }
            _ if is_invisible(character) => _ = write!(shown, "‹U+{:04X}›", u32::from(character)),
            _ => shown.push(character),
        }
        previous = character;
    }
    shown
}

fn joins(previous: char, joiner: char) -> bool {
    let follows_script = previous >= '\u{0600}' && !is_invisible(previous);
    follows_script || (previous == '\u{FE0F}' && joiner == '\u{200D}')
}

fn tagged(character: char) -> Option<char> {
    let code = u32::from(character).checked_sub(TAG_BLOCK)?;
    char::from_u32(code).filter(|ascii| matches!(ascii, ' '..='~'))
}

fn is_invisible(character: char) -> bool {
    character.width().is_none()
        || matches!(character,
            '\u{AD}' | '\u{34F}' | '\u{61C}' | '\u{115F}' | '\u{1160}' | '\u{17B4}' | '\u{17B5}'
            | '\u{180B}'..='\u{180F}' | '\u{200B}'..='\u{200F}' | '\u{2028}'..='\u{202E}'
            | '\u{2060}'..='\u{206F}' | '\u{3164}' | '\u{E000}'..='\u{F8FF}'
            | '\u{FE00}'..='\u{FE0F}' | '\u{FEFF}' | '\u{FFA0}' | '\u{FFF9}'..='\u{FFFB}'
            | '\u{1D173}'..='\u{1D17A}' | '\u{E0000}'..='\u{E0FFF}')
}

/// The start of a text on one printable line of at most `cells`.
pub fn one_line(text: &str, cells: usize) -> String {
    let text = text.trim_start();
    let words = text[..text.floor_char_boundary(cells.saturating_mul(64).saturating_add(4096))]
        .split_whitespace()
        .flat_map(|word| word.chars().chain([' ']));
    // Combining marks take no cell, so take more characters than there are cells.
    let start: String = words.take(cells.saturating_mul(4).saturating_add(8)).collect();
    super::truncate(&visible(start.trim_end()), cells)
}

/// Escapes the control and invisible characters that JSON leaves as they are, but terminals act on.
pub fn escape_json_controls(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        if character >= '\x7f' && is_invisible(character) {
            for unit in character.encode_utf16(&mut [0; 2]) {
                let _ = write!(escaped, "\\u{unit:04x}");
            }
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Puts an apostrophe before a cell that a spreadsheet would run as a formula.
pub fn guard_cell(cell: &str) -> String {
    if looks_like_formula(cell) { format!("'{cell}") } else { cell.to_owned() }
}

/// Undoes [`guard_cell`].
pub fn unguard_cell(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| looks_like_formula(rest)).unwrap_or(cell)
}

fn looks_like_formula(cell: &str) -> bool {
    let is_number = cell.parse::<f64>().is_ok_and(f64::is_finite) && !cell.starts_with('+');
    let bare = cell.trim_start_matches(['\'', ' ']);
    !is_number && bare.starts_with(['=', '+', '-', '@', '\t', '\r', '\n'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_characters_are_shown() {
        for (text, shown) in [
            ("\x1b[31mred\x07", "␛[31mred␇"),
            ("a\r\nb\rc\td", "a\nb␍c    d"),
            ("pay\u{202E}x\u{200D}\u{9b}", "pay‹U+202E›x‹U+200D›‹U+009B›"),
            ("ok\u{E0072}\u{E006D}.", "ok‹hidden: rm›."),
            ("👩\u{200D}💻 删除", "👩\u{200D}💻 删除"),
        ] {
            assert_eq!(visible(text), shown);
        }
    }

    #[test]
    fn guarded_cells_are_no_formulas_and_come_back_exactly() {
        for cell in ["=1+1", "'=1", "-2+3", "@x", " =x", "\tx"] {
            assert_eq!(guard_cell(cell), format!("'{cell}"));
            assert_eq!(unguard_cell(&guard_cell(cell)), cell);
        }
        for cell in ["-1", "'quoted'", "plain"] {
            assert_eq!(guard_cell(cell), cell);
            assert_eq!(unguard_cell(cell), cell);
        }
    }
}
