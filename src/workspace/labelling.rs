//! Turns edits of labels into entries, and appends those to the label files.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;

use anyhow::{Result, bail, ensure};
use compact_str::CompactString;

use super::Workspace;
use super::author::{Author, Origin, Revision, now};
use crate::error::{Error, ErrorKind};
use crate::labels::{self, Edit, Entry};
use crate::model::{
    ADJUDICATION, Answer, Answers, CONSENSUS, Hash64, Hidden, RatedRun, RaterKind, RunId, RunIndex, TAGS,
    same_name,
};

/// The entries that one call writes, with the latest entry id and counters of each label that they touch.
struct Batch {
    writer: Hash64,
    time: CompactString,
    entries: Vec<Entry>,
    latest: HashMap<(RunId, CompactString), CompactString>,
    counters: HashMap<(RunId, CompactString, CompactString), u64>,
}

impl Batch {
    /// `entry` must arrive with the highest counter and the latest entry ids from the label book.
    fn push(&mut self, mut entry: Entry) -> Result<()> {
        entry.id = Entry::new_id(self.writer, getrandom::u64().map_err(anyhow::Error::msg)?);
        entry.time.clone_from(&self.time);
        if let Some(previous) = self.latest.insert((entry.run, entry.rater.clone()), entry.id.clone()) {
            entry.after = Some([previous].into());
        }
        // One call may set a field twice: blind, and as changed afterwards.
        let key = (entry.run, entry.rater.clone(), entry.field.clone());
        let counter = self.counters.entry(key).or_insert(entry.counter);
        *counter = counter.saturating_add(1);
        entry.counter = *counter;
        self.entries.push(entry);
        Ok(())
    }
}

impl Workspace {
    pub fn kind_of(&self, rater: &str) -> Option<RaterKind> {
        let known = self.study.raters.iter().find(|known| same_name(&known.name, rater));
        known.map(|known| known.kind).or((rater == ADJUDICATION).then_some(RaterKind::Panel))
    }

    pub fn check_author(&self, rater: &str, kind: RaterKind) -> Result<()> {
        ensure!(!rater.trim().is_empty(), Error::usage("a rater needs a name", "give one with --as"));
        let rename = "choose another name with --as";
        ensure!(
            !rater.eq_ignore_ascii_case(CONSENSUS),
            Error::usage(format!("`{CONSENSUS}` is computed from people's labels"), rename)
        );
        ensure!(
            self.study.panel(rater).is_none(),
            Error::usage(format!("`{rater}` is a panel, whose answers are computed"), "choose another name")
        );
        ensure!(
            rater == ADJUDICATION || !same_name(rater, ADJUDICATION),
            Error::usage(format!("`{ADJUDICATION}` is the rater of rulings"), rename)
        );
        let (known, kind) = (self.kind_of(rater).unwrap_or(kind).name(), kind.name());
        ensure!(
            known == kind,
            Error::usage(
                format!("`{rater}` is of the kind {known}, not {kind}, and a name has one kind"),
                "if that was a slip, `stepsight labels withdraw` takes its labels back"
            )
        );
        Ok(())
    }

    /// A name as the workspace spells it: `Ana` and `ana` are one rater.
    pub fn spelling<'a>(&'a self, name: &'a str) -> &'a str {
        self.study.spelling(self.book.spelling(name).unwrap_or(name))
    }

    /// Adds a person's tag to runs, or removes it. Returns the runs that changed.
    pub fn tag(
        &mut self,
        indexes: &[RunIndex],
        rater: &str,
        tag: &str,
        is_added: bool,
    ) -> Result<Vec<RunIndex>> {
        let tag = tag.trim();
        ensure!(
            !tag.is_empty() && !tag.contains([',', ';', '|']),
            "give one tag, without commas, semicolons or bars"
        );
        self.refresh_labels()?;
        let rater = self.spelling(rater);
        let edit = |index: &RunIndex| {
            let run = &self.study.runs[*index];
            let tags = run.label(rater).map_or(&[][..], |label| label.words(TAGS));
            let others = tags.iter().filter(|own| *own != tag).cloned();
            let edit = (TAGS.to_owned(), Answer::words(others.chain(is_added.then(|| tag.to_owned()))));
            let author = Author { rater: rater.to_owned(), ..Author::default() };
            let changes = tags.iter().any(|own| own == tag) != is_added;
            changes.then(|| (*index, (run.summary.id, author, vec![edit])))
        };
        let (changed, labels) = indexes.iter().filter_map(edit).unzip();
        self.record(labels).map(|()| changed)
    }

    /// As `Study::find_rater`, but also finds a rater whose runs have all been removed.
    pub fn find_author(&self, typed: &str) -> Result<String> {
        self.book.spelling(typed).map_or_else(|| self.study.find_rater(typed), Ok).map(str::to_owned)
    }

    /// Clears all of a rater's answers, also on runs that are not in the workspace, and returns the number of
    /// runs. The history keeps the answers.
    pub fn withdraw(&mut self, rater: &str) -> Result<usize> {
        let _lock = self.lock_and_refresh()?;
        let (mut batch, mut runs) = (self.batch()?, 0);
        for run in self.book.runs() {
            let own: Vec<&Entry> =
                self.book.history(run).iter().filter(|entry| same_name(&entry.rater, rater)).collect();
            if !labels::has_answer(&own) {
                continue;
            }
            runs += 1;
            // Different runs can share an id. A clearing entry must name the same run as those it clears.
            let mut by_target: BTreeMap<_, Vec<&Entry>> = BTreeMap::new();
            for entry in &own {
                let target = (entry.round, entry.run, entry.saw, entry.results, entry.source);
                by_target.entry(target).or_default().push(entry);
            }
            for entries in by_target.values() {
                batch.latest.clear();
                let after: BTreeSet<_> =
                    labels::latest(entries).into_iter().chain(labels::latest(&own)).collect();
                let fields = own.chunk_by(|one, next| one.field == next.field);
                let answered = fields.filter(|all| all.iter().any(|entry| entry.value.is_some()));
                for last in answered.filter_map(<[_]>::last) {
                    batch.push(Entry {
                        run: entries[0].run,
                        rater: last.rater.clone(),
                        kind: last.kind,
                        field: last.field.clone(),
                        counter: last.counter,
                        after: Some(after.iter().cloned().collect()),
                        saw: entries[0].saw,
                        results: entries[0].results,
                        family: entries[0].family,
                        source: entries[0].source,
                        round: entries[0].round,
                        origin: <&str>::from(Origin::Command).into(),
                        ..Entry::default()
                    })?;
                }
            }
        }
        self.write(batch).map(|()| runs)
    }

    /// Every entry for a run, oldest first, except those of raters who are hidden from this person.
    pub fn history(&self, run: &RatedRun, person: &str) -> Vec<Entry> {
        let round = self.due_round(run.summary.id, self.spelling(person));
        // A list of tags or marks repeats those of the rounds before.
        let is_list =
            |entry: &Entry| self.study.scheme.field(&entry.field).is_some_and(|field| field.has_items());
        let is_of_round = |entry: &Entry| entry.round == round && (round.is_first() || !is_list(entry));
        let lacks_known_answer = run.teaching().is_none()
            && self.run(run.summary.id).is_some_and(|whole| whole.teaching().is_some());
        let is_in_view =
            |field: &str| run.label(ADJUDICATION).is_some_and(|key| key.answers.contains_key(field));
        let is_shown = |entry: &&Entry| match run.hidden {
            _ if lacks_known_answer && entry.rater == ADJUDICATION && !is_in_view(&entry.field) => false,
            Hidden::Nothing => true,
            Hidden::Judges => entry.kind == RaterKind::Human || entry.rater == ADJUDICATION,
            Hidden::Verdicts | Hidden::VerdictsAndName => {
                same_name(&entry.rater, person) && is_of_round(entry)
            }
        };
        let mut entries: Vec<Entry> =
            self.book.entries_of(&run.summary).into_iter().filter(is_shown).cloned().collect();
        entries.sort_by(|one, other| (&one.time, one.counter).cmp(&(&other.time, other.counter)));
        entries
    }

    /// Replaces each rater's label by these answers, writing only what differs. Returns how many existing
    /// labels changed.
    pub fn replace_labels(
        &mut self,
        kind: RaterKind,
        verdicts: Vec<(RunId, String, Answers)>,
    ) -> Result<usize> {
        let mut replaced = 0;
        let label = |(run, rater, answers): (RunId, String, Answers)| {
            let earlier = self.label(run, &rater);
            let earlier = earlier.map(|label| label.answers.clone()).unwrap_or_default();
            let cleared = earlier.keys().filter(|field| !answers.contains_key(*field));
            let cleared = cleared.map(|field| (field.clone(), None));
            let changed = answers.iter().filter(|(field, answer)| earlier.get(*field) != Some(answer));
            let edits: Vec<Edit> =
                changed.map(|(field, answer)| (field.clone(), Some(answer.clone()))).chain(cleared).collect();
            replaced += usize::from(!earlier.is_empty() && !edits.is_empty());
            (run, Author { rater, kind, ..Author::default() }, edits)
        };
        let labels = verdicts.into_iter().map(label).collect();
        self.record(labels).map(|()| replaced)
    }

    /// Appends entries that were written elsewhere, or that repeat earlier ones. The next refresh reads them.
    pub fn append_entries(&self, entries: &[Entry]) -> Result<()> {
        if entries.is_empty() { Ok(()) } else { self.files.append(self.folder.writer()?, entries) }
    }

    /// Records edits of the labels as the study has them.
    pub fn record(&mut self, labels: Vec<(RunId, Author, Vec<Edit>)>) -> Result<()> {
        let revised = |(run, author, edits): (RunId, Author, Vec<Edit>)| {
            let label = self.label(run, &author.rater);
            let revisions = edits.into_iter().map(|edit| Revision::of(label, edit)).collect();
            (run, author, revisions)
        };
        let labels = labels.into_iter().map(revised).collect();
        self.revise(labels)
    }

    /// Returns once the revisions are on disk. It writes all or none, except that adjudications go last,
    /// since they rest on the other answers.
    pub fn revise(&mut self, labels: Vec<(RunId, Author, Vec<Revision>)>) -> Result<()> {
        let _lock = self.lock_and_refresh()?;
        labels.iter().try_for_each(|(_, author, _)| self.check_author(&author.rater, author.kind))?;
        // A judge's verdict has been paid for, and holds if its run is imported again.
        let typed = labels.iter().filter(|(_, author, _)| matches!(author.origin, Origin::Interface));
        if let Some(run) = self.removed_among(typed.map(|(run, ..)| *run))? {
            bail!("run {run} was removed from the workspace");
        }
        let (adjudications, others): (Vec<_>, Vec<_>) =
            labels.into_iter().partition(|(_, author, _)| author.rater == ADJUDICATION);
        let mut is_kept = false;
        for labels in [others, adjudications] {
            let mut batch = self.batch()?;
            for (run, author, revisions) in labels {
                let author = self.completed(run, author);
                if author.guidelines == Some(self.study.scheme.version)
                    && !std::mem::replace(&mut is_kept, true)
                {
                    self.folder.keep_guidelines()?;
                }
                let is_first = !batch.latest.contains_key(&(run, author.rater.as_str().into()));
                let edits = self.edits(run, &author, revisions, is_first)?;
                self.add_entries(run, &author, &edits, &mut batch)?;
            }
            self.write(batch)?;
        }
        Ok(())
    }

    /// Fills in what only the workspace knows: the name's spelling, the round and the guidelines.
    fn completed(&self, run: RunId, mut author: Author) -> Author {
        author.rater = self.spelling(&author.rater).to_owned();
        if matches!(author.origin, Origin::Import) {
            // An old table must not pass for a second reading.
            author.round = author.round.or(self.label(run, &author.rater).map(|label| label.round));
        } else if author.kind == RaterKind::Human || author.rater == ADJUDICATION {
            (author.round, author.guidelines) =
                (Some(self.due_round(run, &author.rater)), Some(self.study.scheme.version));
        }
        author
    }

    /// Locks out this user's other processes and reads what they wrote, so that new entries build on theirs.
    /// If the lock cannot be had, the entries merge like those of two different writers.
    fn lock_and_refresh(&mut self) -> Result<Option<File>> {
        let lock = self.files.lock(self.folder.writer()?).ok();
        self.refresh_labels().map(|_| lock)
    }

    fn batch(&self) -> Result<Batch> {
        Ok(Batch {
            writer: self.folder.writer()?,
            time: now(),
            entries: Vec::new(),
            latest: HashMap::new(),
            counters: HashMap::new(),
        })
    }

    fn write(&mut self, batch: Batch) -> Result<()> {
        if !batch.entries.is_empty() {
            self.files.append(batch.writer, &batch.entries)?;
            self.refresh_labels()?;
            self.renew_catalog_after(&batch.entries);
        }
        Ok(())
    }

    /// Rebases the revisions onto the label as it is now.
    fn edits(
        &self,
        run: RunId,
        author: &Author,
        revisions: Vec<Revision>,
        is_first: bool,
    ) -> Result<Vec<Edit>> {
        let (scheme, whole) = (&self.study.scheme, self.label(run, &author.rater));
        let label = whole.and_then(|label| label.in_round(author.round.unwrap_or_default()));
        let mut edits = Vec::new();
        for Revision { field, before, after } in revisions {
            let known = scheme.field(&field);
            let has_items = known.is_some_and(|field| field.has_items());
            let current = if has_items { whole } else { label }.and_then(|label| label.answers.get(&field));
            let recoded = known.zip(before.as_ref()).and_then(|(field, before)| field.recoded(before, run));
            let before = recoded.or(before);
            let is_unchanged = current == before.as_ref() || has_items;
            if matches!(author.origin, Origin::Undo) && !is_unchanged {
                let message = format!("{field} has been changed elsewhere since, and stays");
                bail!(Error::new(ErrorKind::Conflict, message));
            }
            let rebased =
                known.map(|field| labels::rebased(field, [before.as_ref(), after.as_ref()], current));
            edits.push((field, rebased.unwrap_or(after)));
        }
        // A new answer settles a conflict, and must not be mixed with what either side said.
        if is_first && edits.iter().any(|(field, _)| scheme.is_verdict(field)) {
            let tied = label.iter().flat_map(|label| &label.tied);
            let left: Vec<&String> =
                tied.filter(|field| edits.iter().all(|(own, _)| own != *field)).collect();
            edits.extend(left.into_iter().map(|field| (field.clone(), None)));
        }
        Ok(edits)
    }

    fn add_entries(&self, id: RunId, author: &Author, edits: &[Edit], batch: &mut Batch) -> Result<()> {
        let scheme = &self.study.scheme;
        let run = self.run(id);
        let mut own = run
            .map_or_else(|| self.book.history(id).iter().collect(), |run| self.book.entries_of(&run.summary));
        own.retain(|entry| entry.rater == author.rater);
        let round = author.round.unwrap_or_default();
        let reveals = author.blind && !self.stays_hidden(id, author) && {
            let mut label = self
                .label(id, &author.rater)
                .and_then(|label| label.in_round(round))
                .cloned()
                .unwrap_or_default();
            for (field, answer) in edits {
                label.answers.remove(field);
                label.answers.extend(answer.clone().map(|answer| (field.clone(), answer)));
            }
            labels::derive(&mut label.answers, scheme);
            scheme.is_complete(Some(&label))
        };
        let is_person = author.kind == RaterKind::Human || author.rater == ADJUDICATION;
        let signs = run.map(labels::identity_of).unwrap_or_default();
        let saw = author.saw.or(signs.saw);
        let common = Entry {
            run: id,
            rater: author.rater.as_str().into(),
            kind: author.kind,
            after: Some(labels::latest(&own)),
            saw,
            results: signs.results.filter(|_| saw == signs.saw),
            family: signs.family,
            source: signs.source,
            blind: author.blind,
            origin: <&str>::from(author.origin).into(),
            queue: author.queue.clone(),
            by: author.by.clone(),
            round,
            guidelines: author.guidelines,
            ..Entry::default()
        };
        for (index, (field, value)) in edits.iter().enumerate() {
            let is_ruling = author.rater == ADJUDICATION && scheme.is_verdict(field);
            batch.push(Entry {
                field: field.into(),
                value: value.clone(),
                counter: self.book.entry(id, &author.rater, field).map_or(0, |entry| entry.counter),
                asked: is_person && value.is_some() && scheme.fields.iter().any(|own| own.name == *field),
                seconds: author.seconds.filter(|_| index == 0),
                steps_seen: author.steps_seen.filter(|_| index == 0),
                reveals: reveals && index == 0,
                basis: is_ruling.then(|| labels::basis(run.map_or(&[], |run| &run.labels), scheme, field)),
                ..common.clone()
            })?;
        }
        Ok(())
    }
}
