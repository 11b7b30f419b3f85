//! Chooses which of a mode's traits its query asks for.

use itertools::Itertools;

const MOST_TERMS: usize = 3;
const MOST_ALTERNATIVES: usize = 3;
/// A longer query must raise the F1 by this much.
const LEAST_GAIN: f32 = 0.02;
const CLEAR_GAIN: f32 = 0.08;

/// The runs that have exactly these of the candidate traits, with a bit for each trait.
pub struct Cell {
    pub traits: u32,
    pub members: f32,
    /// The other runs, each weighed by how wrong it would be to find it.
    pub strangers: f32,
}

/// Gives alternatives, each a set of traits that must all be there. Each set of `usable` traits is tried in turn,
/// and a later one is taken only if it fits clearly better.
pub fn choose(cells: &[Cell], usable: &[u32], members: usize) -> Vec<u32> {
    let tries = usable.iter().map(|usable| greedily(cells, *usable, members));
    let best = tries.reduce(|best, next| if next.1 > best.1 + CLEAR_GAIN { next } else { best });
    best.unwrap_or_default().0
}

/// Adds traits and alternatives one by one, for the best F1, which it also returns.
/// Of traits that do about as well, the one with the lowest bit is taken.
fn greedily(cells: &[Cell], usable: u32, members: usize) -> (Vec<u32>, f32) {
    let f1 = |alternatives: &[u32], new: u32| {
        let is_found = |cell: &&Cell| alternatives.iter().chain([&new]).any(|all| cell.traits & all == *all);
        let [right, wrong] = cells
            .iter()
            .filter(is_found)
            .fold([0.0; 2], |[right, wrong], cell| [right + cell.members, wrong + cell.strangers]);
        2.0 * right / (right + wrong + members as f32)
    };
    let (mut alternatives, mut best) = (Vec::new(), -1.0);
    while alternatives.len() < MOST_ALTERNATIVES {
        let (mut all, mut reached) = (0_u32, -1.0);
        for _ in 0..MOST_TERMS {
            let before = all;
            let mut bar = reached + LEAST_GAIN;
            for bit in bits(usable & !before) {
                let score = f1(&alternatives, before | 1 << bit);
                if score >= bar {
                    (all, reached, bar) = (before | 1 << bit, score, score + LEAST_GAIN / 4.0);
                }
            }
        }
        if all == 0 || reached < best + 2.0 * LEAST_GAIN {
            break;
        }
        alternatives.push(all);
        best = reached;
    }
    (alternatives, best)
}

fn bits(set: u32) -> impl Iterator<Item = usize> {
    (0..u32::BITS as usize).filter(move |bit| set >> bit & 1 == 1)
}

/// Writes the alternatives as a query, given each trait's term.
pub fn spell(alternatives: &[u32], terms: &[&str]) -> String {
    let one = |all: &u32| {
        let terms = bits(*all).filter_map(|bit| terms.get(bit)).unique().join(" ");
        if alternatives.len() > 1 && all.count_ones() > 1 { format!("({terms})") } else { terms }
    };
    alternatives.iter().map(one).unique().join(" OR ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_is_no_longer_than_its_fit_needs() {
        // Each cell has its traits, its members and its strangers.
        for (cells, usable, expected) in [
            (&[(0b11, 10, 0), (0b01, 0, 9)][..], 0b11, "b"),
            (&[(0b11, 10, 0), (0b01, 0, 9)], 0b01, "b"),
            (&[(0b11, 10, 0), (0b01, 0, 1)], 0b01, "a"),
            (&[(0b11, 10, 0), (0b01, 0, 9), (0b10, 0, 9)], 0b11, "a b"),
            (&[(0b011, 10, 0), (0b001, 0, 3), (0b010, 0, 3), (0b100, 5, 0)], 0b111, "(a b) OR c"),
            (&[(0b01, 99, 0), (0b10, 1, 0)], 0b11, "a"),
            (&[(0b01, 3, 0)], 0, ""),
        ] {
            let members = cells.iter().map(|(_, members, _)| members).sum();
            let cell = |&(traits, members, strangers): &(u32, usize, usize)| Cell {
                traits,
                members: members as f32,
                strangers: strangers as f32,
            };
            let chosen = choose(&cells.iter().map(cell).collect_vec(), &[usable, usable << 1], members);
            assert_eq!(spell(&chosen, &["a", "b", "c"]), expected, "{cells:?}");
        }
    }
}
