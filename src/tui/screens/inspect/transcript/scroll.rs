//! Moves through entries of many heights, asking only for the heights that it passes.

/// A row of the transcript.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    pub entry: usize,
    pub row: usize,
}

impl Spot {
    pub fn start_of(entry: usize) -> Self {
        Self { entry, row: 0 }
    }
}

pub trait Heights {
    fn count(&self) -> usize;

    /// Every entry has at least one row.
    fn height(&mut self, entry: usize) -> usize;

    /// Returns nothing if the transcript ends before that row.
    fn below(&mut self, from: Spot, rows: usize) -> Option<Spot> {
        let mut row = from.row + rows;
        for entry in from.entry..self.count() {
            match row.checked_sub(self.height(entry)) {
                Some(rest) => row = rest,
                None => return Some(Spot { entry, row }),
            }
        }
        None
    }

    /// Stops at the first row.
    fn above(&mut self, from: Spot, mut rows: usize) -> Spot {
        let Spot { mut entry, mut row } = from;
        while rows > row && entry > 0 {
            (rows, entry) = (rows - row, entry - 1);
            row = self.height(entry);
        }
        Spot { entry, row: row.saturating_sub(rows) }
    }

    /// The nearest top from which a screen of this many rows is full.
    fn settled(&mut self, top: Spot, rows: usize) -> Spot {
        match self.below(top, rows.saturating_sub(1)).and(self.below(top, 0)) {
            Some(top) => top,
            None => self.above(Spot::start_of(self.count()), rows),
        }
    }

    /// Scrolls as little as shows a whole entry, or else its start.
    fn revealing(&mut self, entry: usize, top: Spot, rows: usize) -> Spot {
        let ending_there = self.above(Spot::start_of(entry + 1), rows);
        top.max(ending_there).min(Spot::start_of(entry))
    }

    fn is_in_sight(&mut self, spot: Spot, top: Spot, rows: usize) -> bool {
        top <= spot && self.below(top, rows).is_none_or(|end| spot < end)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    impl Heights for Vec<usize> {
        fn count(&self) -> usize {
            self.len()
        }

        fn height(&mut self, entry: usize) -> usize {
            self[entry]
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn it_moves_as_through_one_flat_list(mut heights in prop::collection::vec(1..9_usize, 1..9), at in 0..99_usize, rows in 1..20_usize) {
            let rows_of = |(entry, height): (usize, &usize)| (0..*height).map(move |row| Spot { entry, row });
            let flat: Vec<Spot> = heights.iter().enumerate().flat_map(rows_of).collect();
            let at = at % flat.len();
            prop_assert_eq!(heights.below(flat[at], rows), flat.get(at + rows).copied());
            prop_assert_eq!(heights.above(flat[at], rows), flat[at.saturating_sub(rows)]);
            prop_assert_eq!(heights.settled(flat[at], rows), flat[at.min(flat.len().saturating_sub(rows))]);
            for entry in 0..heights.len() {
                let top = heights.revealing(entry, flat[at], rows);
                let last = Spot { entry, row: heights[entry].min(rows) - 1 };
                prop_assert!([Spot::start_of(entry), last].iter().all(|spot| heights.is_in_sight(*spot, top, rows)));
            }
        }
    }
}
