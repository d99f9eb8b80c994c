//! A progress bar for work that takes more than half a second.

use std::io::{self, IsTerminal as _};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::base::progress::Progress;

const PATIENCE: Duration = Duration::from_millis(500);

pub fn progress() -> Progress {
    if !io::stderr().is_terminal() {
        return Arc::new(|_, _, _| ());
    }
    let started = Instant::now();
    let shown: Mutex<Option<ProgressBar>> = Mutex::new(None);
    Arc::new(move |what, done, total| {
        let mut shown = shown.lock().unwrap();
        if done >= total {
            *shown = None;
        } else if started.elapsed() > PATIENCE && (shown.is_some() || total - done > 8) {
            shown.get_or_insert_with(|| bar(what, total)).set_position(done);
        }
    })
}

fn bar(what: &'static str, total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {human_pos}/{human_len}")
        .expect("the template is valid");
    ProgressBar::new(total)
        .with_style(style)
        .with_message(what)
        .with_finish(ProgressFinish::AndClear)
}
