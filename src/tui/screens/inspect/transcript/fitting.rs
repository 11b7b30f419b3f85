//! Chooses how much of each result to show, so that a short run is whole on the screen and fills it.

use super::entries::{FRAME_BUDGET, Laying, id_of};
use super::folding::Allowance;
use crate::tui::prelude::*;

const SMALLEST_ALLOWANCE: usize = 2;
/// From this height on, a blank row parts the steps.
pub const ROOMY: usize = 30;

pub fn allowance(laying: &Laying<'_>, height: usize) -> Allowance {
    whole(laying, height).unwrap_or(usual(height))
}

/// The allowance for a run that needs several screens.
fn usual(height: usize) -> Allowance {
    Allowance { rows: (height / 10).clamp(3, 8), has_gaps: height >= ROOMY }
}

fn whole(laying: &Laying<'_>, height: usize) -> Option<Allowance> {
    let rows = &laying.scene.outline.entries;
    if rows.len() > height {
        return None;
    }
    let ids = rows.iter().filter_map(id_of).collect_vec();
    let recipes: Vec<_> = ids.iter().map(|id| laying.recipe(*id)).collect::<Option<_>>()?;
    if recipes.iter().map(|recipe| recipe.size()).sum::<usize>() > FRAME_BUDGET {
        return None;
    }
    let wrapped =
        recipes.iter().zip(&ids).map(|(recipe, id)| (recipe.wrapped(recipe.look.style), laying.notes(*id)));
    let wrapped = wrapped.collect_vec();
    let needed = |allowance: Allowance| -> usize {
        let heights = wrapped.iter().map(|(columns, (notes, is_beside))| {
            let mut heights = columns.each_ref().map(|column| column.folded(Some(allowance)).len());
            heights[usize::from(*is_beside)] += notes.folded(Some(allowance)).len();
            heights[0].max(heights[1])
        });
        let gaps = if allowance.has_gaps { rows.len() - 1 } else { 0 };
        heights.sum::<usize>() + gaps + rows.len() - ids.len()
    };
    let has_gaps = needed(Allowance { has_gaps: true, ..usual(height) }) <= height;
    // A note keeps a third of the allowance, so three screens' worth folds nothing that could fit.
    let allowances = (SMALLEST_ALLOWANCE..=3 * height).map(|rows| Allowance { rows, has_gaps }).collect_vec();
    let fitting = allowances.partition_point(|allowance| needed(*allowance) <= height);
    Some(allowances[fitting.checked_sub(1)?])
}
