//! JSON Pointers, such as `/lines/0/price`. In a key, `~1` stands for `/` and `~0` for `~`.

use super::{Path, Segment};

/// The keys and indices of a pointer. Its first `/` may be left out.
pub(crate) fn steps(pointer: &str) -> Vec<String> {
    let steps = pointer.trim_prefix('/');
    steps
        .split_terminator('/')
        .map(|step| step.replace("~1", "/").replace("~0", "~"))
        .collect()
}

/// A pointer cannot tell an index from a key of digits, so such a step is taken for an index.
pub(crate) fn to_path(pointer: &str) -> Path {
    let mut path = Path::default();
    for step in steps(pointer) {
        path.0.push(match step.parse::<usize>() {
            // `007` can only be a key.
            Ok(index) if index.to_string() == step => Segment::Index(index),
            _ => Segment::Key(step),
        });
    }
    path
}

pub(crate) fn of(path: &[Segment]) -> String {
    let mut pointer = String::new();
    for segment in path {
        pointer.push('/');
        match segment {
            Segment::Key(key) => pointer += &key.replace('~', "~0").replace('/', "~1"),
            Segment::Index(index) => pointer += &index.to_string(),
        }
    }
    pointer
}
