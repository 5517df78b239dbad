//! `/v1/values`.

use crate::error::{ApiError, Result};
use crate::gateway::Shared;
use crate::input::{self, Seconds, Target};
use crate::limits::{SMALL_BODY_BYTES, VALUE_BODY_BYTES};
use axum::body::Body;
use axum::extract::{RawQuery, State};
use axum::http::StatusCode;
use redistinto_protocol::Value;
use redistinto_protocol::limits::PAGE_KEYS;
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PutBody {
    value: String,
    release: Option<bool>,
    wait_s: Option<Seconds<0>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DeleteBody {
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
    Target { key, grant }: Target,
    body: Body,
) -> Result<StatusCode> {
    let (PutBody { value, release, wait_s }, _permit) =
        input::read(gateway, body, VALUE_BODY_BYTES).await?;
    let (value, client) = (Value::try_from(value)?.into_string(), gateway.values().await?);
    match (&grant, release) {
        (Some(grant), Some(true)) => {
            gateway.write(client.write_and_release_under(grant, value)).await?
        }
        (Some(grant), _) => gateway.write(client.write_under(grant, value)).await?,
        (None, _) => {
            let lock = |options| client.lock_with(key.as_str(), options);
            let guard = gateway.queue(&key, input::wait(wait_s), lock).await?;
            gateway.write(guard.write_and_release(value)).await?
        }
    }
    Ok(StatusCode::NO_CONTENT)
}

pub async fn delete(
    State(gateway): State<Shared>,
    Target { key, grant }: Target,
    body: Body,
) -> Result<StatusCode> {
    let (DeleteBody { release, wait_s }, _permit) =
        input::read(gateway, body, SMALL_BODY_BYTES).await?;
    let client = gateway.values().await?;
    match &grant {
        Some(grant) => gateway.write(client.delete_under(grant, release == Some(true))).await?,
        None => {
            let lock = |options| client.lock_with(key.as_str(), options);
            let guard = gateway.queue(&key, input::wait(wait_s), lock).await?;
            gateway.write(guard.delete_and_release()).await?
        }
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
