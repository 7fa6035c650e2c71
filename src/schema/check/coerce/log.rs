//! The repairs that coercion makes.
//!
//! Many belong to attempts that are not kept, so they are noted in a tree of path steps, and only
//! those that are left at the end are given a whole path.

use std::ops::Range;

use crate::json::{Document, Path, PathStep, Repair, RepairKind, Segment};

/// Each report has its whole path, so many repairs deep inside a value could outgrow the reply.
const MOST_REPORTED_BYTES: usize = 4 << 20;

#[derive(Clone)]
enum Note {
    Repair(RepairKind),
    /// The only repair of a child, which is most often a scalar. This saves setting it aside.
    RepairAt(PathStep, RepairKind),
    /// The notes of a child.
    Inside(PathStep, Notes),
}

/// Some notes that have been set aside, as their range in `stored`.
#[derive(Clone)]
pub(super) struct Notes(Range<usize>);

#[derive(Default)]
pub(super) struct Log {
    /// The notes of the values that are being coerced.
    open: Vec<Note>,
    stored: Vec<Note>,
}

/// A point in a [`Log`].
#[derive(Clone, Copy)]
pub(super) struct Checkpoint(usize);

impl Log {
    pub fn repair(&mut self, kind: RepairKind) {
        self.open.push(Note::Repair(kind));
    }

    pub fn repair_at(&mut self, step: PathStep, kind: RepairKind) {
        self.open.push(Note::RepairAt(step, kind));
    }

    #[inline]
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint(self.open.len())
    }

    /// Says that the notes since the checkpoint are those of the child at this step.
    #[inline]
    pub fn nest(&mut self, checkpoint: Checkpoint, step: PathStep) {
        match self.open[checkpoint.0..] {
            [] => {}
            [Note::Repair(kind)] => self.open[checkpoint.0] = Note::RepairAt(step, kind),
            _ => {
                let notes = self.set_aside(checkpoint);
                self.open.push(Note::Inside(step, notes));
            }
        }
    }

    /// Takes out the notes since the checkpoint. They count only if they are
    /// [restored](Self::restore).
    pub fn set_aside(&mut self, checkpoint: Checkpoint) -> Notes {
        let start = self.stored.len();
        self.stored.extend(self.open.drain(checkpoint.0..));
        Notes(start..self.stored.len())
    }

    pub fn restore(&mut self, notes: Notes) {
        self.open.extend_from_slice(&self.stored[notes.0]);
    }

    pub fn into_repairs(self, document: &Document<'_>) -> Vec<Repair> {
        let mut report = Report {
            document,
            stored: &self.stored,
            path: Vec::new(),
            repairs: Vec::new(),
            bytes: 0,
            overflow: Vec::new(),
        };
        report.add(&self.open);
        report.repairs.append(&mut report.overflow);
        report.repairs
    }
}

struct Report<'r> {
    document: &'r Document<'r>,
    stored: &'r [Note],
    path: Vec<PathStep>,
    repairs: Vec<Repair>,
    bytes: usize,
    /// One report for each kind, which counts all those past the limit.
    overflow: Vec<Repair>,
}

impl Report<'_> {
    fn add(&mut self, notes: &[Note]) {
        for note in notes {
            match note {
                Note::Repair(kind) => self.add_repair(*kind),
                Note::RepairAt(step, kind) => {
                    self.path.push(*step);
                    self.add_repair(*kind);
                    self.path.pop();
                }
                Note::Inside(step, inner) => {
                    self.path.push(*step);
                    self.add(&self.stored[inner.0.clone()]);
                    self.path.pop();
                }
            }
        }
    }

    fn add_repair(&mut self, kind: RepairKind) {
        if let Some(repair) = self.overflow.iter_mut().find(|repair| repair.kind == kind) {
            repair.count += 1;
            return;
        }
        let repair = Repair::new(kind, self.document.clipped_path(&self.path));
        self.bytes += size_in_memory(&repair.path);
        if self.bytes <= MOST_REPORTED_BYTES {
            self.repairs.push(repair);
        } else {
            self.overflow.push(repair);
        }
    }
}

fn size_in_memory(path: &Path) -> usize {
    let sizes = path.segments().iter().map(|segment| match segment {
        Segment::Key(key) => size_of::<Segment>() + key.len(),
        Segment::Index(_) => size_of::<Segment>(),
    });
    sizes.sum()
}
