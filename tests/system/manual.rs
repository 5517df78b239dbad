//! The commands in the manual, read from its pages and run.

use redistinto_testkit::{Cluster, Finished, Process, program, root, run};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Runs each line of a page's `sh` blocks. Servers and ESIs stay running in the background.
/// A block that starts with a comment is run whole, as one script.
struct PageRunner {
    folder: PathBuf,
    /// The only differences from the manual: free ports instead of the default ones, and no delay.
    variables: Vec<(&'static str, String)>,
    servers: Vec<Process>,
    esis: Vec<Process>,
    output: String,
}

impl PageRunner {
    fn run_page(page: &str, folder: PathBuf, coordinator: &str) -> String {
        let variables = vec![
            ("REDISTINTO_LISTEN", "127.0.0.1:0".into()),
            ("REDISTINTO_DELAY_MS", "0".into()),
            ("REDISTINTO_COORDINATOR", coordinator.into()),
        ];
        let (servers, esis, output) = Default::default();
        let mut runner = Self { folder, variables, servers, esis, output };
        let page = fs::read_to_string(root().join(page)).unwrap();
        let blocks = page.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
        for block in blocks {
            match block.starts_with('#') {
                true => runner.output += &run(&mut runner.shell(block)).exits(0).stdout,
                false => block.lines().for_each(|line| runner.run_line(line)),
            }
        }
        runner.esis.iter_mut().for_each(|esi| drop(esi.finish().exits(0)));
        runner.output
    }

    fn shell(&self, script: &str) -> Command {
        let mut shell = Command::new("sh");
        shell.envs(
            program("redistinto").get_envs().filter_map(|(name, value)| Some((name, value?))),
        );
        shell.envs(self.variables.clone()).current_dir(&self.folder).args(["-c", script]);
        shell
    }

    fn run_line(&mut self, line: &str) {
        let mut shell = self.shell(&format!("exec {line}"));
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            // These build the project, so `.ci/run` runs them.
            [script, ..] if script.starts_with("scripts/") => {
                assert!(root().join(script).exists(), "{line}")
            }
            ["cargo", "install", .., path] => {
                assert!(root().join(path).join("Cargo.toml").exists(), "{line}")
            }
            ["cd", folder] => self.folder.push(folder),
            ["esi", ..] => _ = self.esis.push_mut(Process::spawn(&mut shell)).prints("ESI 1"),
            [server @ ("coordinator" | "planner" | "instance"), ..] => {
                let process = self.servers.push_mut(Process::spawn(&mut shell));
                match server {
                    "coordinator" => self
                        .variables
                        .push(("REDISTINTO_COORDINATOR", process.line_after("listening on "))),
                    "planner" => self
                        .variables
                        .push(("REDISTINTO_PLANNER", process.line_after("listening on "))),
                    _ => _ = process.prints("joined "),
                }
            }
            _ => self.output += &run(&mut shell).exits(0).stdout,
        }
    }
}

#[test]
fn the_readme_works() {
    let folder = tempfile::tempdir().unwrap();
    let output = PageRunner::run_page("README.md", folder.path().into(), "127.0.0.1:0");
    assert!(output.contains("menu passed from console to ESI 1"), "{output}");
    assert!(output.ends_with("soup, then rice1\n"), "{output}");
    assert!(folder.path().join("demo/chart.svg").exists());
}

#[test]
fn the_spanish_guide_works() {
    let folder = tempfile::tempdir().unwrap();
    let output = PageRunner::run_page("docs/es.md", folder.path().into(), "127.0.0.1:0");
    assert!(output.contains("menu pasó de consola a ESI 1"), "{output}");
}

#[test]
fn the_page_on_exercises_works() {
    let folder = tempfile::tempdir().unwrap();
    let output = PageRunner::run_page("docs/exercises.md", folder.path().into(), "127.0.0.1:0");
    assert!(output.contains("Right: that is the schedule under RR."), "{output}");
    assert!(folder.path().join("class/solutions/030.txt").exists());
}

#[test]
fn the_lock_recipes_work_and_the_cron_jobs_run_once() {
    let cluster = Cluster::with_instance(&[]);
    for job in ["backup", "deploy", "report", "mailer"] {
        let script = cluster.write(&format!("{job}.sh"), format!("echo {job} $1"));
        fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let follow = || PageRunner::run_page("docs/locks.md", cluster.dir().into(), &cluster.address);
    let first = "backup\n1\ndeploy v1.4.0\nno token is held\ndeploy v1.5.0\nreport\nmailer\n";
    assert_eq!(follow(), first);
    let second = follow();
    assert!(second.starts_with("2\ndeploy v1.4.0\n") && second.contains("report.ran"), "{second}");
    assert!(second.ends_with("\ndeploy v1.5.0\nmailer\n"), "{second}");
}

#[test]
fn every_link_between_pages_leads_to_a_file_and_a_heading() {
    let docs = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = ["README.md", "ARCHITECTURE.md", "CHANGELOG.md"].map(|name| root().join(name));
    for page in docs.filter(|path| path.is_file()).chain(pages) {
        let text = fs::read_to_string(&page).unwrap();
        for target in text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap()) {
            let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
            let file = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let exists = file.exists() && (anchor.is_empty() || has_heading(&file, anchor));
            assert!(exists || target.contains("://"), "{} links to {target}", page.display());
        }
    }
}

/// Whether a page has a heading to which GitHub gives this anchor.
fn has_heading(page: &Path, anchor: &str) -> bool {
    let text = fs::read_to_string(page).unwrap();
    text.lines().filter(|line| line.starts_with('#')).any(|heading| {
        let words = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "") == anchor
    })
}

#[test]
fn init_writes_the_courses_scenarios_and_an_example_of_each_algorithm() {
    let folder = tempfile::tempdir().unwrap();
    run(program("redistinto").arg("init").arg(folder.path())).exits(0);
    assert!(folder.path().join("scenarios/course/final-4-deadlock.toml").is_file());
    let files = fs::read_dir(folder.path().join("scenarios")).unwrap();
    let texts: String = files.flat_map(|file| fs::read_to_string(file.unwrap().path())).collect();
    for name in redistinto_core::planner::algorithms::ALL.iter().map(|it| it.names[0]) {
        assert!(texts.contains(&format!("\nalgorithm = \"{name}\"")), "no example of {name}");
    }
}

#[test]
fn init_never_replaces_a_changed_file() {
    let folder = tempfile::tempdir().unwrap();
    let init = || -> Finished { run(program("redistinto").arg("init").arg(folder.path())) };
    init().exits(0);
    init().exits(0);
    fs::write(folder.path().join("writer.esi"), "GET mine").unwrap();
    init().exits(2).says("writer.esi is there already");
    assert_eq!(fs::read(folder.path().join("writer.esi")).unwrap(), b"GET mine");
}

#[test]
fn completions_know_each_programs_flags() {
    run(program("redistinto").args(["completions", "bash"])).exits(0).says("--max-hold");
    run(program("redistinto").args(["completions", "zsh", "coordinator"]))
        .exits(0)
        .says("--entry-size");
    run(program("redistinto").arg("lokc")).exits(2).says("'lock'");
}
