//! The `coordinator` program.

use redistinto_program::run;
use redistinto_settings as settings;

fn main() -> std::process::ExitCode {
    run("coordinator", async { redistinto_coordinator::serve(settings::load()?).await })
}
