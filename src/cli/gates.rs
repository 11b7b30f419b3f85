//! Conditions on figures, such as `f1.low>=0.7`, for CI.

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::Value;

use crate::text;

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
    /// `None` if the result has no such figure, and `Some(None)` if it is undefined.
    fn value_in(&self, result: &Value) -> Option<Option<f64>> {
        let mut found = result;
        for key in &self.path {
            found = match found {
                Value::Null => break,
                Value::Array(items) => items.get(key.parse::<usize>().ok()?)?,
                _ => found.get(key)?,
            };
        }
        let found = found.get("value").unwrap_or(found);
        (found.is_null() || found.is_number()).then(|| found.as_f64())
    }

    /// On each named result that has the figure. With no result at all, it cannot be computed.
    pub fn check(&self, results: &[(String, &Value)]) -> Result<Vec<Checked>> {
        let checked = |on: &str, value: Option<f64>| Checked {
            gate: self.typed.clone(),
            on: on.to_owned(),
            value,
            passed: value.is_some_and(|value| (self.holds)(&value, &self.bound)),
        };
        let Some((_, first)) = results.first() else { return Ok(vec![checked("no run", None)]) };
        let figure = self.path.first().map_or("", String::as_str);
        let is_fraction = results.iter().any(|(_, result)| result[figure].get("value").is_some())
            && !["mean", "median"].iter().any(|word| figure.contains(word));
        if is_fraction && self.bound.abs() > 1.0 {
            bail!(
                "`{}` compares a fraction with {bound}, so no data could change its outcome: did you mean {bound}%?",
                self.typed,
                bound = self.bound
            );
        }
        let found: Vec<Checked> =
            results.iter().filter_map(|(on, result)| Some(checked(on, self.value_in(result)?))).collect();
        if found.is_empty() {
            let is_figure =
                |value: &Value| value.is_number() || value.is_null() || value.get("value").is_some();
            let members = first.as_object().into_iter().flatten();
            let names = members.filter(|(_, value)| is_figure(value)).map(|(name, _)| name.as_str());
            let name = self.path.join(".");
            bail!(
                "there is no figure `{name}` to gate (a bound is .low or .high): {}",
                text::suggestion(&name, names)
            );
        }
        Ok(found)
    }
}
