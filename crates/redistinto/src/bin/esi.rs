//! The `esi` program.

use redistinto_program::run;
use redistinto_settings as settings;

fn main() -> std::process::ExitCode {
    run("esi", async { redistinto_esi::run(settings::load()?).await })
}
