//! Running the tools that one turn calls.

use futures_util::{StreamExt, stream};
use tracing::Instrument;

use super::conversation::Conversation;
use super::error::Cause;
use super::receive::{Listener, Signal};
use super::{Agent, Context, trace, wording};
use crate::model::{ErrorKind, ToolCall, ToolSpec};
use crate::schema::{Asked, Sent};

/// Runs the waiting calls together. Each result is kept as it comes, so a later failure loses none.
pub(super) async fn run<D>(
    agent: &Agent<D>,
    context: &Context<D>,
    conversation: &mut Conversation,
    listener: &Listener,
) -> Result<(), Cause> {
    let calls: Vec<_> = conversation
        .waiting_calls()
        .map(|(index, call)| (index, call.clone()))
        .collect();
    for (_, call) in &calls {
        listener.tell(|| Signal::ToolCall(call.clone())).await;
    }
    let offered = &conversation.request.tools.clone();
    let started = stream::iter(calls)
        .map(|(index, call)| async move { (index, run_one(agent, context, offered, call).await) });
    let mut running = started.buffer_unordered(agent.settings.max_concurrent_tools);
    while let Some((index, outcome)) = running.next().await {
        let result = conversation.settle(index, outcome?);
        listener.tell(|| Signal::ToolResult(result.clone())).await;
    }
    Ok(())
}

/// The tool's result, or else what the model must do differently.
async fn run_one<D>(
    agent: &Agent<D>,
    context: &Context<D>,
    offered: &[ToolSpec],
    call: ToolCall,
) -> Result<Result<String, String>, Cause> {
    let Some((tool, spec)) = agent
        .tools
        .iter()
        .zip(offered)
        .find(|(tool, _)| *tool.name == call.name)
    else {
        return Ok(Err(wording::unknown_tool(
            &call.name,
            offered.iter().map(|tool| &*tool.name),
        )));
    };
    let sent = Sent::Lowered(spec.parameters.dialect());
    let asked = Asked {
        parsing: agent.settings.parsing,
        sent,
        name: Some(&tool.name),
        keeps_json: false,
    };
    let span = trace::tool_call(&agent.settings, &call, &tool.description);
    let result = span
        .in_scope(|| (tool.call)(context, &call.arguments, asked))
        .instrument(span.clone())
        .await;
    trace::tool_ended(&span, &agent.settings, result.as_ref());
    match result.map_err(|rejection| rejection.into_hint()) {
        Ok(content) => Ok(Ok(content)),
        Err(Ok(hint)) => Ok(Err(hint)),
        Err(Err(error)) => Err(Cause::failed(
            ErrorKind::ToolFailed,
            &format!("the tool {:?}", call.name),
            error,
        )),
    }
}
