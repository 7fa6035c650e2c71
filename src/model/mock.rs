//! A scripted model for unit tests.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use serde::Serialize;

use super::{
    Capabilities, ChatModel, ErrorKind, ModelError, Reply, ReplyStream, Request, Turn, Usage,
};

type Responder = Arc<dyn Fn(&Request) -> Result<Reply, ModelError> + Send + Sync>;

/// A model that replies from a script. Clones share one script and one log of requests.
///
/// It streams a few characters at a time, and counts a token for every four bytes unless a reply
/// has a usage of its own. By default it has no native schema, so `Auto` asks it through a tool.
///
/// ```
/// use formwork::{Agent, MockModel};
///
/// # #[tokio::main] async fn main() -> Result<(), formwork::StructuredError> {
/// let mock = MockModel::new().text("Let me think.").answer([2, 3, 5]);
/// let answer = Agent::new(mock.clone()).run::<Vec<u8>>("List three primes.").await?;
///
/// assert_eq!(answer.output, [2, 3, 5]);
/// assert_eq!((answer.attempts, mock.requests().len()), (2, 2));
/// # Ok(()) }
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct MockModel {
    state: Arc<Mutex<MockState>>,
}

#[derive(Default)]
struct MockState {
    script: VecDeque<Responder>,
    otherwise: Option<Responder>,
    capabilities: Capabilities,
    requests: Vec<Request>,
}

impl MockState {
    /// Logs the request, and takes what is to reply to it.
    fn next_responder(&mut self, request: &Request) -> Result<Responder, ModelError> {
        self.requests.push(request.clone());
        if let Some(respond) = self.script.pop_front().or(self.otherwise.clone()) {
            return Ok(respond);
        }
        let number = self.requests.len();
        let message = format!(
            "the mock's script has no reply for request {number}; add one with `.text(..)` or \
             `.answer(..)`, or read `mock.requests()` to see why it was made"
        );
        Err(ModelError::new(ErrorKind::Config, message))
    }
}

impl MockModel {
    /// A mock with an empty script. A request past the end of its script fails with `CONFIG`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Next, replies with this text.
    pub fn text(self, text: impl Into<String>) -> Self {
        self.reply(Reply::text(text))
    }

    /// Next, gives this value as the answer, under whichever strategy is in force.
    pub fn answer(self, value: impl Serialize) -> Self {
        let json = json_text(value);
        self.then(move |request| Ok(Reply::answer(request, json.clone()?)))
    }

    /// Next, calls this tool.
    pub fn tool_call(self, name: &str, arguments: impl Serialize) -> Self {
        let name = name.to_owned();
        let json = json_text(arguments);
        self.then(move |request| {
            let json = json.clone()?;
            let arguments = match request.tools.iter().find(|tool| *tool.name == name) {
                Some(tool) => tool.parameters.encode(&json),
                None => json,
            };
            Ok(Reply::default().with_tool_call(&name, arguments))
        })
    }

    /// Next, gives exactly this reply: several calls at once, a refusal, or one that is cut off.
    pub fn reply(self, reply: Reply) -> Self {
        self.then(move |_| Ok(reply.clone()))
    }

    /// Next, fails as a vendor might.
    pub fn error(self, kind: ErrorKind, message: &str) -> Self {
        let error = ModelError::new(kind, message);
        self.then(move |_| Err(error.clone()))
    }

    /// Past the end of the script, replies to each request as the closure says.
    ///
    /// Concurrent runs reach a script in any order, so give them this instead.
    ///
    /// ```
    /// use formwork::model::Reply;
    /// use formwork::{Agent, MockModel};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), formwork::StructuredError> {
    /// let mock = MockModel::new().respond(|request| Ok(Reply::answer(request, request.messages[0].text().len())));
    /// assert_eq!(Agent::new(mock).run::<usize>("four").await?.output, 4);
    /// # Ok(()) }
    /// ```
    pub fn respond(
        self,
        respond: impl Fn(&Request) -> Result<Reply, ModelError> + Send + Sync + 'static,
    ) -> Self {
        self.state().otherwise = Some(Arc::new(respond));
        self
    }

    /// Changes what the mock says that it can do.
    pub fn with_capabilities(self, change: impl FnOnce(&mut Capabilities)) -> Self {
        change(&mut self.state().capabilities);
        self
    }

    /// Every request so far, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.state().requests.clone()
    }

    fn then(
        self,
        respond: impl Fn(&Request) -> Result<Reply, ModelError> + Send + Sync + 'static,
    ) -> Self {
        self.state().script.push_back(Arc::new(respond));
        self
    }

    fn state(&self) -> MutexGuard<'_, MockState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn json_text(value: impl Serialize) -> Result<String, ModelError> {
    serde_json::to_string(&value).map_err(|error| {
        let message = format!("the mock's value is not JSON: {error}");
        ModelError::new(ErrorKind::Config, message)
    })
}

#[async_trait]
impl ChatModel for MockModel {
    async fn chat(&self, request: &Request) -> Result<Reply, ModelError> {
        let respond = self.state().next_responder(request)?;
        let mut reply = respond(request)?;
        if reply.usage == Usage::default() {
            reply.usage = estimated_usage(request, &reply.turn);
        }
        Ok(reply)
    }

    fn stream<'a>(&'a self, request: &'a Request) -> ReplyStream<'a> {
        super::in_pieces(self.chat(request), 4)
    }

    fn capabilities(&self) -> Capabilities {
        self.state().capabilities.clone()
    }

    fn vendor(&self) -> &str {
        "mock"
    }

    fn name(&self) -> &str {
        "mock"
    }
}

fn estimated_usage(request: &Request, turn: &Turn) -> Usage {
    let mut sent = request.system.as_ref().map_or(0, String::len);
    for message in &request.messages {
        sent += message.text().len();
    }
    let mut written = turn.text.len();
    for call in &turn.tool_calls {
        written += call.arguments.len();
    }
    Usage::new(tokens(sent), tokens(written))
}

fn tokens(bytes: usize) -> u64 {
    bytes.div_ceil(4).max(1) as u64
}

impl fmt::Debug for MockModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = self.state();
        f.debug_struct("MockModel")
            .field("replies_left", &state.script.len())
            .field("requests", &state.requests.len())
            .finish()
    }
}
