//! Keeps the key behind a workspace's tokens, pseudonyms and published ids, so that a second release has the same.

use std::fs;

use anyhow::{Context, Result, anyhow};

use crate::config::layout;
use crate::secrets::TokenKey;
use crate::store::draft_of;
use crate::workspace::Folder;

pub fn token_key(folder: &Folder) -> Result<TokenKey> {
    let path = folder.path.join(layout::LOCAL).join(layout::PUBLISHING_KEY_FILE);
    let mut fresh = [0; 32];
    getrandom::fill(&mut fresh).map_err(|error| anyhow!("the system gave no random numbers: {error}"))?;
    if !path.exists() {
        // Another process may be making the key. A workspace that cannot be written uses the fresh one once.
        let _ = draft_of(&path, &fresh).map(|draft| draft.persist_noclobber(&path));
    }
    if !path.exists() {
        return Ok(TokenKey(fresh));
    }
    let bytes = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let damaged =
        |_| anyhow!("{} is damaged; delete it to publish with new tokens and pseudonyms", path.display());
    Ok(TokenKey(bytes.try_into().map_err(damaged)?))
}
