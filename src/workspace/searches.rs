//! Reads and saves named searches: the built-in ones, and a workspace's own.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::Folder;
use crate::config::{self, layout};
use crate::store::draft_of;

impl Folder {
    fn own_searches(&self) -> Result<BTreeMap<String, String>> {
        let path = self.path.join(layout::SEARCHES_FILE);
        if path.exists() { config::read_toml(&path) } else { Ok(BTreeMap::new()) }
    }

    /// Queries by name.
    pub fn searches(&self) -> Result<BTreeMap<String, String>> {
        let mut searches: BTreeMap<String, String> = toml::from_str(include_str!("searches.toml"))?;
        searches.extend(self.own_searches()?);
        Ok(searches)
    }

    /// An empty query deletes the search.
    pub fn save_search(&self, name: &str, query: &str) -> Result<()> {
        ensure!(!name.trim().is_empty(), "a saved search needs a name");
        let mut searches = self.own_searches()?;
        searches.insert(name.trim().to_owned(), query.trim().to_owned());
        searches.retain(|_, query| !query.is_empty());
        let path = self.path.join(layout::SEARCHES_FILE);
        draft_of(&path, toml::to_string(&searches)?.as_bytes())?.persist(path)?;
        Ok(())
    }
}
