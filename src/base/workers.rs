//! The threads on which the engine walks, hashes and restores.

use std::sync::Mutex;
use std::sync::mpsc::{self, Sender};
use std::{io, thread};

use rayon::{ThreadBuilder, ThreadPoolBuilder};

/// Folders can nest 2,000 deep, and all that handles them recurses.
const STACK_BYTES: usize = 64 << 20;
/// One runs the program, which may wait while its own threads hand out work.
const FEWEST: usize = 2;
/// Every command starts them all.
const MOST: usize = 16;

/// The workers of [`on_few_workers`] that have no thread yet.
static ON_CALL: Mutex<Vec<ThreadBuilder>> = Mutex::new(Vec::new());

fn wanted() -> usize {
    let cores = || thread::available_parallelism().map_or(1, usize::from).clamp(FEWEST, MOST);
    crate::base::environment::worker_count().unwrap_or_else(cores)
}

/// Runs the program with this thread as one of the workers. Handing a walk over from outside wakes
/// two threads at once, which the system often puts on one core.
///
/// In a server this thread only waits, so it gets one more.
pub fn on_workers<T>(is_server: bool, program: impl FnOnce() -> T) -> T {
    stacker::grow(STACK_BYTES, || {
        // rayon cannot do with fewer threads than it was told of, so they are started first.
        let others: Vec<_> =
            (1..wanted() + usize::from(is_server)).map_while(|_| start_thread().ok()).collect();
        let pool = ThreadPoolBuilder::new().num_threads(others.len() + 1).use_current_thread();
        let hand_over = |worker: ThreadBuilder| {
            others[worker.index() - 1].send(worker).map_err(|_| io::ErrorKind::BrokenPipe.into())
        };
        pool.spawn_handler(hand_over).build_global().expect("a process has one pool");
        program()
    })
}

/// The same for a program without threads of its own, which is often done sooner than the other
/// workers could start. They wait for [`call_all_workers`].
pub fn on_few_workers<T>(program: impl FnOnce() -> T) -> T {
    stacker::grow(STACK_BYTES, || {
        let pool = ThreadPoolBuilder::new().num_threads(wanted()).use_current_thread();
        let keep = |worker| {
            ON_CALL.lock().unwrap().push(worker);
            Ok(())
        };
        let _pool = pool.spawn_handler(keep).build().expect("a thread is in one pool");
        program()
    })
}

/// For work that is worth sharing. Where a thread cannot be started, the others do its part.
pub fn call_all_workers() {
    for worker in ON_CALL.lock().unwrap().drain(..) {
        start_thread().map(|thread| thread.send(worker)).ok();
    }
}

fn start_thread() -> io::Result<Sender<ThreadBuilder>> {
    let (sender, receiver) = mpsc::channel();
    let work = move || receiver.recv().map(ThreadBuilder::run);
    thread::Builder::new().stack_size(STACK_BYTES).spawn(work).map(|_| sender)
}

/// What another worker makes while this one goes on.
pub struct Prefetched<T>(mpsc::Receiver<T>);

impl<T: Send + 'static> Prefetched<T> {
    pub fn start(make: impl FnOnce() -> T + Send + 'static) -> Self {
        call_all_workers();
        let (sender, receiver) = mpsc::channel();
        rayon::spawn(move || drop(sender.send(make())));
        Self(receiver)
    }

    pub fn wait(self) -> Option<T> {
        // There may be no other thread to take the job.
        while rayon::yield_local() == Some(rayon::Yield::Executed) {}
        self.0.recv().ok()
    }
}
