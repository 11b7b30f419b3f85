//! `stepsight agree`: raters against a reference, in pairs, or among themselves.

use anyhow::{Result, bail, ensure};
use clap::Args;
use serde_json::{Value, json};

use super::figures::{Findings, Form, Printing, Selected, Selection};
use super::{Outcome, Shared};
use crate::config::Tone;
use crate::model::{CONSENSUS, Field, FieldKind, RaterKind, Study};
use crate::report::basis::panels;
use crate::report::rates::{group_to_json, value_name};
use crate::report::{Block, agreement as words, leaderboard as tables, merge};
use crate::workspace::{self, Agreement, Group};

#[derive(Args)]
#[command(after_help = "Examples:
  stepsight agree                                  every judge against the people, best first
  stepsight agree human gpt-5.2 --field has_error --by model
  stepsight agree consensus 'any(judge-a,judge-b)' --field unsafe --gate 'f1.low>=0.7'
  stepsight agree --among human --field unsafe
  stepsight agree --paired --field unsafe")]
pub struct Agree {
    /// The rater taken as the truth [default: consensus, the humans' majority]
    reference: Option<String>,
    /// The raters that are measured; a panel is written all(A,B), any(A,B) or majority(A,B,C) [default: every judge]
    #[arg(value_name = "CANDIDATE")]
    candidates: Vec<String>,
    /// [default: every field that both have answered]
    #[arg(long, value_name = "FIELD")]
    field: Option<String>,
    /// Also for each value of these keys: model, format, framework, task_id or meta keys
    #[arg(long, value_name = "KEY", value_delimiter = ',')]
    by: Vec<String>,
    /// Agreement among all raters of a kind, such as human, on the runs that two or more rated
    #[arg(long, value_name = "KIND", conflicts_with_all = ["reference", "paired", "score", "count_failed"])]
    among: Option<RaterKind>,
    /// Compare the candidates in pairs: the difference in F1, and McNemar's test
    #[arg(long, conflicts_with = "score")]
    paired: bool,
    /// Measure this score of the candidates against the reference's yes or no: AUC, and each threshold
    #[arg(long, value_name = "FIELD")]
    score: Option<String>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    printing: Printing,
}

/// All selected runs, or a group of them.
struct Part {
    group: Option<Group>,
    places: Vec<usize>,
}

struct Comparing<'a> {
    selected: &'a Selected,
    study: &'a Study,
    keys: &'a [String],
    /// The whole comes first.
    parts: Vec<Part>,
    findings: Findings,
}

impl Agree {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let mut selected = self.selection.open(shared)?;
        let reference = selected.rater(self.reference.as_deref().unwrap_or(CONSENSUS))?;
        let named: Vec<String> =
            self.candidates.iter().map(|typed| selected.rater(typed)).collect::<Result<_>>()?;
        let study = &selected.workspace.study;
        if named.is_empty()
            && study.raters.iter().any(|rater| rater.name == reference && rater.kind == RaterKind::Judge)
        {
            super::output::tell(format_args!(
                "note: {reference} is taken as the truth here; `agree consensus {reference}` scores it"
            ));
        }
        if let (Some(field), None) = (&self.field, self.among) {
            named
                .iter()
                .chain([&reference])
                .for_each(|rater| super::figures::warn_if_unanswered(study, rater, field));
        }
        let mut comparing = Comparing::new(&selected, &self.by)?;
        match self.among {
            Some(kind) => self.among(kind, &mut comparing)?,
            None => self.against(&reference, &named, self.printing.form(shared), &mut comparing)?,
        }
        self.printing.finish(shared, &selected, comparing.findings)
    }

    fn fields<'a>(&self, study: &'a Study, answered: Vec<&'a Field>) -> Result<Vec<&'a Field>> {
        let Some(name) = &self.field else { return Ok(answered) };
        let field = study.scheme.find_field(name)?;
        ensure!(
            field.is_measurable(),
            "`{}` is free text, so there is no agreement to measure: give another --field",
            field.name
        );
        Ok(vec![field])
    }

    fn among(&self, kind: RaterKind, comparing: &mut Comparing<'_>) -> Result<()> {
        let study = comparing.study;
        let answering = |field: &Field| {
            study
                .raters
                .iter()
                .filter(|rater| rater.kind == kind && rater.fields.contains(&field.name))
                .count()
        };
        let shared = study.scheme.all_fields().filter(|field| field.is_measurable() && answering(field) > 1);
        let fields = self.fields(study, shared.collect())?;
        ensure!(
            !fields.is_empty(),
            "no two {} raters have answered the same field: `stepsight raters` lists their fields",
            kind.name()
        );
        fields.into_iter().for_each(|field| comparing.among(kind, field));
        Ok(())
    }

    fn against(
        &self,
        reference: &str,
        named: &[String],
        form: Form,
        comparing: &mut Comparing<'_>,
    ) -> Result<()> {
        let study = comparing.study;
        let candidates = match named {
            [] => workspace::contenders(study, reference),
            named => named.iter().map(String::as_str).collect(),
        };
        ensure!(
            !candidates.is_empty(),
            "there is no judge here: import verdicts, or name two raters (`stepsight raters` lists them)"
        );
        let score = self.score.as_ref().map(|name| study.scheme.find_field(name)).transpose()?;
        let needs_yes_no = self.paired || score.is_some();
        let mut fields = self.fields(study, study.shared_fields(&[reference]))?;
        fields.retain(|field| !needs_yes_no || field.kind == FieldKind::YesNo);
        ensure!(
            !needs_yes_no || !fields.is_empty(),
            "--paired and --score need a yes/no field that `{reference}` has answered"
        );
        for field in fields.into_iter().take(if score.is_some() { 1 } else { usize::MAX }) {
            let answers = |candidate: &&str| {
                study.shared_fields(&[candidate]).iter().any(|own| own.name == score.unwrap_or(field).name)
            };
            let judges: Vec<&str> =
                candidates.iter().copied().filter(|name| self.field.is_some() || answers(name)).collect();
            match score {
                _ if judges.is_empty() => continue,
                Some(score) => {
                    judges.iter().try_for_each(|judge| comparing.sweep([reference, judge], [field, score]))?
                }
                None if self.paired => comparing.paired(reference, &judges, field),
                None => comparing.rank(reference, &judges, field, form, named.len() == 1),
            }
        }
        if comparing.findings.objects.is_empty() {
            ensure!(
                !self.paired,
                "--paired needs two candidates that have answered the field: `stepsight raters` lists them"
            );
            bail!(
                "`{reference}` has answered no field that {} has: label some runs first",
                candidates.join(" or ")
            );
        }
        let notes = panels(study, candidates.into_iter().chain([reference]));
        let Findings { sheets, blocks, .. } = &mut comparing.findings;
        match sheets.first_mut() {
            Some(sheet) => sheet.notes.extend(notes),
            None => blocks.extend(notes.iter().map(|note| Block::new(Tone::Text, format!("Note: {note}")))),
        }
        Ok(())
    }
}

impl<'a> Comparing<'a> {
    fn new(selected: &'a Selected, keys: &'a [String]) -> Result<Self> {
        let study = &selected.workspace.study;
        keys.iter().try_for_each(|key| workspace::check_key(study, key))?;
        let mut parts = vec![Part { group: None, places: selected.places.clone() }];
        if !keys.is_empty() {
            let groups = workspace::grouped(study, &selected.places, keys);
            parts.extend(groups.into_iter().map(|(group, places)| Part { group: Some(group), places }));
        }
        Ok(Self { selected, study, keys, parts, findings: Findings::default() })
    }

    /// `, model = gpt-4o`, or nothing for the whole.
    fn suffix(&self, part: &Part) -> String {
        let values = self.keys.iter().zip(part.group.iter().flatten());
        values.map(|(key, value)| format!(", {key} = {}", value_name(value))).collect()
    }

    /// The whole's object, with those of the groups as its `rows`.
    fn nested<'b>(&self, objects: impl Iterator<Item = (&'b Part, Value)>) -> Value {
        let mut whole = Value::Null;
        let mut rows = Vec::new();
        for (part, mut object) in objects {
            let Some(group) = &part.group else {
                whole = object;
                continue;
            };
            object["group"] = group_to_json(self.keys, group);
            rows.push(object);
        }
        if !self.keys.is_empty() {
            whole["rows"] = rows.into();
        }
        whole
    }

    fn rank(&mut self, reference: &str, judges: &[&str], field: &Field, form: Form, is_alone: bool) {
        let Selected { places, method, .. } = self.selected;
        let board = workspace::leaderboard(self.study, places, reference, judges, field, method);
        let mut rows: Vec<(String, Agreement)> = Vec::new();
        for whole in &board.rows {
            let measure = |part: &'_ Part| match part.group {
                None => whole.clone(),
                Some(_) => workspace::agreement_on(
                    self.study,
                    &part.places,
                    [reference, &whole.candidate],
                    field,
                    &whole.basis,
                ),
            };
            let mut found: Vec<(&Part, Agreement)> =
                self.parts.iter().map(|part| (part, measure(part))).collect();
            found.retain(|(part, found)| part.group.is_none() || found.n() + found.missing() > 0);
            let mut object = self.nested(found.iter().map(|(part, found)| (*part, words::to_json(found))));
            object["ceiling"] = board.ceiling.as_ref().map(tables::among_to_json).into();
            self.findings.objects.push(object);
            rows.extend(found.into_iter().map(|(part, found)| (self.suffix(part), found)));
        }
        if is_alone && form == Form::Table {
            for (suffix, found) in &rows {
                self.findings
                    .blocks
                    .extend([Block::default()].into_iter().chain(words::blocks(found, suffix)));
            }
            let ceiling = board.ceiling.iter().map(|among| Block::new(Tone::Text, tables::ceiling(among)));
            return self.findings.blocks.extend(ceiling);
        }
        let rows: Vec<_> =
            rows.iter().map(|(suffix, found)| (format!("{}{suffix}", found.candidate), found)).collect();
        let all = rows.iter().take(1).flat_map(|(_, found)| &found.measures).map(|measure| measure.key);
        let keys: Vec<&str> = all.filter(|_| form != Form::Table).collect();
        self.findings.sheets.push(tables::table(&rows, &keys).with([], tables::notes(&board)));
        if is_alone {
            self.findings.sheets.extend(board.rows.iter().filter_map(words::per_class));
        }
    }

    fn among(&mut self, kind: RaterKind, field: &Field) {
        let measure =
            |part: &Part| workspace::among(self.study, &part.places, kind, field, &self.selected.method);
        let found: Vec<_> = self.parts.iter().map(|part| (part, measure(part))).collect();
        let mut object = self.nested(found.iter().map(|(part, among)| (*part, tables::among_to_json(among))));
        object["pairs"] = tables::pairs_to_json(&found[0].1);
        let named: Vec<_> =
            found.iter().map(|(part, among)| (format!("all{}", self.suffix(part)), among)).collect();
        self.findings.sheets.extend(tables::among_sheets(&named));
        self.findings.objects.push(object);
    }

    fn paired(&mut self, reference: &str, judges: &[&str], field: &Field) {
        let measure = |part: &Part| {
            workspace::paired(self.study, &part.places, reference, judges, field, &self.selected.method)
        };
        let found: Vec<_> = self.parts.iter().map(|part| (part, measure(part))).collect();
        for at in 0..found[0].1.len() {
            let mut object = json!({"reference": reference, "field": field.name});
            merge(
                &mut object,
                self.nested(found.iter().map(|(part, pairs)| (*part, tables::paired_to_json(&pairs[at])))),
            );
            self.findings.objects.push(object);
        }
        for (part, pairs) in found.iter().filter(|(_, pairs)| !pairs.is_empty()) {
            let against = format!("{reference}{}", self.suffix(part));
            self.findings.sheets.push(tables::paired_sheet(pairs, &field.name, &against));
        }
    }

    fn sweep(
        &mut self,
        raters @ [reference, judge]: [&str; 2],
        fields @ [field, score]: [&Field; 2],
    ) -> Result<()> {
        ensure!(
            matches!(score.kind, FieldKind::Score | FieldKind::Number),
            "`{}` is no score or number: give --score another field",
            score.name
        );
        let measure =
            |part: &Part| workspace::sweep(self.study, &part.places, raters, fields, &self.selected.method);
        let found: Vec<_> = self.parts.iter().map(|part| (part, measure(part))).collect();
        let mut object =
            json!({"reference": reference, "candidate": judge, "field": field.name, "score": score.name});
        merge(
            &mut object,
            self.nested(found.iter().map(|(part, sweep)| (*part, tables::sweep_to_json(sweep)))),
        );
        self.findings.objects.push(object);
        for (part, sweep) in &found {
            let title = format!(
                "{} by {judge}, against {} by {reference}{}",
                score.name,
                field.name,
                self.suffix(part)
            );
            self.findings.sheets.push(tables::sweep_sheet(sweep, title));
        }
        Ok(())
    }
}
