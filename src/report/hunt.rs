//! Shows a hunt's curve of finds against labels, and what is known of the rest.

use crate::discover::Hunt;
use crate::text;

const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const CURVE: [usize; 2] = [50, 6];

/// The finds so far after each label, as rows of bars from the top down.
pub fn curve(hunt: &Hunt, [columns, rows]: [usize; 2]) -> Vec<String> {
    let (labels, all) = (hunt.finds.len(), hunt.found().max(1));
    let columns = columns.min(labels);
    let found_by =
        |column: usize| hunt.finds[..column * labels / columns].iter().filter(|is_find| **is_find).count();
    let eighths: Vec<usize> =
        (1..=columns).map(|column| (8 * rows * found_by(column)).div_ceil(all)).collect();
    (0..rows)
        .rev()
        .map(|row| eighths.iter().map(|height| BARS[height.saturating_sub(8 * row).min(8)]).collect())
        .collect()
}

pub fn headline(hunt: &Hunt) -> String {
    format!("{} found in {}", hunt.found(), hunt.finds.len())
}

pub fn lines(hunt: &Hunt) -> Vec<String> {
    let (found, labels) = (hunt.found(), hunt.finds.len());
    let mut lines =
        vec![format!("{found} found in {}; {} left to offer", text::count(labels, "label"), hunt.open.len())];
    if found > 0 {
        let rows = curve(hunt, CURVE).into_iter().enumerate();
        lines.extend(rows.map(|(row, bars)| {
            format!("{:>5} │{bars}", if row == 0 { found.to_string() } else { String::new() })
        }));
        lines.push(format!("finds └{} {}", "─".repeat(CURVE[0].min(labels)), text::count(labels, "label")));
    }
    lines.extend(hunt.dry_spell().map(|spell| {
        format!("The last {spell} found nothing. `stepsight queue rest {}` draws at random to bound what is left.", hunt.name)
    }));
    lines.extend(hunt.rest.iter().map(|rest| {
        let (name, undrawn) = (&rest.queue, rest.population - rest.drawn);
        match rest.most_left {
            Some(most) if rest.labelled < rest.drawn => format!(
 "{name} found {} in {} drawn at random, and {} have no clear answer, so its other {undrawn} runs hold at most {most}, with 95% confidence.",
 rest.found, rest.drawn, rest.drawn - rest.labelled),
            Some(most) => format!(
                "{name} found {} in {} drawn at random, so its other {undrawn} runs hold at most {most}, with 95% confidence.",
                rest.found, rest.drawn
            ),
            None => format!("{name} has {} of {} labelled. Once it is done, it bounds how many are left.", rest.labelled, rest.drawn),
        }
    }));
    lines
}
