//! Work on another thread, so that keys are answered however long it takes.

use std::panic;
use std::thread::{self, JoinHandle};

/// Loads one thing at a time, and skips what stopped being wanted while it was busy.
pub struct Loader<K, V> {
    asked: Option<K>,
    running: Option<JoinHandle<V>>,
}

impl<K, V> Default for Loader<K, V> {
    fn default() -> Self {
        Self { asked: None, running: None }
    }
}

impl<K: PartialEq, V: Send + 'static> Loader<K, V> {
    pub fn is_busy(&self) -> bool {
        self.running.is_some()
    }

    /// Gives the value for `key` once, on the first call after `load` has finished.
    pub fn poll(&mut self, key: K, load: impl FnOnce() -> V + Send + 'static) -> Option<V> {
        let value = finished(&mut self.running);
        if self.asked.as_ref() == Some(&key) {
            return value;
        }
        if self.running.is_none() {
            (self.asked, self.running) = (Some(key), Some(thread::spawn(load)));
        }
        None
    }

    /// For when nothing is wanted.
    pub fn rest(&mut self) {
        finished(&mut self.running);
        self.asked = None;
    }
}

/// Takes the result of a thread that has ended. Its panic becomes this thread's.
pub fn finished<V>(running: &mut Option<JoinHandle<V>>) -> Option<V> {
    let ended = running.take_if(|thread| thread.is_finished())?;
    Some(ended.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
}
