//! The `instance` program.

use redistinto_program::run;
use redistinto_settings as settings;

fn main() -> std::process::ExitCode {
    run("instance", async { redistinto_instance::serve(settings::load()?).await })
}
