//! Compares raters' names and runs' values, and takes apart the names of judges' versions and repeats.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

/// A key that is equal for names that differ only in letter case, or in how their accents are encoded.
pub fn name_key(name: &str) -> String {
    crate::text::fold(name).nfc().collect()
}

pub fn same_name(one: &str, other: &str) -> bool {
    if one.is_ascii() && other.is_ascii() {
        return one.eq_ignore_ascii_case(other);
    }
    one == other || name_key(one) == name_key(other)
}

/// A key that is equal for two spellings of one value: `1` and `1.0`, or two encodings of an accent.
/// `1.1` and `1.10` stay apart, since they may be versions.
pub fn value_key(value: &str) -> Cow<'_, str> {
    let is_all = |text: &str, holds: fn(u8) -> bool| !text.is_empty() && text.bytes().all(holds);
    match value.split_once('.') {
        Some((whole, zeros))
            if is_all(zeros, |byte| byte == b'0')
                && is_all(whole.strip_prefix('-').unwrap_or(whole), |byte| byte.is_ascii_digit()) =>
        {
            whole.into()
        }
        _ if value.is_ascii() => value.into(),
        _ => value.nfc().collect::<String>().into(),
    }
}

/// A judge's first version has the bare name, and a later one `NAME@HASH`. Repeats add `#2`, `#3` and so on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RaterName<'a> {
    pub judge: &'a str,
    /// The first six digits of the version's hash.
    pub version: Option<&'a str>,
    pub repeat: Option<u16>,
}

impl<'a> RaterName<'a> {
    /// After a judge's name, this stands for its newest version.
    pub const LATEST: &'static str = "@latest";

    pub fn parse(name: &'a str) -> Self {
        let repeated = name.rsplit_once('#').and_then(|(first, repeat)| Some((first, repeat.parse().ok()?)));
        let (first, repeat) = repeated.unzip();
        let name = first.unwrap_or(name);
        let is_hash = |hash: &str| hash.len() == 6 && hash.chars().all(|digit| digit.is_ascii_hexdigit());
        let (judge, version) = name.rsplit_once('@').filter(|(_, hash)| is_hash(hash)).unzip();
        Self { judge: judge.unwrap_or(name), version, repeat }
    }
}

impl std::fmt::Display for RaterName<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.judge)?;
        self.version.iter().try_for_each(|version| write!(formatter, "@{version}"))?;
        self.repeat.iter().try_for_each(|repeat| write!(formatter, "#{repeat}"))
    }
}

#[cfg(test)]
mod tests {
    use super::RaterName;

    #[test]
    fn only_a_hash_is_a_version_and_only_a_number_a_repeat() {
        for (name, judge, version, repeat) in [
            ("j", "j", None, None),
            ("j@00c0de#2", "j", Some("00c0de"), Some(2)),
            ("claude@2024#x", "claude@2024#x", None, None),
        ] {
            assert_eq!(RaterName::parse(name), RaterName { judge, version, repeat });
            assert_eq!(RaterName::parse(name).to_string(), name);
        }
    }
}
