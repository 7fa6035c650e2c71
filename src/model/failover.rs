//! A second model for when the first fails.

use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Poll, ready};

use async_trait::async_trait;
use futures_util::{StreamExt, stream};

use super::capabilities::{Branch, Side, Sides};
use super::{
    Capabilities, ChatModel, Chunk, ErrorKind, ModelError, Rejected, Reply, ReplyStream, Request,
};
use crate::schema::Dialect;

/// Sends a request to a second model when the first is down, out of quota, or cannot take it.
///
/// Each request tries the first model again. A mistake in the request is not passed on, since it
/// would fail twice. An agent asks each model in the way that suits it best. If both fail, the
/// error is of the second's kind, and its message tells of both.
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
    id: u64,
    first: A,
    second: B,
}

impl<A: ChatModel, B: ChatModel> Failover<A, B> {
    /// For a longer chain, give another `Failover` as the second.
    pub fn new(first: A, second: B) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            first,
            second,
        }
    }

    /// The model that an agent wrote this request for. The agent then does the failing over.
    fn routed_model(&self, request: &Request) -> Option<&dyn ChatModel> {
        if request.route.contains(&Branch::First(self.id)) {
            Some(&self.first)
        } else if request.route.contains(&Branch::Second(self.id)) {
            Some(&self.second)
        } else {
            None
        }
    }

    fn stream_from_second<'a>(&'a self, request: &'a Request, why: &ModelError) -> ReplyStream<'a> {
        let outage = pass_on(self.first.vendor(), self.first.name(), why);
        self.second
            .stream(request)
            .map(move |chunk| chunk.map_err(|error| after_outage(&outage, error)))
            .boxed()
    }
}

/// Whether another model may succeed where one failed with this error.
pub(crate) fn another_may_succeed(error: &ModelError) -> bool {
    use ErrorKind::*;
    // A replayed recording lacks the first model's request if that failed when it was recorded.
    let is_the_models_own = matches!(
        error.kind(),
        Auth | QuotaExceeded | ContextOverflow | Unsupported | BadResponse | Recording
    );
    error.kind().is_retryable() || is_the_models_own || error.status() == Some(404)
}

/// Logs the failover, and returns a description of the outage for [`after_outage`].
pub(crate) fn pass_on(vendor: &str, name: &str, error: &ModelError) -> String {
    tracing::warn!(
        "error.type" = error.kind().code(),
        "failing over to the second model"
    );
    format!("{vendor}:{name} failed: {error}")
}

/// The error of a model that was asked only because of this outage.
pub(crate) fn after_outage(outage: &str, error: ModelError) -> ModelError {
    let message = format!("{outage}; then the next model failed: {}", error.message());
    error.with_message(message)
}

#[async_trait]
impl<A: ChatModel, B: ChatModel> ChatModel for Failover<A, B> {
    async fn chat(&self, request: &Request) -> Result<Reply, ModelError> {
        if let Some(model) = self.routed_model(request) {
            return model.chat(request).await;
        }
        match self.first.chat(request).await {
            Err(error) if another_may_succeed(&error) => {
                let outage = pass_on(self.first.vendor(), self.first.name(), &error);
                let result = self.second.chat(request).await;
                result.map_err(|error| after_outage(&outage, error))
            }
            result => result,
        }
    }

    fn stream<'a>(&'a self, request: &'a Request) -> ReplyStream<'a> {
        if let Some(model) = self.routed_model(request) {
            return model.stream(request);
        }
        let mut chunks = self.first.stream(request);
        let mut is_on_second = false;
        let mut has_yielded = false;
        let failing_over = stream::poll_fn(move |context| {
            loop {
                match ready!(chunks.poll_next_unpin(context)) {
                    Some(Err(error)) if !is_on_second && another_may_succeed(&error) => {
                        is_on_second = true;
                        // This drops the first stream, and with it any permit that it holds.
                        chunks = self.stream_from_second(request, &error);
                        if has_yielded {
                            return Poll::Ready(Some(Ok(Chunk::Restart)));
                        }
                    }
                    chunk => {
                        has_yielded = true;
                        return Poll::Ready(chunk);
                    }
                }
            }
        });
        failing_over.fuse().boxed()
    }

    /// What both models take, for a caller that sends one request to either.
    fn capabilities(&self) -> Capabilities {
        let first = self.first.capabilities();
        let second = self.second.capabilities();
        let mut sides = sides_of(&self.first, &first, Branch::First(self.id));
        sides.extend(sides_of(&self.second, &second, Branch::Second(self.id)));
        let is_one_dialect = first.dialect == second.dialect;
        Capabilities {
            native_schema: first.native_schema && second.native_schema && is_one_dialect,
            native_schema_with_tools: first.native_schema_with_tools
                && second.native_schema_with_tools,
            shows_schema: first.shows_schema && second.shows_schema,
            tools: first.tools && second.tools,
            enforces_tools: first.enforces_tools && second.enforces_tools,
            enforces_answer_tool: first.enforces_answer_tool && second.enforces_answer_tool,
            required_tool_choice: first.required_tool_choice && second.required_tool_choice,
            images: first.images || second.images,
            pdfs: first.pdfs || second.pdfs,
            dialect: if is_one_dialect {
                first.dialect
            } else {
                Dialect::Plain
            },
            variant: None,
            rejected: Rejected::default(),
            sides: Sides(sides.into()),
        }
    }

    fn vendor(&self) -> &str {
        self.first.vendor()
    }

    fn name(&self) -> &str {
        self.first.name()
    }
}

/// The model itself or, if it is a failover too, the models behind it.
fn sides_of(model: &dyn ChatModel, capabilities: &Capabilities, branch: Branch) -> Vec<Side> {
    let mut sides = capabilities.sides.0.to_vec();
    if sides.is_empty() {
        sides.push(Side {
            vendor: model.vendor().into(),
            name: model.name().into(),
            capabilities: capabilities.clone(),
            route: Vec::new(),
        });
    }
    for side in &mut sides {
        side.route.push(branch);
    }
    sides
}
