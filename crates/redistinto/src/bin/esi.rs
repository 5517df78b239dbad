//! The `esi` program.

use redistinto_host::{run, settings};

fn main() -> std::process::ExitCode {
    run("esi", async { redistinto_esi::run(settings::load()?).await })
}
