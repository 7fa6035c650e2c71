//! A Responses reply. A stream ends with the whole of it, so its deltas serve mainly to be shown.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::model::Finish;
use crate::providers::wire::field::{Field, List, Verbatim, lazy_tree};
use crate::providers::wire::finish::{self, refusal};
use crate::providers::wire::usage::OpenAiUsage;
use crate::providers::wire::{Draft, Flow, NotAReply, Reader};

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

impl Reader for ResponsesReader {
    fn whole(&mut self, json: &str, draft: &mut Draft) -> Result<(), NotAReply> {
        self.response(serde_json::from_str(json)?, json, draft)
    }

    fn event(&mut self, data: &str, draft: &mut Draft) -> Result<Flow, NotAReply> {
        if data.trim() == "[DONE]" {
            return Err(NotAReply::CutShort);
        }
        let event: Event = serde_json::from_str(data)?;
        match (&*event.kind, event.item, event.response) {
            ("response.failed", _, Some(response)) => {
                let response: Response = serde_json::from_str(response.get())?;
                draft.usage(response.usage);
                return Err(NotAReply::Failed);
            }
            ("error" | "response.error" | "response.failed", ..) => return Err(NotAReply::Failed),
            _ if event.error.is_some() => return Err(NotAReply::Failed),
            ("response.output_text.delta", ..) if self.in_commentary => {
                draft.commentary(event.delta.text()?)
            }
            ("response.output_text.delta", ..) => draft.text(event.delta.text()?),
            ("response.reasoning_text.delta" | "response.reasoning_summary_text.delta", ..) => {
                draft.reasoning(event.delta.text()?)
            }
            ("response.function_call_arguments.delta", ..) => {
                if let Some(&position) = self.positions.get(&event.output_index) {
                    draft.arguments(position, event.delta.text()?);
                }
            }
            ("response.output_item.added", Some(item), _) => {
                let item: Item = serde_json::from_str(item.get())?;
                self.in_commentary = &*item.phase == "commentary";
                if &*item.kind == "message" && !self.in_commentary {
                    draft.end_the_line();
                } else if &*item.kind == "function_call" {
                    self.positions
                        .insert(event.output_index, draft.turn().tool_calls.len());
                    draft.call(&item.call_id, &item.name, item.arguments.text()?);
                }
            }
            ("response.output_item.done", Some(item), _) => {
                self.finished.push(item.get().to_owned())
            }
            ("response.completed" | "response.incomplete", _, Some(response)) => {
                self.last_event(response.get(), draft)?;
                // The event's name counts too, since the response in it may have no status.
                draft.finish(match &*event.kind {
                    "response.completed" => Finish::Stop,
                    _ => Finish::Other("incomplete".into()),
                });
                return Ok(Flow::End);
            }
            (kind, ..) if kind.starts_with("response.") => {}
            _ => return Ok(Flow::Unknown),
        }
        Ok(Flow::More)
    }
}

impl ResponsesReader {
    fn response(
        &mut self,
        mut response: Response,
        json: &str,
        draft: &mut Draft,
    ) -> Result<(), NotAReply> {
        let output = response.output.take();
        status(response, draft)?;
        let tree = lazy_tree(json);
        for (index, item) in output.ok_or(NotAReply::Foreign)?.into_iter().enumerate() {
            self.item(item, || tree["output"][index].clone(), draft)?;
        }
        Ok(())
    }

    fn last_event(&mut self, json: &str, draft: &mut Draft) -> Result<(), NotAReply> {
        let response: Response = serde_json::from_str(json)?;
        if response
            .output
            .as_ref()
            .is_some_and(|output| !output.is_empty())
        {
            draft.start_over();
            return self.response(response, json, draft);
        }
        if !self.finished.is_empty() {
            draft.start_over();
        }
        for item in std::mem::take(&mut self.finished) {
            self.item(
                serde_json::from_str(&item)?,
                || lazy_tree(&item).clone(),
                draft,
            )?;
        }
        status(response, draft)
    }

    fn item(
        &mut self,
        item: Item,
        verbatim: impl FnOnce() -> Value,
        draft: &mut Draft,
    ) -> Result<(), NotAReply> {
        if &*item.status == "incomplete"
            && matches!(&*item.kind, "message" | "function_call")
            && draft.has_no_bad_end()
        {
            draft.finish(Finish::Length);
        }
        match &*item.kind {
            "message" if &*item.phase == "commentary" => {
                let parts = item.content.0.iter().map(|part| &*part.text);
                let text: String = parts.collect();
                draft.layout.push_opaque(if self.keeps_ids {
                    verbatim()
                } else {
                    json!({"type": "message", "role": "assistant", "phase": "commentary", "content": text})
                });
                draft.commentary(text.into());
            }
            "message" => {
                draft.layout.begin_text();
                draft.end_the_line();
                for part in item.content.0 {
                    match &*part.kind {
                        "refusal" => draft.finish(refusal(&[&part.refusal])),
                        "output_text" | "text" if matches!(part.text, Field::Other(_)) => {
                            return Err(NotAReply::Foreign);
                        }
                        "output_text" | "text" => draft.text(part.text.into_text()),
                        _ => {}
                    }
                }
                draft.layout.tag_unless_empty("phase", &item.phase);
                if self.keeps_ids {
                    draft.layout.tag_unless_empty("id", &item.id);
                    draft.layout.tag_unless_empty("status", &item.status);
                }
            }
            "function_call" => {
                let call_id = if item.call_id.is_empty() {
                    &item.id
                } else {
                    &item.call_id
                };
                draft.call(call_id, &item.name, item.arguments.text()?);
                draft.layout.tag_unless_empty("namespace", &item.namespace);
                if self.keeps_ids {
                    draft.layout.tag_unless_empty("id", &item.id);
                }
            }
            "reasoning" => self.reasoning(item, draft),
            _ => draft.layout.push_opaque(verbatim()),
        }
        Ok(())
    }

    fn reasoning(&mut self, item: Item, draft: &mut Draft) {
        let summary = read_thoughts(item.summary, draft);
        let content = read_thoughts(item.content, draft);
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
        draft.layout.push_opaque(echo);
    }
}

/// Adds reasoning to the draft, and returns it in the form that is sent back.
fn read_thoughts(List(parts): List<Content>, draft: &mut Draft) -> Vec<Value> {
    let mut echo = Vec::with_capacity(parts.len());
    for part in parts {
        echo.push(json!({"type": *part.kind, "text": *part.text}));
        draft.reasoning(part.text.into_text());
    }
    echo
}

/// Reads all of a response but its output.
fn status(response: Response, draft: &mut Draft) -> Result<(), NotAReply> {
    draft.identify(&response.id, &response.model);
    draft.usage(response.usage);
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
    draft.finish(finish);
    Ok(())
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Event<'a> {
    #[serde(rename = "type")]
    kind: Field<'a>,
    delta: Verbatim<'a>,
    output_index: Option<u64>,
    item: Option<&'a RawValue>,
    response: Option<&'a RawValue>,
    error: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Response<'a> {
    id: Field<'a>,
    model: Field<'a>,
    status: Field<'a>,
    incomplete_details: Option<Incomplete<'a>>,
    output: Option<Vec<Item<'a>>>,
    usage: Option<OpenAiUsage>,
    error: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Incomplete<'a> {
    reason: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Item<'a> {
    #[serde(rename = "type")]
    kind: Field<'a>,
    id: Field<'a>,
    status: Field<'a>,
    phase: Field<'a>,
    content: List<Content<'a>>,
    summary: List<Content<'a>>,
    encrypted_content: Field<'a>,
    call_id: Field<'a>,
    name: Field<'a>,
    namespace: Field<'a>,
    arguments: Verbatim<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Content<'a> {
    #[serde(rename = "type")]
    kind: Field<'a>,
    text: Field<'a>,
    refusal: Field<'a>,
}
