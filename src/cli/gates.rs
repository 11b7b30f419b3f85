//! Parses and checks gates: conditions on figures, such as `f1.low>=0.7`, for CI.

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::Value;

use crate::error::Error;

#[derive(Clone, Debug)]
pub struct Gate {
    typed: String,
    /// Keys into a result's JSON.
    path: Vec<String>,
    holds: fn(&f64, &f64) -> bool,
    bound: f64,
}

#[derive(Serialize)]
pub struct Checked {
    pub gate: String,
    pub on: String,
    /// `None` where it cannot be computed, which fails the gate.
    pub value: Option<f64>,
    pub passed: bool,
    /// What a reader needs beyond the value to see why it failed.
    pub reason: Option<String>,
}

/// A result's name, what is assumed of its unanswered runs, and the result under that assumption.
type WorstCase<'a> = (String, &'static str, &'a Value);

/// What a gate's keys lead to.
struct Found<'a> {
    value: Option<f64>,
    /// Whether the value is an estimate with an interval, as opposed to a count.
    is_figure: bool,
    population: &'a Value,
    /// Why it is undefined.
    why: Option<&'a str>,
}

impl std::str::FromStr for Gate {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let tests: [fn(&f64, &f64) -> bool; 5] = [f64::ge, f64::le, f64::gt, f64::lt, f64::eq];
        let read = |(sign, holds)| {
            let (name, bound) = typed.split_once::<&str>(sign)?;
            let bound = bound.trim_start_matches('=').trim();
            let (digits, scale) = bound.strip_suffix('%').map_or((bound, 1.0), |digits| (digits, 100.0));
            let bound = digits.parse::<f64>().ok().filter(|bound| bound.is_finite())? / scale;
            let path = name.trim().split('.').map(str::to_lowercase).collect();
            Some(Self { typed: typed.to_owned(), path, holds, bound })
        };
        [">=", "<=", ">", "<", "="].into_iter().zip(tests).find_map(read).ok_or_else(|| {
            "write a figure, a comparison and a number, in quotes, as in 'f1.low>=0.7'".to_owned()
        })
    }
}

impl Gate {
    /// `None` if the result has no such figure.
    fn read<'a>(&self, result: &'a Value) -> Option<Found<'a>> {
        let (mut found, mut population, mut why, mut is_figure) = (result, &Value::Null, None, false);
        for key in &self.path {
            population =
                found.get(format!("{key}_population")).or(found.get("population")).unwrap_or(population);
            why = found["undefined"][key].as_str().or(why);
            found = match found {
                Value::Null => break,
                Value::Array(items) => items.get(key.parse::<usize>().ok()?)?,
                _ => found.get(key)?,
            };
            is_figure |= found.is_null() || found.get("value").is_some();
        }
        let found = found.get("value").unwrap_or(found);
        let value = found.as_f64();
        (found.is_null() || found.is_number()).then_some(Found { value, is_figure, population, why })
    }

    fn checked(&self, on: &str, value: Option<f64>, reason: Option<String>) -> Checked {
        let passed = reason.is_none() && value.is_some_and(|value| (self.holds)(&value, &self.bound));
        Checked { gate: self.typed.clone(), on: on.to_owned(), value, passed, reason }
    }

    /// To pass, a figure must cover all selected runs, and hold whichever way the unanswered runs go.
    fn check_one(&self, on: &str, found: &Found<'_>, worst_cases: &[WorstCase<'_>]) -> Checked {
        if found.value.is_none() {
            return self.checked(on, None, found.why.map(|why| format!("as {why}")));
        }
        let checked = self.checked(on, found.value, None);
        if !(found.is_figure && checked.passed) {
            return checked;
        }
        if let Some(unreached @ 1..) = found.population["unreached"].as_u64() {
            let name = found.population["name"].as_str().unwrap_or_default();
            let reason =
                format!("but only for {name}: rate the other {unreached}, or leave them out with --where");
            return self.checked(on, found.value, Some(reason));
        }
        let fails = |(_, case, result): &WorstCase<'_>| {
            let worst = self.read(result)?.value;
            (!self.checked(on, worst, None).passed)
                .then(|| self.checked(on, worst, Some(format!("with {case}"))))
        };
        worst_cases.iter().filter(|(other, ..)| other == on).find_map(fails).unwrap_or(checked)
    }

    /// Checks each named result that has the figure. With no results at all, the gate fails.
    pub fn check(&self, results: &[(String, &Value)], worst_cases: &[WorstCase<'_>]) -> Result<Vec<Checked>> {
        let Some((_, first)) = results.first() else { return Ok(vec![self.checked("no run", None, None)]) };
        let mut keys = self.path.iter().filter(|key| !["low", "high", "value"].contains(&key.as_str()));
        let pointer: String = keys.clone().map(|key| format!("/{key}")).collect();
        let is_fraction =
            results.iter().any(|(_, result)| result.pointer(&format!("{pointer}/value")).is_some())
                && !keys.any(|key| ["mean", "median", "changes"].iter().any(|word| key.contains(word)));
        if is_fraction && self.bound.abs() > 1.0 {
            bail!(
                "`{}` compares a fraction with {bound}, so no data could change its outcome: did you mean {bound}%?",
                self.typed,
                bound = self.bound
            );
        }
        let found: Vec<Checked> = results
            .iter()
            .filter_map(|(on, result)| Some(self.check_one(on, &self.read(result)?, worst_cases)))
            .collect();
        if found.is_empty() {
            let is_figure =
                |value: &Value| value.is_number() || value.is_null() || value.get("value").is_some();
            let members = first.as_object().into_iter().flatten();
            let names = members.filter(|(_, value)| is_figure(value)).map(|(name, _)| name.as_str());
            let name = self.path.join(".");
            let message = format!("there is no figure `{name}` to gate (a bound is .low or .high)");
            bail!(Error::unknown(message, &name, names));
        }
        Ok(found)
    }
}
