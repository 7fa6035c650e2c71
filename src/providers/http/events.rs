//! The events of a streamed response.

use std::future::poll_fn;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::StreamExt;
use sse_stream::{Sse, SseByteStream};
use tokio::time::timeout;

use super::body::ResponseBody;
use super::errors::{broken_off, not_text};
use super::idle::IdleTimer;
use super::lines::{Framing, Lines, names_an_error};
use crate::model::ModelError;

pub struct StreamEvent {
    /// Whether the event's name or field says that it is an error, whatever its data says.
    pub is_error: bool,
    pub data: String,
}

/// Dropping this closes the connection.
pub struct Events {
    events: SseByteStream<Lines>,
    timer: IdleTimer,
}

impl Events {
    pub(super) fn new(body: ResponseBody, framing: Framing, timer: IdleTimer) -> Self {
        Self {
            events: SseByteStream::new(Lines::new(body, framing)),
            timer,
        }
    }

    /// The next event that has content, or `None` at the end of the body.
    pub fn next(&mut self) -> impl Future<Output = Result<Option<StreamEvent>, ModelError>> {
        poll_fn(|context| self.poll_next(context))
    }

    fn poll_next(
        &mut self,
        context: &mut Context<'_>,
    ) -> Poll<Result<Option<StreamEvent>, ModelError>> {
        loop {
            let Sse { event, data, .. } = match self.events.poll_next_unpin(context) {
                Poll::Ready(Some(event)) => event.map_err(to_model_error)?,
                Poll::Ready(None) => return Poll::Ready(Ok(None)),
                Poll::Pending => return self.timer.poll_expired(context).map(Err),
            };
            let name = event.as_deref().unwrap_or_default();
            let data = data.unwrap_or_default();
            let is_error = names_an_error(name.as_bytes());
            // Comments and pings count as silence, since a proxy sends them for a dead model too.
            if is_error || !is_keep_alive(name, &data) {
                self.timer.note_activity();
                return Poll::Ready(Ok(Some(StreamEvent { is_error, data })));
            }
        }
    }

    /// Waits briefly for the end of the body, without which the connection cannot be used again.
    pub async fn release(&mut self) {
        const LINGER: Duration = Duration::from_millis(20);

        let _ = timeout(LINGER, self.events.by_ref().count()).await;
    }
}

fn to_model_error(error: sse_stream::Error) -> ModelError {
    match error {
        sse_stream::Error::Body(cause) => match cause.downcast::<ModelError>() {
            Ok(ours) => *ours,
            Err(_) => broken_off(),
        },
        _ => not_text(),
    }
}

fn is_keep_alive(name: &str, data: &str) -> bool {
    data.trim_start().is_empty()
        || matches!(name, "ping" | "keepalive" | "keep-alive" | "heartbeat")
        || matches!(data, r#"{"type":"ping"}"# | r#"{"type": "ping"}"#)
}
