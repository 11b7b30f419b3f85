//! Builds a judge from its settings.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::client::Client;
use super::command::Program;
use super::endpoint::Endpoint;
use super::examples::{self, Example, Ruled};
use super::extras::Extras;
use super::prompt::LEAST_ROOM;
use super::providers::Destination;
use super::transcript::View;
use super::{Version, questions, template, transcript};
use crate::config::{Consent, Hidden, JudgeSettings, SETTINGS_FILE};
use crate::error::Error;
use crate::model::{Hash64, Scheme};
use crate::text;

pub(super) enum Channel {
    Http(Box<Client>),
    Program(Program),
}

pub struct Judge {
    pub name: String,
    pub model: String,
    pub instructions: String,
    pub version: Version,
    pub concurrency: usize,
    pub max_tokens: u64,
    /// Whether the judge is run on the `dev` half alone, or has examples from it. Its figures there are too good.
    pub is_tuning: bool,
    /// The consent needed for what the workspace's settings ask and the user did not type.
    pub needs: Option<Consent>,
    pub(super) scheme: Arc<Scheme>,
    pub(super) schema: Value,
    pub(super) channel: Channel,
    pub(super) temperature: Option<f64>,
    pub(super) extras: Extras,
    pub(super) shows_screenshots: bool,
    pub(super) view: View,
    pub(super) examples: Vec<Example>,
    /// The tokens that are left for a trace.
    pub(super) room: u64,
}

impl Judge {
    pub fn new(
        name: &str,
        flags: JudgeSettings,
        workspace: &Path,
        scheme: Arc<Scheme>,
        ruled: &[Ruled],
    ) -> Result<Self> {
        let mut named = JudgeSettings::read_all(workspace)?;
        let file = named.remove(name).unwrap_or_default();
        let own = flags.clone().over(file);
        ensure!(
            own.model.is_some() || own.command.is_some(),
            "the judge `{name}` has no model: give --model, or add [judges.{name}] to {SETTINGS_FILE} (of other judges, {})",
            text::suggestion(name, named.keys().map(String::as_str))
        );
        ensure!(
            questions::asked(&scheme).next().is_some(),
            Error::usage("the scheme has no field for a judge to answer", "add one that is no free text")
        );
        let scheme = if own.score { Arc::new(questions::with_score(&scheme)) } else { scheme };
        let view = View {
            hides_reasoning: own.hide.contains(&Hidden::Reasoning),
            hides_messages: own.hide.contains(&Hidden::Messages),
            is_live: own.each_step,
        };
        let template = match &flags.prompt {
            Some(path) => template::from_file(path, &scheme)?,
            None => template::of_workspace(name, &own, workspace, &scheme)?,
        };
        let instructions = template::instructions(&template, &scheme, own.each_step)?;
        let context = own.context.unwrap_or(100_000).min(u32::MAX.into());
        let max_tokens = own.max_tokens.map_or((context / 4).min(4096), u64::from);
        let room = context.saturating_sub(max_tokens).saturating_sub(transcript::tokens(&instructions));
        let cramped =
            format!("a context of {context} tokens leaves no room for a run beside the prompt and the reply");
        ensure!(room >= LEAST_ROOM, Error::usage(cramped, "raise --context, or lower --max-tokens"));
        let most = examples::most(examples::share(room));
        let crowded = format!(
            "a context of {context} tokens has room for {most} of the judge's {} examples",
            ruled.len()
        );
        ensure!(ruled.len() <= most, Error::usage(crowded, "raise --context, or take some examples away"));
        let examples: Vec<Example> = ruled.iter().map(|ruled| Example::new(ruled, &scheme, view)).collect();
        let (channel, needs) = channel(&own, &flags, workspace)?;
        let schema = if own.each_step { questions::monitor_schema() } else { questions::schema(&scheme) };
        let shaping = json!([
            instructions,
            schema,
            own.model,
            own.command,
            own.temperature,
            own.screenshots,
            scheme.shown_meta,
            context
        ]);
        let script = if let Channel::Program(program) = &channel { program.script_hash() } else { None };
        let mut settings = json!({
            "model": own.model, "script": script, "scheme": scheme.name, "temperature": own.temperature,
            "screenshots": own.screenshots, "context": context, "each_step": own.each_step, "hide": own.hide,
            "examples": ruled.iter().map(|ruled| ruled.run.summary.id).collect::<Vec<_>>(),
        });
        // A setting enters the hash only where it is used, so that other judges keep their versions.
        let hidden = [(view.hides_reasoning, "no reasoning"), (view.hides_messages, "no messages")];
        let hidden = hidden.into_iter().filter(|(is_hidden, _)| *is_hidden);
        let shaping = hidden.fold(Hash64::of_values([&shaping]), |hash, (_, word)| hash.and(word));
        let shaping = examples.iter().fold(shaping, |hash, example| example.hash(hash));
        let (extras, mut shaping) = (Extras::of(&own)?, shaping);
        for (name, value) in extras.named() {
            shaping = shaping.and(&name).and(&value);
            settings[name] = value;
        }
        Ok(Self {
            is_tuning: !examples.is_empty(),
            name: name.to_owned(),
            model: own.model.unwrap_or_else(|| "command".to_owned()),
            version: Version::new(shaping, script, &settings, &template, workspace),
            concurrency: own.concurrency.map_or(4, |calls| calls.get().min(256).into()),
            needs: needs.map(|to| Consent { to, workspace: workspace.to_owned() }),
            temperature: own.temperature,
            shows_screenshots: own.screenshots,
            view,
            examples,
            extras,
            instructions,
            max_tokens,
            scheme,
            schema,
            channel,
            room,
        })
    }

    /// Where the runs go, and which key goes with them.
    pub fn route(&self) -> String {
        let Channel::Http(client) = &self.channel else { return format!("`{}`", self.destination()) };
        let Endpoint { origin, is_local, .. } = &client.endpoint;
        let exposed = if origin.starts_with("http:") && !is_local { ", unencrypted" } else { "" };
        let key = client.key_source().map(|variable| format!(", with the key in {variable}"));
        let proxy =
            client.proxy_variable.as_ref().map(|variable| format!(", through the proxy in {variable}"));
        format!("{} at {origin}{exposed}{}{}", self.model, proxy.unwrap_or_default(), key.unwrap_or_default())
    }

    pub(super) fn destination(&self) -> &str {
        match &self.channel {
            Channel::Http(client) => &client.endpoint.origin,
            Channel::Program(program) => &program.line,
        }
    }
}

/// The way to reach the judge, and the action that needs the user's consent, if any.
fn channel(
    own: &JudgeSettings,
    flags: &JudgeSettings,
    workspace: &Path,
) -> Result<(Channel, Option<String>)> {
    let timeout = Duration::from_secs(own.timeout.map_or(600, |seconds| seconds.get().into()));
    if let Some(line) = own.command.clone() {
        let folder = flags.command.is_none().then(|| workspace.to_owned());
        let program = Program { line, folder, timeout };
        // The consent names the script's hash, since `git pull` may change the script but not the command.
        let script =
            program.script_hash().map(|hash| format!(" (script version {hash})")).unwrap_or_default();
        let needs =
            program.folder.as_ref().map(|_| format!("run the command {}{script}", json!(program.line)));
        return Ok((Channel::Program(program), needs));
    }
    let Destination { endpoint, own_key } = Destination::of(own)?;
    let (origin, is_local) = (endpoint.origin.clone(), endpoint.is_local);
    let variable = own.key_env.as_deref().or(own_key).unwrap_or_default();
    let is_name = variable.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    ensure!(is_name, "key_env takes the name of an environment variable, not the key");
    let client = Client::new(endpoint, variable, timeout, own.retries.unwrap_or(5))?;
    let is_typed = flags.url.is_some() && own.key_env == flags.key_env;
    let needs = match client.key_source().is_some() {
        _ if is_typed || own_key == Some(variable) => None,
        true => Some(format!("send runs and the key in {variable} to {origin}")),
        false => (!is_local).then(|| format!("send runs to {origin}")),
    };
    Ok((Channel::Http(Box::new(client)), needs))
}
