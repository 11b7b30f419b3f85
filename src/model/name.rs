//! When two spellings name one rater.

use unicode_normalization::UnicodeNormalization;

/// The same for names that differ only in letter case, or in how their accents are encoded.
pub fn name_key(name: &str) -> String {
    crate::text::fold(name).nfc().collect()
}

pub fn same_name(one: &str, other: &str) -> bool {
    if one.is_ascii() && other.is_ascii() {
        return one.eq_ignore_ascii_case(other);
    }
    one == other || name_key(one) == name_key(other)
}
