//! Keeping web pages out.
//!
//! Listening on loopback keeps other machines out, but any page in the user's browser can send
//! requests there. A browser marks those with `Origin` or `Sec-Fetch-Site`. And `Host` exposes DNS
//! rebinding, where a site points its own name at this machine.

use crate::error::ApiError;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use redistinto_net::is_loopback_host;

/// The names by which a listener may be called.
#[derive(Clone, Copy, PartialEq)]
pub enum Hosts {
    Loopback,
    Any,
}

pub async fn guard(State(hosts): State<Hosts>, request: Request, next: Next) -> Response {
    let mut response = match refusal(hosts, request.headers()) {
        None => next.run(request).await,
        Some(reason) => ApiError::new(StatusCode::FORBIDDEN, "forbidden", reason).into_response(),
    };
    for (name, value) in [("cache-control", "no-store"), ("x-content-type-options", "nosniff")] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn refusal(hosts: Hosts, headers: &HeaderMap) -> Option<&'static str> {
    // `none` means that the user typed the address.
    let from_page = headers.contains_key("origin")
        || headers.get("sec-fetch-site").is_some_and(|site| site != "none");
    let host = headers.get("host").and_then(|host| host.to_str().ok());
    if from_page {
        Some("web pages may not use this API, and this request has `Origin` or `Sec-Fetch-Site`")
    } else if hosts == Hosts::Loopback && !host.is_some_and(is_loopback_host) {
        Some("without credentials, `Host` must be `localhost` or a loopback address")
    } else {
        None
    }
}
