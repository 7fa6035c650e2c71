//! Spans and events, under the OpenTelemetry GenAI names. Those are still changing, so all are
//! here.

use serde::Serialize;
use tracing::field::{Empty, display};
use tracing::{Span, debug, info, info_span};

use super::machine::Machine;
use super::settings::Settings;
use super::tool::Output;
use super::{Answer, Rejection, StructuredError};
use crate::json::Repair;
use crate::model::{ErrorKind, Finish, ModelError, Reply, Request, ToolCall, Usage};
use crate::schema::Problems;

pub fn run(settings: &Settings) -> Span {
    let name = settings.name.as_deref();
    let model = &settings.models[0];
    info_span!(
        "invoke_agent",
        otel.name = format!("invoke_agent {}", name.unwrap_or_default()).trim_end(),
        otel.status_code = Empty,
        gen_ai.operation.name = "invoke_agent",
        gen_ai.agent.name = name,
        gen_ai.provider.name = provider(model.vendor()),
        gen_ai.request.model = model.name(),
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        "error.type" = Empty,
    )
}

pub fn model_call(machine: &Machine, is_streamed: bool) -> Span {
    let settings = machine.settings();
    let (vendor, model) = machine.model_name();
    let operation = match vendor {
        "gemini" => "generate_content",
        _ => "chat",
    };
    info_span!(
        "chat",
        otel.name = format!("{operation} {model}"),
        otel.kind = "client",
        otel.status_code = Empty,
        gen_ai.operation.name = operation,
        gen_ai.provider.name = provider(vendor),
        gen_ai.request.model = model,
        gen_ai.request.max_tokens = settings.max_tokens,
        gen_ai.request.temperature = settings.temperature,
        gen_ai.request.top_p = settings.top_p,
        gen_ai.request.seed = settings.seed,
        gen_ai.request.stream = is_streamed,
        "gen_ai.output.type" = if machine.schema().is_some() {
            "json"
        } else {
            "text"
        },
        gen_ai.system_instructions = Empty,
        gen_ai.input.messages = Empty,
        gen_ai.output.messages = Empty,
        gen_ai.response.id = Empty,
        gen_ai.response.model = Empty,
        gen_ai.response.finish_reasons = Empty,
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        gen_ai.usage.cache_read.input_tokens = Empty,
        gen_ai.usage.cache_write.input_tokens = Empty,
        gen_ai.usage.reasoning.output_tokens = Empty,
        "error.type" = Empty,
    )
}

pub fn asking(span: &Span, settings: &Settings, request: &Request) {
    if span.is_disabled() {
        return;
    }
    let system = request.system.as_ref();
    span.record(
        "gen_ai.system_instructions",
        system.and_then(|system| content(settings, system)),
    )
    .record(
        "gen_ai.input.messages",
        content(settings, &request.messages),
    );
}

pub fn replied(span: &Span, settings: &Settings, result: Result<&Reply, &ModelError>) {
    let reply = match result {
        _ if span.is_disabled() => return,
        Ok(reply) => reply,
        Err(error) => return mark_failed(span, error.kind().code()),
    };
    let reason = match &reply.finish {
        Finish::Stop if reply.turn.tool_calls.is_empty() => "stop",
        Finish::Stop => "tool_call",
        Finish::Length => "length",
        Finish::Refusal(_) => "content_filter",
        Finish::Malformed(_) | Finish::Voided(_) => "error",
        Finish::Interrupted(reason) | Finish::Other(reason) => reason,
    };
    ended(span, reply.usage, None);
    span.record("gen_ai.response.id", reply.id.as_deref())
        .record("gen_ai.response.model", reply.model.as_deref())
        .record(
            "gen_ai.response.finish_reasons",
            display(format_args!("[{reason:?}]")),
        )
        .record(
            "gen_ai.usage.cache_read.input_tokens",
            reply.usage.cached_tokens,
        )
        .record(
            "gen_ai.usage.cache_write.input_tokens",
            reply.usage.cache_write_tokens,
        )
        .record(
            "gen_ai.usage.reasoning.output_tokens",
            reply.usage.reasoning_tokens,
        )
        .record("gen_ai.output.messages", content(settings, &[&reply.turn]));
}

pub fn run_ended<T>(span: &Span, result: &Result<Answer<T>, StructuredError>) {
    match result {
        _ if span.is_disabled() => {}
        Ok(answer) => ended(span, answer.usage, None),
        Err(error) => ended(span, error.usage(), Some(error.kind())),
    }
}

fn ended(span: &Span, usage: Usage, error: Option<ErrorKind>) {
    span.record("gen_ai.usage.input_tokens", usage.input_tokens)
        .record("gen_ai.usage.output_tokens", usage.output_tokens);
    // A pause is what the agent was built to do.
    if let Some(kind) = error.filter(|kind| *kind != ErrorKind::Paused) {
        mark_failed(span, kind.code());
    }
}

pub fn tool_call(settings: &Settings, call: &ToolCall) -> Span {
    info_span!(
        "execute_tool",
        otel.name = format!("execute_tool {}", call.name),
        otel.status_code = Empty,
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = call.name,
        gen_ai.tool.call.id = call.id,
        "gen_ai.tool.type" = "function",
        gen_ai.tool.description = settings.tool(&call.name).map(|tool| &*tool.description),
        gen_ai.tool.call.arguments = settings.trace_content.then_some(&call.arguments),
        gen_ai.tool.call.result = Empty,
        "error.type" = Empty,
    )
}

pub fn tool_ended(span: &Span, settings: &Settings, result: Result<&Output, &Rejection>) {
    match result {
        Ok(output) => {
            let text = settings.trace_content.then_some(&output.text);
            span.record("gen_ai.tool.call.result", text);
        }
        Err(rejection) if rejection.hint().is_some() => mark_failed(span, "RETRY"),
        Err(_) => mark_failed(span, ErrorKind::ToolFailed.code()),
    }
}

pub fn repaired(repairs: &[Repair]) {
    for Repair { kind, path, count } in repairs {
        debug!(?kind, %path, count, "repair");
    }
}

/// A problem's path and message may quote the reply, so by default only its summary is traced.
pub fn failed(attempt: usize, problems: &Problems, settings: &Settings) {
    info!(
        attempt,
        summary = problems.redacted(),
        problems = settings.trace_content.then(|| problems.to_string()),
        "correction",
    );
}

pub fn escalated(model: &str) {
    info!(gen_ai.request.model = model, "escalating to the next model");
}

pub fn fell_back(why: ErrorKind) {
    info!("error.type" = why.code(), "asking in another format");
}

fn mark_failed(span: &Span, code: &str) {
    span.record("otel.status_code", "error")
        .record("error.type", code);
}

fn content(settings: &Settings, content: &impl Serialize) -> Option<String> {
    if !settings.trace_content {
        return None;
    }
    serde_json::to_string(content).ok()
}

fn provider(vendor: &str) -> &str {
    match vendor {
        "gemini" => "gcp.gemini",
        "azure" => "azure.ai.openai",
        "mistral" => "mistral_ai",
        "xai" => "x_ai",
        other => other,
    }
}
