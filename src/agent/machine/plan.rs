//! A way of asking, written out as a request.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::state::{Example, Task};
use super::way::RejectionScope;
use crate::agent::settings::Settings;
use crate::agent::{Strategy, wording};
use crate::model::{
    Capabilities, Format, Message, Request, ToolCall, ToolChoice, ToolResult, ToolSpec, Turn,
};
use crate::schema::{Allowance, Compiled, Dialect, Sent, WireSchema};

/// All of a request but its conversation. It follows from the state, and so is never stored.
pub(in crate::agent) struct Plan {
    pub strategy: Strategy,
    /// The form that the model is given the answer's schema in.
    pub sent: Sent,
    /// Its messages are the worked examples.
    pub request: Request,
}

/// What a plan is made from.
pub(super) struct Inputs<'a> {
    pub settings: &'a Settings,
    pub schema: Option<&'a Compiled>,
    pub task: &'a Task,
    pub capabilities: &'a Capabilities,
    pub strategy: Strategy,
    pub dialect: Dialect,
    pub offers_tools: bool,
}

impl Plan {
    pub(super) fn new(inputs: &Inputs<'_>) -> Self {
        let Inputs {
            settings,
            task,
            capabilities,
            strategy,
            ..
        } = *inputs;
        let mut request = Request {
            temperature: settings.temperature,
            top_p: settings.top_p,
            seed: settings.seed,
            stop: settings.stop.clone(),
            max_tokens: settings.max_tokens,
            reasoning_effort: settings.reasoning_effort,
            ..Request::default()
        };

        // The answer has the first claim on what the vendor will enforce.
        let mut allowance = Allowance::default();
        let wire = inputs.answer_schema(&mut allowance);
        if inputs.offers_tools {
            request.tools = inputs.tools(&mut allowance);
        }

        let mut shown_schema = None;
        match (strategy, wire) {
            (Strategy::Provider, Some(wire)) => {
                request.response_format = Some(Format::Schema {
                    name: task.output_name.clone(),
                    schema: wire.clone(),
                });
                if wire.is_strict() && task.record_type.is_some() {
                    // Shown the union of all changes instead, a small model gives only the first.
                    shown_schema = task.record_type.as_deref();
                } else if !capabilities.shows_schema || !wire.is_strict() {
                    shown_schema = Some(wire.prompt());
                }
            }
            (Strategy::Tool, Some(wire)) => {
                request.tools.push(ToolSpec {
                    is_answer: true,
                    ..ToolSpec::new(task.output_name.clone(), wording::ANSWER_TOOL, wire.clone())
                });
                if capabilities.required_tool_choice {
                    request.tool_choice = ToolChoice::Required;
                }
            }
            _ => shown_schema = inputs.schema.map(Compiled::prompt),
        }

        // What differs from run to run comes last, so that a vendor can cache the rest.
        request.system = wording::system([
            settings.instructions.as_deref(),
            shown_schema,
            task.guidance.as_deref(),
            task.instructions.as_deref(),
        ]);
        for (index, example) in task.examples.iter().enumerate() {
            request.messages.extend(inputs.show(index, example, wire));
        }
        Self {
            strategy,
            sent: wire.map_or(Sent::Natural, |wire| Sent::Lowered(wire.dialect())),
            request,
        }
    }

    /// The dialect in which this tool's schema is sent.
    pub(super) fn dialect_of(&self, tool: &str) -> Dialect {
        let spec = self.request.tools.iter().find(|spec| *spec.name == *tool);
        spec.map_or(Dialect::Plain, |spec| spec.parameters.dialect())
    }

    pub(super) fn sends_strict_tools(&self) -> bool {
        let mut tools = self.request.tools.iter();
        tools.any(|tool| tool.parameters.is_strict())
    }

    /// What a model remembers such a rejection of this plan by.
    pub(super) fn key(&self, rejection: RejectionScope) -> u64 {
        let mut hasher = DefaultHasher::new();
        (rejection, self.strategy, self.request.tools.is_empty()).hash(&mut hasher);
        if rejection == RejectionScope::Schema {
            for tool in &self.request.tools {
                (tool.parameters.text(), tool.parameters.is_strict()).hash(&mut hasher);
            }
            if let Some(Format::Schema { schema, .. }) = &self.request.response_format {
                schema.text().hash(&mut hasher);
            }
        }
        hasher.finish()
    }
}

impl<'a> Inputs<'a> {
    /// The answer's schema as the vendor is sent it, unless it only stands in the prompt.
    fn answer_schema(&self, allowance: &mut Allowance) -> Option<&'a WireSchema> {
        let dialect = match self.strategy {
            Strategy::Provider => self.dialect,
            Strategy::Tool => self.dialect_if(self.capabilities.enforces_answer_tool),
            Strategy::Text | Strategy::Plain => return None,
        };
        Some(self.schema?.lowered(dialect, allowance))
    }

    fn tools(&self, allowance: &mut Allowance) -> Vec<ToolSpec> {
        let dialect = self.dialect_if(self.capabilities.enforces_tools);
        let tools = self.settings.tools.iter().map(|tool| {
            let parameters = tool.parameters.lowered(dialect, allowance).clone();
            ToolSpec::new(tool.name.clone(), tool.description.clone(), parameters)
        });
        tools.collect()
    }

    /// Lowering costs a schema its maps and bounds, which is worth it only if it is then enforced.
    fn dialect_if(&self, is_enforced: bool) -> Dialect {
        if is_enforced {
            self.dialect
        } else {
            Dialect::Plain
        }
    }

    /// An example as an exchange in which the model answered just as it is now asked to.
    fn show(&self, index: usize, example: &Example, wire: Option<&WireSchema>) -> Vec<Message> {
        let prompt = Message::user(&example.prompt);
        let answer = match wire {
            Some(wire) => wire.encode(&example.answer),
            None => example.answer.clone(),
        };
        if self.strategy != Strategy::Tool {
            return vec![prompt, Message::assistant(answer)];
        }
        let call = ToolCall::new(format!("ex{index:07}"), &*self.task.output_name, answer);
        let result = ToolResult::new(&call, wording::ACCEPTED);
        let turn = Turn {
            tool_calls: vec![call],
            ..Turn::default()
        };
        vec![prompt, Message::Assistant(turn), Message::Tool(result)]
    }
}
