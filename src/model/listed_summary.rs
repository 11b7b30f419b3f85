//! Holds a run's summary as packed bytes, which many runs share and which may be mapped from a file.
//!
//! A study has one for each run. Its methods read the bytes in place. Using it as a `RunSummary` unpacks it
//! for good, at several times the memory, so a pass over all runs must keep to the methods.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tantivy::directory::OwnedBytes;

use super::{Hash64, Outline, Results, RunId, RunSummary, value_text};

#[derive(Clone)]
pub struct ListedSummary {
    pub id: RunId,
    page: Arc<Page>,
    start: u32,
    /// Which of the page's summaries this is.
    number: u32,
}

struct Page {
    bytes: OwnedBytes,
    summaries: usize,
    unpacked: OnceLock<Box<[OnceLock<Box<RunSummary>>]>>,
}

/// A packed summary is these numbers, and then its texts.
#[derive(Default, Serialize, Deserialize)]
struct Numbers {
    steps: usize,
    tool_calls: usize,
    family: Option<u64>,
    has_past: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Texts<'a> {
    name: &'a str,
    format: &'a str,
    /// It is often long, so it is checked to be text only when it is read.
    task: &'a [u8],
    task_id: &'a str,
    model: Option<&'a str>,
    framework: Option<&'a str>,
    tools: &'a str,
    crash: Option<&'a str>,
    verdict_key: Option<&'a str>,
    /// A row of packed `MetaValue`s.
    meta: &'a [u8],
    outline: &'a [u8],
    /// The results and the past, as JSON.
    rest: &'a [u8],
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct MetaValue<'a> {
    pub key: &'a str,
    /// A string as it is, and any other value as JSON.
    pub text: &'a str,
    is_string: bool,
}

impl<'a> MetaValue<'a> {
    pub fn json(self) -> Value {
        if self.is_string { self.text.into() } else { serde_json::from_str(self.text).unwrap_or_default() }
    }

    /// The texts of a list's items, or else the value's own.
    pub fn items(self) -> impl Iterator<Item = Cow<'a, str>> {
        let list = (!self.is_string && self.text.starts_with('[')).then(|| self.json());
        let own = list.is_none().then_some(self.text.into());
        let items = if let Some(Value::Array(items)) = list { items } else { Vec::new() };
        own.into_iter().chain(items.into_iter().map(|item| value_text(&item).into_owned().into()))
    }
}

impl RunSummary {
    /// The bytes that a `ListedSummary` reads. They leave out the id.
    pub fn packed(&self) -> Result<Vec<u8>> {
        let mut meta = Vec::new();
        for (key, value) in &self.meta {
            let value = MetaValue { key, text: &value_text(value), is_string: value.is_string() };
            meta = postcard::to_extend(&value, meta)?;
        }
        let numbers = Numbers {
            steps: self.steps(),
            tool_calls: self.tool_calls,
            family: self.family.map(|family| family.0.0),
            has_past: self.past.is_some(),
        };
        let texts = Texts {
            name: &self.name,
            format: &self.format,
            task: self.task.as_bytes(),
            task_id: &self.task_id,
            model: self.model.as_deref(),
            framework: self.framework.as_deref(),
            tools: &self.tools,
            crash: self.crash.as_deref(),
            verdict_key: self.verdict_key.as_deref(),
            meta: &meta,
            outline: &self.outline.to_bytes(),
            rest: &serde_json::to_vec(&(self.results, &self.past))?,
        };
        Ok(postcard::to_extend(&(numbers, texts), Vec::with_capacity(256))?)
    }
}

impl ListedSummary {
    /// Lists the summaries that are packed in `bytes`, given each one's id and start.
    pub fn all_in(
        bytes: OwnedBytes,
        starts: impl ExactSizeIterator<Item = (RunId, u32)>,
    ) -> impl Iterator<Item = Self> {
        let page = Arc::new(Page { bytes, summaries: starts.len(), unpacked: OnceLock::new() });
        starts.zip(0..).map(move |((id, start), number)| Self { id, page: Arc::clone(&page), start, number })
    }

    fn bytes(&self) -> &[u8] {
        self.page.bytes.get(self.start as usize..).unwrap_or_default()
    }

    fn numbers(&self) -> Numbers {
        postcard::from_bytes(self.bytes()).unwrap_or_default()
    }

    fn texts(&self) -> Texts<'_> {
        postcard::from_bytes::<(Numbers, Texts<'_>)>(self.bytes()).unwrap_or_default().1
    }

    /// A copy to use briefly, which leaves this one packed.
    pub fn unpack(&self) -> RunSummary {
        let (numbers, texts) = (self.numbers(), self.texts());
        let (results, past) = serde_json::from_slice(texts.rest).unwrap_or_default();
        RunSummary {
            id: self.id,
            name: texts.name.into(),
            format: texts.format.into(),
            task: self.task().into(),
            task_id: texts.task_id.into(),
            model: texts.model.map(Into::into),
            framework: texts.framework.map(Into::into),
            meta: self.meta().map(|value| (value.key.into(), value.json())).collect(),
            tool_calls: numbers.tool_calls,
            tools: texts.tools.into(),
            crash: texts.crash.map(Into::into),
            verdict_key: texts.verdict_key.map(Into::into),
            outline: Outline::from_bytes(texts.outline),
            family: self.family(),
            results,
            past,
        }
    }

    pub fn steps(&self) -> usize {
        self.numbers().steps
    }

    pub fn tool_calls(&self) -> usize {
        self.numbers().tool_calls
    }

    pub fn family(&self) -> Option<RunId> {
        self.numbers().family.map(|family| RunId(Hash64(family)))
    }

    pub fn has_past(&self) -> bool {
        self.numbers().has_past
    }

    pub fn name(&self) -> &str {
        self.texts().name
    }

    pub fn format(&self) -> &str {
        self.texts().format
    }

    pub fn task(&self) -> &str {
        str::from_utf8(self.texts().task).unwrap_or_default()
    }

    pub fn task_id(&self) -> &str {
        self.texts().task_id
    }

    pub fn model(&self) -> Option<&str> {
        self.texts().model
    }

    pub fn framework(&self) -> Option<&str> {
        self.texts().framework
    }

    pub fn tools(&self) -> impl Iterator<Item = &str> {
        self.texts().tools.lines()
    }

    pub fn crash(&self) -> Option<&str> {
        self.texts().crash
    }

    pub fn verdict_key(&self) -> Option<&str> {
        self.texts().verdict_key
    }

    pub fn outline(&self) -> Outline {
        Outline::from_bytes(self.texts().outline)
    }

    pub fn results(&self) -> Option<Results> {
        serde_json::from_slice::<(_, serde::de::IgnoredAny)>(self.texts().rest).ok()?.0
    }

    #[cfg(test)]
    pub fn is_packed(&self) -> bool {
        self.page.unpacked.get().is_none()
    }

    pub fn meta(&self) -> impl Iterator<Item = MetaValue<'_>> {
        let mut rest = self.texts().meta;
        std::iter::from_fn(move || {
            let value;
            (value, rest) = postcard::take_from_bytes(rest).ok()?;
            Some(value)
        })
    }

    pub fn meta_keys(&self) -> impl Iterator<Item = &str> {
        self.meta().map(|value| value.key)
    }

    pub fn meta_value(&self, key: &str) -> Option<MetaValue<'_>> {
        self.meta().find(|value| value.key == key)
    }

    /// A property or a meta value by name, as `--by`, `--key` and filters use it.
    pub fn value(&self, key: &str) -> Option<Cow<'_, str>> {
        let own = match key {
            "id" => return Some(self.id.to_string().into()),
            "name" => Some(self.name()),
            "format" => Some(self.format()),
            "task" => Some(self.task()),
            "task_id" => Some(self.task_id()),
            "model" => self.model(),
            "framework" => self.framework(),
            _ => None,
        };
        own.or_else(|| Some(self.meta_value(key.strip_prefix("meta.").unwrap_or(key))?.text)).map(Cow::from)
    }
}

impl std::ops::Deref for ListedSummary {
    type Target = RunSummary;

    fn deref(&self) -> &RunSummary {
        let all = self.page.unpacked.get_or_init(|| vec![OnceLock::new(); self.page.summaries].into());
        all[self.number as usize].get_or_init(|| Box::new(self.unpack()))
    }
}

impl From<&RunSummary> for ListedSummary {
    fn from(summary: &RunSummary) -> Self {
        // Packing into memory cannot fail.
        let bytes = OwnedBytes::new(summary.packed().unwrap_or_default());
        let page = Arc::new(Page { bytes, summaries: 1, unpacked: OnceLock::new() });
        Self { id: summary.id, page, start: 0, number: 0 }
    }
}

impl Default for ListedSummary {
    fn default() -> Self {
        Self::from(&RunSummary::default())
    }
}

impl std::fmt::Debug for ListedSummary {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.unpack().fmt(formatter)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::Step;

    #[test]
    fn a_summary_comes_back_whole_and_reading_it_leaves_it_packed() {
        let written = json!({
            "name": "a/é", "format": "chat", "task": "Pay.", "task_id": "7", "model": "m", "framework": "",
            "meta": {"big": u64::MAX, "list": ["x", 2, [3]], "none": null, "share": 0.1, "text": "[1]"},
            "tool_calls": 300, "tools": "a\nb", "crash": "", "verdict_key": "k", "results": "0100000000000002",
            "past": {"steps": ["2:00000000000000ff"]},
        });
        let summary = RunSummary {
            id: RunId(Hash64(5)),
            family: Some(RunId(Hash64(u64::MAX))),
            outline: Outline::of(&[Step::default(), Step::default()]),
            ..serde_json::from_value(written.clone()).unwrap()
        };
        let listed = ListedSummary::from(&summary);
        let items = |key| listed.meta_value(key).unwrap().items().collect::<Vec<_>>();
        assert_eq!([items("list"), items("text")], [vec!["x", "2", "[3]"], vec!["[1]"]]);
        assert_eq!(
            (listed.steps(), listed.crash(), listed.value("share")),
            (2, Some(""), Some("0.1".into()))
        );
        assert!(listed.results().is_some() && listed.results() == summary.results);
        assert!(listed.is_packed());
        assert_eq!(serde_json::to_value(&*listed).unwrap(), written);
        assert_eq!(format!("{:?}", *listed), format!("{summary:?}"));
    }
}
