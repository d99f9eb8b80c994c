use std::process::ExitCode;

/// The walk allocates for every file on several threads, where glibc is slow and musl very slow.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // SAFETY: no other thread exists yet.
    unsafe { flashpoint::base::environment::isolate() };
    flashpoint::commands::main()
}
