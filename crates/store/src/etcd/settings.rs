//! The settings for etcd, which the coordinator and the instance share.

use super::call::{Access, Tls};
use super::cluster::Etcd;
use crate::OpenError;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Whether to keep the record in etcd, and how to reach it.
#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Failover")]
pub struct EtcdArgs {
    /// Keep the record in this etcd, and stand by while another server is active
    #[arg(long, env = "REDISTINTO_ETCD", value_name = "URL,…")]
    #[arg(value_delimiter = ',', value_parser = url)]
    pub etcd: Vec<String>,
    /// The prefix of this cluster's keys in etcd
    #[arg(long, env = "REDISTINTO_CLUSTER", default_value = "redistinto", value_name = "NAME")]
    #[arg(value_parser = cluster)]
    cluster: String,
    /// How long this server may give no sign of life before a standby takes over
    #[arg(long, env = "REDISTINTO_FAILOVER_S", default_value = "2", value_name = "SECONDS")]
    #[arg(value_parser = failover)]
    pub failover_s: Duration,
    /// The authority of etcd's certificates, in PEM; needed for https
    #[arg(long, env = "REDISTINTO_ETCD_CA", value_name = "FILE")]
    etcd_ca: Option<PathBuf>,
    /// A client certificate for etcd, in PEM
    #[arg(long, env = "REDISTINTO_ETCD_CERT", value_name = "FILE")]
    etcd_cert: Option<PathBuf>,
    /// That certificate's key, in PEM
    #[arg(long, env = "REDISTINTO_ETCD_KEY", value_name = "FILE")]
    etcd_key: Option<PathBuf>,
    /// A user name in etcd
    #[arg(long, env = "REDISTINTO_ETCD_USER", value_name = "NAME")]
    etcd_user: Option<String>,
    /// A file whose first line is that user's password
    #[arg(long, env = "REDISTINTO_ETCD_PASSWORD_FILE", value_name = "FILE")]
    etcd_password_file: Option<PathBuf>,
}

impl EtcdArgs {
    /// `None` if the store is to be embedded. `fresh` is the server's flag of that name.
    pub fn connect(&self, fresh: bool) -> Result<Option<Etcd>, OpenError> {
        let access = self.access(fresh).map_err(OpenError::Etcd)?;
        access.map(|access| Etcd::new(access, self.cluster.clone(), self.failover_s)).transpose()
    }

    fn access(&self, fresh: bool) -> Result<Option<Access>, String> {
        let identity = match (&self.etcd_cert, &self.etcd_key) {
            (Some(certificate), Some(key)) => Some((read(certificate)?, read(key)?)),
            (None, None) => None,
            _ => return Err("`--etcd-cert` and `--etcd-key` need each other".into()),
        };
        let tls = match &self.etcd_ca {
            Some(authority) => Some(Tls { authority: read(authority)?, identity }),
            None if identity.is_some() => return Err("`--etcd-cert` needs `--etcd-ca`".into()),
            None => None,
        };
        let user = match (&self.etcd_user, &self.etcd_password_file) {
            (Some(name), Some(file)) => {
                let text = String::from_utf8_lossy(&read(file)?).into_owned();
                Some((name.clone(), text.lines().next().unwrap_or_default().into()))
            }
            (None, None) => None,
            _ => return Err("`--etcd-user` and `--etcd-password-file` need each other".into()),
        };
        match self.etcd.iter().find(|url| url.starts_with("https") != tls.is_some()) {
            Some(url) if tls.is_some() => {
                Err(format!("{url} is not https, so it cannot use `--etcd-ca`"))
            }
            Some(url) => Err(format!("{url} needs `--etcd-ca`, the authority of its certificate")),
            None if self.etcd.is_empty() && (tls.is_some() || user.is_some()) => {
                Err("the `--etcd-…` settings need `--etcd`".into())
            }
            None if self.etcd.is_empty() => Ok(None),
            None if fresh => {
                Err("`--fresh` cannot be used with `--etcd`, where other servers share \
                                  the record. To start empty, choose another `--cluster`"
                    .into())
            }
            None => Ok(Some(Access { urls: self.etcd.clone(), tls, user })),
        }
    }
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    std::fs::read(path).map_err(|error| format!("cannot read {path:?}: {error}"))
}

fn url(text: &str) -> Result<String, String> {
    let text = text.trim().trim_end_matches('/');
    let address = text.strip_prefix("http://").or(text.strip_prefix("https://"));
    let is_host = |host: &str| {
        !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:[]".contains(c))
    };
    match address.and_then(|address| address.rsplit_once(':')) {
        Some((host, port)) if is_host(host) && port.parse::<u16>().is_ok() => Ok(text.into()),
        _ => Err("write each member's URL with its port, such as http://127.0.0.1:2379".into()),
    }
}

/// With no slash in a name, one cluster's keys cannot lie among another's.
fn cluster(text: &str) -> Result<String, String> {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let name = (is_plain && (1..=64).contains(&text.len())).then(|| text.into());
    name.ok_or_else(|| "write up to 64 letters, digits, `-`, `_` or `.`".into())
}

fn failover(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().filter(|seconds| (0.2..=3600.0).contains(seconds));
    let failover = seconds.map(Duration::from_secs_f64);
    failover.ok_or_else(|| "write a number of seconds from 0.2 to 3600".into())
}
