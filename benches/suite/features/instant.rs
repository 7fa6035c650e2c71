//! A model that answers at once. Unlike a `MockModel`, it keeps no copy of each request.

use formwork::model::{Capabilities, ChatModel, ModelError, Reply, Request, Usage};
use formwork::{Answer, Run};
use serde::Serialize;
use tokio::runtime::Runtime;

use crate::shared::measure::Contender;
use crate::shared::workload::{Output, to_json};

struct InstantModel<F>(F);

#[formwork::async_trait]
impl<F: Fn(&Request) -> Reply + Send + Sync + 'static> ChatModel for InstantModel<F> {
    async fn chat(&self, request: &Request) -> Result<Reply, ModelError> {
        Ok(self.0(request).with_usage(Usage::new(300, 30)))
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            native_schema: true,
            native_schema_with_tools: true,
            ..Capabilities::default()
        }
    }
}

pub fn model(reply: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> impl ChatModel {
    InstantModel(reply)
}

/// A model that always gives this answer, which is written as JSON beforehand.
pub fn answering<A: Serialize>(answer: &A) -> impl ChatModel + use<A> {
    let json = to_json(answer);
    model(move |_| Reply::text(&json))
}

/// The making and the awaiting of a run.
pub fn contender<'a, T: Output>(
    runtime: &'a Runtime,
    is_right: impl FnOnce(&Answer<T>) -> bool,
    make_run: impl Fn() -> Run<T> + 'a,
) -> Contender<'a> {
    Contender::awaited("formwork", runtime, is_right, async move || {
        Ok(make_run().await?)
    })
}
