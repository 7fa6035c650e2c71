//! Tool calls, put together from the fragments that a stream brings.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::model::ToolCall;
use crate::providers::wire::field::{Field, Verbatim};
use crate::providers::wire::{Draft, NotAReply};

#[derive(Default)]
pub struct Calls {
    /// The call that each of the stream's indices stands for.
    open: BTreeMap<Option<i64>, OpenCall>,
}

struct OpenCall {
    /// Its position among the calls of the reply.
    position: usize,
    /// Whether it has had `{}` and nothing since. Some servers send that ahead of the real arguments.
    is_placeholder: bool,
}

impl Calls {
    pub fn add(
        &mut self,
        fragment: Fragment,
        is_stream: bool,
        draft: &mut Draft,
    ) -> Result<(), NotAReply> {
        let function = fragment.function.unwrap_or_default();
        let (id, name) = (&*fragment.id, &*function.name);
        let mut arguments = function.arguments.text()?;
        let calls = &draft.turn().tool_calls;

        let continued = self.open.get_mut(&fragment.index).filter(|open| {
            let call = &calls[open.position];
            let is_whole = open.is_placeholder || call.arguments.ends_with('}');
            !begins_another(call, is_whole, id, name, &arguments)
        });
        if let Some(open) = continued {
            if calls[open.position].arguments.is_empty() && !arguments.is_empty() {
                open.is_placeholder = arguments == "{}";
            }
            draft.complete_call(open.position, id, name);
            if !open.is_placeholder {
                draft.arguments(open.position, arguments);
            }
        } else {
            if is_stream {
                let open = OpenCall {
                    position: calls.len(),
                    is_placeholder: arguments == "{}",
                };
                if open.is_placeholder {
                    arguments = "".into();
                }
                self.open.insert(fragment.index, open);
            }
            draft.call(id, name, arguments);
        }
        if let Some(extra) = fragment.extra_content {
            draft.layout.tag("extra_content", extra);
        }
        Ok(())
    }
}

/// Some servers send no index, or the same one for every call. Others repeat the name on each fragment.
fn begins_another(open: &ToolCall, is_whole: bool, id: &str, name: &str, arguments: &str) -> bool {
    if name.is_empty() || open.name.is_empty() {
        return false;
    }
    let has_new_id = !id.is_empty() && !open.id.is_empty() && open.id != id;
    let follows_whole_call = id.is_empty() && is_whole && arguments.starts_with('{');
    open.name != name || has_new_id || follows_whole_call
}

/// A call, or a piece of one.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Fragment<'a> {
    index: Option<i64>,
    id: Field<'a>,
    function: Option<Function<'a>>,
    extra_content: Option<Value>,
}

impl<'a> Fragment<'a> {
    pub fn of(function: Function<'a>) -> Self {
        Self {
            function: Some(function),
            ..Self::default()
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Function<'a> {
    name: Field<'a>,
    arguments: Verbatim<'a>,
}
