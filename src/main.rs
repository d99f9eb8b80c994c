use std::process::ExitCode;

/// The walk allocates for every file on several threads, where musl's allocator is very slow.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // SAFETY: no other thread exists yet.
    unsafe { flashpoint::environment::isolate() };
    flashpoint::commands::main()
}
