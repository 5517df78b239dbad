//! An error as a caller sees it: a status, and `{"error": NAME, "message": TEXT}`.

use axum::http::header::{CONTENT_TYPE, RETRY_AFTER};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use redistinto_client::{Error, FailureKind};
use redistinto_protocol::text::excerpt;
use redistinto_protocol::{KeyError, ValueTooLarge};
use serde_json::{Value, json};
use std::fmt::Display;

pub const JSON: &str = "application/json";

pub type Result<T = Response> = std::result::Result<T, ApiError>;

#[derive(Debug)]
pub struct ApiError {
    status: StatusCode,
    body: Value,
}

impl ApiError {
    pub fn new(status: StatusCode, name: &str, message: impl Display) -> Self {
        Self { status, body: json!({"error": name, "message": message.to_string()}) }
    }

    /// The message is cut short, because a parser's may quote the caller's text at any length.
    pub fn syntax(message: impl Display) -> Self {
        let name = FailureKind::Syntax.name();
        Self::new(StatusCode::BAD_REQUEST, name, excerpt(&message.to_string(), 300))
    }

    pub fn too_large(message: impl Display) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, FailureKind::ValueTooLarge.name(), message)
    }

    pub fn unavailable(message: impl Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", message)
    }

    /// Not 503, which invites a blind retry.
    pub fn outcome_unknown(message: impl Display) -> Self {
        Self::new(StatusCode::GATEWAY_TIMEOUT, FailureKind::OutcomeUnknown.name(), message)
    }

    /// `holder` is `None` if the token was released just after the refusal.
    pub fn busy(holder: Option<String>) -> Self {
        let mut error = Self::new(StatusCode::CONFLICT, "busy", Error::Busy);
        error.body["holder"] = holder.into();
        error
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        match &error {
            Error::Busy => Self::busy(None),
            Error::Lost(_) => Self::new(StatusCode::GONE, "lost", error),
            Error::Invalid(_) | Error::Refused(_) => Self::syntax(error),
            Error::Failed(failure) => {
                let status = match failure.kind {
                    FailureKind::OutcomeUnknown => return Self::outcome_unknown(error),
                    FailureKind::ValueTooLarge => return Self::too_large(error),
                    FailureKind::NoSpace | FailureKind::StorageFailed => {
                        StatusCode::INSUFFICIENT_STORAGE
                    }
                    _ => StatusCode::SERVICE_UNAVAILABLE,
                };
                Self::new(status, failure.kind.name(), error)
            }
            _ => Self::unavailable(error),
        }
    }
}

impl From<KeyError> for ApiError {
    fn from(error: KeyError) -> Self {
        match error {
            KeyError::Empty | KeyError::BadCharacter(_) => Self::syntax(error),
            _ => Self::new(StatusCode::BAD_REQUEST, FailureKind::KeyTooLong.name(), error),
        }
    }
}

impl From<ValueTooLarge> for ApiError {
    fn from(error: ValueTooLarge) -> Self {
        Self::too_large(error)
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let mut response =
            (self.status, [(CONTENT_TYPE, JSON)], format!("{}\n", self.body)).into_response();
        if self.status == StatusCode::SERVICE_UNAVAILABLE {
            response.headers_mut().insert(RETRY_AFTER, HeaderValue::from(1));
        }
        response
    }
}
