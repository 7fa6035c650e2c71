//! Deserializes a user's type straight from a [`Document`], and observes what the type does.

mod collisions;
mod error;
mod key;
mod observer;
mod value;

use serde::de::DeserializeOwned;

pub(crate) use self::error::{ErrorCounts, SerdeError, SerdeErrorKind, Swallowed};
use self::observer::Observer;
pub(crate) use self::observer::{Observed, Poisoned};
use self::value::NodeDeserializer;
use super::{Document, Node};

impl Document<'_> {
    pub fn deserialize<T: DeserializeOwned>(
        &self,
        node: Node,
    ) -> (Result<T, SerdeError>, Observed) {
        // A type may parse a reply of its own while it is being read, so the outer record is set
        // aside.
        let outer = Swallowed::replace(Swallowed::default());
        let observer = Observer::new(self);
        let result = T::deserialize(NodeDeserializer {
            observer: &observer,
            node: &node,
        });
        let observed = observer.finish(node);
        Swallowed::replace(outer);
        (result, observed)
    }
}
