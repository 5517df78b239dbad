//! The `coordinator` program.

use redistinto_host::{run, settings};

fn main() -> std::process::ExitCode {
    run("coordinator", async { redistinto_coordinator::serve(settings::load()?).await })
}
