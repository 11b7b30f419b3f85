//! Draws charts as SVG. Their colours come from the page's style sheet.

use itertools::Itertools;

use super::curves::Curve;
use super::html::escaped;
use super::rates;
use crate::analysis::Rates;
use crate::stats::Estimate;
use crate::text;

const ROW: usize = 26;
/// The width of a character of a label, in pixels.
const LETTER: usize = 7;
const LONGEST_LABEL: usize = 36;
const PLOT: usize = 420;
/// The side of a curve's square.
const SQUARE: usize = 280;
const CELL: [usize; 2] = [108, 56];

fn svg(title: &str, [width, height]: [usize; 2], body: &str) -> String {
    let title = escaped(title);
    format!(
        r#"<svg role="img" aria-label="{title}" width="{width}" height="{height}" viewBox="0 0 {width} {height}">{body}</svg>"#
    )
}

/// A text element cut to `cells` columns, with the full text as a tooltip.
fn label(class: &str, [x, y]: [usize; 2], text: &str, cells: usize) -> String {
    let [shown, whole] = [cells, 200].map(|cells| escaped(&text::one_line(text, cells)));
    format!(r#"<text class="{class}" x="{x}" y="{y}"><title>{whole}</title>{shown}</text>"#)
}

fn margin<'a>(names: impl Iterator<Item = &'a str>) -> usize {
    names.map(text::width).max().unwrap_or(0).min(LONGEST_LABEL) * LETTER + 24
}

/// A dot for each figure and a line for its interval, on an axis that holds at least 0 to 1.
pub fn intervals(title: &str, rows: &[(String, Option<Estimate>)]) -> String {
    let estimates = || rows.iter().flat_map(|(_, found)| found);
    let ends = || estimates().flat_map(|found| [found.low, Some(found.value), found.high]).flatten();
    let (low, high) = (ends().fold(0.0, f64::min).floor(), ends().fold(1.0, f64::max).ceil());
    let (left, bottom) = (margin(rows.iter().map(|(name, _)| name.as_str())), ROW * (rows.len() + 1));
    let x = |value: f64| left + ((value - low) / (high - low) * PLOT as f64).round() as usize;
    let mut body = label("strong", [left, 14], title, 70);
    for tick in (0..=4).map(|quarter| low + (high - low) * f64::from(quarter) / 4.0) {
        body += &format!(r#"<path class="grid" d="M{} {ROW}V{bottom}"/>"#, x(tick));
        body += &label("middle muted", [x(tick), bottom + 16], &tick.to_string(), 8);
    }
    for ((name, found), y) in rows.iter().zip((ROW * 3 / 2..).step_by(ROW)) {
        body += &label("end", [left - 12, y + 4], name, LONGEST_LABEL);
        let value = found.map_or_else(|| "undefined".to_owned(), |found| format!("{:.2}", found.value));
        body += &label("muted", [left + PLOT + 14, y + 4], &value, 12);
        if let Some(Estimate { value, low, high }) = *found {
            let [from, to] = [low, high].map(|end| x(end.unwrap_or(value)));
            body += &format!(
                r#"<path class="interval" d="M{from} {y}H{to}"/><circle cx="{}" cy="{y}" r="4.5"/>"#,
                x(value)
            );
        }
    }
    svg(title, [left + PLOT + 90, bottom + 24], &body)
}

/// Draws rates by two keys. A darker cell has a higher rate.
pub fn heat_map(rates: &Rates) -> String {
    let (rows, columns) = (rates.axis(0), rates.axis(1));
    let (left, [width, height]) = (margin(rows.iter().map(rates::value_name)), CELL);
    let estimates = rates.groups.iter().filter_map(|(_, rate)| rate.best().figure.estimate);
    let highest = estimates.map(|found| found.value).fold(1.0, f64::max);
    let mut body = String::new();
    for (second, x) in columns.iter().zip((left..).step_by(width)) {
        body += &label("middle strong", [x + width / 2, 16], rates::value_name(second), width / LETTER - 1);
    }
    for (first, y) in rows.iter().zip((ROW..).step_by(height)) {
        body +=
            &label("end strong", [left - 12, y + height / 2 + 4], rates::value_name(first), LONGEST_LABEL);
        for (second, x) in columns.iter().zip((left..).step_by(width)) {
            let Some(rate) = rates.cell(&[first.clone(), second.clone()]) else { continue };
            let depth =
                rate.best().figure.estimate.map_or(0.0, |found| 0.06 + 0.54 * found.value.max(0.0) / highest);
            let size = format!(r#"width="{}" height="{}""#, width - 3, height - 3);
            body += &format!(r#"<rect x="{x}" y="{y}" {size} rx="3" fill-opacity="{depth:.3}"/>"#);
            for (line, text) in rates::cell(rates, rate.best(), 1).iter().enumerate() {
                let class = if line == 0 { "middle strong" } else { "middle" };
                body += &label(class, [x + width / 2, y + 17 + 14 * line], text, 16);
            }
        }
    }
    let size = [left + width * columns.len(), ROW + height * rows.len()];
    svg(&rates::corrected_title(&rates.question), size, &body)
}

/// Draws a score's curves side by side, each with a dashed line for chance.
pub fn curves(name: &str, curves: &[Curve]) -> String {
    let (mut body, top, panel) = (String::new(), 2 * ROW, SQUARE + 90);
    let bottom = top + SQUARE;
    for (curve, left) in curves.iter().zip((50..).step_by(panel)) {
        let pixel = |[x, y]: &[f64; 2]| {
            let [x, y] = [x, y].map(|share| (share * SQUARE as f64).round().min(SQUARE as f64) as usize);
            [left + x, bottom - y]
        };
        let path = |class: &str, points: &[[f64; 2]]| {
            let points = points.iter().map(pixel).dedup().map(|[x, y]| format!("{x} {y}")).join("L");
            format!(r#"<path class="{class}" d="M{points}"/>"#)
        };
        body += &label("strong", [left, 14], &format!("{} of {name}", curve.name), panel / LETTER - 2);
        body += &label("muted", [left - 30, top - 14], curve.axes[1], 20);
        body += &label("middle muted", [left + SQUARE / 2, bottom + 34], curve.axes[0], 20);
        for tick in [0.0, 0.25, 0.5, 0.75, 1.0] {
            let [x, y] = pixel(&[tick, tick]);
            body += &(path("grid", &[[tick, 0.0], [tick, 1.0]]) + &path("grid", &[[0.0, tick], [1.0, tick]]));
            body += &label("middle muted", [x, bottom + 16], &tick.to_string(), 8);
            body += &label("end muted", [left - 6, y + 4], &tick.to_string(), 8);
        }
        body += &(path("chance", &curve.chance) + &path("curve", &curve.points));
    }
    svg(&format!("Curves of {name}"), [panel * curves.len(), bottom + 42], &body)
}
