//! Lays out a score's ROC and precision-recall curves, and draws them as text.

use super::{Line, span};
use crate::analysis::Sweep;
use crate::config::Tone;
use crate::text;

const ROWS: usize = 8;
const WIDEST: usize = 32;
/// The columns that stand left of a plot, for the labels of its axis.
const MARGIN: usize = 5;
/// A Braille character has two columns of four dots. These are their bits, from the top.
const DOTS: [[u8; 4]; 2] = [[0x01, 0x02, 0x04, 0x40], [0x08, 0x10, 0x20, 0x80]];

/// A line through points whose coordinates are from 0 to 1.
pub struct Curve {
    pub name: &'static str,
    /// The names of the horizontal and the vertical axis.
    pub axes: [&'static str; 2],
    pub points: Vec<[f64; 2]>,
    /// What a score that says nothing would give.
    pub chance: [[f64; 2]; 2],
}

/// `None` where the AUC is undefined.
pub fn curves(sweep: &Sweep) -> Option<[Curve; 2]> {
    let points = || sweep.curve.iter().map(|(_, point)| point);
    let prevalence = points().next_back()?.precision;
    let roc = [[0.0; 2]].into_iter().chain(points().map(|point| [point.false_alarm_rate, point.recall]));
    // Precision is drawn in steps, since the area under those is the average precision.
    let before = [0.0].into_iter().chain(points().map(|point| point.recall));
    let steps =
        points().zip(before).flat_map(|(point, from)| [from, point.recall].map(|x| [x, point.precision]));
    Some([
        Curve {
            name: "ROC",
            axes: ["false alarms", "recall"],
            points: roc.collect(),
            chance: [[0.0; 2], [1.0; 2]],
        },
        Curve {
            name: "Precision-recall",
            axes: ["recall", "precision"],
            points: steps.collect(),
            chance: [[0.0, prevalence], [1.0, prevalence]],
        },
    ])
}

/// Both curves side by side, in at most `width` columns. Empty where they are undefined or do not fit.
pub fn lines(sweep: &Sweep, width: usize) -> Vec<Line> {
    let columns = (width / 2).saturating_sub(MARGIN + 2).min(WIDEST);
    let Some(curves) = curves(sweep).filter(|_| columns >= 20) else { return Vec::new() };
    let [left, right] = curves.map(|curve| plot(&curve, columns));
    left.into_iter().zip(right).map(|(left, right)| [left, right].concat()).collect()
}

fn plot(curve: &Curve, columns: usize) -> Vec<Line> {
    let (whole, [across, up]) = (MARGIN + columns + 2, curve.axes);
    let padded = |tone, words: String| vec![span(tone, text::pad(&text::truncate(&words, whole), whole))];
    let mut lines = vec![padded(Tone::Muted, format!("{}: {up}", curve.name))];
    for (row, cells) in dots(&curve.points, columns).iter().enumerate() {
        let axis = match row {
            0 => "  1 ┤",
            _ if row + 1 == ROWS => "  0 ┤",
            _ => "    │",
        };
        let letter =
            |bits: &u8| char::from_u32(0x2800 + u32::from(*bits)).filter(|_| *bits > 0).unwrap_or(' ');
        let drawn: String = cells.iter().map(letter).collect();
        lines.push(vec![span(Tone::Muted, axis), span(Tone::Accent, drawn + "  ")]);
    }
    lines.push(padded(Tone::Muted, format!("    └{}", "─".repeat(columns))));
    lines.push(padded(Tone::Muted, format!("     0{across:^0$}1", columns - 2)));
    lines
}

/// The dots of each character, row by row from the top.
fn dots(points: &[[f64; 2]], columns: usize) -> Vec<Vec<u8>> {
    let mut cells = vec![vec![0; columns]; ROWS];
    let [right, bottom] = [2 * columns - 1, 4 * ROWS - 1].map(|last| last as f64);
    for pair in points.windows(2) {
        let [[x, y], [to_x, to_y]] = [pair[0], pair[1]].map(|[x, y]| [x * right, (1.0 - y) * bottom]);
        let length = (to_x - x).abs().max((to_y - y).abs()).ceil().max(1.0);
        for part in (0..=length as usize).map(|step| step as f64 / length) {
            let x = (x + (to_x - x) * part).round().min(right) as usize;
            let y = (y + (to_y - y) * part).round().min(bottom) as usize;
            cells[y / 4][x / 2] |= DOTS[x % 2][y % 4];
        }
    }
    cells
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_perfect_curve_runs_up_the_left_and_along_the_top() {
        let cells = super::dots(&[[0.0, 0.0], [0.0, 1.0], [1.0, 1.0]], 3);
        assert_eq!(cells[0], [0x4f, 0x09, 0x09]);
        assert!(cells[1..].iter().all(|row| row == &[0x47, 0, 0]));
    }
}
