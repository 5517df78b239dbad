//! The `redistinto` program.

fn main() -> std::process::ExitCode {
    redistinto::Cli::main()
}
