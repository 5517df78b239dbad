//! The parts of a request, checked: its key, its grant and its body.

use crate::error::{ApiError, Result};
use crate::gateway::Shared;
use crate::limits::{SMALL_BODY_BYTES, TRANSFER};
use axum::body::{Body, HttpBody};
use axum::extract::{FromRequestParts, Path};
use axum::http::{StatusCode, Uri, request::Parts};
use futures_util::StreamExt;
use redistinto_client::Delegation;
use redistinto_protocol::{Key, limits::TTL};
use serde::{Deserialize, de::DeserializeOwned};
use std::net::SocketAddr;
use std::time::Duration;
use tokio::sync::SemaphorePermit;

/// The key in the path, and the grant in the header `Redistinto-Grant`.
pub struct Target {
    pub key: Key,
    pub grant: Option<Delegation>,
}

impl Target {
    pub fn required_grant(&self) -> Result<&Delegation> {
        let missing = || ApiError::syntax("send the grant in the header `Redistinto-Grant`");
        self.grant.as_ref().ok_or_else(missing)
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Target {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        refuse_query(&parts.uri)?;
        let path = Path::<String>::from_request_parts(parts, state).await;
        let key: Key =
            path.map_err(|_| ApiError::syntax("the key is not percent-encoded UTF-8"))?.parse()?;
        let grant = parts.headers.get("redistinto-grant").map(|header| {
            let grant =
                Delegation::decode_for(key.as_str(), &String::from_utf8_lossy(header.as_bytes()));
            grant.map_err(|_| ApiError::syntax("the header `Redistinto-Grant` holds no grant"))
        });
        Ok(Self { grant: grant.transpose()?, key })
    }
}

pub fn refuse_query(uri: &Uri) -> Result<()> {
    match uri.query() {
        None => Ok(()),
        Some(_) => Err(ApiError::syntax(
            "this request takes no query. Options go in its JSON body, and in a key `?` is `%3F`",
        )),
    }
}

/// A number of seconds, from `LEAST` to the longest `ttl`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub struct Seconds<const LEAST: u32>(pub Duration);

impl<const LEAST: u32> TryFrom<f64> for Seconds<LEAST> {
    type Error = String;

    fn try_from(seconds: f64) -> std::result::Result<Self, String> {
        let most = TTL.end().as_secs_f64();
        match (LEAST.into()..=most).contains(&seconds) {
            true => Ok(Self(Duration::from_secs_f64(seconds))),
            false => Err(format!("write a number of seconds from {LEAST} to {most}")),
        }
    }
}

/// What a caller that gives no label is called.
pub fn default_label(caller: SocketAddr) -> String {
    format!("http {caller}")
}

/// How long a request may wait; by default, not at all.
pub fn wait(wait_s: Option<Seconds<0>>) -> Duration {
    wait_s.map_or(Duration::ZERO, |wait| wait.0)
}

/// Reads a JSON object of at most `most` bytes, whatever its `Content-Type`. An empty body is `{}`.
/// Keep the permit for as long as the fields.
pub async fn read<T: DeserializeOwned>(
    gateway: Shared,
    body: Body,
    most: usize,
) -> Result<(T, SemaphorePermit<'static>)> {
    let received = tokio::time::timeout(TRANSFER, receive(gateway, body, most)).await;
    let (bytes, permit) = received.map_err(|_| {
        let message = format!("the body did not arrive within {TRANSFER:?}");
        ApiError::new(StatusCode::REQUEST_TIMEOUT, "timeout", message)
    })??;
    let json = match bytes.trim_ascii_start() {
        [] => b"{}".as_slice(),
        [b'{', ..] => &bytes,
        _ => return Err(ApiError::syntax("the body must be a JSON object")),
    };
    let mut parser = serde_json::Deserializer::from_slice(json);
    let fields = serde_path_to_error::deserialize(&mut parser).map_err(ApiError::syntax)?;
    parser.end().map_err(ApiError::syntax)?;
    Ok((fields, permit))
}

/// Memory is counted as the bytes arrive, so that announcing a large body reserves nothing.
async fn receive(
    gateway: Shared,
    body: Body,
    most: usize,
) -> Result<(Vec<u8>, SemaphorePermit<'static>)> {
    let too_large = || ApiError::too_large(format!("the body is over the limit of {most} bytes"));
    if body.size_hint().lower() > most as u64 {
        return Err(too_large());
    }
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
    let mut permit = gateway.reserve(0)?;
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(ApiError::syntax)?;
        let length = bytes.len() + chunk.len();
        if length > most {
            return Err(too_large());
        }
        let counted = length.saturating_sub(SMALL_BODY_BYTES);
        permit.merge(gateway.reserve(counted - permit.num_permits())?);
        bytes.extend_from_slice(&chunk);
    }
    Ok((bytes, permit))
}
