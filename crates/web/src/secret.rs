//! The secret that keeps other local users away from a cluster that has credentials.
//!
//! It is printed in the fragment of the live page's URL, which a browser puts in no request and in
//! no `Referer`. The page adds it to its own requests. A cookie would not do, because a browser
//! sends that to every port of the host.

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use redistinto_protocol::lang::tr;

/// A number, so that comparing does not stop at the first wrong digit as it would with text.
#[derive(Clone, Copy)]
pub struct Secret(u128);

impl Secret {
    pub fn random() -> Self {
        Self(redistinto_net::random())
    }

    pub fn fragment(self) -> String {
        format!("#secret={:032x}", self.0)
    }

    fn is_in(self, query: &str) -> bool {
        let given = query.split('&').find_map(|pair| pair.strip_prefix("secret="));
        given.is_some_and(|given| u128::from_str_radix(given, 16) == Ok(self.0))
    }
}

/// Refuses a request without the secret, if there is one.
pub async fn require(
    State(secret): State<Option<Secret>>,
    request: Request,
    next: Next,
) -> Response {
    match secret.is_none_or(|secret| secret.is_in(request.uri().query().unwrap_or_default())) {
        true => next.run(request).await,
        false => {
            let refusal = tr!(
                "this cluster has credentials. Open the whole address that `redistinto` printed, \
                 which ends in #secret=… and changes at each start.",
                "este clúster tiene credenciales. Abra la dirección completa que mostró `redistinto`, \
                 que termina en #secret=… y cambia en cada inicio."
            );
            (StatusCode::FORBIDDEN, refusal).into_response()
        }
    }
}
