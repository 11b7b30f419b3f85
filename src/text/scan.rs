//! Passes over ordinary text a block at a time, since a branch for each byte is often mispredicted.

const BLOCK: usize = 16;

/// How many bytes at the start pass a test, which also gets the next byte, or 0 at the end.
///
/// The compiler tests a whole block at once if the test only compares, with `&` and `|`.
#[inline]
pub fn count_while(bytes: &[u8], test: impl Fn(u8, u8) -> bool) -> usize {
    let (mut at, mut passes) = (0, [0_u8; BLOCK]);
    while let Some(block) = bytes[at..].first_chunk::<{ BLOCK + 1 }>() {
        for ((pass, byte), next) in passes.iter_mut().zip(&block[..BLOCK]).zip(&block[1..]) {
            *pass = if test(*byte, *next) { u8::MAX } else { 0 };
        }
        // Without this barrier, the compiler takes the block apart again.
        let passes = u128::from_le_bytes(*std::hint::black_box(&passes));
        if passes != u128::MAX {
            return at + passes.trailing_ones() as usize / 8;
        }
        at += BLOCK;
    }
    let fails = |at: &usize| !test(bytes[*at], bytes.get(at + 1).copied().unwrap_or(0));
    (at..bytes.len()).find(fails).unwrap_or(bytes.len())
}

#[cfg(test)]
mod tests {
    use super::count_while;

    #[test]
    fn the_count_is_the_same_wherever_a_block_ends() {
        for (length, odd) in itertools::iproduct!(0..40_usize, 0..40) {
            let bytes = Vec::from_iter((0..length).map(|at| if at == odd { b'!' } else { b'a' }));
            assert_eq!(count_while(&bytes, |byte, _| byte == b'a'), odd.min(length));
            let before = if (1..length).contains(&odd) { odd } else { length }.saturating_sub(1);
            assert_eq!(count_while(&bytes, |_, next| next == b'a'), before);
        }
    }
}
