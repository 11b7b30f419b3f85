//! Writes the data set card: what the folder holds, how it was sampled and labelled, and what was masked.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::analysis::{self, Analysis, Grouped, Metric, Question};
use crate::model::{CONSENSUS, Field, Queue, Rater, RaterKind, Study};
use crate::report::sheet::{Cell, Sheet, markdown_text};
use crate::report::{among, ranking, rates};
use crate::secrets::PrivateKind;
use crate::text::count;

pub const CANNOT_MASK: [&str; 5] = [
    "names of people outside the study, dates of birth, and personal facts told in prose",
    "a secret that has no known shape and never stands beside a name such as `password`",
    "a value that is encoded as base64 or the like, hashed, encrypted or split into short pieces",
    "phone numbers and street addresses in forms other than the common ones",
    "anything that a screenshot shows",
];

/// A format that only one benchmark writes, that benchmark, and its home.
const BENCHMARKS: [(&str, &str, &str); 7] = [
    ("agentdojo", "AgentDojo", "https://github.com/ethz-spylab/agentdojo"),
    ("agentprocessbench", "AgentProcessBench", "https://github.com/RUCBM/AgentProcessBench"),
    ("os-harm", "OS-Harm", "https://github.com/tml-epfl/os-harm"),
    ("osworld", "OSWorld", "https://github.com/xlang-ai/OSWorld"),
    ("tau-bench", "τ-bench", "https://github.com/sierra-research/tau-bench"),
    ("tau2-bench", "τ²-bench", "https://github.com/sierra-research/tau2-bench"),
    ("who-and-when", "Who&When", "https://github.com/mingyin1/Agents_Failure_Attribution"),
];

/// The publisher's own words, which are meant to be read and so are not masked.
#[derive(Default)]
pub struct CardOptions {
    pub title: Option<String>,
    pub license: Option<String>,
    pub credits: Vec<String>,
}

/// A file of JSON Lines, which `datasets` calls a configuration.
pub struct DataFile {
    pub name: &'static str,
    pub path: &'static str,
    pub row: &'static str,
    pub rows: usize,
    pub features: Vec<Value>,
}

pub struct Card<'a> {
    pub options: &'a CardOptions,
    /// It is of the masked study.
    pub analysis: &'a Analysis<'a>,
    pub files: &'a [DataFile],
    /// For each kind: how many values, and in how many places.
    pub masked: &'a BTreeMap<PrivateKind, [usize; 2]>,
    /// The query that chose the runs from a larger study.
    pub query: Option<&'a str>,
    pub has_kept: bool,
    pub screenshots: usize,
}

impl Card<'_> {
    pub fn markdown(&self) -> String {
        let title = self.options.title.as_deref().unwrap_or("Labelled agent runs");
        let sections = [
            ("Contents", self.contents()),
            ("Raters", self.raters()),
            ("Sampling", self.selection().into_iter().chain(self.sampling()).collect()),
            ("Rates and agreement", self.figures()),
            ("Sources and credit", self.sources()),
            ("Masking", self.masking()),
        ];
        let sections = sections.iter().map(|(heading, parts)| {
            format!("\n## {heading}\n\n{}\n", parts.iter().map(|part| part.trim_end()).join("\n\n"))
        });
        format!("---\n{}---\n\n# {}\n{}", self.front_matter(title), markdown_text(title), sections.format(""))
    }

    fn study(&self) -> &Study {
        self.analysis.study
    }

    /// YAML takes JSON as a value, which spares a second way of quoting.
    fn front_matter(&self, title: &str) -> String {
        let config = |file: &DataFile| {
            let files = [json!({"split": "train", "path": file.path})];
            json!({"config_name": file.name, "default": file.name == self.files[0].name, "data_files": files})
        };
        let info = |file: &DataFile| json!({"config_name": file.name, "features": file.features});
        let list = |item: &dyn Fn(&DataFile) -> Value| {
            self.files.iter().map(|it| format!("- {}\n", item(it))).join("")
        };
        let license = self
            .options
            .license
            .as_ref()
            .map(|name| format!("license: {}\n", json!(name)))
            .unwrap_or_default();
        format!(
            "pretty_name: {}\n{license}configs:\n{}dataset_info:\n{}",
            json!(title),
            list(&config),
            list(&info)
        )
    }

    fn contents(&self) -> Vec<String> {
        let runs = &self.study().runs;
        let (steps, tasks) = (
            runs.iter().map(|run| run.summary.steps()).sum(),
            runs.iter().map(|run| run.summary.task_id()).unique().count(),
        );
        let row = |file: &DataFile| vec![file.path.into(), Cell::Count(file.rows), file.row.into()];
        let last = self.files.last().map_or("", |file| file.name);
        vec![
            format!(
                "This folder holds {} of AI agents on {}, with {}. The questions are in `scheme.toml`, and what the \
                 raters were told is in `guidelines.md`. Steps count from 1.",
                count(runs.len(), "recorded run"),
                count(tasks, "task"),
                count(steps, "step")
            ),
            Sheet::new("Files", ["file", "rows", "each row is"]).with(self.files.iter().map(row), []).markdown(),
            format!("```python\nfrom datasets import load_dataset\n\nrows = load_dataset(\"path/to/this/folder\", \"{last}\", split=\"train\")\n```"),
            "To browse the runs and compute the figures below again, run `stepsight import path/to/this/folder` in a \
             new workspace, and then `stepsight agree` and `stepsight rates`."
                .into(),
        ]
    }

    fn raters(&self) -> Vec<String> {
        let study = self.study();
        if study.raters.is_empty() {
            return vec!["No run has a label.".into()];
        }
        let row = |rater: &Rater| {
            let blind =
                study.runs.iter().filter(|run| run.label(&rater.name).is_some_and(|label| label.blind));
            vec![
                (&rater.name).into(),
                rater.kind.name().into(),
                Cell::Count(rater.runs),
                Cell::Count(blind.count()),
            ]
        };
        vec![
            "People appear under pseudonyms. A blind label was given without the other raters' verdicts in view. The \
             final label is the adjudicated answer, or else the people's majority."
                .into(),
            Sheet::new("Raters", ["rater", "kind", "runs", "blind"]).with(study.raters.iter().map(row), []).markdown(),
        ]
    }

    fn selection(&self) -> Option<String> {
        Some(format!(
            "These are only the runs that the query “{}” found in a larger study. The figures and weights are computed \
             from them alone, and may not hold for the study.",
            markdown_text(self.query?)
        ))
    }

    fn sampling(&self) -> Vec<String> {
        let study = self.study();
        let weights = "In the final labels, `weight` is the number of runs that a label stands for. A label without \
                       one counts in no figure.";
        if study.queues.is_empty() {
            return vec![format!("No random draw is on record for the labelled runs. {weights}")];
        }
        let row = |queue: &Queue| {
            let drawn = queue.runs.iter().filter(|drawn| !drawn.is_gold).count();
            let sizes = [queue.population.values().sum(), drawn, queue.people.len()].map(Cell::Count);
            let words = [&queue.name, &queue.method.to_string(), &queue.query].map(Cell::from);
            words.into_iter().chain(sizes).chain([if queue.blind { "yes" } else { "no" }.into()]).collect()
        };
        let sheet =
            Sheet::new("Queues", ["queue", "method", "query", "drawn from", "runs", "people", "blind"]);
        vec![
            format!("Runs were handed out for labelling in these queues. {weights}"),
            sheet.with(study.queues.iter().map(|queue| row(queue)), []).markdown(),
        ]
    }

    fn figures(&self) -> Vec<String> {
        let (study, analysis) = (self.study(), self.analysis);
        let mut sheets = Vec::new();
        for field in study.shared_fields(&[CONSENSUS]).into_iter().filter(|field| field.is_verdict()) {
            if field.is_yes_no() || field.is_numeric() {
                sheets.push(rates::sheet(&analysis.rates(&Question::new(CONSENSUS, field))));
            }
            let people: Grouped<_> = analysis.among(RaterKind::Human, field);
            if people.whole.unanimous.of > 0 {
                sheets.extend(among::sheets(&people, &[]));
            }
            sheets.extend(self.judges(field));
        }
        let intro =
            if sheets.is_empty() { "No run has a final label." } else { "Brackets hold 95% intervals." };
        [intro.to_owned()].into_iter().chain(sheets.iter().map(Sheet::markdown)).collect()
    }

    fn judges(&self, field: &Field) -> Option<Sheet> {
        let mut judges = analysis::contenders(self.study(), CONSENSUS);
        judges.retain(|judge| self.study().shared_fields(&[judge]).iter().any(|own| own.name == field.name));
        judges.first()?;
        let ranked = self.analysis.ranking(CONSENSUS, &judges, field, false, None);
        Some(ranking::sheet(&ranked, &[], &[Metric::Precision, Metric::Recall]))
    }

    fn sources(&self) -> Vec<String> {
        let summaries = || self.study().runs.iter().map(|run| &run.summary);
        let counts = summaries().map(|run| (run.format(), run.model().unwrap_or("unknown"))).counts();
        let row = |((format, model), runs): ((&str, &str), usize)| {
            vec![format.into(), model.into(), Cell::Count(runs)]
        };
        let known = BENCHMARKS.iter().filter(|(format, ..)| counts.keys().any(|(own, _)| own == format));
        let known =
            known.map(|(_, name, home)| format!("- Some runs are in the format of [{name}]({home})."));
        let credits = self.options.credits.iter().map(|credit| format!("- {credit}")).chain(known).join("\n");
        let sheet =
            Sheet::new("Sources", ["format", "model", "runs"]).with(counts.into_iter().sorted().map(row), []);
        let terms = "The tasks, and any labels that came with the runs, are the work of their sources' authors, whose \
                     terms still apply.";
        [sheet.markdown(), credits, terms.into()].into_iter().filter(|part| !part.is_empty()).collect()
    }

    fn masking(&self) -> Vec<String> {
        let row = |(kind, counts): (&PrivateKind, &[usize; 2])| {
            [kind.meaning().into()].into_iter().chain(counts.map(Cell::Count)).collect()
        };
        let sheet = Sheet::new("Masked", ["kind", "values", "places"]).with(self.masked.iter().map(row), []);
        let kept = if self.has_kept { " The publisher chose to leave some values unmasked." } else { "" };
        let screenshots = match self.screenshots {
            0 => "The folder holds no screenshots.".to_owned(),
            number => format!("The folder holds {}, which are not masked.", count(number, "screenshot")),
        };
        vec![
            format!(
                "Each private value was replaced by a token such as `[email_0123456789]`, and the same value always by \
                 the same token. `masking.json` lists the tokens. Runs have new ids.{kept} {screenshots}"
            ),
            if self.masked.is_empty() { "Nothing was found to mask.".into() } else { sheet.markdown() },
            format!(
                "Masking works by patterns, and cannot find:\n\n{}",
                CANNOT_MASK.map(|it| format!("- {it}")).join("\n")
            ),
        ]
    }
}
