//! A Responses reply. A stream ends with the whole of it, so its deltas serve mainly to be shown.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::output::{Content, OutputItem, RawItem, Response, ResponsesEvent, arguments, raw_items};
use crate::model::Finish;
use crate::providers::wire::finish::{self, refusal};
use crate::providers::wire::loose::LooseList;
use crate::providers::wire::{Flow, NotAReply, ReplyBuilder, ReplyReader};

#[derive(Default)]
pub struct ResponsesReader {
    /// The position among our calls of each streamed one, by its `output_index`.
    positions: BTreeMap<Option<u64>, usize>,
    /// Whether the message being streamed is a preamble, which is no part of the answer.
    in_commentary: bool,
    /// The items that a stream has finished, for servers whose last event leaves them out.
    finished: Vec<String>,
    /// Whether encrypted reasoning is sent back, which needs the ids of the items that follow it.
    keeps_ids: bool,
}

impl ReplyReader for ResponsesReader {
    fn whole(&mut self, json: &str, builder: &mut ReplyBuilder) -> Result<(), NotAReply> {
        self.response(serde_json::from_str(json)?, json, builder)
    }

    fn event(&mut self, data: &str, builder: &mut ReplyBuilder) -> Result<Flow, NotAReply> {
        if data.trim() == "[DONE]" {
            return Err(NotAReply::CutShort);
        }
        let event: ResponsesEvent = serde_json::from_str(data)?;
        let kind = &*event.kind;
        if kind == "response.failed"
            && let Some(response) = event.response
        {
            serde_json::from_str::<Response>(response.get())?.report_usage(builder);
        }
        if event.error.is_some() {
            return Err(NotAReply::Failed);
        }
        match kind {
            "error" | "response.error" | "response.failed" => return Err(NotAReply::Failed),
            "response.output_text.delta" if self.in_commentary => {
                builder.commentary(event.delta.text()?);
            }
            "response.output_text.delta" => builder.text(event.delta.text()?),
            "response.reasoning_text.delta" | "response.reasoning_summary_text.delta" => {
                builder.reasoning(event.delta.text()?);
            }
            "response.function_call_arguments.delta" => {
                if let Some(&position) = self.positions.get(&event.output_index) {
                    builder.arguments(position, event.delta.text()?);
                }
            }
            "response.output_item.added" => {
                if let Some(item) = event.item {
                    self.begin_item(item.get(), event.output_index, builder)?;
                }
            }
            "response.output_item.done" => {
                if let Some(item) = event.item {
                    self.finished.push(item.get().to_owned());
                }
            }
            "response.completed" | "response.incomplete" => {
                if let Some(response) = event.response {
                    self.last_event(response.get(), builder)?;
                    // The event's name counts too, since the response in it may have no status.
                    builder.finish(match kind {
                        "response.completed" => Finish::Stop,
                        _ => Finish::Other("incomplete".into()),
                    });
                    return Ok(Flow::End);
                }
            }
            _ if kind.starts_with("response.") => {}
            _ => return Ok(Flow::Unknown),
        }
        Ok(Flow::More)
    }
}

impl ResponsesReader {
    fn begin_item(
        &mut self,
        json: &str,
        index: Option<u64>,
        builder: &mut ReplyBuilder,
    ) -> Result<(), NotAReply> {
        let item: OutputItem = serde_json::from_str(json)?;
        self.in_commentary = &*item.phase == "commentary";
        if &*item.kind == "message" && !self.in_commentary {
            builder.end_line();
        } else if &*item.kind == "function_call" {
            self.positions
                .insert(index, builder.turn().tool_calls.len());
            builder.call(
                &item.call_id,
                &item.name,
                arguments(item.arguments, &|| json)?,
            );
        }
        Ok(())
    }

    fn response(
        &mut self,
        mut response: Response,
        json: &str,
        builder: &mut ReplyBuilder,
    ) -> Result<(), NotAReply> {
        let output = response.output.take();
        status(response, builder)?;
        let raw = LazyCell::new(|| raw_items(json));
        for (index, item) in output.ok_or(NotAReply::Foreign)?.into_iter().enumerate() {
            self.item(
                item,
                &|| raw.get(index).map_or("", |raw| raw.get()),
                builder,
            )?;
        }
        Ok(())
    }

    /// The last event repeats the whole output, which takes the place of the deltas.
    fn last_event(&mut self, json: &str, builder: &mut ReplyBuilder) -> Result<(), NotAReply> {
        let response: Response = serde_json::from_str(json)?;
        if response
            .output
            .as_ref()
            .is_some_and(|output| !output.is_empty())
        {
            builder.start_over();
            return self.response(response, json, builder);
        }
        if !self.finished.is_empty() {
            builder.start_over();
        }
        for item in std::mem::take(&mut self.finished) {
            self.item(serde_json::from_str(&item)?, &|| &item, builder)?;
        }
        status(response, builder)
    }

    fn item<'a>(
        &mut self,
        item: OutputItem<'a>,
        raw: RawItem<'_, 'a>,
        builder: &mut ReplyBuilder,
    ) -> Result<(), NotAReply> {
        if &*item.status == "incomplete"
            && matches!(&*item.kind, "message" | "function_call")
            && builder.has_normal_end_so_far()
        {
            builder.finish(Finish::Length);
        }
        match &*item.kind {
            "message" if &*item.phase == "commentary" => {
                let parts = item.content.0.iter().map(|part| &*part.text);
                let text: String = parts.collect();
                builder.pieces.push_opaque(if self.keeps_ids {
                    serde_json::from_str(raw())?
                } else {
                    json!({"type": "message", "role": "assistant", "phase": "commentary", "content": text})
                });
                builder.commentary(text.into());
            }
            "message" => {
                builder.pieces.begin_text();
                builder.end_line();
                for part in item.content.0 {
                    match &*part.kind {
                        "refusal" => builder.finish(refusal(&[&part.refusal])),
                        "output_text" | "text" if part.text.is_other() => {
                            return Err(NotAReply::Foreign);
                        }
                        "output_text" | "text" => builder.text(part.text.into_text()),
                        _ => {}
                    }
                }
                builder.pieces.tag_unless_empty("phase", &item.phase);
                if self.keeps_ids {
                    builder.pieces.tag_unless_empty("id", &item.id);
                    builder.pieces.tag_unless_empty("status", &item.status);
                }
            }
            "function_call" => {
                let call_id = if item.call_id.is_empty() {
                    &item.id
                } else {
                    &item.call_id
                };
                builder.call(call_id, &item.name, arguments(item.arguments, raw)?);
                builder
                    .pieces
                    .tag_unless_empty("namespace", &item.namespace);
                if self.keeps_ids {
                    builder.pieces.tag_unless_empty("id", &item.id);
                }
            }
            "reasoning" => self.reasoning(item, builder),
            _ => builder.pieces.push_opaque(serde_json::from_str(raw())?),
        }
        Ok(())
    }

    fn reasoning(&mut self, item: OutputItem, builder: &mut ReplyBuilder) {
        let summary = read_thoughts(item.summary, builder);
        let content = read_thoughts(item.content, builder);
        let mut echo = json!({"type": "reasoning", "id": *item.id, "summary": summary});
        if !item.encrypted_content.is_empty() {
            self.keeps_ids = true;
            echo["encrypted_content"] = item.encrypted_content.into_text().into();
        } else if !content.is_empty() {
            echo["content"] = content.into();
        } else {
            // Its id alone refers to something that the vendor was told not to store.
            return;
        }
        builder.pieces.push_opaque(echo);
    }
}

/// Adds reasoning to the builder, and returns it in the form that is sent back.
fn read_thoughts(LooseList(parts): LooseList<Content>, builder: &mut ReplyBuilder) -> Vec<Value> {
    let mut echo = Vec::with_capacity(parts.len());
    for part in parts {
        echo.push(json!({"type": *part.kind, "text": *part.text}));
        builder.reasoning(part.text.into_text());
    }
    echo
}

/// Reads all of a response but its output.
fn status(response: Response, builder: &mut ReplyBuilder) -> Result<(), NotAReply> {
    builder.identify(&response.id, &response.model);
    response.report_usage(builder);
    let status = &*response.status;
    if response.error.is_some() || matches!(status, "failed" | "cancelled") {
        return Err(NotAReply::Failed);
    }
    let reason = response.incomplete_details.unwrap_or_default().reason;
    let finish = match (status, finish::parse(&reason)?) {
        ("", None) => return Ok(()),
        ("completed", None | Some(Finish::Stop)) => Finish::Stop,
        ("incomplete", None) => Finish::Length,
        (_, None) => Finish::Interrupted(status.to_owned()),
        // A response that names why it is incomplete did not end normally, whatever the reason.
        (_, Some(Finish::Stop | Finish::Other(_))) => Finish::Interrupted(reason.to_string()),
        (_, Some(bad_end)) => bad_end,
    };
    builder.finish(finish);
    Ok(())
}
