//! Which handler serves which request. A test keeps this list equal to that of `openapi.json`.

use crate::error::{ApiError, JSON, Result};
use crate::gateway::Shared;
use crate::guard::{Hosts, guard};
use crate::limits::PROBE_ANSWER;
use crate::{locks, values};
use axum::Router;
use axum::extract::State;
use axum::handler::Handler;
use axum::http::{Method, StatusCode, header::CONTENT_TYPE};
use axum::middleware::from_fn_with_state;
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, on};
use serde_json::json;

const OPENAPI: &str = include_str!("../openapi.json");

pub type Route = (Method, &'static str, MethodRouter<Shared>);

fn route<T: 'static>(
    method: Method,
    path: &'static str,
    handler: impl Handler<T, Shared>,
) -> Route {
    (method.clone(), path, on(method.try_into().expect("it is a standard method"), handler))
}

/// These name no keys, so they may be served to anyone.
pub fn probes() -> Vec<Route> {
    vec![route(Method::GET, "/health", health), route(Method::GET, "/metrics", metrics)]
}

pub fn all() -> Vec<Route> {
    let mut routes = vec![
        route(Method::GET, "/v1/locks", locks::list),
        route(Method::GET, "/v1/locks/{key}", locks::show),
        route(Method::POST, "/v1/locks/{key}", locks::acquire),
        route(Method::PATCH, "/v1/locks/{key}", locks::renew),
        route(Method::DELETE, "/v1/locks/{key}", locks::release),
        route(Method::GET, "/v1/values", values::list),
        route(Method::GET, "/v1/values/{key}", values::get),
        route(Method::PUT, "/v1/values/{key}", values::put),
        route(Method::DELETE, "/v1/values/{key}", values::delete),
        route(Method::GET, "/v1/openapi.json", async || ([(CONTENT_TYPE, JSON)], OPENAPI)),
    ];
    routes.extend(probes());
    routes
}

pub fn router(routes: Vec<Route>, gateway: Shared, hosts: Hosts) -> Router {
    let not_found = async || {
        let message = "this address serves no such path. In a key, write `/` as `%2F`";
        ApiError::new(StatusCode::NOT_FOUND, "not_found", message)
    };
    let not_allowed = async || {
        let message = "the header `Allow` lists the methods of this path";
        ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", message)
    };
    let add = |router: Router<_>, (_, path, handler)| router.route(path, handler);
    (routes.into_iter().fold(Router::new(), add))
        .fallback(not_found)
        .method_not_allowed_fallback(not_allowed)
        .layer(from_fn_with_state(hosts, guard))
        .with_state(gateway)
}

async fn health(State(gateway): State<Shared>) -> Result {
    let check = async { gateway.locks().await?.health().await.map_err(ApiError::unavailable) };
    gateway.within(PROBE_ANSWER, check).await.map_err(ApiError::unavailable)??;
    gateway.json(json!({"status": "ok"}))
}

async fn metrics(State(gateway): State<Shared>) -> Result {
    let text = tokio::time::timeout(PROBE_ANSWER, (gateway.coordinator.metrics)()).await;
    let text = text.map_err(|_| ApiError::unavailable("the coordinator did not answer in time"))?;
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response())
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    #[test]
    fn the_openapi_document_lists_exactly_the_routes() {
        let document: serde_json::Value = serde_json::from_str(OPENAPI).unwrap();
        let mut documented = BTreeSet::new();
        for (path, item) in document["paths"].as_object().unwrap() {
            let methods = item.as_object().unwrap().keys().filter(|name| *name != "parameters");
            documented.extend(methods.map(|method| format!("{} {path}", method.to_uppercase())));
        }
        let served = all().into_iter().map(|(method, path, _)| format!("{method} {path}"));
        assert_eq!(documented, served.collect());
    }
}
