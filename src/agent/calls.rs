//! Running the tools that one turn calls.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tracing::{Instrument, Span};

use super::check::check_delivery;
use super::error::Cause;
use super::machine::{Admission, Arguments, Call, Machine};
use super::receive::{Listener, Signal};
use super::rejection::{BoxError, Reason};
use super::tool::{Output, StartCall};
use super::{Context, Rejection, StructuredError, Tool, trace};
use crate::model::ErrorKind;
use crate::schema::{Asked, Sent};

/// A call that may run.
struct Admitted<D> {
    /// Its position among the turn's calls.
    index: usize,
    start: StartCall<D>,
}

/// Runs the calls that are due, several at a time.
///
/// After one has failed no more are started, but those under way are finished: a tool that is
/// dropped half-way may leave its work half done.
pub(super) async fn run<D>(
    machine: &mut Machine,
    tools: &[Tool<D>],
    context: &Context<D>,
    listener: &Listener,
) -> Result<(), Cause> {
    let mut admitted = admit_all(machine, tools, listener).await?.into_iter();
    let mut running = FuturesUnordered::new();
    let mut failure = None;
    loop {
        while failure.is_none()
            && running.len() < machine.settings().max_concurrent_tools
            && let Some(Admitted { index, start }) = admitted.next()
        {
            tell_call(machine, index, listener).await;
            machine.on_tool_started(index);
            let call = &machine.calls()[index].call;
            let span = trace::tool_call(machine.settings(), call);
            let mut context = context.clone();
            context.call_id = Some(call.id.clone());
            running.push(run_one(index, start(context), span));
        }
        let Some((index, span, result)) = running.next().await else {
            break;
        };
        trace::tool_ended(&span, machine.settings(), result.as_ref());
        match result {
            Ok(output) => machine.on_tool_output(index, output),
            Err(Rejection(Reason::Retry { hint, .. })) => machine.on_tool_hint(index, hint),
            Err(Rejection(Reason::Error(error))) => {
                machine.on_tool_failed(index);
                failure.get_or_insert(cause_of(&machine.calls()[index], error, context));
            }
        }
        tell_result(machine, index, listener).await;
    }
    match failure {
        Some(cause) => Err(cause),
        None => Ok(()),
    }
}

async fn run_one(
    index: usize,
    work: impl Future<Output = Result<Output, Rejection>>,
    span: Span,
) -> (usize, Span, Result<Output, Rejection>) {
    let result = work.instrument(span.clone()).await;
    (index, span, result)
}

/// Checks the arguments of every call before any is started.
async fn admit_all<D>(
    machine: &mut Machine,
    tools: &[Tool<D>],
    listener: &Listener,
) -> Result<Vec<Admitted<D>>, Cause> {
    let mut admitted = Vec::new();
    for index in 0..machine.calls().len() {
        let call = &machine.calls()[index];
        if !call.is_due() {
            continue;
        }
        let (arguments, start) = check(machine, tools, call);
        match machine.admit(index, arguments)? {
            Admission::Run => admitted.extend(start.map(|start| Admitted { index, start })),
            Admission::Answered => {
                tell_call(machine, index, listener).await;
                tell_result(machine, index, listener).await;
            }
            Admission::Pending => {}
        }
    }
    Ok(admitted)
}

fn check<D>(
    machine: &Machine,
    tools: &[Tool<D>],
    call: &Call,
) -> (Arguments, Option<StartCall<D>>) {
    let name = call.call.name.as_str();
    let Some(tool) = tools.iter().find(|tool| &*tool.definition.name == name) else {
        return (Arguments::UnknownTool, None);
    };
    let asked = Asked {
        parsing: machine.settings().parsing,
        sent: Sent::Lowered(call.dialect),
        name: Some(name),
        tools: &[],
        keeps_json: true,
    };
    let checked = (tool.check)(&call.call.arguments, asked).and_then(|checked| {
        check_delivery(machine.state(), &call.call, checked.json.as_ref())?;
        Ok(checked)
    });
    match checked {
        Ok(checked) => {
            trace::repaired(&checked.repairs);
            let arguments = Arguments::Fit {
                value: checked.json.unwrap_or_default(),
                doubt: checked.doubt,
            };
            (arguments, Some(checked.start))
        }
        Err(problems) => (Arguments::Misfit(problems), None),
    }
}

fn cause_of<D>(call: &Call, error: BoxError, context: &Context<D>) -> Cause {
    // An agent that the tool ran has been stopped by this run's own ceiling.
    if let Some(error) = error.downcast_ref::<StructuredError>()
        && error.kind() == ErrorKind::BudgetExceeded
        && let Err(cause) = context.budget.check()
    {
        return cause;
    }
    let what = format!("the tool {:?}", call.call.name);
    Cause::failed(ErrorKind::ToolFailed, &what, error)
}

async fn tell_call(machine: &Machine, index: usize, listener: &Listener) {
    let call = &machine.calls()[index].call;
    listener.tell(|| Signal::ToolCall(call.clone())).await;
}

async fn tell_result(machine: &Machine, index: usize, listener: &Listener) {
    if let Some(result) = machine.calls()[index].result() {
        listener.tell(|| Signal::ToolResult(result.clone())).await;
    }
}
