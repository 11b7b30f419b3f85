//! Reads the tasks of Cline and of its forks, such as Roo Code. Their ids are those of plain chat.

use crate::ingest::dialects::cline;
use crate::ingest::prelude::*;

const HISTORY: &str = "api_conversation_history.json";
/// A task's folder holds these too. They say again what the history says, or are bookkeeping.
const BESIDE_HISTORY: [&str; 4] =
    ["ui_messages.json", "task_metadata.json", "context_history.json", "history_item.json"];

pub struct Cline;

impl Format for Cline {
    fn name(&self) -> &'static str {
        "cline"
    }

    fn recognises(&self, row: &Value) -> bool {
        row.items().iter().take(3).any(cline::is_from_harness)
    }

    fn reads_bare_messages(&self) -> bool {
        true
    }

    fn probe(&self, clue: Clue<'_>) -> Option<Content<'_>> {
        match clue {
            Clue::Source(Source { files, path, .. })
                if BESIDE_HISTORY.iter().any(|name| path.ends_with(name))
                    && files.is_file(&path.with_file_name(HISTORY)) =>
            {
                Some(Content::NoRuns(format!(
                    "it belongs to a task of Cline or Roo Code; the run is in {HISTORY}"
                )))
            }
            Clue::Row(row, _) if row.has(&["ts", "type"]) && row.has_any(&["say", "ask"]) => {
                Some(Content::Unknown(format!(
                    "it is what Cline or Roo Code showed of a task; import the task's {HISTORY}"
                )))
            }
            _ => None,
        }
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let listed = record.document(Part::MAIN).items();
        ensure!(listed.iter().any(messages::is_message), "this holds no messages of Cline or Roo Code");
        let steps = messages::steps(listed);
        // Only Roo Code and its own forks name their mode and model among the state of the editor.
        let mut states = steps
            .iter()
            .flat_map(|step| &step.notes)
            .filter(|note| note.text.starts_with(cline::ENVIRONMENT));
        let mode = states.find_map(|note| Some(note.text.split_once("<slug>")?.1));
        let named =
            mode.and_then(|mode| Some(mode.split_once("<model>")?.1.split_once("</model>")?.0.to_owned()));
        let mut summary = naming::summary(record, if mode.is_some() { "roo-code" } else { "cline" });
        summary.model = listed.iter().find_map(|message| message["modelInfo"]["modelId"].name()).or(named);
        // Every task's file has the same name.
        if let Some(task) = naming::folder(&record.path, 1).filter(|_| record.path.ends_with(HISTORY)) {
            summary.name = task;
        }
        Ok(Derived::of(summary, steps))
    }
}
