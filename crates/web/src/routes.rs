//! The routes.

use crate::live::{self, Live};
use crate::secret::{self, Secret};
use crate::{assets, guard::guard};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{StatusCode, header::CONTENT_TYPE};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Router, middleware};
use futures_util::stream;
use redistinto_exercise::demo;
use redistinto_protocol::lang::{Lang, pick};
use redistinto_view::json;
use serde_json::Value;
use std::{convert::Infallible, time::Duration};

const BODY_BYTES: usize = 8192;
/// How soon a browser tries again when this server has gone.
const RETRY: Duration = Duration::from_secs(1);

pub fn router(live: Live, secret: Option<Secret>) -> Router {
    let files = assets::all().fold(Router::new(), |router, (name, contents)| {
        let path = match &*name {
            "live.html" => "",
            name => name.trim_end_matches(".html"),
        };
        router.route(&format!("/{path}"), get(([(CONTENT_TYPE, media_type(&name))], contents)))
    });
    // Only these routes have the cluster as their state, so no other can show or change it.
    let cluster = Router::new()
        .route("/events", get(events))
        .route("/command", post(command))
        .route_layer(middleware::from_fn_with_state(secret, secret::require))
        .with_state(live);
    files
        .merge(cluster)
        .route("/demo/run", post(demonstrate))
        .fallback((
            StatusCode::NOT_FOUND,
            pick("no such page; there are / and /demo", "no existe esa página; existen / y /demo"),
        ))
        .layer(DefaultBodyLimit::max(BODY_BYTES))
        .layer(middleware::from_fn(guard))
}

fn media_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    }
}

type Refusal = (StatusCode, String);

async fn events(State(live): State<Live>) -> Result<Response, Refusal> {
    let page =
        live.publisher.subscribe().map_err(|cause| (StatusCode::SERVICE_UNAVAILABLE, cause))?;
    let snapshots = stream::unfold(page, |mut page| async {
        let event = Event::default().retry(RETRY).data(&*page.next().await?);
        Some((Ok::<_, Infallible>(event), page))
    });
    Ok(Sse::new(snapshots).keep_alive(KeepAlive::default()).into_response())
}

/// The answer is the command's `reply` object, with `text` for the page to show.
async fn command(State(live): State<Live>, body: String) -> Result<Response, Refusal> {
    let (name, reply) = live::command::run(&live, &body).await.map_err(bad_request)?;
    let mut object = Lang::English.scope(|| json::reply(name, &reply));
    object["text"] = json::reply(name, &reply)["message"].take();
    Ok(as_json(object))
}

async fn demonstrate(body: String) -> Result<Response, Refusal> {
    let plan = serde_json::from_str(&body).map_err(bad_request)?;
    Ok(as_json(serde_json::json!(demo::run(&plan).map_err(bad_request)?)))
}

fn as_json(value: Value) -> Response {
    ([(CONTENT_TYPE, "application/json")], value.to_string()).into_response()
}

fn bad_request(cause: impl ToString) -> Refusal {
    (StatusCode::BAD_REQUEST, cause.to_string())
}
