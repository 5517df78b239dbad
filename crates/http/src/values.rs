//! `/v1/values`.

use crate::error::{ApiError, Result};
use crate::gateway::Shared;
use crate::input::{self, Seconds, Target};
use crate::limits::{SMALL_BODY_BYTES, VALUE_BODY_BYTES};
use axum::body::Body;
use axum::extract::{Extension, RawQuery, State};
use axum::http::StatusCode;
use redistinto_protocol::Value;
use redistinto_protocol::limits::PAGE_KEYS;
use serde::Deserialize;
use serde_json::json;
use std::net::SocketAddr;
use tokio::sync::SemaphorePermit;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PutBody {
    value: String,
    release: Option<bool>,
    wait_s: Option<Seconds<0>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WriteOptions {
    release: Option<bool>,
    wait_s: Option<Seconds<0>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ListQuery {
    #[serde(default)]
    prefix: String,
    #[serde(default)]
    after: String,
    limit: Option<String>,
}

pub async fn get(State(gateway): State<Shared>, Target { key, grant }: Target) -> Result {
    let client = gateway.values().await?;
    let value = match &grant {
        Some(grant) => gateway.ask(client.get_under(grant)).await?,
        None => gateway.ask(client.get(key.as_str())).await?,
    };
    let none = || ApiError::new(StatusCode::NOT_FOUND, "no_value", format!("{key} has no value"));
    gateway.json(json!({"value": value.ok_or_else(none)?}))
}

pub async fn put(
    State(gateway): State<Shared>,
    Extension(caller): Extension<SocketAddr>,
    target: Target,
    body: Body,
) -> Result<StatusCode> {
    let (PutBody { value, release, wait_s }, permit) =
        input::read(gateway, body, VALUE_BODY_BYTES).await?;
    let value = Some(Value::try_from(value)?.into_string());
    store(gateway, caller, target, value, WriteOptions { release, wait_s }, permit).await
}

pub async fn delete(
    State(gateway): State<Shared>,
    Extension(caller): Extension<SocketAddr>,
    target: Target,
    body: Body,
) -> Result<StatusCode> {
    let (options, permit) = input::read(gateway, body, SMALL_BODY_BYTES).await?;
    store(gateway, caller, target, None, options, permit).await
}

/// A value of `None` deletes. Waiting and writing are two steps, because their timeouts mean different things.
async fn store(
    gateway: Shared,
    caller: SocketAddr,
    Target { key, grant }: Target,
    value: Option<String>,
    WriteOptions { release, wait_s }: WriteOptions,
    permit: SemaphorePermit<'_>,
) -> Result<StatusCode> {
    let client = gateway.values().await?;
    if let Some(grant) = &grant {
        gateway.write(client.store_under(grant, value, release == Some(true))).await?;
    } else {
        let label = input::default_label(caller);
        let lock = |options| client.lock_for(&label, key.as_str(), options);
        let guard = gateway.queue(&key, input::wait(wait_s), &permit, lock).await?;
        gateway.write(guard.store_and_release(value)).await?;
    }
    Ok(StatusCode::NO_CONTENT)
}

pub async fn list(State(gateway): State<Shared>, RawQuery(query): RawQuery) -> Result {
    let ListQuery { prefix, after, limit } =
        serde_urlencoded::from_str(&query.unwrap_or_default()).map_err(ApiError::syntax)?;
    let limit = match limit.filter(|text| !text.is_empty()).map(|text| text.parse()) {
        None => PAGE_KEYS,
        Some(Ok(limit @ 1..=PAGE_KEYS)) => limit,
        _ => return Err(ApiError::syntax(format!("limit: write a number from 1 to {PAGE_KEYS}"))),
    };
    let after = Some(after.as_str()).filter(|after| !after.is_empty());
    let page = gateway.ask(gateway.values().await?.keys(&prefix, after, limit)).await?;
    let mut answer = json!({"keys": page.keys});
    if page.more {
        answer["next"] = json!(page.keys.last());
    }
    gateway.json(answer)
}
