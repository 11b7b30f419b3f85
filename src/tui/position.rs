//! Records where the user was, so that the next start resumes there.

use super::context::Sort;
use super::prelude::*;
use super::screen::COLUMNS;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Position {
    sources: Vec<PathBuf>,
    work: Work,
    hides_verdicts: bool,
    pub screen: String,
    pub run: Option<RunId>,
    pub query: String,
    pub history: Vec<String>,
    pub sort: Sort,
    pub theme: Option<String>,
    /// Each screen may remember one value under a key of its own.
    #[serde(flatten)]
    pub screens: Map<String, Value>,
}

impl Position {
    pub fn new(cx: &Context, theme: Option<String>, screens: Map<String, Value>) -> Self {
        Self {
            sources: cx.session.opened_paths.clone(),
            work: cx.session.settings.work.clone(),
            hides_verdicts: cx.session.settings.hides_verdicts,
            screen: cx.screen.0.to_owned(),
            run: cx.rated_in_view().map(|run| run.summary.id),
            query: cx.list.typed.clone(),
            history: cx.list.history.clone(),
            sort: cx.list.sort.clone(),
            theme,
            screens,
        }
    }

    /// Each set of paths and each piece of work has its own position. With neither, the last is resumed.
    pub fn read(workspace: &Workspace, user: &str, sources: Vec<PathBuf>, work: Option<Work>) -> Self {
        let mut last: Self = workspace.folder().read_position(user).unwrap_or_default();
        if sources.is_empty() && work.is_none() {
            if last.work.queue().is_some_and(|name| workspace.study().find_queue(name).is_err()) {
                last.work = Work::Browse;
            }
            return Self { sources, ..last };
        }
        let settings = last.settings().with_work(work.unwrap_or_default(), workspace.study());
        let fresh = Self { sources, work: settings.work, ..Self::default() };
        let mut before = workspace.folder().read_position(&fresh.own_key(user)).unwrap_or(fresh);
        // The choice of columns is a habit, like the theme, and so goes along to other paths and work.
        before.screens.extend(last.screens.remove_entry(COLUMNS));
        Self { hides_verdicts: settings.hides_verdicts, theme: last.theme, history: last.history, ..before }
    }

    /// Whether it can be shown before the rest of a large workspace is read.
    pub fn lies_in_first_runs(&self, workspace: &Workspace) -> bool {
        let in_view = workspace.study().runs_from(&self.sources);
        self.work == Work::Browse
            && ["", RUNS.0, INSPECT.0].contains(&self.screen.as_str())
            && self.query.is_empty()
            && self.sort == Sort::default()
            && in_view.iter().any(|index| self.run.is_none_or(|run| workspace.index_of(run) == Some(*index)))
    }

    pub fn write(&self, folder: &Folder, user: &str) -> Result<()> {
        folder.write_position(user, self)?;
        folder.write_position(&self.own_key(user), self)
    }

    /// The key names a file in the workspace, so its spelling must stay the same.
    fn own_key(&self, user: &str) -> String {
        let quoted = |text: &str| Value::from(text).to_string();
        let sources = self.sources.iter().map(|path| quoted(&path.to_string_lossy())).join(", ");
        let work = match &self.work {
            Work::Browse => "Browse".to_owned(),
            Work::Queue(name) => format!("Queue({})", quoted(name)),
            Work::Adjudication(Some(name)) => format!("Adjudication(Some({}))", quoted(name)),
            Work::Adjudication(None) => "Adjudication(None)".to_owned(),
        };
        format!("{user} [{sources}] {work}")
    }

    pub fn settings(&self) -> ViewSettings {
        let Self { sources, hides_verdicts, work, .. } = self.clone();
        ViewSettings { sources, hides_verdicts, work, ..ViewSettings::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_position_from_before_groups_keeps_its_order() {
        let stored =
            r#"{"screen": "Runs", "query": "curl", "sort": {"key": {"Rater": "ben"}, "reversed": true}}"#;
        let Position { query, sort, .. } = serde_json::from_str(stored).unwrap();
        assert_eq!((&*query, sort.key.name(), sort.reversed, &sort.group), ("curl", "ben", true, &None));
    }
}
