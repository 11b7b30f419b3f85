//! Parses `s3://bucket/prefix`, and turns an object's key into a path that stays inside the mirror.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::error::Error;
use crate::model::Hash64;

const SCHEME: &str = "s3://";
/// Most file systems take names of 255 bytes.
const LONGEST_NAME: usize = 240;

#[derive(Clone)]
pub struct Address {
    pub bucket: String,
    /// A folder, with or without its last slash, or one object's key.
    pub prefix: String,
}

pub fn is_address(path: &Path) -> bool {
    path.to_str()
        .and_then(|text| text.get(..SCHEME.len()))
        .is_some_and(|start| start.eq_ignore_ascii_case(SCHEME))
}

impl Address {
    pub fn parse(path: &Path) -> Result<Self> {
        let text = path.to_string_lossy();
        let rest = text.get(SCHEME.len()..).unwrap_or_default();
        let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
        // The name becomes part of a host's name and of a path.
        let is_plain = bucket.starts_with(|letter: char| letter.is_ascii_alphanumeric())
            && bucket.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte));
        ensure!(
            is_plain,
            Error::usage(format!("`{bucket}` cannot name a bucket"), "write s3://BUCKET/PREFIX")
        );
        Ok(Self { bucket: bucket.into(), prefix: prefix.into() })
    }

    /// The start of the keys that lie in it, if it is a folder.
    pub fn folder(&self) -> String {
        if self.prefix.is_empty() || self.prefix.ends_with('/') {
            self.prefix.clone()
        } else {
            format!("{}/", self.prefix)
        }
    }

    pub fn covers(&self, key: &str) -> bool {
        key == self.prefix || key.starts_with(&self.folder())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{SCHEME}{}/{}", self.bucket, self.prefix)
    }
}

/// A key is any text, so a part of it that cannot be a file's name gets a hash in front of its safe end.
pub fn path_of(key: &str) -> PathBuf {
    let is_unsafe = |letter: char| {
        letter.is_control() || letter == '\\' || (cfg!(windows) && ":*?\"<>|".contains(letter))
    };
    let name = |part: &str| {
        if !["", ".", ".."].contains(&part) && part.len() <= LONGEST_NAME && !part.contains(is_unsafe) {
            return part.to_owned();
        }
        let end = &part[part.ceil_char_boundary(part.len().saturating_sub(LONGEST_NAME / 2))..];
        format!("{}_{}", Hash64::of_bytes(part.as_bytes()), end.trim_end_matches('.').replace(is_unsafe, "_"))
    };
    let key = key.strip_suffix('/').unwrap_or(key);
    if key.is_empty() { PathBuf::new() } else { key.split('/').map(name).collect() }
}

#[cfg(test)]
mod tests {
    use std::path::Component;

    use itertools::Itertools;

    use super::*;

    #[test]
    fn every_key_gets_a_path_of_its_own_inside_the_mirror() {
        let long = format!("{}.json", "ü".repeat(300));
        let keys = [
            "a/b.json",
            "a//b.json",
            "/a/b.json",
            "../a/b.json",
            "a/./b.json",
            "a\\b.json",
            "a\nb.json",
            &long,
        ];
        let paths = keys.map(path_of);
        assert!(paths.iter().all_unique() && paths[0] == Path::new("a/b.json"));
        for path in paths {
            assert!(
                path.components().all(|part| matches!(part, Component::Normal(name) if name.len() < 255))
            );
            assert_eq!(path.extension().unwrap(), "json");
        }
    }
}
