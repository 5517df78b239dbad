//! The `instance` program.

use redistinto_host::{run, settings};

/// The store frees a whole memtable at once. glibc's allocator then stops the next request for up
/// to 20 ms to tidy up.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    run("instance", async { redistinto_instance::serve(settings::load()?).await })
}
