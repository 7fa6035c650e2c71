//! How shapes are referred to, and tables with a value for each shape.

use std::ops::{Index, IndexMut};

/// A shape's place in its [`Shapes`](super::Shapes).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Id(usize);

// The shapes that every schema starts with.
impl Id {
    pub const ANY: Self = Self(0);
    pub const NEVER: Self = Self(1);
    pub const ANY_LIST: Self = Self(2);
    pub const ANY_MAP: Self = Self(3);
    /// A string with no rules.
    pub const STRING: Self = Self(4);

    pub(super) fn is_built_in(self) -> bool {
        self <= Self::STRING
    }
}

/// A value for each shape of one schema.
pub(in crate::schema) struct PerShape<T>(Vec<T>);

impl<T> PerShape<T> {
    pub fn ids(&self) -> impl Iterator<Item = Id> + use<T> {
        (0..self.0.len()).map(Id)
    }

    pub(super) fn push(&mut self, value: T) -> Id {
        self.0.push(value);
        Id(self.0.len() - 1)
    }
}

impl<T> FromIterator<T> for PerShape<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Self(values.into_iter().collect())
    }
}

impl<T> Index<Id> for PerShape<T> {
    type Output = T;

    #[inline]
    fn index(&self, id: Id) -> &T {
        &self.0[id.0]
    }
}

impl<T> IndexMut<Id> for PerShape<T> {
    fn index_mut(&mut self, id: Id) -> &mut T {
        &mut self.0[id.0]
    }
}
