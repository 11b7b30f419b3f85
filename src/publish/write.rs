//! Publishes a study: learns what is private, masks every part, and writes the files.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;

use super::card::{CANNOT_MASK, Card, CardOptions, DataFile};
use super::disguise::Disguise;
use super::folder::Draft;
use super::label_files::{write_final_labels, write_labels};
use super::learning::learn;
use super::run_file::{RunWriter, WrittenRun};
use super::scheme::{MaskedScheme, guidelines_page, mask_scheme};
use super::{features, key, people, queues, runs};
use crate::analysis::{Analysis, Method, Request};
use crate::error::Error;
use crate::export::published::{Manifest, SCHEME_FILE, entries_of, scheme_text};
use crate::ingest::exported::{MASKING_FILE, RUNS_FILE, VERSION};
use crate::labels::LabelBook;
use crate::model::{Panel, RatedRun, RunIndex, Study};
use crate::secrets::{Learned, MaskOptions, MaskedValue, Masker, PrivateKind};
use crate::workspace::{Runs, Workspace};

pub struct PublishOptions {
    pub to: PathBuf,
    /// The query that chose the runs.
    pub query: Option<String>,
    pub masking: MaskOptions,
    pub card: CardOptions,
    pub with_screenshots: bool,
    pub is_dry_run: bool,
}

#[derive(Default, Serialize)]
pub struct Published {
    pub runs: usize,
    pub labels: usize,
    pub final_labels: usize,
    pub screenshots: usize,
    pub screenshots_left_out: usize,
    /// Each person's pseudonym. This is for the publisher alone.
    pub people: BTreeMap<String, String>,
    #[serde(skip)]
    pub masked: Vec<MaskedValue>,
}

impl Published {
    /// For each kind: how many values were masked, and in how many places.
    pub fn masked_by_kind(&self) -> BTreeMap<PrivateKind, [usize; 2]> {
        let of_kind = |values: &[MaskedValue]| {
            (values[0].kind, [values.len(), values.iter().map(|it| it.places).sum()])
        };
        self.masked.chunk_by(|one, next| one.kind == next.kind).map(of_kind).collect()
    }
}

pub fn publish(workspace: &Workspace, chosen: &[RunIndex], mut options: PublishOptions) -> Result<Published> {
    let study = workspace.study();
    ensure!(!chosen.is_empty(), Error::usage("there is no run to publish", "import some, or widen --where"));
    let draft = Draft::start(&options.to, study, options.is_dry_run)?;
    let (key, people) = (key::token_key(workspace.folder())?, people::people(workspace));
    let names = std::mem::take(&mut options.masking.names);
    options.masking.names = people.iter().chain(&names).flat_map(|name| people::spellings(name)).collect();

    let wording = |version| Some((version, workspace.wording_of(version).ok()?));
    let wordings: BTreeMap<_, _> = workspace.kept_guidelines().into_iter().filter_map(wording).collect();
    let mut in_settings = Learned::default();
    let queries = study.queues.iter().map(|queue| &queue.query);
    wordings
        .values()
        .chain(queries)
        .chain([&scheme_text(&study.scheme)?])
        .for_each(|text| in_settings.read("", text));
    // A run that is left out may be the one that shows a value to be a secret.
    let (in_runs, ordinary) = learn(workspace, &study.runs_from(&[]), &options.masking.names)?;
    options.masking.ordinary = ordinary;
    let masker = Masker::new(key, in_runs.values().chain([&in_settings]), &options.masking)?;
    let disguise = Disguise::new(key, masker.for_settings(&in_settings), study, &people)?;
    let scheme = mask_scheme(&study.scheme, &wordings, &disguise)?;
    let panel = |panel: &Panel| {
        let own = study
            .resolve_panel(panel)
            .unwrap_or_else(|_| Panel::new(panel.quorum.clone(), panel.members.clone(), panel.missing));
        (disguise.rater(&panel.name), disguise.formula(&own.name))
    };
    let manifest = Manifest {
        stepsight_publication: VERSION,
        publisher: workspace.folder().publisher(),
        panels: study.panels.iter().map(panel).collect(),
        queues: queues::mask_queues(workspace, chosen, &disguise)?,
        guidelines: scheme.earlier.clone(),
        files: BTreeMap::new(),
    };

    let query_used = options.query.as_deref().map(|query| disguise.formula(query));
    let task_ids = runs::task_ids(chosen.iter().map(|index| &study.runs[*index].summary), &disguise);
    let writer = RunWriter {
        workspace,
        draft: &draft,
        masker: &masker,
        disguise: &disguise,
        learned: &in_runs,
        task_ids: &task_ids,
        versions: &scheme.versions,
        with_screenshots: options.with_screenshots,
    };
    let written = writer.write(chosen)?;
    let mut published = Published {
        runs: written.len(),
        screenshots: written.iter().map(|run| run.screenshots).sum(),
        screenshots_left_out: written.iter().map(|run| run.screenshots_left_out).sum(),
        people: disguise.pseudonyms,
        ..Published::default()
    };
    [&scheme.text, &serde_json::to_string(&manifest)?]
        .into_iter()
        .chain(&query_used)
        .for_each(|text| masker.count_in(text));
    published.masked = masker.into_masked();

    let masked = masked_study(&written, &scheme, &manifest);
    let (indexes, query) = (&masked.runs_from(&[]), &crate::search::parse("", &masked, "")?);
    let request = Request {
        study: &masked,
        indexes,
        query,
        words: "",
        by: &[],
        share: None,
        method: Method::default(),
    };
    let analysis = Analysis::new(request, &mut Runs::open(workspace.folder())?)?;
    let (labels, finals) = (write_labels(&draft, &masked, &written)?, write_final_labels(&draft, &analysis)?);
    (published.labels, published.final_labels) = (labels.rows, finals.rows);
    let runs = DataFile {
        name: "runs",
        path: RUNS_FILE,
        row: "a run with its steps; its meta and its calls' arguments are JSON",
        rows: published.runs,
        features: features::of_runs(),
    };
    let card = Card {
        options: &options.card,
        analysis: &analysis,
        files: &[runs, labels, finals].into_iter().filter(|file| file.rows > 0).collect::<Vec<_>>(),
        masked: &published.masked_by_kind(),
        query: query_used.as_deref(),
        has_kept: !options.masking.keep.is_empty(),
        screenshots: published.screenshots,
    };
    draft.write("README.md", |out| Ok(out.write_all(card.markdown().as_bytes())?))?;
    draft.write(SCHEME_FILE, |out| Ok(out.write_all(scheme.text.as_bytes())?))?;
    draft.write("guidelines.md", |out| Ok(out.write_all(guidelines_page(&scheme).as_bytes())?))?;
    let report = json!({"masked": published.masked, "cannot_mask": CANNOT_MASK});
    draft.write(MASKING_FILE, |out| Ok(writeln!(out, "{report:#}")?))?;
    draft.finish(manifest)?;
    Ok(published)
}

/// The study that an import of the folder will give.
fn masked_study(written: &[WrittenRun], scheme: &MaskedScheme, manifest: &Manifest) -> Study {
    let (scheme, sources) = (Arc::new(scheme.scheme.clone()), Arc::new(vec![PathBuf::from(RUNS_FILE)]));
    let rated = |WrittenRun { summary, labels, .. }: &WrittenRun| {
        let (mut book, whole) = (LabelBook::default(), summary.unpack());
        let by_rater = labels.chunk_by(|one, next| one.rater == next.rater);
        by_rater.flat_map(|rows| entries_of(rows, &whole)).for_each(|entry| book.add(entry));
        let mut run = RatedRun::new(summary.clone(), Arc::clone(&sources), 0);
        run.set_labels(book.labels(&whole, std::iter::empty(), &scheme), &scheme);
        Arc::new(run)
    };
    let panel = |(name, formula): &(String, String)| {
        Some(Panel { name: name.clone(), ..Panel::parse(formula)?.ok()? })
    };
    let mut study = Study {
        runs: written.par_iter().map(rated).collect::<Vec<_>>().into(),
        queues: manifest.queues.iter().cloned().map(Arc::new).collect(),
        panels: manifest.panels.iter().filter_map(panel).collect(),
        scheme,
        ..Study::default()
    };
    study.count_raters();
    study.update_panels(&study.runs_from(&[]));
    study
}
