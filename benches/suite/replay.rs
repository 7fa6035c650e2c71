//! Racing any run against a floor that replays its request.
//!
//! formwork runs once, and the body that it sent becomes a `Value`, which the floor serializes on
//! each call. So the floor sends the same JSON and pays for writing it, but not for putting it
//! together.

use std::hint::black_box;
use std::sync::Arc;

use formwork::{Agent, Event, Run};
use futures_util::StreamExt;
use futures_util::future::try_join_all;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::shared::calling::{self, untouched};
use crate::shared::floor::Floor;
use crate::shared::measure::{Contender, Timing, race};
use crate::shared::server::{Server, single_threaded};
use crate::shared::workload::{Output, PROMPT, to_json};
use crate::shared::{Api, Fallible, canned};

/// A server with its reply, and an agent that calls it.
pub struct Endpoint {
    api: Api,
    server: Server,
    agent: Agent,
}

struct Replay {
    floor: Floor,
    body: Value,
}

impl Endpoint {
    pub fn new(api: Api, reply: &str) -> Fallible<Self> {
        let server = Server::start(reply)?;
        Ok(Self {
            api,
            agent: calling::agent(api, &server)?,
            server,
        })
    }

    pub fn answering(api: Api, answer: &impl serde::Serialize) -> Fallible<Self> {
        Self::new(api, &canned::text(api, &to_json(answer)))
    }

    pub fn with_agent(self, change: impl FnOnce(Agent) -> Agent) -> Self {
        Self {
            agent: change(self.agent),
            ..self
        }
    }

    pub fn awaited<T: Output>(
        self,
        expected: &T,
        run: impl Fn(&Agent) -> Run<T>,
    ) -> Fallible<Vec<Timing>> {
        self.lifted(expected, expected, run)
    }

    /// The floor reads the answer as it travels, and formwork lifts it to the user's type.
    pub fn lifted<W: DeserializeOwned + PartialEq, T: Output>(
        self,
        on_wire: &W,
        expected: &T,
        run: impl Fn(&Agent) -> Run<T>,
    ) -> Fallible<Vec<Timing>> {
        self.race(
            &single_threaded()?,
            on_wire,
            async |replay| replay.floor.call(&replay.body).await,
            expected,
            async |agent| untouched(run(agent).await?),
        )
    }

    /// Each side spawns all of its calls, then waits for them.
    pub fn at_once<T: Output + Clone>(
        self,
        runtime: &Runtime,
        runs: usize,
        answer: T,
    ) -> Fallible<Vec<Timing>> {
        let expected = vec![answer; runs];
        self.race(
            runtime,
            &expected,
            async |replay| spawn_all(runs, || call_floor(replay.clone())).await,
            &expected,
            async |agent| spawn_all(runs, || finish(agent.run(PROMPT))).await,
        )
    }

    /// `floor` must give `on_wire`, and `formwork` must give `expected`.
    fn race<W: PartialEq, T: PartialEq>(
        mut self,
        runtime: &Runtime,
        on_wire: &W,
        floor: impl AsyncFn(&Arc<Replay>) -> Fallible<W>,
        expected: &T,
        formwork: impl AsyncFn(&Agent) -> Fallible<T>,
    ) -> Fallible<Vec<Timing>> {
        runtime.block_on(formwork(&self.agent))?;
        let sent = self.server.first_request()?;
        let replay = Arc::new(Replay {
            floor: Floor::like(&sent, self.api, &self.server)?,
            body: serde_json::from_slice(&sent.body)?,
        });
        Ok(race([
            Contender::awaited(
                "floor",
                runtime,
                |value| value == on_wire,
                async || floor(&replay).await,
            ),
            Contender::awaited(
                "formwork",
                runtime,
                |value| value == expected,
                async || formwork(&self.agent).await,
            ),
        ]))
    }
}

/// The answer comes in 4-byte deltas, and formwork's partial value is looked at after each change.
pub fn streamed<T: Output>(api: Api, answer: &T) -> Fallible<Vec<Timing>> {
    Endpoint::new(api, &canned::stream(api, &to_json(answer)))?.race(
        &single_threaded()?,
        answer,
        async |replay| replay.floor.stream(&replay.body).await,
        answer,
        follow_stream,
    )
}

async fn follow_stream<T: Output>(agent: &Agent) -> Fallible<T> {
    let mut stream = agent.run::<T>(PROMPT).stream();
    while let Some(event) = stream.next().await {
        match event? {
            Event::Changed(_) => _ = black_box(stream.partial()),
            Event::Done(answer) => return untouched(answer),
            _ => {}
        }
    }
    Err("the stream ended without an answer".into())
}

async fn call_floor<T: Output>(replay: Arc<Replay>) -> Fallible<T> {
    replay.floor.call(&replay.body).await
}

async fn finish<T: Output>(run: Run<T>) -> Fallible<T> {
    untouched(run.await?)
}

async fn spawn_all<T: Send + 'static, F>(count: usize, task: impl Fn() -> F) -> Fallible<Vec<T>>
where
    F: Future<Output = Fallible<T>> + Send + 'static,
{
    let tasks: Vec<_> = (0..count).map(|_| tokio::spawn(task())).collect();
    try_join_all(tasks).await?.into_iter().collect()
}
