//! The `snowlay` command.

/// Reuses the large buffers of one stage for the next.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    snowlay::cli::run(std::env::args_os()).into()
}
