//! Reads an error from a provider, and says what kind of cause it has.
//!
//! The status alone does not tell: a 429 may be a busy minute or an empty account, and a 400 may be a wrong
//! setting or a refusal of one run.

use serde_json::Value;

use crate::text;

/// Some servers repeat the request in their message, and the trace's words must not decide the cause.
const LONGEST_MESSAGE: usize = 400;
/// The places where OpenAI, Azure, Anthropic and OpenRouter put a code for programs.
const CODE_PLACES: [&str; 7] = [
    "/code",
    "/type",
    "/innererror/code",
    "/inner_error/code",
    "/details/error_code",
    "/metadata/error_type",
    "/metadata/provider_code",
];
const REFUSAL_CODES: [&str; 7] = [
    "cyber_policy",
    "bio_policy",
    "content_filter",
    "content_policy",
    "responsibleaipolicyviolation",
    "moderation",
    "refusal",
];
const REFUSAL_WORDS: [&str; 8] = [
    "content filtering policy",
    "content management policy",
    "contentpolicyviolation",
    "usage polic",
    "safety system",
    "safety reasons",
    "was flagged",
    "been flagged",
];
const ACCOUNT_CODES: [&str; 6] =
    ["insufficient_quota", "spend_limit", "usage_limit", "credit_balance", "billing", "organization_on_hold"];
const ACCOUNT_WORDS: [&str; 5] =
    ["insufficient_quota", "credit balance", "spend limit", "spending limit", "api usage limits"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    /// The provider's policy forbids this run.
    Refusal,
    /// The account has no money left, or has reached a limit on spending.
    Account,
    Key,
    /// The URL or the model is wrong.
    Address,
    /// The same request may succeed later.
    Passing,
    Request,
}

#[derive(Debug)]
pub struct Complaint {
    pub status: u16,
    pub message: String,
    codes: Vec<String>,
}

impl Complaint {
    /// `body` is `raw` as JSON, or null. A status of 200 gives way to the one inside the error.
    pub fn new(status: u16, body: &Value, raw: &str) -> Self {
        let error = Self::within(body).unwrap_or(body);
        let inner_status = || error["code"].as_u64()?.try_into().ok();
        let status = if status == 200 { inner_status().unwrap_or(502) } else { status };
        // OpenRouter says only "Provider returned error", and passes the provider's own body on as text.
        let passed_on = match &error["metadata"]["raw"] {
            Value::String(raw) => serde_json::from_str(raw).unwrap_or_else(|_| raw.as_str().into()),
            other => other.clone(),
        };
        let errors = [error, Self::within(&passed_on).unwrap_or(&passed_on)];
        let messages = errors.map(|error| error["message"].as_str().or(error.as_str()));
        let message = messages.into_iter().flatten().collect::<Vec<_>>().join(": ");
        let codes = errors.iter().flat_map(|error| CODE_PLACES.map(|place| error.pointer(place)?.as_str()));
        let moderation = error["metadata"].get("flagged_input").map(|_| "moderation");
        Self {
            status,
            message: text::one_line(if message.is_empty() { raw } else { &message }, LONGEST_MESSAGE),
            codes: codes.chain([moderation]).flatten().map(str::to_lowercase).collect(),
        }
    }

    /// The error that a body holds. OpenRouter reports some with a status of 200, and inside a choice.
    pub fn within(body: &Value) -> Option<&Value> {
        [&body["error"], &body["choices"][0]["error"], &body[0]["error"]]
            .into_iter()
            .find(|error| !error.is_null())
    }

    pub fn cause(&self) -> Cause {
        let message = self.message.to_lowercase();
        let says = |words: &[&str]| words.iter().any(|word| message.contains(word));
        let has_code =
            |parts: &[&str]| self.codes.iter().any(|code| parts.iter().any(|part| code.contains(part)));
        match self.status {
            401 => Cause::Key,
            402 => Cause::Account,
            _ if has_code(&ACCOUNT_CODES) => Cause::Account,
            _ if has_code(&REFUSAL_CODES) => Cause::Refusal,
            400 if self.codes.iter().any(|code| code.ends_with("_policy")) => Cause::Refusal,
            400 | 403 | 422 if says(&REFUSAL_WORDS) => Cause::Refusal,
            400 | 403 | 429 if says(&ACCOUNT_WORDS) => Cause::Account,
            403 => Cause::Key,
            300..=399 | 404 | 405 => Cause::Address,
            408 | 409 | 429 | 500.. => Cause::Passing,
            _ => Cause::Request,
        }
    }

    /// Whether a gateway gave up on the model, which may have gone on working and been paid for.
    pub fn may_be_billed(&self) -> bool {
        matches!(self.status, 408 | 502 | 504 | 520 | 524)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_cause_comes_from_codes_and_words_as_well_as_the_status() {
        let passed_on = |raw: Value| json!({"message": "Provider returned error", "metadata": {"raw": raw}});
        let cyber = json!({"error": {"message": "No.", "code": "cyber_policy"}});
        let cases = [
            (400, cyber["error"].clone(), Cause::Refusal),
            (400, json!({"code": "chemistry_policy"}), Cause::Refusal),
            (400, json!({"innererror": {"code": "ResponsibleAIPolicyViolation"}}), Cause::Refusal),
            (400, json!({"code": "invalid_prompt", "message": "Your prompt was flagged."}), Cause::Refusal),
            (400, json!({"code": "invalid_prompt", "message": "It is empty."}), Cause::Request),
            (400, passed_on(cyber.to_string().into()), Cause::Refusal),
            (400, passed_on(cyber), Cause::Refusal),
            (400, passed_on("Output blocked by content filtering policy".into()), Cause::Refusal),
            (403, json!({"metadata": {"flagged_input": "my credit balance"}}), Cause::Refusal),
            (200, json!({"code": 403, "metadata": {"error_type": "refusal"}}), Cause::Refusal),
            (
                403,
                json!({"message": "Usage Policy", "details": {"error_code": "organization_on_hold"}}),
                Cause::Account,
            ),
            (429, json!({"code": "api_key_spend_limit_exceeded"}), Cause::Account),
            (429, json!({"details": {"error_code": "contract_spend_limit_reached"}}), Cause::Account),
            (400, json!({"message": "You have reached your specified API usage limits."}), Cause::Account),
            (
                429,
                json!({"message": "Rate limit reached. Add a payment method under billing."}),
                Cause::Passing,
            ),
            (429, json!({"details": {"error_code": "ramp_limit_exceeded"}}), Cause::Passing),
            (200, json!({"message": "The provider is down."}), Cause::Passing),
            (403, json!("Forbidden"), Cause::Key),
            (404, json!({"message": "No endpoint fits your data policy."}), Cause::Address),
        ];
        for (status, error, cause) in cases {
            let complaint = Complaint::new(status, &json!({"error": error}), "");
            assert_eq!(complaint.cause(), cause, "{complaint:?}");
        }
    }
}
