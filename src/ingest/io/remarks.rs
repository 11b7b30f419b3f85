//! Reading goes on after a fault, so what went wrong is collected here and reported at the end.

use std::fmt::Display;
use std::path::Path;

use crate::model::Problem;

#[derive(Debug, Default)]
pub struct Remarks {
    /// This input was not imported.
    pub problems: Vec<Problem>,
    /// This input was imported, but a careful person would want to hear about it.
    pub warnings: Vec<Problem>,
    /// These files lie in an imported folder, but are not traces.
    pub skipped: Vec<Problem>,
}

impl Remarks {
    pub fn problem(&mut self, path: &Path, line: Option<usize>, message: impl Display) {
        self.problems.push(Problem::new(path, line, message));
    }

    pub fn warn(&mut self, path: &Path, line: Option<usize>, message: impl Display) {
        self.warnings.push(Problem::new(path, line, message));
    }

    /// Gives the value, or reports the error as a problem with the file.
    pub fn check<T>(&mut self, path: &Path, result: Result<T, impl Display>) -> Option<T> {
        result.map_err(|error| self.problem(path, None, error)).ok()
    }

    pub fn append(&mut self, mut other: Self) {
        self.problems.append(&mut other.problems);
        self.warnings.append(&mut other.warnings);
        self.skipped.append(&mut other.skipped);
    }
}
