//! Finds the keys that requests are signed with: in variables, in a profile, or from the profile's own program.

use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::settings::Settings;
use crate::config::variable;
use crate::error::Error;

pub const EXPORT_HINT: &str = "`eval \"$(aws configure export-credentials --format env)\"` gives Stepsight the keys that the AWS CLI uses";
/// These settings need a call to another of AWS's services, which is left to AWS's own tools.
const OTHER_SERVICES: [&str; 4] = ["role_arn", "sso_session", "sso_start_url", "login_session"];

#[derive(Clone, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Credentials {
    pub access_key_id: String,
    pub secret_access_key: String,
    pub session_token: Option<String>,
    expiration: Option<String>,
    /// Where they come from, for messages.
    #[serde(skip)]
    pub source: String,
}

/// `None` if there are no keys, as a public bucket needs none.
pub fn credentials(settings: &Settings) -> Result<Option<Credentials>> {
    let source = format!("the profile `{}`", settings.profile_name);
    if let Some(found) = of_settings(&|name| variable(&name.to_uppercase()), "the AWS_* variables")? {
        return Ok(Some(found));
    }
    if let Some(key) = OTHER_SERVICES.iter().find(|key| settings.profile.contains_key(**key)) {
        bail!(Error::usage(
            format!("{source} signs in through {key}, which Stepsight does not do"),
            EXPORT_HINT
        ));
    }
    let found = of_settings(&|name| settings.profile.get(name).cloned(), &source)?;
    match settings.profile.get("credential_process") {
        Some(command) if found.is_none() => {
            let found = of_program(command)
                .with_context(|| format!("the credential_process of {source} gave no keys"))?;
            Ok(Some(Credentials { source, ..found }))
        }
        _ => Ok(found),
    }
}

fn of_settings(get: &dyn Fn(&str) -> Option<String>, source: &str) -> Result<Option<Credentials>> {
    match (get("aws_access_key_id"), get("aws_secret_access_key")) {
        (None, None) => Ok(None),
        (Some(access_key_id), Some(secret_access_key)) => Ok(Some(Credentials {
            access_key_id,
            secret_access_key,
            session_token: get("aws_session_token"),
            expiration: None,
            source: source.into(),
        })),
        _ => bail!(Error::usage(
            format!("there is only half a key in {source}"),
            "give both its id and its secret"
        )),
    }
}

/// The program may ask its user to sign in, so its keys are kept until shortly before they expire.
fn of_program(command: &str) -> Result<Credentials> {
    static KEPT: Mutex<Option<Credentials>> = Mutex::new(None);
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    let is_valid = |keys: &&Credentials| {
        let end = keys.expiration.as_ref().and_then(|time| time.parse::<Timestamp>().ok());
        end.is_none_or(|end| end.duration_since(Timestamp::now()) > SignedDuration::from_mins(1))
    };
    if let Some(keys) = kept.as_ref().filter(is_valid) {
        return Ok(keys.clone());
    }
    let words = shell_words::split(&if cfg!(windows) { command.replace('\\', "/") } else { command.into() })?;
    let (program, arguments) = words.split_first().context("it is empty")?;
    let output =
        Command::new(program).args(arguments).stdin(Stdio::null()).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "it ended with {}", output.status);
    // The parser's own message could quote a secret.
    let keys = serde_json::from_slice(&output.stdout).ok().context("it did not print them as JSON")?;
    Ok(kept.insert(keys).clone())
}
