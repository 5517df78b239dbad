//! Crashes, frozen processes, stale or damaged folders, and peers that misbehave.

mod bad_peers;
mod crashes;
mod credentials;
mod damage;
mod disk_errors;
mod files;
mod folders;
mod hung_disks;
mod limits;
mod liveness;
mod migration;
mod moves;
mod output;
mod random_kills;
mod rebuilds;
mod user_files;

use redistinto_client::blocking::Client;
use redistinto_testkit::{Cluster, Process, Signal};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// Operations on a cluster that many of these tests need.
trait ClusterExt {
    fn client(&self) -> Client;
    /// Writes through a lock client, which leaves no lease behind for a restart to wait out.
    fn put(&self, key: &str, value: &str);
    /// The value of a key that must be reachable.
    fn get(&self, key: &str) -> Option<String>;
    /// Runs an ESI that sets the key and never stores it.
    fn set(&self, key: &str, value: &str);
    /// Starts an ESI with the planner paused, and runs its first `ticks` statements.
    fn esi_after(&self, ticks: u32, script: &str) -> Process;
    fn crash_instance(&mut self, name: &str);
    fn path(&self, relative: &str) -> PathBuf;
    fn read(&self, relative: &str) -> String;
    /// The contents of the files of this name that an instance has set aside, oldest first.
    fn set_aside(&self, instance: &str, name: &str) -> Vec<String>;
}

impl ClusterExt for Cluster {
    fn client(&self) -> Client {
        Client::connect(&self.address).unwrap()
    }

    #[track_caller]
    fn put(&self, key: &str, value: &str) {
        let client = self.client();
        client.put(key, value).unwrap();
        client.close();
        assert!(self.get(key).as_deref() == Some(value), "{key} is not what was written");
    }

    #[track_caller]
    fn get(&self, key: &str) -> Option<String> {
        self.client().get(key).unwrap()
    }

    #[track_caller]
    fn set(&self, key: &str, value: &str) {
        self.esi(&format!("GET {key}\nSET {key} {value}")).finish().exits(0);
    }

    fn esi_after(&self, ticks: u32, script: &str) -> Process {
        self.ctl("pause");
        let esi = self.esi(script);
        assert_eq!(self.ctl(&format!("step {ticks}"))["ok"], true);
        esi
    }

    fn crash_instance(&mut self, name: &str) {
        self.stop_instance(name, Signal::KILL);
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.dir().join(relative)
    }

    #[track_caller]
    fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    fn set_aside(&self, instance: &str, name: &str) -> Vec<String> {
        let files = contents(&self.path(&format!("data/{instance}/.redistinto/set-aside")));
        let named = files.into_iter().filter(|(path, _)| path.ends_with(name));
        named.map(|(_, bytes)| String::from_utf8_lossy(&bytes).into()).collect()
    }
}

/// The bytes of each plain file under a folder, by its path from there.
type Contents = BTreeMap<PathBuf, Vec<u8>>;

fn contents(folder: &Path) -> Contents {
    let (mut files, mut folders) = (Contents::new(), vec![folder.to_owned()]);
    while let Some(next) = folders.pop() {
        for entry in fs::read_dir(next).into_iter().flatten().map(Result::unwrap) {
            let (path, kind) = (entry.path(), entry.file_type().unwrap());
            if kind.is_dir() {
                folders.push(path);
            } else if kind.is_file() {
                files.insert(path.strip_prefix(folder).unwrap().into(), fs::read(&path).unwrap());
            }
        }
    }
    files
}

/// Makes a folder hold exactly these files.
fn replace_contents(folder: &Path, files: &Contents) {
    let _ = fs::remove_dir_all(folder);
    for (path, bytes) in files {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
}
