//! The threads on which the engine walks, hashes and restores.

use std::sync::mpsc::{self, Sender};
use std::{io, thread};

use rayon::{ThreadBuilder, ThreadPoolBuilder};

/// Folders can nest 2,000 deep, and all that handles them recurses.
const STACK_BYTES: usize = 64 << 20;
/// One runs the program, which may be a server that waits while its own threads hand out work.
const FEWEST: usize = 2;
/// Every command starts them all.
const MOST: usize = 16;

/// Runs the program with this thread as one of the workers. Handing a walk over from outside wakes
/// two threads at once, which the system often puts on one core.
pub fn on_workers<T>(program: impl FnOnce() -> T) -> T {
    stacker::grow(STACK_BYTES, || {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let wanted = crate::base::environment::worker_count().unwrap_or(cores.clamp(FEWEST, MOST));
        // rayon cannot do with fewer threads than it was told of, so they are started first.
        let others: Vec<_> = (1..wanted).map_while(|_| start_thread().ok()).collect();
        let pool = ThreadPoolBuilder::new().num_threads(others.len() + 1).use_current_thread();
        let hand_over = |worker: ThreadBuilder| {
            others[worker.index() - 1].send(worker).map_err(|_| io::ErrorKind::BrokenPipe.into())
        };
        pool.spawn_handler(hand_over).build_global().expect("a process has one pool");
        program()
    })
}

fn start_thread() -> io::Result<Sender<ThreadBuilder>> {
    let (sender, receiver) = mpsc::channel();
    let work = move || receiver.recv().map(ThreadBuilder::run);
    thread::Builder::new().stack_size(STACK_BYTES).spawn(work).map(|_| sender)
}
