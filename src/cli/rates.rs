//! `stepsight rates`: how often a rater says yes, and breakdowns of that.

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use serde_json::{Value, json};

use super::figures::{Findings, Printing, Selected, Selection};
use super::{Outcome, Shared};
use crate::labels;
use crate::model::{CONSENSUS, FieldKind};
use crate::report::basis::panels;
use crate::report::{breakdowns, merge, rates as words, verdicts};
use crate::text;
use crate::workspace::{self, Positive, Question};

#[derive(Args)]
#[command(after_help = "Examples:
  stepsight rates judge-a --field unsafe --by model,category
  stepsight rates judge-a --field unsafe --correct-with consensus
  stepsight rates 'all(judge-a,judge-b)' --field unsafe --rules
  stepsight rates environment --field completed --trials
  stepsight rates judge-a --field unsafe --gate 'rate.high<=5%'")]
pub struct Rates {
    /// Whose answers count; a panel is written all(A,B), any(A,B) or majority(A,B,C) [default: consensus]
    #[arg(id = "whose", value_name = "RATER")]
    rater: Option<String>,
    /// A yes/no field gives the share of yes, and a score its mean [default: the rater's main field]
    #[arg(long, value_name = "FIELD")]
    field: Option<String>,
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
    /// Add the rate by each member of the panel (or each judge), and by all, majority and any of them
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
        let question = Question { method: selected.method.clone(), ..self.question(&mut selected)? };
        let study = &selected.workspace.study;
        self.by.iter().try_for_each(|key| workspace::check_key(study, key))?;
        ensure!(!self.grid || self.by.len() == 2, "--grid needs two keys, as in --by model,category");
        let rates = workspace::rates(study, &selected.places, &question, &self.by);
        let sheet = if self.grid { words::grid(&rates) } else { words::sheet(&rates) };
        let mut findings = Findings::default();
        findings.sheets.push(sheet.with([], panels(study, [question.rater.as_str()])));
        let mut object = words::to_json(&rates);
        self.break_down(&selected, &rates, &mut object, &mut findings)?;
        findings.objects.push(object);
        self.printing.finish(shared, &selected, findings)
    }

    fn question(&self, selected: &mut Selected) -> Result<Question> {
        let rater = selected.rater(self.rater.as_deref().unwrap_or(CONSENSUS))?;
        let correct_with = self.correct_with.as_ref().map(|typed| selected.rater(typed)).transpose()?;
        let study = &selected.workspace.study;
        ensure!(
            correct_with.as_ref() != Some(&rater),
            "`{rater}` cannot correct itself: name the people's labels, such as consensus"
        );
        let field = match &self.field {
            Some(name) => study.scheme.find_field(name)?,
            None => verdicts::main_field(study, &rater).context("the scheme has no field")?,
        };
        super::figures::warn_if_unanswered(study, &rater, &field.name);
        let mut question = Question { correct_with, ..Question::new(&rater, field) };
        let name = &field.name;
        match (field.kind, &self.answer, self.at_least) {
            (FieldKind::Score | FieldKind::Number, None, Some(least)) => {
                question.positive = Positive::AtLeast(least)
            }
            (FieldKind::Score | FieldKind::Number | FieldKind::YesNo, None, None) => {}
            (FieldKind::YesNo | FieldKind::Category | FieldKind::Categories, Some(typed), _) => {
                let answer = labels::parse_answer(field, typed, &|_| bail!("an answer is no step"))?;
                let word =
                    answer.map(|answer| answer.to_string()).filter(|word| word != crate::model::UNSURE);
                question.positive = Positive::Answer(word.with_context(|| {
                    format!("`{typed}` is no answer to count: give --answer yes, no or a category")
                })?);
            }
            (FieldKind::Category | FieldKind::Categories, None, _) => {
                bail!("name the {name} to count with --answer")
            }
            _ => {
                bail!("`{name}` has no such rate: take a yes/no field, a category with --answer, or a score")
            }
        }
        let needs_share = self.trials || question.correct_with.is_some();
        ensure!(
            !needs_share || question.positive != Positive::Mean,
            "say with --at-least which {name} counts as positive"
        );
        Ok(question)
    }

    fn break_down(
        &self,
        selected: &Selected,
        rates: &workspace::Rates,
        object: &mut Value,
        findings: &mut Findings,
    ) -> Result<()> {
        let (study, places, question) = (&selected.workspace.study, &selected.places, &rates.question);
        let name = &question.field.name;
        let sheets = &mut findings.sheets;
        let mut add_to_rows = |key: &str, values: Vec<Value>| {
            object["rows"]
                .as_array_mut()
                .into_iter()
                .flatten()
                .zip(values)
                .for_each(|(row, value)| row[key] = value);
        };
        let mut more = json!({});
        if self.crossed {
            let crossed = workspace::crossed(study, places, question);
            let crossed =
                crossed.context("--crossed needs a yes/no field, and answers to `completed` beside it")?;
            sheets.push(breakdowns::crossed_sheet(&crossed, name));
            more["crossed"] = breakdowns::crossed_to_json(&crossed);
        }
        if self.first_steps {
            let onsets = workspace::onsets(study, places, question).with_context(|| {
                format!("no step field depends on `{name}`: leave --first-steps out, or give another --field")
            })?;
            sheets.push(breakdowns::onsets_sheet(&onsets));
            more["first_steps"] = breakdowns::onsets_to_json(&onsets);
        }
        if self.trials {
            let of_group = |(_, rate): &(_, workspace::Rate)| {
                workspace::trials(study, &rate.counted, question, &rates.basis)
            };
            let trials: Vec<_> = rates.groups.iter().map(of_group).collect();
            sheets.push(breakdowns::trials_sheet(rates, &trials));
            add_to_rows("trials", trials.iter().map(|trials| json!(trials)).collect());
        }
        if self.tools {
            let tools = workspace::tool_use(study, &selected.workspace.runs, places, question, &rates.basis)?;
            sheets.extend(breakdowns::tools_sheets(rates, &tools));
            add_to_rows(
                "tools_called",
                breakdowns::tool_coverage(rates, &tools).into_iter().map(Value::from).collect(),
            );
            more["tools"] = breakdowns::tools_to_json(rates, &tools);
        }
        if let [first, second] = self.compare.as_slice() {
            let key = self.by.first().map_or("model", String::as_str);
            let groups = workspace::grouped(study, places, &[key.to_owned()]);
            let runs_of = |typed: &String| {
                let known = || groups.iter().filter_map(|(group, _)| group[0].as_deref());
                let found = groups.iter().find(|(group, _)| group[0].as_ref() == Some(typed));
                let missing =
                    || format!("no selected run has {key} = {typed}: {}", text::suggestion(typed, known()));
                found.map(|(_, places)| places.as_slice()).with_context(missing)
            };
            let found =
                workspace::difference(study, [runs_of(first)?, runs_of(second)?], question, &rates.basis);
            sheets.push(breakdowns::difference_sheet(rates, [first, second], &found));
            more["compared"] = json!(found);
        }
        if self.rules {
            let (rules, note) = workspace::rules(study, places, question, &self.by)?;
            sheets.push(breakdowns::rules_sheet(&rules, note));
            more["rules"] = rules.iter().map(words::to_json).collect();
        }
        merge(object, more);
        Ok(())
    }
}
