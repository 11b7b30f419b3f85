//! Runs `stepsight publish`, which writes the study as a folder that is fit to share.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use itertools::Itertools;
use serde::Serialize;

use super::output::Output;
use super::shared::{Outcome, Shared};
use crate::publish::{CANNOT_MASK, CardOptions, PublishOptions, Published, publish};
use crate::secrets::{MaskOptions, MaskedValue, PrivateKind};
use crate::text::count;

#[derive(Args)]
#[command(after_help = "Example:\n  stepsight publish --to dataset --license cc-by-4.0")]
pub struct Publish {
    /// A new or empty folder, or one that `publish` wrote before
    #[arg(long, value_name = "FOLDER")]
    to: PathBuf,
    /// Only the runs that match
    #[arg(long = "where", value_name = "QUERY", allow_hyphen_values = true)]
    query: Option<String>,
    /// Copy the screenshots too; nothing in them is masked
    #[arg(long)]
    screenshots: bool,
    /// Mask this word or phrase too, such as a name or a host
    #[arg(long, value_name = "WORD")]
    mask: Vec<String>,
    /// Leave one value unmasked, or a kind: secret, email, phone, card, account, ssn, address, ip, home, name or image
    #[arg(long, value_name = "KIND|VALUE")]
    keep: Vec<String>,
    /// Print each masked value beside its token, to check them
    #[arg(long)]
    show_values: bool,
    /// Say what would be published and masked, and write no folder
    #[arg(long)]
    dry_run: bool,
    /// The card's title
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// The card's licence, as Hugging Face names it, such as cc-by-4.0
    #[arg(long, value_name = "NAME")]
    license: Option<String>,
    /// A line of credit for the card, in Markdown
    #[arg(long, value_name = "TEXT")]
    credit: Vec<String>,
}

#[derive(Serialize)]
struct Printed<'a> {
    to: String,
    dry_run: bool,
    #[serde(flatten)]
    published: &'a Published,
    masked: BTreeMap<PrivateKind, MaskedCount>,
    cannot_mask: &'a [&'a str],
    #[serde(skip_serializing_if = "Option::is_none")]
    values: Option<Vec<ShownValue<'a>>>,
}

#[derive(Serialize)]
struct MaskedCount {
    values: usize,
    places: usize,
}

#[derive(Serialize)]
struct ShownValue<'a> {
    #[serde(flatten)]
    masked: &'a MaskedValue,
    value: &'a str,
}

impl Publish {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let mut workspace = shared.open()?;
        let hits = shared.select(&mut workspace, self.query.as_deref().unwrap_or_default())?;
        let chosen: Vec<_> = hits.iter().map(|hit| hit.run).sorted().collect();
        let to = self.to.display().to_string();
        let options = PublishOptions {
            to: self.to,
            query: self.query.filter(|query| !query.trim().is_empty()),
            masking: MaskOptions {
                names: vec![shared.me()?, whoami::username()],
                words: self.mask,
                keep: self.keep,
                ..MaskOptions::default()
            },
            card: CardOptions { title: self.title, license: self.license, credits: self.credit },
            with_screenshots: self.screenshots,
            is_dry_run: self.dry_run,
        };
        let published = &publish(&workspace, &chosen, options)?;
        let counted =
            |(kind, [values, places]): (PrivateKind, [usize; 2])| (kind, MaskedCount { values, places });
        let shown = published.masked.iter().map(|masked| ShownValue { masked, value: &masked.value });
        let printed = Printed {
            to,
            dry_run: self.dry_run,
            published,
            masked: published.masked_by_kind().into_iter().map(counted).collect(),
            cannot_mask: &CANNOT_MASK,
            values: self.show_values.then(|| shown.collect()),
        };
        shared.print(&printed, |output| printed.print(output))
    }
}

impl Printed<'_> {
    fn print(&self, output: &mut Output) -> Result<()> {
        let Published { runs, labels, final_labels, screenshots, screenshots_left_out, people, .. } =
            self.published;
        let counts =
            [(runs, "run"), (labels, "label"), (final_labels, "final label"), (screenshots, "screenshot")];
        let counts =
            counts.iter().filter(|(number, _)| **number > 0).map(|(number, noun)| count(**number, noun));
        let verb = if self.dry_run { "would be written" } else { "written" };
        output.line(format_args!("{} {verb} to {}", counts.format(", "), self.to))?;
        if *screenshots_left_out > 0 {
            let why = if *screenshots > 0 {
                "their files were not found"
            } else {
                "--screenshots adds those that are here"
            };
            output.line(format_args!("{} left out; {why}.", count(*screenshots_left_out, "screenshot")))?;
        }
        output.line("")?;
        if let Some(values) = &self.values {
            let row = |it: &ShownValue<'_>| {
                vec![it.masked.token.clone(), it.masked.places.to_string(), it.value.into()]
            };
            output.table(&["token", "places", "value"], values.iter().map(row), None)?;
        } else if self.masked.is_empty() {
            output.line("Nothing was found to mask.")?;
        } else {
            let row = |(kind, it): (&PrivateKind, &MaskedCount)| {
                vec![kind.name().into(), it.values.to_string(), it.places.to_string(), kind.meaning().into()]
            };
            output.table(&["masked", "values", "places", ""], self.masked.iter().map(row), None)?;
            output.line("--show-values lists them, --keep leaves one as it is, and --mask adds a word.")?;
        }
        output.line("\nCheck the folder yourself for what masking cannot find:")?;
        self.cannot_mask.iter().try_for_each(|what| output.line(format_args!("  {what}")))?;
        if !people.is_empty() {
            let pairs = people.iter().map(|(name, pseudonym)| format!("{name} is {pseudonym}"));
            output.line(format_args!("\nNot in the folder: {}.", pairs.format(", ")))?;
        }
        Ok(())
    }
}
