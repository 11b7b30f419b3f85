//! Groups sparse unit vectors by average linkage of their cosines.
//!
//! Only a sample is compared pair by pair. The mean cosine with a group is the product with the group's mean
//! vector, so every other vector can then join its nearest group in one step.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// A trait's number and its value.
pub type Vector = Vec<(u32, f32)>;

const SAMPLE: usize = 2000;
/// Each round groups what the rounds before it left alone, at this least mean cosine.
const ROUNDS: [f32; 3] = [0.3, 0.3, 0.15];

/// Groups of two or more places in `vectors`, whose start must be a fair sample.
pub fn clusters(vectors: &[Vector]) -> Vec<Vec<usize>> {
    let (mut groups, mut alone): (Vec<Vec<usize>>, Vec<usize>) = (Vec::new(), (0..vectors.len()).collect());
    for least in ROUNDS {
        let rest = alone.split_off(alone.len().min(SAMPLE));
        let (single, linked): (Vec<_>, Vec<_>) =
            link(vectors, &alone, least).into_iter().partition(|group| group.len() == 1);
        groups.extend(linked);
        let means = Postings::of(groups.iter().map(|group| mean(vectors, group)));
        // Those that were sampled go last, so that the next round samples others.
        let waiting: Vec<usize> = rest.into_iter().chain(single.concat()).collect();
        let nearest: Vec<_> =
            waiting.par_iter().map(|place| highest(&means.products(&vectors[*place]))).collect();
        alone.clear();
        for (place, nearest) in waiting.into_iter().zip(nearest) {
            match nearest {
                Some((group, cosine)) if cosine >= least => groups[group].push(place),
                _ => alone.push(place),
            }
        }
    }
    groups
}

/// The mean of these vectors, in the order of its traits' numbers.
pub fn mean(vectors: &[Vector], group: &[usize]) -> Vector {
    let mut sums: FxHashMap<u32, f32> = FxHashMap::default();
    for (number, value) in group.iter().flat_map(|place| &vectors[*place]) {
        *sums.entry(*number).or_default() += value / group.len() as f32;
    }
    let mut mean: Vector = sums.into_iter().collect();
    mean.sort_unstable_by_key(|(number, _)| *number);
    mean
}

/// Lists the vectors that have each trait, so that one vector is multiplied with all of them at once.
struct Postings(FxHashMap<u32, Vec<(u32, f32)>>, usize);

impl Postings {
    fn of(vectors: impl Iterator<Item = impl AsRef<[(u32, f32)]>>) -> Self {
        let mut postings = Self(FxHashMap::default(), 0);
        for vector in vectors {
            for (number, value) in vector.as_ref() {
                postings.0.entry(*number).or_default().push((postings.1 as u32, *value));
            }
            postings.1 += 1;
        }
        postings
    }

    fn products(&self, vector: &Vector) -> Vec<f32> {
        let mut products = vec![0.0; self.1];
        for (number, value) in vector {
            for (place, other) in self.0.get(number).into_iter().flatten() {
                products[*place as usize] += value * other;
            }
        }
        products
    }
}

/// The first of the highest values, with its place.
fn highest(values: &[f32]) -> Option<(usize, f32)> {
    values.iter().copied().enumerate().reduce(|best, next| if next.1 > best.1 { next } else { best })
}

/// Average linkage by a chain of nearest neighbours (Murtagh, 1983), which stops at the least mean cosine.
fn link(vectors: &[Vector], sample: &[usize], least: f32) -> Vec<Vec<usize>> {
    const GONE: f32 = -1.0;
    let postings = Postings::of(sample.iter().map(|place| &vectors[*place]));
    let mut cosines: Vec<Vec<f32>> =
        sample.par_iter().map(|place| postings.products(&vectors[*place])).collect();
    for one in 0..sample.len() {
        let (above, rows) = cosines.split_at_mut(one);
        rows[0][one] = GONE;
        // The chain ends only if both directions agree to the last bit.
        rows[0].iter_mut().zip(above).for_each(|(cosine, other)| *cosine = other[one]);
    }
    let mut groups: Vec<Vec<usize>> = sample.iter().map(|place| vec![*place]).collect();
    let (mut is_open, mut chain) = (vec![true; sample.len()], Vec::<usize>::new());
    while let Some(last) = chain.pop().or_else(|| is_open.iter().position(|is_open| *is_open)) {
        let Some((nearest, cosine)) = highest(&cosines[last]).filter(|(_, cosine)| *cosine >= least) else {
            // A merged group is never nearer than the nearer of its parts, so this one is final.
            is_open[last] = false;
            cosines.iter_mut().for_each(|row| row[last] = GONE);
            continue;
        };
        let Some(before) = chain.pop_if(|before| cosines[last][*before] >= cosine) else {
            chain.extend([last, nearest]);
            continue;
        };
        let joining = std::mem::take(&mut groups[last]);
        let share = joining.len() as f32 / (joining.len() + groups[before].len()) as f32;
        groups[before].extend(joining);
        is_open[last] = false;
        for other in (0..sample.len()).filter(|other| is_open[*other] && *other != before) {
            let [own, new] = [cosines[before][other], cosines[last][other]];
            let mean = (own + share * (new - own)).min(own.max(new));
            (cosines[before][other], cosines[other][before]) = (mean, mean);
        }
        cosines.iter_mut().for_each(|row| row[last] = GONE);
    }
    groups.retain(|group| !group.is_empty());
    groups
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn unit(values: &[f32]) -> Vector {
        let length = values.iter().map(|value| value * value).sum::<f32>().sqrt();
        (0..).zip(values.iter().map(|value| value / length)).collect()
    }

    fn sorted(groups: Vec<Vec<usize>>) -> Vec<Vec<usize>> {
        groups.into_iter().map(|group| group.into_iter().sorted().collect()).sorted().collect()
    }

    /// Merges the nearest two groups, again and again.
    fn plain_linkage(vectors: &[Vector], least: f32) -> Vec<Vec<usize>> {
        let cosine = |(one, other): (&usize, &usize)| {
            vectors[*one].iter().zip(&vectors[*other]).map(|(a, b)| a.1 * b.1).sum::<f32>()
        };
        let mut groups: Vec<Vec<usize>> = (0..vectors.len()).map(|place| vec![place]).collect();
        loop {
            let linked = |(a, b): (usize, usize)| {
                let sum: f32 = groups[a].iter().cartesian_product(&groups[b]).map(cosine).sum();
                (a, b, sum / (groups[a].len() * groups[b].len()) as f32)
            };
            let nearest =
                (0..groups.len()).tuple_combinations().map(linked).max_by(|a, b| a.2.total_cmp(&b.2));
            let Some((a, b, _)) = nearest.filter(|nearest| nearest.2 >= least) else { return groups };
            let joining = groups.remove(b);
            groups[a].extend(joining);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default() })]
        #[test]
        fn the_chain_gives_plain_average_linkage(
            rows in prop::collection::vec(prop::collection::vec(0.01_f32..1.0, 5), 0..20),
        ) {
            let vectors = rows.iter().map(|row| unit(row)).collect_vec();
            let linked = link(&vectors, &(0..vectors.len()).collect_vec(), 0.85);
            prop_assert_eq!(sorted(linked), sorted(plain_linkage(&vectors, 0.85)));
        }
    }

    #[test]
    fn a_small_group_beyond_the_sample_is_found() {
        let kind = |place: usize| match place.checked_sub(SAMPLE + 10) {
            None => place as u32 % 200,
            Some(0) => 200,
            Some(_) => 201,
        };
        let vectors = (0..SAMPLE + 14).map(|place| vec![(kind(place), 1.0)]).collect_vec();
        let expected = (0..vectors.len()).into_group_map_by(|place| kind(*place));
        let expected = expected.into_values().filter(|group| group.len() > 1).collect();
        assert_eq!(sorted(clusters(&vectors)), sorted(expected));
    }
}
