//! Gives the memory that searches have freed back to the system.

/// From so many runs on, a wide search frees about a hundred megabytes at each key.
const MANY_RUNS: usize = 500_000;

pub(super) fn give_back(runs: usize) {
    if runs >= MANY_RUNS {
        // The allocator would hold freed memory for a second. Not doing so slows the widest searches by up to a half.
        mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
    }
    // It also looks at the time only while it is busy, so an idle interface would hold that memory for good.
    mimalloc::collect(true);
}
