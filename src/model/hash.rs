//! Computes the hash behind run ids and step anchors. Users store both, so its bytes must never change.

use std::fmt;
use std::str::FromStr;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "CompactString")]
pub struct Hash64(pub u64);

impl Hash64 {
    /// Hashes values in canonical form: key order, spacing, escapes and `1` or `1.0` do not count.
    pub fn of_values<'a>(values: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut bytes = Vec::new();
        values.into_iter().for_each(|value| write_canonical(value, &mut bytes));
        Self::of_bytes(&bytes)
    }

    pub fn of_bytes(bytes: &[u8]) -> Self {
        let mut start = [0; 8];
        start.copy_from_slice(&blake3::hash(bytes).as_bytes()[..8]);
        Self(u64::from_be_bytes(start))
    }

    /// Derives a new hash from this hash and a distinguishing value.
    pub fn and(self, distinction: impl fmt::Display) -> Self {
        Self::of_bytes(format!("{self}/{distinction}").as_bytes())
    }
}

fn write_canonical(value: &Value, bytes: &mut Vec<u8>) {
    match value {
        Value::Null => bytes.push(b'0'),
        Value::Bool(truth) => bytes.push(if *truth { b't' } else { b'f' }),
        Value::Number(number) => {
            let digits = match number.as_f64() {
                Some(float) if number.is_f64() => float.to_string(),
                _ => number.to_string(),
            };
            write_sized(b'n', digits.len(), digits.as_bytes(), bytes);
        }
        Value::String(text) => write_sized(b's', text.len(), text.as_bytes(), bytes),
        Value::Array(items) => {
            write_sized(b'a', items.len(), &[], bytes);
            items.iter().for_each(|item| write_canonical(item, bytes));
        }
        Value::Object(map) => {
            let mut members: Vec<_> = map.iter().collect();
            members.sort_unstable_by_key(|(key, _)| *key);
            write_sized(b'o', members.len(), &[], bytes);
            for (key, member) in members {
                write_sized(b's', key.len(), key.as_bytes(), bytes);
                write_canonical(member, bytes);
            }
        }
    }
}

fn write_sized(tag: u8, size: usize, content: &[u8], bytes: &mut Vec<u8>) {
    bytes.push(tag);
    bytes.extend((size as u64).to_le_bytes());
    bytes.extend(content);
}

impl fmt::Display for Hash64 {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:016x}", self.0)
    }
}

impl FromStr for Hash64 {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = u64::from_str_radix(text, 16).ok().filter(|_| text.len() == 16);
        number.map(Self).ok_or_else(|| format!("`{text}` is not 16 hexadecimal digits"))
    }
}

impl From<Hash64> for String {
    fn from(hash: Hash64) -> Self {
        hash.to_string()
    }
}

impl TryFrom<CompactString> for Hash64 {
    type Error = String;

    fn try_from(text: CompactString) -> Result<Self, String> {
        text.parse()
    }
}
