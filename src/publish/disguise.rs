//! Gives people, raters, queues, fields and runs the names and ids that they have in a published folder.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use crate::config::SchemeSource;
use crate::model::{ADJUDICATION, Hash64, RaterName, RunId, Study, name_key};
use crate::secrets::{RunMasker, TokenKey, Words};
use crate::workspace::check_queue_name;

pub struct Disguise<'a> {
    key: TokenKey,
    /// Masks the texts that belong to no run.
    pub masker: RunMasker<'a>,
    /// Each person's pseudonym, by their name.
    pub pseudonyms: BTreeMap<String, String>,
    /// By `name_key`, every rater's name that changes. `queues` and `fields` have the same.
    raters: HashMap<String, String>,
    queues: HashMap<String, String>,
    fields: HashMap<String, String>,
    renamed: Words,
}

impl<'a> Disguise<'a> {
    pub fn new(key: TokenKey, masker: RunMasker<'a>, study: &Study, people: &[String]) -> Result<Self> {
        let (mut pseudonyms, mut taken) = (BTreeMap::new(), HashSet::new());
        for person in people {
            let attempt =
                |count| format!("person-{:.6}", key.hash("person", &name_key(person)).and(count).to_string());
            pseudonyms.extend(
                (0..).map(attempt).find(|name| taken.insert(name.clone())).map(|it| (person.clone(), it)),
            );
        }
        let changed = |name: &String| Some((name_key(name), identifier(&masker, name)?));
        // A judge's version is a hash of its prompt, which holds the guidelines.
        let is_scheme_masked = masker.would_mask(&study.scheme.wording);
        let of_rater = |name: &String| {
            let own = RaterName::parse(name);
            let version =
                own.version.filter(|_| is_scheme_masked).map(|it| key.hash("version", it).to_string());
            let new = RaterName { version: version.as_ref().map(|hash| &hash[..6]).or(own.version), ..own }
                .to_string();
            let new = identifier(&masker, &new).unwrap_or(new);
            (new != *name && name != ADJUDICATION && !people.contains(name)).then(|| (name_key(name), new))
        };
        let others =
            study.raters.iter().map(|rater| &rater.name).chain(study.panels.iter().map(|panel| &panel.name));
        let raters = others
            .filter_map(of_rater)
            .chain(pseudonyms.iter().map(|(name, new)| (name_key(name), new.clone())))
            .collect();
        let queues = study.queues.iter().filter_map(|queue| changed(&queue.name)).map(|(old, new)| {
            let short = format!("queue_{:.10}", key.hash("queue", &old).to_string());
            (old, if check_queue_name(&new).is_ok() { new } else { short })
        });
        let built_in = SchemeSource::find("default", "".as_ref())?.read()?;
        let fields = study
            .scheme
            .all_fields()
            .map(|field| &field.name)
            .chain(study.raters.iter().flat_map(|it| &it.fields));
        let fields = fields.filter(|name| built_in.field(name).is_none()).filter_map(changed).collect();
        let (raters, queues, fields): (HashMap<_, _>, HashMap<_, _>, HashMap<_, _>) =
            (raters, queues.collect(), fields);
        let renamed =
            Words::new(raters.keys().chain(queues.keys()).chain(fields.keys()).map(String::as_str))?;
        Ok(Self { key, masker, pseudonyms, raters, queues, fields, renamed })
    }

    /// A run's own id is a hash of its unmasked text, against which a reader could test a guess.
    pub fn run(&self, id: RunId) -> RunId {
        RunId(self.hash("run", id))
    }

    pub fn hash(&self, purpose: &str, value: impl ToString) -> Hash64 {
        self.key.hash(purpose, &value.to_string())
    }

    pub fn rater(&self, name: &str) -> String {
        self.raters.get(&name_key(name)).map_or(name, String::as_str).to_owned()
    }

    pub fn field(&self, name: &str) -> String {
        self.fields.get(&name_key(name)).map_or(name, String::as_str).to_owned()
    }

    /// A label may name a queue that this workspace lacks.
    pub fn queue(&self, name: &str) -> String {
        self.queues
            .get(&name_key(name))
            .cloned()
            .or_else(|| identifier(&self.masker, name))
            .unwrap_or(name.into())
    }

    /// Rewrites a query, a panel's formula or the like, so that it names the same raters, queues and fields.
    pub fn formula(&self, text: &str) -> String {
        let is_in_name = |letter: char| letter.is_alphanumeric() || "_/@".contains(letter);
        let rest = |text: &str| identifier(&self.masker, text).unwrap_or(text.into());
        let (mut written, mut done) = (String::new(), 0);
        for range in self.renamed.find(text) {
            let (before, key, after) =
                (&text[..range.start], name_key(&text[range.clone()]), &text[range.end..]);
            // A hyphen joins the parts of a name, but at the start of a word it negates a filter.
            let is_part = before.trim_end_matches('-').ends_with(is_in_name)
                || after.starts_with(|it| is_in_name(it) || it == '-');
            let tables = if before.ends_with("queue:") {
                [&self.queues; 3]
            } else {
                [&self.raters, &self.fields, &self.queues]
            };
            if let Some(new) = tables.iter().find_map(|table| table.get(&key)).filter(|_| !is_part) {
                written += &(rest(&text[done..range.start]) + new);
                done = range.end;
            }
        }
        written + &rest(&text[done..])
    }
}

/// The masked form of a name, if it has one. Names cannot hold a token's brackets.
fn identifier(masker: &RunMasker<'_>, name: &str) -> Option<String> {
    masker.would_mask(name).then(|| masker.text(name).replace(['[', ']'], ""))
}
