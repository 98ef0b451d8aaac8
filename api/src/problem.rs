//! Errors, as RFC 9457 problem documents.

use axum::{
    Extension, Json,
    http::{
        HeaderName, StatusCode,
        header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE},
    },
    response::{IntoResponse, Response},
};
use serde::Serialize;
use tracing::error;
use utoipa::{IntoResponses, ToSchema};

pub type Reply<T> = Result<Json<T>, Problem>;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Problem {
    r#type: &'static str,
    pub title: &'static str,
    status: u16,
    pub detail: String,
    #[serde(skip)]
    header: Option<(HeaderName, String)>,
}

/// Describes the problems in the OpenAPI document.
#[derive(IntoResponses)]
#[expect(dead_code, reason = "only its description is used")]
pub enum Problems {
    /// A parameter is unknown or wrong.
    #[response(status = 400, content_type = "application/problem+json")]
    BadRequest(Problem),
    /// There is no such gauge, forecast or alert.
    #[response(status = 404, content_type = "application/problem+json")]
    NotFound(Problem),
}

#[derive(IntoResponses)]
#[expect(dead_code, reason = "only its description is used")]
pub enum KeyProblems {
    /// The key is missing, wrong or revoked.
    #[response(status = 401, content_type = "application/problem+json")]
    Unauthorized(Problem),
    /// The body is too large.
    #[response(status = 413, content_type = "application/problem+json")]
    TooLarge(Problem),
    /// The key has made too many requests; `Retry-After` says how long to wait.
    #[response(status = 429, content_type = "application/problem+json")]
    TooMany(Problem),
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        let title = status.canonical_reason().unwrap_or_default();
        Self {
            r#type: "about:blank",
            title,
            status: status.as_u16(),
            detail: detail.into(),
            header: (status == StatusCode::UNAUTHORIZED).then(|| (WWW_AUTHENTICATE, "Bearer".into())),
        }
    }

    pub fn retry_after(self, seconds: u64) -> Self {
        Self { header: Some((RETRY_AFTER, seconds.to_string())), ..self }
    }

    /// A browser then asks its user.
    pub fn asking_for_password(self) -> Self {
        Self { header: self.header.map(|(name, _)| (name, "Basic realm=\"floodcast\"".into())), ..self }
    }

    /// The cause can hold paths and SQL, so it goes to the log and not to the client.
    pub fn internal(cause: impl std::fmt::Display) -> Self {
        error!("{cause}");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "the server failed; its log has the cause")
    }

    pub fn bad_request(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    pub fn no_gauge(id: &str) -> Self {
        Self::not_found(format!("there is no gauge {id:?}"))
    }

    pub fn not_found(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, detail)
    }
}

impl From<store::Error> for Problem {
    fn from(error: store::Error) -> Self {
        match error {
            store::Error::Refused(cause) => Self::bad_request(cause),
            store::Error::Database(_) | store::Error::Removed => {
                error!("{error}");
                Self::new(StatusCode::SERVICE_UNAVAILABLE, "the store cannot be used just now; try again")
                    .retry_after(5)
            }
            store::Error::Damaged(_) => Self::internal(error),
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(mut self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        (
            status,
            [(CONTENT_TYPE, "application/problem+json")],
            self.header.take().map(|header| [header]),
            // So that a browser can be shown a page instead.
            Extension(self.clone()),
            Json(self),
        )
            .into_response()
    }
}
