//! Tells a recording which parts of a planned request the user wrote.

use std::sync::Arc;

use super::state::Task;
use crate::agent::ResponseFormat;
use crate::agent::settings::Settings;
use crate::model::Request;
use crate::model::authorship::{Authorship, Update, UserTool};
use crate::schema::Compiled;

pub(super) fn of(
    settings: &Settings,
    schema: Option<&Arc<Compiled>>,
    task: &Task,
    request: &Request,
) -> Authorship {
    // Our paragraphs stand between the agent's instructions and the run's. One break is left there.
    let system_length = request.system.as_ref().map_or(0, String::len);
    let before = settings.instructions.as_ref().map_or(0, String::len);
    let mut after = task.instructions.as_ref().map_or(0, String::len);
    if before > 0 && after > 0 {
        after += "\n\n".len();
    }

    let tools = settings.tools.iter().map(|tool| UserTool {
        name: tool.name.clone(),
        description: tool.description.clone(),
        parameters: tool.parameters.clone(),
    });
    let examples = task.examples.iter();
    let examples = examples.map(|example| (example.prompt.clone(), example.answer.clone()));
    let update = task.record.clone().zip(task.prompt);
    let update = update.map(|(record, prompt)| Update {
        record,
        prompt,
        offset: task.prompt_offset,
    });
    Authorship {
        response_format: match settings.response_format {
            ResponseFormat::Auto => "auto",
            ResponseFormat::Provider => "provider",
            ResponseFormat::Tool => "tool",
            ResponseFormat::Text => "text",
        },
        output_name: task.output_name.clone(),
        schema: schema.cloned(),
        tools: tools.collect(),
        examples: examples.collect(),
        update,
        own_system: before..system_length.saturating_sub(after),
        own_messages: Vec::new(),
        example_messages: request.messages.len(),
        system_length,
        message_count: request.messages.len(),
    }
}
