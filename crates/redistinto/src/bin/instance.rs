//! The `instance` program.

use redistinto_host::{run, settings};

fn main() -> std::process::ExitCode {
    run("instance", async { redistinto_instance::serve(settings::load()?).await })
}
