//! The `planner` program.

use redistinto_host::{run, settings};

fn main() -> std::process::ExitCode {
    run("planner", async { redistinto_planner::serve(settings::load()?).await })
}
