//! Stdout, through a pager when a person reads it.

use std::env;
use std::io::{self, BufWriter, IsTerminal as _, Write};
use std::process::{Child, Stdio};

use crate::base::environment::users_command;

/// Buffered stdout. Dropping it waits for the pager, if there is one.
pub struct Output {
    sink: BufWriter<Box<dyn Write>>,
    pager: Option<Child>,
}

impl Output {
    pub fn plain() -> Self {
        Self { sink: BufWriter::new(Box::new(io::stdout())), pager: None }
    }

    /// Pages with `$FP_PAGER`, `$PAGER` or `less`, if stdout is a terminal and the pager starts.
    pub fn paged() -> Self {
        let mut pager = io::stdout().is_terminal().then(start_pager).flatten();
        match pager.as_mut().and_then(|child| child.stdin.take()) {
            Some(stdin) => Self { sink: BufWriter::new(Box::new(stdin)), pager },
            None => Self::plain(),
        }
    }
}

fn start_pager() -> Option<Child> {
    let line =
        env::var("FP_PAGER").or_else(|_| env::var("PAGER")).unwrap_or_else(|_| "less".into());
    let words = shlex::split(&line)?;
    let (program, arguments) = words.split_first()?;
    let mut command = users_command(program);
    for (name, value) in [("LESS", "FRX"), ("LESSCHARSET", "utf-8")] {
        if env::var_os(name).is_none() {
            command.env(name, value);
        }
    }
    command.args(arguments).stdin(Stdio::piped()).spawn().ok()
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.sink.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        // The pager ends only once its input is closed.
        self.sink = BufWriter::new(Box::new(io::sink()));
        if let Some(pager) = &mut self.pager {
            pager.wait().ok();
        }
    }
}
