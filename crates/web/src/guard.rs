//! Refusing requests from other sites, and setting the security headers.
//!
//! Listening on loopback keeps other machines out, but not other sites: any page in the user's
//! browser can send requests here. `Origin` tells those apart, and `Host` exposes DNS rebinding,
//! where a site points its own name at this machine to pass for the same origin.

use axum::extract::Request;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use redistinto_net::is_loopback_host;

/// With trusted types required and no policy allowed, the browser refuses to parse any string as
/// markup, so users' text stays text even if a script here is wrong.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

const HEADERS: [(&str, &str); 7] = [
    ("content-security-policy", POLICY),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub async fn guard(request: Request, next: Next) -> Response {
    let mut response = match admit(request.method(), request.headers()) {
        Ok(()) => next.run(request).await,
        Err(reason) => (StatusCode::FORBIDDEN, reason).into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn admit(method: &Method, headers: &HeaderMap) -> Result<(), &'static str> {
    let header = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let host = header("host")
        .filter(|host| is_loopback_host(host))
        .ok_or("the pages answer only to `localhost` or a loopback address; open them by one")?;
    let own = match header("origin") {
        Some(origin) => origin.strip_prefix("http://") == Some(host),
        None => method.is_safe(),
    };
    // Another site may link to a page, but may not embed or fetch anything from here.
    let embedded = matches!(header("sec-fetch-site"), Some("cross-site" | "same-site"))
        && header("sec-fetch-dest") != Some("document");
    if !own || embedded {
        return Err(
            "only this server's own pages may ask that; from a script, use `redistinto ctl`",
        );
    }
    Ok(())
}
