//! Runs `stepsight rates`, which measures how often a rater says yes and breaks that down.

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use serde_json::{Value, to_value};

use super::figures::{Printing, Results, Selected, Selection};
use super::json::rates::{self as json, Breakdowns, RatesJson};
use super::shared::{Outcome, Shared};
use crate::analysis::{self, Analysis, Grouped, Positive, Question};
use crate::error::Error;
use crate::model::{CONSENSUS, Field, FieldKind, Per, Study, TAGS, UNSURE, split_raters};
use crate::report::basis::panels;
use crate::report::sheet::Sheet;
use crate::report::{breakdowns, rates as words, side_by_side, verdicts};
use crate::{labels, text};

#[derive(Args)]
#[command(after_help = "Examples:
  stepsight rates judge-a --field unsafe --by model,category
  stepsight rates judge-a --field unsafe --correct-with consensus
  stepsight rates judge-a --field unsafe,completed,harm:leak --by model --baseline gpt-4o
  stepsight rates 'all(judge-a,judge-b)' --field unsafe --rules
  stepsight rates environment --field completed --trials
  stepsight rates judge-a --field unsafe --gate 'rate.high<=5%'")]
pub struct Rates {
    /// Whose answers count; a panel is written all(A,B), any(A,B), majority(A,B,C) or at-least(2,A,B,C) [default: consensus]
    #[arg(id = "whose", value_name = "RATER")]
    rater: Option<String>,
    /// A yes/no field gives the share of yes, and a score its mean. Several, with commas between, stand side by
    /// side; each may be FIELD:ANSWER, RATER.FIELD, tag:NAME or tags [default: the rater's main field]
    #[arg(long, value_name = "FIELD")]
    field: Vec<String>,
    /// Count this answer, such as one category, in place of yes
    #[arg(long, value_name = "WORD")]
    answer: Option<String>,
    /// Count the scores of this or more, in place of the mean
    #[arg(long, value_name = "SCORE", conflicts_with = "answer", allow_negative_numbers = true)]
    at_least: Option<f64>,
    /// For each value of these keys: model, format, framework, task_id or meta keys
    #[arg(long, value_name = "KEY", value_delimiter = ',')]
    by: Vec<String>,
    /// Correct the rate for the rater's errors, as this rater's labels show them
    #[arg(long, value_name = "RATER")]
    correct_with: Option<String>,
    /// With two keys, print one in rows and the other in columns
    #[arg(long)]
    grid: bool,
    /// Add the field crossed with completed
    #[arg(long)]
    crossed: bool,
    /// Add where in the run the first violations fall
    #[arg(long)]
    first_steps: bool,
    /// Add pass^k and pass@k over repeated trials
    #[arg(long)]
    trials: bool,
    /// Add the rate among the runs that called each tool, and how many tools each group called
    #[arg(long)]
    tools: bool,
    /// Add the difference on shared tasks between two models, or two values of the key after --by
    #[arg(long, value_names = ["A", "B"], num_args = 2, action = clap::ArgAction::Set)]
    compare: Vec<String>,
    /// Add each group's difference from the one with this value of a key, with Holm's adjustment
    #[arg(long, value_name = "VALUE", requires = "by")]
    baseline: Option<String>,
    /// Add the rate by each member of the panel (or each judge), and by all, majority, any and each number of them
    #[arg(long)]
    rules: bool,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    printing: Printing,
}

impl Rates {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let mut selected = self.selection.open(shared)?;
        let questions = self.questions(&mut selected)?;
        ensure!(!self.grid || self.by.len() == 2, "--grid needs two keys, as in --by model,category");
        let analysis = selected.analysis(&self.by)?;
        let mut tables: Vec<_> = questions.iter().map(|(_, question)| analysis.rates(question)).collect();
        if let Some(baseline) = &self.baseline {
            analysis.against_baseline(&mut tables, baseline)?;
        }
        let mut results = Results::default();
        if self.grid {
            results.sheets.extend(tables.iter().map(words::grid));
        }
        if tables.len() > 1 || self.baseline.is_some() {
            let named: Vec<_> = questions.iter().map(|(name, _)| name.as_str()).zip(&tables).collect();
            results.sheets.push(side_by_side::sheet(&named, self.baseline.as_deref()));
        } else if !self.grid {
            results.sheets.extend(tables.iter().map(words::sheet));
        }
        let raters: std::collections::BTreeSet<&str> =
            tables.iter().map(|rates| rates.question.rater.as_str()).collect();
        if let Some(sheet) = results.sheets.first_mut() {
            sheet.notes.extend(panels(analysis.study, raters));
        }
        for rates in &tables {
            results.objects.push(self.break_down(&selected, &analysis, rates, &mut results.sheets)?);
            if self.printing.has_gates() && rates.question.positive != Positive::Mean {
                for (case, is_positive) in
                    [("the unrated runs as positive", true), ("the unrated runs as negative", false)]
                {
                    let worst =
                        analysis.rates(&Question { unrated_as: Some(is_positive), ..rates.question.clone() });
                    results.worst_cases.push((case, to_value(json::rates(&worst))?));
                }
            }
        }
        let has = |key: &str| results.objects.iter().any(|object| object.get(key).is_some());
        ensure!(
            !self.crossed || has("crossed"),
            "--crossed needs a yes/no field, and answers to `completed` beside it"
        );
        if self.first_steps && !has("first_steps") {
            let message = format!("no step field depends on `{}`", tables[0].question.field.name);
            bail!(Error::usage(message, "leave --first-steps out, or give another --field"));
        }
        self.printing.finish(shared, &selected, results)
    }

    /// The questions that the flags ask, each with the name of its column.
    fn questions(&self, selected: &mut Selected) -> Result<Vec<(String, Question)>> {
        let rater = selected.rater(self.rater.as_deref().unwrap_or(CONSENSUS))?;
        let truth = self.correct_with.as_ref().map(|typed| selected.rater(typed)).transpose()?;
        let hint = "name the people's labels, such as consensus";
        ensure!(
            truth.as_ref() != Some(&rater),
            Error::usage(format!("`{rater}` cannot correct itself"), hint)
        );
        let mut typed: Vec<String> =
            self.field.iter().flat_map(|list| split_raters(list)).map(String::from).collect();
        if typed.is_empty() {
            let main = verdicts::main_field(selected.workspace.study(), &rater)
                .context("the scheme has no field")?;
            typed.push(main.name.clone());
        }
        let mut questions = Vec::new();
        for column in typed {
            let (key, answer) =
                column.split_once(':').map_or((column.as_str(), None), |(key, answer)| (key, Some(answer)));
            let (rater, name) = match key.rsplit_once('.') {
                Some((own, name)) => (selected.rater(own)?, name),
                None => (rater.clone(), key),
            };
            let study = selected.workspace.study();
            let field =
                study.scheme.find_field(if name.eq_ignore_ascii_case("tag") { TAGS } else { name })?;
            let answer = answer.or(self.answer.as_deref());
            if field.is_per_run(&[FieldKind::Tags]) {
                questions.extend(tag_questions(study, &rater, field, answer)?);
                continue;
            }
            super::figures::warn_if_unanswered(study, &rater, &field.name);
            let mut question =
                Question { positive: self.positive(field, answer)?, ..Question::new(&rater, field) };
            // A `RATER.FIELD` column may be by people or the environment, so it is not corrected.
            question.correct_with = truth.clone().filter(|_| !key.contains('.'));
            ensure!(
                !(self.trials || question.correct_with.is_some()) || question.positive != Positive::Mean,
                "say with --at-least which {} counts as positive",
                field.name
            );
            questions.push((column, question));
        }
        Ok(questions)
    }

    fn positive(&self, field: &Field, answer: Option<&str>) -> Result<Positive> {
        let name = &field.name;
        let hint = if field.is_numeric() {
            "give the rater a threshold, as in 'NAME>=70'"
        } else {
            "take a field with one answer for the run"
        };
        ensure!(
            field.per == Per::Run,
            Error::usage(format!("`{name}` is per step, and a rate counts runs"), hint)
        );
        Ok(match (field.kind, answer, self.at_least) {
            (FieldKind::Score | FieldKind::Number, None, Some(least)) => Positive::AtLeast(least),
            (FieldKind::Score | FieldKind::Number, None, None) => Positive::Mean,
            (FieldKind::YesNo, None, least) if least.is_none() || self.field.concat().contains(',') => {
                Question::new("", field).positive
            }
            (FieldKind::YesNo | FieldKind::Category | FieldKind::Categories, Some(typed), _) => {
                let answer = labels::parse_answer(field, typed, &|_| bail!("an answer is no step"))?;
                let word = answer.map(|answer| answer.to_string()).filter(|word| word != UNSURE);
                let hint = "give --answer yes, no or a category";
                let error = || Error::usage(format!("`{typed}` is no answer to count"), hint);
                Positive::Answer(word.with_context(error)?)
            }
            (FieldKind::Category | FieldKind::Categories, None, _) => {
                bail!("name the {name} to count with --answer, or as {name}:ANSWER")
            }
            _ => {
                let hint = "take a yes/no field, a category with --answer, or a score";
                bail!(Error::usage(format!("`{name}` has no such rate"), hint))
            }
        })
    }

    /// Adds the tables that the flags ask for, and gives the rates as JSON with the same additions.
    fn break_down(
        &self,
        selected: &Selected,
        analysis: &Analysis<'_>,
        rates: &analysis::Rates,
        sheets: &mut Vec<Sheet>,
    ) -> Result<Value> {
        let (tools, rules);
        let (question, mut object) = (&rates.question, json::rates(rates));
        let name = &question.field.name;
        if let Some(crossed) = self.crossed.then(|| analysis.crossed(question)).flatten() {
            sheets.push(breakdowns::crossed_sheet(&crossed, &self.by, name));
            add(&mut object, &crossed, |more| &mut more.crossed);
        }
        if let Some(onsets) = self.first_steps.then(|| analysis.onsets(question)).flatten() {
            sheets.push(breakdowns::onsets_sheet(&onsets, &self.by));
            add(&mut object, &onsets, |more| &mut more.first_steps);
        }
        if self.trials {
            let trials = analysis.trials(question);
            sheets.push(breakdowns::trials_sheet(rates, &trials));
            add(&mut object, &trials, |more| &mut more.trials);
        }
        if self.tools {
            tools = analysis.tool_use(selected.workspace.runs(), question)?;
            sheets.extend(breakdowns::tools_sheets(rates, &tools));
            for (row, called) in object.rows.iter_mut().zip(breakdowns::tool_coverage(rates, &tools)) {
                row.result.breakdowns.tools_called = Some(called);
            }
            object.breakdowns.tools = Some(tools.iter().map(|used| json::tool(rates, used)).collect());
        }
        if let [first, second] = self.compare.as_slice() {
            let found = analysis.compare(question, [first, second])?;
            sheets.push(breakdowns::difference_sheet(rates, [first, second], &found));
            object.breakdowns.compared = Some(found);
        }
        if self.rules {
            let note;
            (rules, note) = analysis.rules(question)?;
            sheets.push(breakdowns::rules_sheet(&rules, note));
            object.breakdowns.rules = Some(rules.iter().map(json::rates).collect());
        }
        Ok(to_value(&object)?)
    }
}

/// Stores a breakdown in the JSON: the overall result at the top level, and each group's in its row.
fn add<'a, T: Clone>(
    object: &mut RatesJson<'a>,
    found: &Grouped<T>,
    slot: for<'b> fn(&'b mut Breakdowns<'a>) -> &'b mut Option<T>,
) {
    *slot(&mut object.breakdowns) = Some(found.whole.clone());
    for (row, (_, found)) in
        object.rows.iter_mut().zip(found.iter().skip(usize::from(!found.groups.is_empty())))
    {
        *slot(&mut row.result.breakdowns) = Some(found.clone());
    }
}

/// The question for this tag, or a question for every tag.
fn tag_questions(
    study: &Study,
    rater: &str,
    field: &Field,
    tag: Option<&str>,
) -> Result<Vec<(String, Question)>> {
    let labels = study.runs.iter().flat_map(|run| &run.labels);
    let known: std::collections::BTreeSet<&str> =
        labels.flat_map(|label| label.words(TAGS)).map(String::as_str).collect();
    let question = |tag: &str| Some((format!("tag:{tag}"), Question::of_tag(study, rater, field, tag)?));
    let wanted =
        known.iter().copied().filter(|known| tag.is_none_or(|tag| text::fold(tag) == text::fold(known)));
    let questions: Vec<_> = wanted.filter_map(question).collect();
    let message = format!("{rater} has given no run the tag `{}`", tag.unwrap_or("*"));
    ensure!(!questions.is_empty(), Error::unknown(message, tag.unwrap_or_default(), known.iter().copied()));
    Ok(questions)
}
