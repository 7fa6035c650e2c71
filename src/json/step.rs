//! A value as a sequence of steps, which is the same whether it is whole or still arrives.

use std::borrow::Cow;

use super::Path;
use super::chars::Container;
use super::document::{Document, Node, PathStep, Slice};

/// One way in which a value grows.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Step<'a> {
    /// The next value goes under this key.
    Key(Cow<'a, str>),
    Open(Container),
    Close,
    Null,
    Bool(bool),
    Integer(i64),
    /// Any number but a short plain integer, as it was written.
    Number(Cow<'a, str>),
    /// A piece of a string.
    Text {
        piece: Cow<'a, str>,
        is_first: bool,
        is_last: bool,
    },
    /// The open object has a comment.
    Comment,
    /// What has been shown was only a draft.
    Reset,
}

impl<'a> Step<'a> {
    /// A whole string.
    pub fn string(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Text {
            piece: text.into(),
            is_first: true,
            is_last: true,
        }
    }

    pub fn into_owned(self) -> Step<'static> {
        match self {
            Self::Key(key) => Step::Key(key.into_owned().into()),
            Self::Open(container) => Step::Open(container),
            Self::Close => Step::Close,
            Self::Null => Step::Null,
            Self::Bool(flag) => Step::Bool(flag),
            Self::Integer(integer) => Step::Integer(integer),
            Self::Number(digits) => Step::Number(digits.into_owned().into()),
            Self::Text {
                piece,
                is_first,
                is_last,
            } => Step::Text {
                piece: piece.into_owned().into(),
                is_first,
                is_last,
            },
            Self::Comment => Step::Comment,
            Self::Reset => Step::Reset,
        }
    }

    /// How it changes the number of containers and strings that are open.
    pub fn nesting(&self) -> isize {
        match *self {
            Self::Open(_) => 1,
            Self::Close => -1,
            Self::Text {
                is_first, is_last, ..
            } => isize::from(is_first) - isize::from(is_last),
            _ => 0,
        }
    }
}

/// Takes the steps of a value.
pub(crate) trait Grow {
    fn grow(&mut self, step: Step<'_>);
}

/// Goes through a value of a [`Document`] step by step.
///
/// It does not hold on to the document, so the steps can build another value in the same one.
pub(crate) struct Walk {
    root: Option<Node>,
    open: Vec<OpenContainer>,
}

struct OpenContainer {
    container: Container,
    children: Slice,
    /// How many of them have had their first step.
    begun: usize,
    has_pending_comment: bool,
}

impl Walk {
    pub fn new(root: Node) -> Self {
        Self {
            root: Some(root),
            open: Vec::new(),
        }
    }

    pub fn next<'a>(&mut self, document: &Document<'a>) -> Option<Step<'a>> {
        let Some(top) = self.open.last_mut() else {
            return self.root.take().map(|root| self.begin(root, document));
        };
        let Some(&child) = document.nodes(top.children).get(top.begun) else {
            if std::mem::take(&mut top.has_pending_comment) {
                return Some(Step::Comment);
            }
            self.open.pop();
            return Some(Step::Close);
        };
        top.begun += 1;
        match child {
            Node::String(key) if top.container == Container::Object && top.begun % 2 == 1 => {
                Some(Step::Key(document.detached_text(key)))
            }
            _ => Some(self.begin(child, document)),
        }
    }

    fn begin<'a>(&mut self, node: Node, document: &Document<'a>) -> Step<'a> {
        let (container, children) = match node {
            Node::Null | Node::Poison => return Step::Null,
            Node::Bool(flag) => return Step::Bool(flag),
            Node::Integer(integer) => return Step::Integer(integer),
            Node::Number(digits) | Node::Decimal(digits) => {
                return Step::Number(document.detached_text(digits));
            }
            Node::String(text) => return Step::string(document.detached_text(text)),
            Node::List(items) => (Container::List, items),
            Node::Object(members) => (Container::Object, members),
        };
        self.open.push(OpenContainer {
            container,
            children,
            begun: 0,
            has_pending_comment: document.is_commented(node),
        });
        Step::Open(container)
    }

    /// The place of the latest step.
    pub fn path(&self, document: &Document<'_>) -> Path {
        let mut steps = Vec::new();
        for open in self.open.iter().filter(|open| open.begun > 0) {
            let latest = open.begun - 1;
            steps.push(match open.container {
                Container::List => PathStep::Index(latest),
                Container::Object => PathStep::Key(document.nodes(open.children)[latest / 2 * 2]),
            });
        }
        document.path(&steps)
    }
}
