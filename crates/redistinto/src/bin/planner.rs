//! The `planner` program.

use redistinto_program::run;
use redistinto_settings as settings;

fn main() -> std::process::ExitCode {
    run("planner", async { redistinto_planner::serve(settings::load()?).await })
}
