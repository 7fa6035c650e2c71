//! A second model for when the first fails.

use async_trait::async_trait;
use futures_util::{StreamExt, stream};

use super::{
    Capabilities, ChatModel, Chunk, ErrorKind, ModelError, Rejected, Reply, ReplyStream, Request,
};
use crate::schema::Dialect;

/// Sends a request to a second model when the first is down, out of quota, or cannot take it.
///
/// Each request tries the first model again. A mistake in the request is not passed on, since it
/// would fail twice. The pair is asked only in ways that both models take: if their schema dialects
/// differ, the answer comes through a tool that neither vendor enforces, and is checked locally as ever.
///
/// ```
/// use formwork::model::Failover;
/// use formwork::{Agent, ErrorKind, MockModel};
///
/// # #[tokio::main] async fn main() -> Result<(), formwork::StructuredError> {
/// let first = MockModel::new().error(ErrorKind::Unavailable, "Overloaded.");
/// let second = MockModel::new().text("Hello.");
/// let answer = Agent::new(Failover::new(first, second)).run::<String>("Hi.").await?;
/// assert_eq!(answer.output, "Hello.");
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Failover<A, B> {
    first: A,
    second: B,
    rejected: Rejected,
}

impl<A: ChatModel, B: ChatModel> Failover<A, B> {
    /// For a longer chain, give another `Failover` as the second.
    pub fn new(first: A, second: B) -> Self {
        Self {
            first,
            second,
            rejected: Rejected::default(),
        }
    }
}

fn another_may_succeed(error: &ModelError) -> bool {
    use ErrorKind::*;
    let is_passed_on = error.kind().is_retryable()
        || matches!(
            error.kind(),
            Auth | QuotaExceeded | ContextOverflow | Unsupported | BadResponse
        )
        || error.status() == Some(404);
    if is_passed_on {
        tracing::warn!(
            "error.type" = error.kind().code(),
            "failing over to the second model"
        );
    }
    is_passed_on
}

#[async_trait]
impl<A: ChatModel, B: ChatModel> ChatModel for Failover<A, B> {
    async fn chat(&self, request: &Request) -> Result<Reply, ModelError> {
        match self.first.chat(request).await {
            Err(error) if another_may_succeed(&error) => self.second.chat(request).await,
            outcome => outcome,
        }
    }

    fn stream<'a>(&'a self, request: &'a Request) -> ReplyStream<'a> {
        let mut has_begun = false;
        let chunks = self
            .first
            .stream(request)
            .flat_map(move |chunk| match chunk {
                Err(error) if another_may_succeed(&error) => {
                    stream::iter(has_begun.then_some(Ok(Chunk::Restart)))
                        .chain(self.second.stream(request))
                        .left_stream()
                }
                chunk => {
                    has_begun = true;
                    stream::iter([chunk]).right_stream()
                }
            });
        chunks.boxed()
    }

    fn capabilities(&self) -> Capabilities {
        let (first, second) = (self.first.capabilities(), self.second.capabilities());
        let is_one_dialect = first.dialect == second.dialect;
        Capabilities {
            native_schema: first.native_schema && second.native_schema && is_one_dialect,
            native_schema_with_tools: first.native_schema_with_tools
                && second.native_schema_with_tools,
            shows_schema: first.shows_schema && second.shows_schema,
            tools: first.tools && second.tools,
            required_tool_choice: first.required_tool_choice && second.required_tool_choice,
            images: first.images || second.images,
            pdfs: first.pdfs || second.pdfs,
            dialect: if is_one_dialect {
                first.dialect
            } else {
                Dialect::Plain
            },
            rejected: self.rejected.clone(),
        }
    }

    fn vendor(&self) -> &str {
        self.first.vendor()
    }

    fn name(&self) -> &str {
        self.first.name()
    }
}
