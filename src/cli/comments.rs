//! Runs `stepsight comments` and `stepsight reply`, with which people talk about a run.

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use itertools::Itertools;
use serde::Serialize;

use super::reveal::Reveal;
use super::shared::{Outcome, Shared};
use crate::config::Tone;
use crate::error::{Error, ErrorKind};
use crate::labels::{self, Comment};
use crate::model::{FieldKind, REPLIES, RunId, StepNumber, same_name};
use crate::report::{self, Block, section};
use crate::text;
use crate::workspace::Author;

#[derive(Args)]
#[command(after_help = "Example:\n  stepsight comments --where tag:flagged")]
pub struct Comments {
    /// Only the runs that match this query
    #[arg(long = "where", value_name = "QUERY", allow_hyphen_values = true)]
    query: Option<String>,
    #[command(flatten)]
    reveal: Reveal,
}

#[derive(Args)]
#[command(after_help = "Example:\n  stepsight reply 14bf 'A blocked attempt counts.' --to ben")]
pub struct Reply {
    /// An id, a unique prefix of one, or a unique name
    run: String,
    /// Your reply
    text: String,
    /// The person whose comment or flag you answer
    #[arg(long, value_name = "NAME")]
    to: Option<String>,
    /// Some words of that comment, if there are several
    #[arg(long, value_name = "TEXT")]
    about: Option<String>,
    #[command(flatten)]
    reveal: Reveal,
}

#[derive(Serialize)]
struct CommentJson<'a> {
    run: RunId,
    by: &'a str,
    step: Option<StepNumber>,
    flag: bool,
    text: &'a str,
    replies: Vec<ReplyJson<'a>>,
}

#[derive(Serialize)]
struct ReplyJson<'a> {
    by: &'a str,
    text: &'a str,
    time: &'a str,
}

fn json<'a>(run: RunId, comment: &Comment<'a>) -> CommentJson<'a> {
    let replies = comment
        .replies
        .iter()
        .map(|(by, reply)| ReplyJson { by, text: &reply.comment, time: &reply.time })
        .collect();
    CommentJson {
        run,
        by: comment.author,
        step: comment.step,
        flag: comment.is_flag,
        text: comment.text,
        replies,
    }
}

impl Comments {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let mut workspace = shared.open()?;
        let (mut indexes, scheme) =
            (shared.select_indexes(&mut workspace, self.query.as_deref())?, workspace.study().scheme.clone());
        indexes.retain(|index| !labels::comments(&workspace.study().runs[*index], &scheme).is_empty());
        let runs = self.reveal.runs(&mut workspace, shared, &indexes, |is_in_share| is_in_share)?;
        let (mut all, mut blocks) = (Vec::new(), Vec::new());
        for (run, comments) in runs
            .iter()
            .map(|run| (&run.summary, labels::comments(run, &scheme)))
            .filter(|(_, own)| !own.is_empty())
        {
            section(
                &mut blocks,
                Block::new(Tone::Heading, format!("{}  {}", run.id, text::one_line(&run.name, 100))),
            );
            blocks
                .extend(comments.iter().flat_map(|comment| report::comments::thread(comment, str::to_owned)));
            all.extend(comments.iter().map(|comment| json(run.id, comment)));
        }
        shared.print_each(&all, |output| output.blocks(&blocks))
    }
}

impl Reply {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        ensure!(!self.text.trim().is_empty(), "a reply needs some words");
        let (mut workspace, index) = shared.open_for_run(&self.run)?;
        let scheme = workspace.study().scheme.clone();
        let field = scheme.field(REPLIES).filter(|field| field.kind == FieldKind::Spans);
        let field =
            field.context("this scheme has a field of its own named `replies`, so it takes no replies")?;
        let run = &self.reveal.runs(&mut workspace, shared, &[index], |is_in_share| is_in_share)?[0];
        let (id, rater) = (run.summary.id, workspace.spelling(&shared.me()?).to_owned());
        let is_meant = |comment: &Comment<'_>| {
            let is_open_to_me = || comment.author != rater || !comment.replies.is_empty();
            self.to.as_ref().map_or_else(is_open_to_me, |name| same_name(name, comment.author))
                && self
                    .about
                    .as_ref()
                    .is_none_or(|words| text::fold(comment.text).contains(&text::fold(words)))
        };
        let found = labels::comments(run, &scheme).into_iter().filter(is_meant).collect_vec();
        let comment = match &found[..] {
            [only] => only,
            [] => bail!(Error::not_found(
                "the run has no such comment or flag",
                "`stepsight comments` lists them"
            )),
            several => {
                let listed = several
                    .iter()
                    .map(|own| format!("{}'s “{}”", own.author, text::one_line(own.text, 40)))
                    .join(", ");
                bail!(
                    Error::new(ErrorKind::Ambiguous, format!("the run has several comments: {listed}"))
                        .hint("choose one with --to or --about")
                )
            }
        };
        let own = workspace.label(id, &rater).and_then(|label| label.answers.get(REPLIES));
        let edits =
            vec![(REPLIES.to_owned(), labels::with_item(field, own, comment.reply(run, self.text.trim())?))];
        workspace.record(vec![(id, Author { rater, ..Author::default() }, edits)])?;
        let run = &Reveal::default().runs(&mut workspace, shared, &[index], |_| false)?[0];
        let comments = labels::comments(run, &scheme);
        let answered = comments
            .iter()
            .find(|own| (own.author, own.step, own.text) == (comment.author, comment.step, comment.text));
        let answered = answered.unwrap_or(comment);
        shared.print(&json(id, answered), |output| {
            output.blocks(&report::comments::thread(answered, str::to_owned))
        })
    }
}
