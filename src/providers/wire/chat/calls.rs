//! Tool calls, put together from the fragments that a stream brings.

use std::collections::BTreeMap;

use super::completion::CallFragment;
use crate::model::ToolCall;
use crate::providers::wire::ReplyBuilder;

#[derive(Default)]
pub struct OpenCalls {
    /// The call that each of the stream's indices stands for.
    open: BTreeMap<Option<i64>, OpenCall>,
}

struct OpenCall {
    /// Its position among the calls of the reply.
    position: usize,
    /// Whether it has had `{}` and nothing since. Some servers send that ahead of the real
    /// arguments.
    is_placeholder: bool,
}

impl OpenCalls {
    pub fn add(&mut self, fragment: CallFragment, is_stream: bool, builder: &mut ReplyBuilder) {
        let function = fragment.function.unwrap_or_default();
        let (id, name) = (&*fragment.id, &*function.name);
        let arguments = function.arguments.into_text();
        let calls = &builder.turn().tool_calls;

        if let Some(open) = self.open.get_mut(&fragment.index)
            && !open.is_followed_by(&calls[open.position], id, name, &arguments)
        {
            if calls[open.position].arguments.is_empty() && !arguments.is_empty() {
                open.is_placeholder = arguments == "{}";
            }
            builder.complete_call(open.position, id, name);
            if !open.is_placeholder {
                builder.arguments(open.position, arguments);
            }
        } else if is_stream {
            let open = OpenCall {
                position: calls.len(),
                is_placeholder: arguments == "{}",
            };
            builder.call(id, name, "".into());
            if !open.is_placeholder {
                builder.arguments(open.position, arguments);
            }
            self.open.insert(fragment.index, open);
        } else {
            builder.call(id, name, arguments);
        }
        if let Some(extra) = fragment.extra_content {
            builder.pieces.tag("extra_content", *extra);
        }
    }
}

impl OpenCall {
    /// Whether a fragment with this call's index begins another call.
    ///
    /// Some servers send no index, or index 0 for every call. Others repeat the name on each
    /// fragment of one call. So it takes a new name, a new id, or a `{` after a closing `}`.
    fn is_followed_by(&self, call: &ToolCall, id: &str, name: &str, arguments: &str) -> bool {
        if name.is_empty() || call.name.is_empty() {
            return false;
        }
        let has_new_id = !id.is_empty() && !call.id.is_empty() && call.id != id;
        let is_whole = self.is_placeholder || call.arguments.ends_with('}');
        let follows_whole_call = id.is_empty() && is_whole && arguments.starts_with('{');
        call.name != name || has_new_id || follows_whole_call
    }
}
