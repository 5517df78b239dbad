//! One call to one member of etcd. Only this file knows the client library. Every read is
//! linearizable, which is etcd's default.

use super::call::{Access, CallError, Pair, Swap};
use etcdrs::client::{Delete, Get, Put, TransactionCheck, TransactionCheckOp};
use etcdrs::client::{TransactionOp, TransactionOpResponse};
use etcdrs::{AuthErrorKind, Client, GetErrorKind, OperationError, Record, Revision};
use futures_util::StreamExt;
use std::error::Error;
use std::pin::pin;
use tonic::Code;
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Identity};

/// It connects at its first call, and again whenever the connection has closed.
#[derive(Clone)]
pub struct Member {
    client: Client,
    has_user: bool,
}

impl Member {
    /// To be called inside the runtime that will make the calls.
    pub fn new(url: &str, access: &Access) -> Result<Self, String> {
        let mut endpoint =
            Endpoint::from_shared(url.to_owned()).map_err(|error| root_cause(&error))?;
        if let Some(tls) = &access.tls {
            let mut config =
                ClientTlsConfig::new().ca_certificate(Certificate::from_pem(&tls.authority));
            if let Some((certificate, key)) = &tls.identity {
                config = config.identity(Identity::from_pem(certificate, key));
            }
            endpoint = endpoint.tls_config(config).map_err(|error| {
                format!(
                    "check `--etcd-ca`, `--etcd-cert` and `--etcd-key` ({})",
                    root_cause(&error)
                )
            })?;
        }
        let mut builder = Client::builder().add_endpoint(endpoint).retry_never();
        if let Some((name, password)) = &access.user {
            builder = builder.credentials(name, password);
        }
        let client = builder.build().map_err(|error| root_cause(&error))?;
        Ok(Self { client, has_user: access.user.is_some() })
    }

    pub async fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, CallError> {
        let found = self.explained(self.client.get(key).await).await?;
        Ok(found.record().map(value))
    }

    /// The value of each key, in one transaction.
    pub async fn get_many(&self, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>, CallError> {
        let reads = keys.iter().map(|key| TransactionOp::from(Get::new(&key[..])));
        let answer =
            self.explained(self.client.transaction().and_then(reads).commit().await).await?;
        let values = answer.responses().iter().map_while(|response| match response {
            TransactionOpResponse::Get(found) => Some(found.as_ref().map(value)),
            _ => None,
        });
        Ok(values.collect())
    }

    /// The first `limit` keys from `first` on and before `end`.
    pub async fn range(
        &self,
        first: &[u8],
        end: &[u8],
        limit: usize,
    ) -> Result<Vec<Pair>, CallError> {
        let page = self.explained(self.client.list(first..end).limit(limit).await).await?;
        // The stream asks for a second page only if it is read past the first.
        let (mut records, mut pairs) = (pin!(page.into_stream()), Vec::new());
        while pairs.len() < limit
            && let Some(record) = records.next().await
        {
            let record = self.explained(record).await?;
            pairs.push((record.key().to_vec(), value(&record)));
        }
        Ok(pairs)
    }

    /// Returns what the compared key holds afterwards.
    pub async fn swap(&self, swap: &Swap) -> Result<Option<Vec<u8>>, CallError> {
        let key = &swap.key[..];
        let check = match &swap.expected {
            Some(bytes) => TransactionCheck::value(key, TransactionCheckOp::Equal, &bytes[..]),
            None => TransactionCheck::not_present(key),
        };
        let changes = swap.also.iter().map(|(key, bytes)| match bytes {
            Some(bytes) => TransactionOp::from(Put::new(&key[..]).value(&bytes[..])),
            None => Delete::new(&key[..]).into(),
        });
        let transaction = (self.client.transaction().when([check]))
            .and_then_do(Put::new(key).value(&swap.new[..]))
            .and_then(changes)
            .or_else_do(Get::new(key));
        let answer = self.explained(transaction.commit().await).await?;
        Ok(match answer.responses() {
            _ if answer.succeeded() => Some(swap.new.clone()),
            [TransactionOpResponse::Get(found)] => found.as_ref().map(value),
            _ => None,
        })
    }

    /// How many revisions etcd has, if it still has the very first. `key` is any that may be read.
    pub async fn uncompacted_revisions(&self, key: &[u8]) -> Result<Option<i64>, CallError> {
        let first = Revision::new(1).expect("it is not zero");
        match self.client.get(key).at_revision(first).await {
            Err(error) if error.kind() == GetErrorKind::CompactedRevision => Ok(None),
            answer => Ok(Some(self.explained(answer).await?.header().revision().get())),
        }
    }

    async fn explained<T>(&self, result: Result<T, impl OperationError>) -> Result<T, CallError> {
        let error = match result {
            Ok(answer) => return Ok(answer),
            Err(error) => error,
        };
        let message = error.grpc_status().map_or("", |status| status.message());
        let needs_token =
            message.ends_with("user name is empty") || message.ends_with("auth store is old");
        if !(needs_token && self.has_user) {
            return Err(classify(&error));
        }
        // The library has tried to log in, and does not say why that failed. So ask again.
        Err(match self.client.authenticate().await {
            Ok(_) => CallError::Unreachable(message.into()),
            Err(error) if error.kind() == AuthErrorKind::InvalidCredentials => {
                CallError::Refused("it does not accept this user name and password".into())
            }
            Err(error) => classify(&error),
        })
    }
}

fn value(record: &Record) -> Vec<u8> {
    record.value().to_vec()
}

fn classify(error: &impl OperationError) -> CallError {
    let Some(status) = error.grpc_status() else {
        return CallError::Unreachable(error.to_string());
    };
    let cause = status.source().map_or_else(|| status.message().into(), root_cause);
    match status.code() {
        Code::ResourceExhausted if cause.ends_with("database space exceeded") => CallError::Full,
        Code::ResourceExhausted if cause.contains("larger than max") => CallError::Refused(cause),
        Code::InvalidArgument | Code::PermissionDenied | Code::Unimplemented => {
            CallError::Refused(cause)
        }
        // The transport keeps only the text of a TLS error.
        _ if cause.to_lowercase().contains("certificate") => CallError::Refused(cause),
        _ => CallError::Unreachable(cause),
    }
}

/// The last of an error's causes, which is the one that says something.
fn root_cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
