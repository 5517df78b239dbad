//! Calls about all the keys. Each fails unless every instance is up.

use crate::{Client, Error, FailureKind, Summary};
use redistinto_protocol::limits::KEY_BYTES;
use redistinto_protocol::messages::bulk::Bulk;
use redistinto_protocol::messages::client::{Call, Done};
use redistinto_protocol::{BackupId, KeyError};

/// Some of the keys that have values, in the order of their bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KeyPage {
    pub keys: Vec<String>,
    /// Whether there are more after the last of these.
    pub more: bool,
}

/// A restore that has begun. Until it has finished, the cluster serves nothing else.
#[derive(Debug)]
#[must_use = "the cluster serves nothing until the restore is finished"]
pub struct Restore {
    client: Client,
    backup: BackupId,
}

impl Client {
    /// The first keys that have values, start with `prefix` and come after `after`: at most `limit`,
    /// and never over 1,000. Paging finds once each key that has a value throughout.
    ///
    /// ```
    /// # use redistinto_client::{Client, Error};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Error> {
    /// # let cluster = redistinto_testkit::Cluster::with_instance(&[]);
    /// # let client = Client::connect(&cluster.address).await?;
    /// # for key in ["order:1", "order:2", "order:3", "user:1"] { client.put(key, "x").await?; }
    /// let mut orders: Vec<String> = Vec::new();
    /// loop {
    ///     let page = client.keys("order:", orders.last().map(String::as_str), 2).await?;
    ///     orders.extend(page.keys);
    ///     if !page.more {
    ///         break;
    ///     }
    /// }
    /// assert_eq!(orders, ["order:1", "order:2", "order:3"]);
    /// # Ok(())
    /// # }
    /// ```
    pub async fn keys(
        &self,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<KeyPage, Error> {
        let after = after.unwrap_or_default();
        let longest = prefix.len().max(after.len());
        if longest > KEY_BYTES {
            return Err(KeyError::TooLong(longest).into());
        }
        match self.bulk(Bulk::Keys { prefix: prefix.into(), after: after.into(), limit }).await? {
            Done::Keys(keys, more) => {
                Ok(KeyPage { keys: keys.iter().map(|key| key.as_str().into()).collect(), more })
            }
            _ => Err(wrong_answer()),
        }
    }

    /// How many keys have values, and how far the fencing numbers have come.
    pub async fn summary(&self) -> Result<Summary, Error> {
        match self.bulk(Bulk::Summary).await? {
            Done::Summary(summary) => Ok(summary),
            _ => Err(wrong_answer()),
        }
    }

    /// Begins to load an empty cluster, as `redistinto restore` does. `backup` is any number that
    /// identifies the data. An interrupted restore can be begun again only with the same one.
    pub async fn begin_restore(&self, backup: u64) -> Result<Restore, Error> {
        let backup = BackupId(backup);
        self.bulk(Bulk::BeginRestore(backup)).await?;
        Ok(Restore { client: self.clone(), backup })
    }

    async fn bulk(&self, call: Bulk) -> Result<Done, Error> {
        self.call(Call::Bulk(call)).await
    }
}

impl Restore {
    /// Writes one value durably. Many calls at once share their syncs.
    pub async fn write(&self, key: &str, value: String) -> Result<(), Error> {
        let write = Bulk::Restore(self.backup, key.parse()?, value.try_into()?);
        match self.client.bulk(write.clone()).await {
            // Its instance was lost. The second try waits for a standby, if there may be one.
            Err(Error::Failed(failure)) if failure.kind == FailureKind::OutcomeUnknown => {
                self.client.bulk(write).await.map(drop)
            }
            written => written.map(drop),
        }
    }

    /// Checks the number of keys, raises the fencing numbers, and lets the cluster serve again.
    pub async fn finish(self, summary: Summary) -> Result<(), Error> {
        self.client.bulk(Bulk::FinishRestore(self.backup, summary)).await.map(drop)
    }
}

fn wrong_answer() -> Error {
    Error::Unreachable("the coordinator gave the answer to another kind of call".into())
}
