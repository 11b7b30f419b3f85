//! Puts one question to a judge that is about no single run, and so gives no verdict.

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value};

use super::reply::CallError;
use super::wire::Request;
use super::{Judge, Pace, Prompt, answer, transcript};

pub struct Errand {
    pub instructions: &'static str,
    pub prompt: String,
    /// The JSON schema of the reply.
    pub schema: Value,
}

impl Errand {
    /// An estimate of the tokens that are sent.
    pub fn tokens(&self) -> u64 {
        transcript::tokens(self.instructions) + transcript::tokens(&self.prompt)
    }
}

impl Judge {
    /// Makes one call, and gives the last JSON object of the reply. The caller must have the user's consent.
    pub fn run_errand(&self, errand: &Errand) -> Result<Map<String, Value>> {
        let prompt = Prompt { text: errand.prompt.clone(), tokens: errand.tokens(), ..Prompt::default() };
        let request = Request {
            instructions: errand.instructions,
            schema: &errand.schema,
            ..self.request(&prompt, &[])
        };
        let reply = match self.ask(None, &request, &Pace::default()) {
            Ok(reply) => reply,
            Err(CallError::Failed(why)) => bail!(why),
            Err(CallError::Fatal(error)) => return Err(error),
            Err(CallError::Stopped) => bail!("the call was stopped"),
        };
        if let Some(fault) = reply.fault {
            bail!(fault);
        }
        Ok(answer::objects(&reply.text).pop().context("the reply holds no JSON object")?.1)
    }
}
