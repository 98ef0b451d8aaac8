//! Errors, as RFC 9457 problem documents.

use axum::{
    Extension, Json,
    http::{
        HeaderName, StatusCode,
        header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE},
    },
    response::{IntoResponse, Response},
};
use engine::{ErrorKind, jobs::JobError, selected_run::NotFound};
use serde::Serialize;
use tracing::error;
use utoipa::{IntoResponses, ToSchema};

pub type Reply<T> = Result<Json<T>, Problem>;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Problem {
    r#type: &'static str,
    pub title: &'static str,
    status: u16,
    /// A stable identifier of the error. Match on this, because the wording of `detail` may change.
    pub code: &'static str,
    pub detail: String,
    /// Set if a trigger is invalid.
    // Boxed, like the header, to keep `Result<_, Problem>` small.
    #[serde(skip_serializing_if = "Option::is_none")]
    invalid: Option<Box<InvalidField>>,
    #[serde(skip)]
    header: Option<Box<(HeaderName, String)>>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
struct InvalidField {
    /// The trigger's key. `threshold` stands for any of its three keys. In a stage, it is `stage name.key`.
    field: String,
    /// The gauge at which the key cannot be used.
    gauge_id: Option<String>,
    /// What is wrong, in words for a form.
    hint: String,
}

/// Describes the problems in the OpenAPI document.
#[derive(IntoResponses)]
#[expect(dead_code, reason = "only its description is used")]
pub enum Problems {
    /// A parameter is unknown or invalid.
    #[response(status = 400, content_type = "application/problem+json")]
    BadRequest(Problem),
    /// There is no such gauge, forecast or alert.
    #[response(status = 404, content_type = "application/problem+json")]
    NotFound(Problem),
}

#[derive(IntoResponses)]
#[expect(dead_code, reason = "only its description is used")]
pub enum KeyProblems {
    /// The API key is missing, invalid or revoked.
    #[response(status = 401, content_type = "application/problem+json")]
    Unauthorized(Problem),
    /// The key lacks the role that this needs.
    #[response(status = 403, content_type = "application/problem+json")]
    Forbidden(Problem),
    /// The body is too large.
    #[response(status = 413, content_type = "application/problem+json")]
    TooLarge(Problem),
    /// The key has made too many requests; `Retry-After` says how long to wait.
    #[response(status = 429, content_type = "application/problem+json")]
    TooMany(Problem),
}

impl Problem {
    pub fn new(status: StatusCode, code: &'static str, detail: impl Into<String>) -> Self {
        let title = status.canonical_reason().unwrap_or_default();
        Self {
            r#type: "about:blank",
            title,
            status: status.as_u16(),
            code,
            detail: detail.into(),
            invalid: None,
            header: (status == StatusCode::UNAUTHORIZED)
                .then(|| Box::new((WWW_AUTHENTICATE, "Bearer".into()))),
        }
    }

    pub fn retry_after(self, seconds: u64) -> Self {
        Self { header: Some(Box::new((RETRY_AFTER, seconds.to_string()))), ..self }
    }

    /// Asks for HTTP Basic authentication, so that a browser prompts for a password.
    pub fn with_basic_challenge(self) -> Self {
        Self {
            header: self.header.map(|header| Box::new((header.0, "Basic realm=\"floodcast\"".into()))),
            ..self
        }
    }

    /// The cause can contain file paths and SQL, so it is logged and not sent to the client.
    pub fn internal(cause: impl std::fmt::Display) -> Self {
        error!("{cause}");
        Self::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "internal_error",
            "the server failed; its log has the cause",
        )
    }

    pub fn bad_request(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid_request", detail)
    }

    pub fn no_gauge(id: &str) -> Self {
        engine::Error::from(NotFound::NoGauge(id.to_owned())).into()
    }

    pub fn not_found(code: &'static str, detail: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, code, detail)
    }
}

impl From<engine::Error> for Problem {
    fn from(error: engine::Error) -> Self {
        match error.kind() {
            ErrorKind::Invalid if matches!(error, engine::Error::Job(JobError::TooManyJobs)) => {
                Self::new(StatusCode::TOO_MANY_REQUESTS, error.code(), error.to_string()).retry_after(30)
            }
            ErrorKind::Invalid => Self {
                invalid: error.in_trigger().map(|cause| {
                    let gauge_id = cause.gauge_id().map(String::from);
                    Box::new(InvalidField { field: cause.field(), gauge_id, hint: cause.hint() })
                }),
                ..Self::new(StatusCode::BAD_REQUEST, error.code(), error.to_string())
            },
            ErrorKind::NotFound => Self::not_found(error.code(), error.to_string()),
            ErrorKind::Unavailable | ErrorKind::Cancelled => {
                error!("{error}");
                let detail = "the store cannot be used just now; try again";
                Self::new(StatusCode::SERVICE_UNAVAILABLE, "store_unavailable", detail).retry_after(5)
            }
            ErrorKind::Internal => Self::internal(error),
        }
    }
}

impl From<store::Error> for Problem {
    fn from(error: store::Error) -> Self {
        engine::Error::from(error).into()
    }
}

impl IntoResponse for Problem {
    fn into_response(mut self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        (
            status,
            [(CONTENT_TYPE, "application/problem+json")],
            self.header.take().map(|header| [*header]),
            // The middleware uses this extension to show browsers an HTML error page.
            Extension(self.clone()),
            Json(self),
        )
            .into_response()
    }
}
