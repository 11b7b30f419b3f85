//! Words a team's standing as lines of counts, for the Team screen and the command alike.

use super::numbers;
use crate::analysis::{Grades, Person, QueueStanding, RunSet, Team};
use crate::config::Tone;
use crate::model::RunIndex;
use crate::queue::RUSHED_SECONDS;
use crate::text;

/// More flags than this are counted, and not listed.
const LISTED_FLAGS: usize = 12;

pub enum TeamLine {
    Heading(String),
    Text(Tone, String),
    /// Some words, and then counts that each open their runs. `about` says whose they are.
    Counts {
        lead: String,
        about: String,
        counts: Vec<(String, Vec<RunIndex>)>,
        queue: Option<String>,
    },
}

/// The counts that are not 0, or nothing if all are.
fn counts<'a>(
    lead: String,
    about: &str,
    all: impl IntoIterator<Item = (String, &'a RunSet)>,
) -> Option<TeamLine> {
    let counts: Vec<_> = all
        .into_iter()
        .filter(|(_, set)| set.count > 0)
        .map(|(label, set)| (label, set.indexes.clone()))
        .collect();
    (!counts.is_empty()).then(|| TeamLine::Counts { lead, about: about.to_owned(), counts, queue: None })
}

fn row<const N: usize>(name: &str, figure: &str, about: &str, all: [(&str, &RunSet); N]) -> Option<TeamLine> {
    counts(lead(name, figure), about, all.map(|(label, set)| (label.to_owned(), set)))
}

fn lead(name: &str, figure: &str) -> String {
    let figure = if figure.is_empty() { String::new() } else { format!(" {figure} ") };
    format!("  {}{figure}", text::pad(&text::one_line(name, 16), 11))
}

pub fn lines(team: &Team) -> Vec<TeamLine> {
    let mut lines = Vec::new();
    let named: Vec<&Person> = team.people.iter().filter(|person| !person.concerns.is_empty()).collect();
    if !named.is_empty() {
        lines.push(TeamLine::Heading("Needs a word".to_owned()));
        let words = |person: &&Person| {
            format!("! {} {}.", text::one_line(&person.name, 40), person.concerns.join("; "))
        };
        lines.extend(named.iter().map(|person| TeamLine::Text(Tone::Warning, words(person))));
    }
    team.queues.iter().for_each(|queue| lines.extend(of_queue(queue)));
    let waiting = [
        ("in dispute", &team.disputes),
        ("flagged", &team.open_flags),
        ("flagged and answered", &team.answered_flags),
    ];
    if let Some(waiting) = row("runs", "", "team", waiting) {
        lines.extend([TeamLine::Heading("Disputes and flags".to_owned()), waiting]);
    }
    for flag in team.flags.iter().filter(|flag| !flag.answered).take(LISTED_FLAGS) {
        let counts = vec![(format!("run: {}", text::one_line(&flag.reason, 200)), vec![flag.index])];
        lines.push(TeamLine::Counts {
            lead: lead(&flag.by, "flags"),
            about: format!("flagged by {}", flag.by),
            counts,
            queue: None,
        });
    }
    team.people.iter().for_each(|person| lines.extend(of_person(person)));
    lines
}

/// A line of counts as plain text.
pub fn in_words(lead: &str, counts: &[(String, Vec<RunIndex>)]) -> String {
    format!(
        "{lead} {}",
        itertools::join(counts.iter().map(|(label, runs)| format!("{} {label}", runs.len())), ", ")
    )
}

fn of_queue(queue: &QueueStanding) -> Vec<TeamLine> {
    let round = if queue.round.is_first() { String::new() } else { format!(", round {}", queue.round) };
    let mut lines = vec![TeamLine::Heading(format!("Queue {} ({}{round})", queue.name, queue.method))];
    lines.extend(row("all", "", &queue.name, [("done", &queue.done), ("left", &queue.left)]));
    for part in &queue.people {
        let left = part
            .time_left
            .as_ref()
            .map_or("left".to_owned(), |time| format!("left ({})", time.trim_end_matches(" left")));
        lines.extend(row(
            &part.name,
            "",
            &format!("{} in {}", part.name, queue.name),
            [("done", &part.done), (&left, &part.left)],
        ));
    }
    for line in &mut lines {
        if let TeamLine::Counts { queue: own, lead, counts, .. } = line {
            *own = Some(queue.name.clone());
            if queue.is_hidden {
                *line = TeamLine::Text(Tone::Text, in_words(lead, counts));
            }
        }
    }
    lines
}

fn of_person(person: &Person) -> Vec<TeamLine> {
    let (name, percent) = (&person.name, |share: f64| format!("{:.0}%", 100.0 * share));
    let mut lines = vec![TeamLine::Heading(text::one_line(name, 60))];
    let all = [
        ("in all", &person.labelled),
        ("under old guidelines", &person.old_guidelines),
        ("with a reply", &person.replies),
    ];
    lines.extend(row("labels", "", name, all));
    let pace =
        person.median_seconds.map(|seconds| format!("median {seconds:.0$} s", usize::from(seconds < 10.0)));
    let rushed = format!("under {RUSHED_SECONDS} s");
    lines.extend(row(
        "pace",
        &pace.unwrap_or_default(),
        name,
        [("timed", &person.timed), (&rushed, &person.rushed)],
    ));
    let seen = [("seen whole", &person.seen_whole), ("seen in part", &person.seen_in_part)];
    lines.extend(row("steps seen", &person.steps_seen.map(percent).unwrap_or_default(), name, seen));
    for (title, Grades { score, right, partly, wrong }) in
        [("gold", &person.gold), ("practice", &person.practice)]
    {
        let grades = [("right", right), ("partly right", partly), ("wrong", wrong)];
        lines.extend(row(title, &numbers::percent(*score), &format!("{name}, {title}"), grades));
    }
    for field in &person.answers {
        let shares = field
            .shares
            .iter()
            .map(|own| (format!("{} ({})", text::one_line(&own.words, 30), percent(own.share)), &own.runs));
        lines.extend(counts(lead(&field.field, ""), name, shares));
    }
    let agreement = &person.agreement;
    let sides = [("agree", &agreement.agrees), ("differ", &agreement.differs)];
    lines.extend(row(
        "the others",
        &numbers::percent(agreement.share),
        &format!("{name} and the others"),
        sides,
    ));
    for period in &person.agreement_over_time {
        let time = period.from.as_ref().and_then(|time| time.parse::<jiff::Timestamp>().ok());
        let time = time.map(|time| {
            time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("from %m-%d %H:%M").to_string()
        });
        let figure = format!(
            "{}: {}",
            time.unwrap_or_default(),
            period.share.map(|share| percent(share.value)).unwrap_or_default()
        );
        let sides = [("agree", &period.agrees), ("differ", &period.differs)];
        lines.extend(row("", &figure, &format!("{name} and the others"), sides));
    }
    lines.extend(row(
        "read again",
        "",
        &format!("{name}, read again"),
        [("kept", &person.kept), ("changed", &person.changed)],
    ));
    lines
}
