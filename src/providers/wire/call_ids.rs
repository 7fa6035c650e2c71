//! The ids under which a history's tool calls are sent to a vendor.

use std::borrow::Cow;
use std::collections::{HashSet, VecDeque};

use twox_hash::XxHash64;

use crate::model::names::is_name_character;
use crate::model::{ToolCall, ToolResult};
use crate::providers::CallIds;

/// The ids that calls are sent under. Each depends only on what came before it, so prompt caches
/// still hit.
pub struct SentIds<'a> {
    rule: CallIds,
    taken: HashSet<Cow<'a, str>>,
    /// The stored and the sent id of each call of the latest turn that has had no result yet.
    unanswered: VecDeque<(&'a str, Cow<'a, str>)>,
}

impl<'a> SentIds<'a> {
    pub fn new(rule: CallIds) -> Self {
        Self {
            rule,
            taken: HashSet::new(),
            unanswered: VecDeque::new(),
        }
    }

    pub fn begin_turn(&mut self) {
        self.unanswered.clear();
    }

    /// The call's own id, unless the vendor would reject it or an earlier call had it.
    pub fn of_call(&mut self, call: &'a ToolCall) -> Cow<'a, str> {
        let mut id = Cow::Borrowed(call.id.as_str());
        while !self.allows(&id) || !self.taken.insert(id.clone()) {
            let hash = XxHash64::oneshot(self.taken.len() as u64, id.as_bytes());
            // Nine alphanumerics satisfy every rule.
            id = format!("c{:08x}", hash as u32).into();
        }
        self.unanswered.push_back((&call.id, id.clone()));
        id
    }

    /// The id that the result's call was sent under.
    pub fn of_result(&mut self, result: &'a ToolResult) -> Cow<'a, str> {
        let at = self
            .unanswered
            .iter()
            .position(|(stored, _)| *stored == result.call_id);
        match at.and_then(|at| self.unanswered.remove(at)) {
            Some((_, sent)) => sent,
            None => Cow::Borrowed(&result.call_id),
        }
    }

    fn allows(&self, id: &str) -> bool {
        match self.rule {
            CallIds::Any => !id.is_empty(),
            CallIds::Word => (1..=40).contains(&id.len()) && id.chars().all(is_name_character),
            CallIds::NineAlphanumerics => {
                id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric())
            }
        }
    }
}
