//! One term's reads, scans and [guarded commits](redistinto_core::failover::commit).

use super::call::{CallError, Swap};
use super::cluster::Etcd;
use super::layout::{self, COMMIT, IDENTITY, Prefix, Seat};
use super::leadership::{Candidacy, Leadership};
use super::member::Member;
use crate::OpenError;
use redistinto_core::failover::commit::{Committer, Deposed, Limits, Transaction};
use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

/// etcd bounds a page by its number of keys only. So a scan starts with few, and sizes each page by
/// the one before it.
const FIRST_PAGE_KEYS: usize = 32;
const MOST_PAGE_KEYS: usize = 16_384;
const PAGE_BYTES: usize = 4 << 20;
/// An etcd with this many revisions would have been compacted by now, if it were set to be.
const MANY_REVISIONS: i64 = 1_000_000;

pub struct Records {
    etcd: Etcd,
    prefix: Prefix,
    identity: u64,
    leadership: Leadership,
    committer: Committer<Vec<u8>, Option<Vec<u8>>>,
    /// Read ahead, by their keys in etcd. Only the leader writes, so they hold until it does.
    prefetched: BTreeMap<Vec<u8>, Option<Vec<u8>>>,
    _candidacy: Candidacy,
}

impl Records {
    pub async fn elect(etcd: &Etcd, seat: Seat<'_>) -> Result<Self, OpenError> {
        let prefix = Prefix::new(etcd.cluster(), seat);
        loop {
            let candidacy = Candidacy::start(etcd, prefix.clone());
            let (claim, leadership) = candidacy.won().await.map_err(OpenError::Etcd)?;
            let mut records = Self {
                etcd: etcd.clone(),
                prefix: prefix.clone(),
                identity: 0,
                leadership,
                committer: Committer::new(&claim, Limits::ETCD),
                prefetched: BTreeMap::new(),
                _candidacy: candidacy,
            };
            match records.identify(claim.leader.0) {
                Ok(()) => {
                    tracing::info!("active in term {}", claim.term);
                    etcd.spawn(check_compaction(etcd.clone(), prefix.key(IDENTITY)));
                    return Ok(records);
                }
                Err(why) if records.leadership.is_over() => tracing::warn!("stepped down: {why}"),
                Err(cause) => return Err(records.refuse(cause)),
            }
        }
    }

    pub fn identity(&self) -> u64 {
        self.identity
    }

    pub fn leadership(&self) -> &Leadership {
        &self.leadership
    }

    pub fn refuse(self, cause: io::Error) -> OpenError {
        if self.leadership.is_over() {
            return OpenError::TermOver(cause.to_string());
        }
        OpenError::Etcd(format!("cannot use the keys under {} in etcd: {cause}", self.prefix.0))
    }

    pub fn get(&mut self, name: &[u8]) -> io::Result<Option<Vec<u8>>> {
        let key = self.prefix.record(name);
        self.prefetched.remove(&key).map_or_else(|| self.read(key), Ok)
    }

    pub fn prefetch(&mut self, names: impl Iterator<Item = Vec<u8>>) {
        self.prefetched.clear();
        let keys: Vec<_> = names.map(|name| self.prefix.record(&name)).collect();
        for keys in keys.chunks(FIRST_PAGE_KEYS).filter(|keys| keys.len() > 1) {
            let mut left = keys.to_vec();
            let values = self.call(move |member| {
                // If this copy is slow, it may have met large values. The next asks for fewer.
                let asked = left.clone();
                left.truncate(left.len().div_ceil(8));
                async move { member.get_many(&asked).await }
            });
            // An error has ended the term, which the read itself will report.
            let Ok(values) = values else { return };
            self.prefetched.extend(keys.iter().cloned().zip(values));
        }
    }

    /// Only the leader writes, so the pages agree with each other for as long as it leads.
    pub fn scan(
        &self,
        prefix: &[u8],
        mut visit: impl FnMut(&[u8], &[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut first = self.prefix.record(prefix);
        let (skipped, end) = (first.len(), layout::end_of(first.clone()));
        let mut limit = FIRST_PAGE_KEYS;
        loop {
            let bounds = Arc::new((first, end.clone()));
            let (asked, page) = self.call(move |member| {
                // If this copy is slow, it may have met large values. The next asks for fewer.
                let (bounds, asked) = (bounds.clone(), limit);
                limit = limit.div_ceil(8);
                async move { Ok((asked, member.range(&bounds.0, &bounds.1, asked).await?)) }
            })?;
            page.iter().try_for_each(|(key, bytes)| visit(&key[skipped..], bytes))?;
            let Some((last, _)) = page.get(asked - 1) else { return Ok(()) };
            first = [last, &[0][..]].concat();
            let bytes: usize = page.iter().map(|(key, bytes)| key.len() + bytes.len()).sum();
            limit = (PAGE_BYTES / (bytes / asked)).clamp(1, MOST_PAGE_KEYS.min(8 * asked));
        }
    }

    pub fn commit<B: AsRef<[u8]>>(
        &mut self,
        changes: impl IntoIterator<Item = (Vec<u8>, Option<B>)>,
    ) -> io::Result<()> {
        let changes = changes.into_iter().map(|(name, bytes)| {
            (self.prefix.record(&name), bytes.map(|bytes| bytes.as_ref().to_vec()))
        });
        self.write(changes.collect())
    }

    /// Reads the store's identity, or gives a new store this one.
    fn identify(&mut self, new: u64) -> io::Result<()> {
        let key = self.prefix.key(IDENTITY);
        let Some(bytes) = self.read(key.clone())? else {
            self.identity = new;
            return self.write(vec![(key, Some(format!("{new:016x}").into()))]);
        };
        self.identity = u64::from_str_radix(&String::from_utf8_lossy(&bytes), 16)
            .map_err(|_| io::Error::other("their identity is damaged"))?;
        Ok(())
    }

    fn read(&self, key: Vec<u8>) -> io::Result<Option<Vec<u8>>> {
        self.call(move |member| {
            let key = key.clone();
            async move { member.get(&key).await }
        })
    }

    fn write(&mut self, changes: Vec<(Vec<u8>, Option<Vec<u8>>)>) -> io::Result<()> {
        self.prefetched.clear();
        self.committer.begin(changes, |key, bytes| key.len() + bytes.as_ref().map_or(0, Vec::len));
        while let Some(Transaction { expected, next, changes }) = self.committer.request().cloned()
        {
            let swap = Arc::new(Swap {
                key: self.prefix.key(COMMIT),
                expected: Some(layout::encode_commit(expected)),
                new: layout::encode_commit(next),
                also: changes.into_iter().collect(),
            });
            let found = self.call(move |member| {
                let swap = swap.clone();
                async move { member.swap(&swap).await }
            })?;
            let found = found.as_deref().and_then(layout::decode_commit);
            let answered = self.committer.answered(found);
            answered.map_err(|Deposed| self.step_down("another server has taken over".into()))?;
        }
        Ok(())
    }

    /// Blocks until the call is answered or the term is over. A call that fails ends the term.
    fn call<T: Send + 'static, F>(
        &self,
        mut attempt: impl FnMut(Member) -> F + Send + 'static,
    ) -> io::Result<T>
    where
        F: Future<Output = Result<T, CallError>> + Send + 'static,
    {
        let (etcd, leadership) = (self.etcd.clone(), self.leadership.clone());
        let answer = self.etcd.block_on(async move {
            let call = etcd.call(|member, error| match error {
                Some(CallError::Full) => Err(CallError::Full),
                _ => Ok(attempt(member)),
            });
            tokio::select! {
                biased;
                why = leadership.ended() => Err(why),
                answer = call => answer.map_err(|error| error.to_string()),
            }
        });
        let answer = answer.map_err(|why| self.step_down(why))?;
        // What was read is this term's only if no other has begun meanwhile.
        self.leadership.prove().map(|()| answer)
    }

    fn step_down(&self, why: String) -> io::Error {
        self.leadership.end(why.clone());
        io::Error::other(why)
    }
}

/// etcd does not tell its settings, but it shows whether it has ever been compacted.
async fn check_compaction(etcd: Etcd, key: Vec<u8>) {
    let revisions = etcd.call(|member, _| {
        let key = key.clone();
        Ok(async move { member.uncompacted_revisions(&key).await })
    });
    let advice =
        "It fills up unless it runs with `--auto-compaction-retention`; see docs/failover.md";
    match revisions.await {
        Ok(Some(count @ MANY_REVISIONS..)) => {
            tracing::warn!("etcd has never been compacted, and keeps {count} revisions. {advice}");
        }
        Ok(Some(_)) => tracing::info!(
            "etcd has not been compacted yet, as is normal while it is new. {advice}"
        ),
        Ok(None) | Err(_) => {}
    }
}
