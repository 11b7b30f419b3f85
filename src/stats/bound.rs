//! Bounds how many finds are left, from a random draw without replacement.

/// The most finds that the undrawn runs hold, with 95% confidence. It inverts the hypergeometric test, and so is exact.
pub fn most_left(population: usize, drawn: usize, found: usize) -> usize {
    let ln_factorial = |number: usize| libm::lgamma(number as f64 + 1.0);
    let ln_ways =
        |all: usize, chosen: usize| ln_factorial(all) - ln_factorial(chosen) - ln_factorial(all - chosen);
    let is_plausible = |left: &usize| {
        let (finds, others) = (found + left, population - found - left);
        let chance = |seen: usize| {
            libm::exp(ln_ways(finds, seen) + ln_ways(others, drawn - seen) - ln_ways(population, drawn))
        };
        (drawn.saturating_sub(others)..=found).map(chance).sum::<f64>() >= 0.05
    };
    if found > drawn || drawn > population {
        return 0;
    }
    (1..=population - drawn).collect::<Vec<_>>().partition_point(is_plausible)
}

#[cfg(test)]
mod tests {
    use super::most_left;

    /// The expected values were worked out in whole numbers.
    #[test]
    fn the_bound_is_the_hypergeometric_one() {
        for (population, drawn, found, left) in
            [(2000, 100, 0, 57), (2000, 100, 3, 146), (50, 45, 1, 1), (40, 40, 2, 0), (30, 0, 0, 30)]
        {
            assert_eq!(most_left(population, drawn, found), left);
        }
    }
}
