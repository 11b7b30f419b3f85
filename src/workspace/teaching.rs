//! Chooses runs as examples, for practice or as gold, and gives them back to the study.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::{Author, Workspace};
use crate::error::Error;
use crate::labels::{self, Edit};
use crate::model::{
    ADJUDICATION, Answer, RaterKind, RunId, RunIndex, TEACHING_DRAWN_BY, TEACHING_USE, TEACHING_WHY,
    Teaching, UNSURE,
};

pub struct Lesson {
    pub teaching: Teaching,
    /// With none, the run's consensus becomes its known answer.
    pub answers: Vec<Edit>,
    pub why: Option<String>,
}

impl Workspace {
    /// Writes all or nothing.
    pub fn teach_with(&mut self, lessons: Vec<(RunIndex, Lesson)>, person: &str) -> Result<()> {
        self.check_sees_answers(&Vec::from_iter(lessons.iter().map(|(index, _)| *index)), person)?;
        let label = |(index, lesson): (RunIndex, Lesson)| {
            Ok((self.study.runs[index].summary.id, key_author(person), self.key_edits(index, lesson)?))
        };
        let labels = lessons.into_iter().map(label).collect::<Result<_>>()?;
        self.record(labels)
    }

    /// The run counts again, with whatever adjudication it had before it was chosen.
    pub fn stop_teaching_with(&mut self, index: RunIndex, person: &str) -> Result<()> {
        self.check_sees_answers(&[index], person)?;
        let run = Arc::clone(&self.study.runs[index]);
        let message = format!("{} is no example, practice run or gold run", run.summary.name);
        let (_, key) =
            run.teaching().ok_or_else(|| Error::not_found(message, "`stepsight gold list` lists them"))?;
        let mut history = self.history(&run, person);
        history.retain(|entry| entry.rater == ADJUDICATION);
        let uses = history.iter().filter(|entry| entry.field == TEACHING_USE);
        let chosen = uses.rev().take_while(|entry| entry.value.is_some()).last().map(|entry| &entry.time);
        let before = |field: &String| {
            let last = history.iter().rfind(|entry| entry.field == field && Some(&entry.time) < chosen);
            (field.clone(), last.and_then(|entry| entry.answer(&run.summary)))
        };
        let fields = key.answers.keys().filter(|field| self.study.scheme.is_verdict(field));
        let restored = fields.map(before).collect();
        let cleared = Teaching::fields().map(|field| (field.name, None));
        // The restored answer must rest on all of the people's labels, which count again only after this.
        self.record(vec![(run.summary.id, key_author(person), cleared.into())])?;
        self.record(vec![(run.summary.id, key_author(person), restored)])
    }

    /// The queues that drew this run by chance. Where a queue took every run, nothing rests on chance.
    pub fn samples_with(&self, run: RunId) -> Vec<String> {
        let queues = self.study.queues.iter();
        let with_run =
            queues.filter(|queue| queue.sample().any(|drawn| drawn.run == run && drawn.chance < 1.0));
        with_run.map(|queue| queue.name.clone()).collect()
    }

    fn key_edits(&self, index: RunIndex, Lesson { teaching, answers, why }: Lesson) -> Result<Vec<Edit>> {
        let (run, scheme) = (&self.study.runs[index], &self.study.scheme);
        let mut edits = labels::with_implied(scheme, answers)?;
        if edits.is_empty() {
            let truth = run.consensus.iter().flat_map(|truth| &truth.answers);
            let asked = truth.filter(|(name, _)| {
                scheme.fields.iter().any(|field| field.name == **name && field.is_verdict())
            });
            edits.extend(asked.map(|(field, answer)| (field.clone(), Some(answer.clone()))));
        }
        let main = scheme
            .flagging_field()
            .or(scheme.fields.iter().find(|field| field.required))
            .map_or("", |field| &field.name);
        let given = edits.iter().find(|(field, _)| field == main).map(|(_, answer)| answer.as_ref());
        let known = given.unwrap_or_else(|| run.label(ADJUDICATION)?.answers.get(main));
        ensure!(
            known.is_some_and(|answer| *answer != Answer::word(UNSURE)),
            Error::usage(
                format!("the people have no clear answer to {main} for {}", run.summary.name),
                format!("give it, as in {main}=yes")
            )
        );
        edits.push((TEACHING_USE.to_owned(), Some(Answer::word(teaching.name()))));
        edits.push((TEACHING_DRAWN_BY.to_owned(), Answer::words(self.samples_with(run.summary.id))));
        edits.extend(why.map(|why| (TEACHING_WHY.to_owned(), Some(Answer::Word(why)))));
        Ok(edits)
    }
}

fn key_author(person: &str) -> Author {
    Author {
        rater: ADJUDICATION.to_owned(),
        kind: RaterKind::Panel,
        by: Some(person.to_owned()),
        ..Author::default()
    }
}
