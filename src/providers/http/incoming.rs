//! What a response turns out to be: a whole body, a stream of events, or a refusal.

use bytes::Bytes;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Response, StatusCode};

use super::body::ResponseBody;
use super::events::Events;
use super::hints::RetryHints;
use super::idle::IdleTimer;
use super::lines::Framing;
use crate::model::ModelError;

pub enum Incoming {
    /// A body that came under a status of success.
    Whole(Bytes),
    Events(Box<Events>),
    /// Any other status, with the body if that could be read.
    Refused {
        status: StatusCode,
        hints: RetryHints,
        text: String,
    },
}

/// What a successful response is expected to hold.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(not(feature = "job"), allow(dead_code))]
pub enum ExpectedBody {
    #[default]
    OneReply,
    /// All the replies of a batch, so the limit on the size of one reply does not apply.
    ManyReplies,
    /// The same, one to a line, whatever content type the server gives the file.
    Lines,
}

impl Incoming {
    /// The content type decides how a reply is read, since some servers ignore `"stream"`.
    pub(super) async fn read(
        response: Response,
        expected: ExpectedBody,
        max_reply_bytes: usize,
        mut timer: IdleTimer,
    ) -> Result<Self, ModelError> {
        let status = response.status();
        let max_bytes = if status.is_success() && expected != ExpectedBody::OneReply {
            usize::MAX
        } else {
            max_reply_bytes
        };
        let kind = BodyKind::of(&response, expected);
        let mut body = ResponseBody::new(response, max_bytes);
        match kind {
            BodyKind::Whole => Ok(Self::Whole(body.read_to_end(&mut timer).await?)),
            BodyKind::Stream(framing) => {
                Ok(Self::Events(Box::new(Events::new(body, framing, timer))))
            }
            BodyKind::Error(hints) => {
                let bytes = body.read_to_end(&mut timer).await.unwrap_or_default();
                Ok(Self::Refused {
                    status,
                    hints,
                    text: String::from_utf8_lossy(&bytes).into_owned(),
                })
            }
        }
    }
}

/// What the status and the headers say about the body.
enum BodyKind {
    Whole,
    Stream(Framing),
    Error(RetryHints),
}

impl BodyKind {
    fn of(response: &Response, expected: ExpectedBody) -> Self {
        if !response.status().is_success() {
            return Self::Error(RetryHints::of(response.headers()));
        }
        let media_type = media_type(response).unwrap_or_default();
        if expected == ExpectedBody::Lines
            || media_type.eq_ignore_ascii_case(b"application/x-ndjson")
        {
            Self::Stream(Framing::JsonLines)
        } else if media_type.eq_ignore_ascii_case(b"text/event-stream") {
            Self::Stream(Framing::ServerSentEvents)
        } else {
            Self::Whole
        }
    }
}

/// The content type without its parameters, such as `; charset=utf-8`.
fn media_type(response: &Response) -> Option<&[u8]> {
    let content_type = response.headers().get(CONTENT_TYPE)?.as_bytes();
    Some(
        content_type
            .split(|&byte| byte == b';')
            .next()?
            .trim_ascii(),
    )
}
