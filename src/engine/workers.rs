//! The threads on which the engine walks, hashes and restores.

use std::thread::available_parallelism;

/// Folders can nest 2,000 deep, and all that handles them recurses.
const STACK_BYTES: usize = 64 << 20;
/// One runs the program, and may wait for a job that another has to take.
const FEWEST: usize = 2;
/// Every command starts them all.
const MOST: usize = 16;

/// Runs the program with this thread as one of the workers. Handing a walk over from outside wakes
/// two threads at once, which the system often puts on one core.
pub fn on_workers<T>(program: impl FnOnce() -> T) -> T {
    let count = available_parallelism().map_or(FEWEST, |cores| cores.get().clamp(FEWEST, MOST));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(count).stack_size(STACK_BYTES);
    // Without threads the first job panics, which a hook can still report in its own way.
    pool.use_current_thread().build_global().ok();
    stacker::grow(STACK_BYTES, program)
}
