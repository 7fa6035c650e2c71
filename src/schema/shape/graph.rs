//! Which shapes the root reaches, how often each is used, and where they form cycles.

use ahash::AHashSet;

use super::{Id, PerShape, Shapes};

/// Aliases are followed throughout, so none is part of the graph.
pub(in crate::schema) struct Graph {
    /// Each shape comes after its children, except for a child that closes a cycle.
    reached: Vec<Id>,
    use_counts: PerShape<usize>,
    /// The uses that close a cycle, as parent and child.
    back_edges: AHashSet<(Id, Id)>,
    is_recursive: PerShape<bool>,
}

impl Graph {
    /// A depth-first search with a stack of its own, since a chain of `$ref`s can be very long.
    pub(super) fn new(shapes: &Shapes) -> Self {
        let mut graph = Self {
            reached: Vec::new(),
            use_counts: shapes.per_shape(0),
            back_edges: AHashSet::new(),
            is_recursive: shapes.per_shape(false),
        };
        let root = shapes.target(shapes.root);
        let mut stack = vec![(root, shapes.children(root).into_iter())];
        let mut is_on_stack = shapes.per_shape(false);
        is_on_stack[root] = true;
        graph.use_counts[root] = 1;

        while let Some((parent, children)) = stack.last_mut() {
            let parent = *parent;
            let Some(child) = children.next() else {
                stack.pop();
                is_on_stack[parent] = false;
                graph.reached.push(parent);
                continue;
            };
            graph.use_counts[child] += 1;
            if is_on_stack[child] {
                graph.back_edges.insert((parent, child));
                graph.is_recursive[child] = true;
            } else if graph.use_counts[child] == 1 {
                stack.push((child, shapes.children(child).into_iter()));
                is_on_stack[child] = true;
            }
        }
        graph
    }

    /// The shapes that the root reaches, children first.
    pub fn reached(&self) -> impl Iterator<Item = Id> {
        self.reached.iter().copied()
    }

    pub fn use_count(&self, id: Id) -> usize {
        self.use_counts[id]
    }

    /// Whether this use leads back to a shape that encloses it. Every cycle has such a use.
    pub fn closes_a_cycle(&self, parent: Id, child: Id) -> bool {
        self.back_edges.contains(&(parent, child))
    }

    /// Whether some use of this shape closes a cycle.
    pub fn is_recursive(&self, id: Id) -> bool {
        self.is_recursive[id]
    }
}
