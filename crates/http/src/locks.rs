//! `/v1/locks`.

use crate::error::{ApiError, Result};
use crate::gateway::Shared;
use crate::input::{self, Seconds, Target};
use crate::limits::{ANSWER, SMALL_BODY_BYTES};
use axum::body::Body;
use axum::extract::{Extension, State};
use axum::http::{StatusCode, Uri};
use redistinto_client::Acquire;
use redistinto_view::json as rows;
use serde::Deserialize;
use serde_json::{Value, json};
use std::net::SocketAddr;
use std::time::Duration;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AcquireBody {
    ttl_s: Seconds<1>,
    wait_s: Option<Seconds<0>>,
    label: Option<String>,
    request_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RenewBody {
    ttl_s: Option<Seconds<1>>,
}

/// If the caller hangs up, this future is dropped, which leaves the queue.
pub async fn acquire(
    State(gateway): State<Shared>,
    Extension(caller): Extension<SocketAddr>,
    Target { key, .. }: Target,
    body: Body,
) -> Result {
    let (AcquireBody { ttl_s: Seconds(ttl), wait_s, label, request_id }, permit) =
        input::read(gateway, body, SMALL_BODY_BYTES).await?;
    let mut request =
        Acquire::new(ttl).label(&label.unwrap_or_else(|| input::default_label(caller)));
    if let Some(request_id) = &request_id {
        request = request.request_id(request_id);
    }
    let client = gateway.locks().await?;
    let acquire = |options| client.acquire(key.as_str(), request.clone().options(options));
    let grant = gateway.queue(&key, input::wait(wait_s), &permit, acquire).await?;
    let ttl = match request_id {
        None => ttl,
        // An earlier request with this id may have given the grant a longer one.
        Some(_) => {
            let renewal = async { client.renew(&grant, None).await.map_err(ApiError::unavailable) };
            gateway.within(ANSWER, renewal).await.map_err(ApiError::unavailable)??
        }
    };
    gateway.json(
        json!({"grant": grant.encode_without_key(), "fence": grant.fence(), "ttl_s": seconds(ttl)}),
    )
}

pub async fn renew(State(gateway): State<Shared>, target: Target, body: Body) -> Result {
    let grant = target.required_grant()?;
    let (RenewBody { ttl_s }, _permit) = input::read(gateway, body, SMALL_BODY_BYTES).await?;
    let ttl = gateway.ask(gateway.locks().await?.renew(grant, ttl_s.map(|ttl| ttl.0))).await?;
    gateway.json(json!({"ttl_s": seconds(ttl)}))
}

pub async fn release(State(gateway): State<Shared>, target: Target) -> Result<StatusCode> {
    let grant = target.required_grant()?;
    gateway.ask(gateway.locks().await?.release(grant)).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn list(State(gateway): State<Shared>, uri: Uri) -> Result {
    input::refuse_query(&uri)?;
    let tokens = gateway.ask(gateway.locks().await?.locks()).await?;
    gateway.json(tokens.iter().map(rows::token).collect())
}

pub async fn show(State(gateway): State<Shared>, Target { key, .. }: Target) -> Result {
    let token = gateway.ask(gateway.locks().await?.token(key.as_str())).await?;
    gateway.json(token.as_ref().map_or_else(|| rows::free_token(key.as_str()), rows::token))
}

/// Whole seconds have no decimal point, so that a shell can count with them.
fn seconds(time: Duration) -> Value {
    if time.subsec_nanos() == 0 { time.as_secs().into() } else { time.as_secs_f64().into() }
}
