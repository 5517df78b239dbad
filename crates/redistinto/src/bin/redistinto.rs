//! The `redistinto` program.

use redistinto_host::{run, settings};

fn main() -> std::process::ExitCode {
    run("redistinto", async { settings::load::<redistinto::Cli>()?.run().await })
}
