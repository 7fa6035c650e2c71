//! What is wrong with an answer, in words that a model can act on.

use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::json::{Path, clip};

/// One thing that is wrong with an answer. It prints as its path and its message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Problem {
    /// Where, in the shape that the model was shown.
    pub path: Path,
    /// What was found, clipped, and what is wanted.
    pub message: String,
    /// The same without anything that the model or the user wrote, for logs.
    summary: String,
}

impl Problem {
    /// The message may quote the reply. Logs show only the `summary`, which must not.
    pub(crate) fn new(path: Path, message: &str, summary: impl Into<String>) -> Self {
        Self {
            path,
            message: clip(message, 600).into(),
            summary: summary.into(),
        }
    }

    /// The same problem at another path.
    pub(crate) fn moved_to(&self, path: Path) -> Self {
        Self {
            path,
            message: self.message.clone(),
            summary: self.summary.clone(),
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.path.segments().is_empty() {
            f.write_str(&self.message)
        } else {
            write!(f, "{}: {}", clip(&self.path.to_string(), 400), self.message)
        }
    }
}

/// What is wrong with an answer. It derefs to a slice of [`Problem`]s.
///
/// A correction lists up to 20 of them, or about 2 KB.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problems {
    listed: Vec<Problem>,
    omitted: usize,
    #[serde(skip)]
    is_setup_mistake: bool,
}

impl Problems {
    pub(super) const MOST_LISTED: usize = 20;
    const MOST_BYTES: usize = 2000;

    /// A problem with the answer as a whole, in fixed words of our own.
    pub(crate) fn whole(message: impl Into<String>) -> Self {
        let message = message.into();
        Self::one(Problem {
            path: Path::default(),
            summary: message.clone(),
            message,
        })
    }

    /// Something that only the programmer can mend.
    pub(crate) fn setup_mistake(message: impl Into<String>) -> Self {
        Self {
            is_setup_mistake: true,
            ..Self::whole(message)
        }
    }

    /// A validator's own words, which are passed on whole and never logged.
    pub(crate) fn hints(hints: impl IntoIterator<Item = (Path, String)>) -> Self {
        let problems = hints.into_iter().map(|(path, message)| Problem {
            path,
            message,
            summary: "a validator rejected it".into(),
        });
        Self::all(problems.collect())
    }

    pub(crate) fn one(problem: Problem) -> Self {
        Self::all(vec![problem])
    }

    pub(crate) fn all(listed: Vec<Problem>) -> Self {
        Self {
            listed,
            ..Self::default()
        }
    }

    /// The first of `total` problems, as many as one correction holds.
    pub(crate) fn capped(problems: impl Iterator<Item = Problem>, total: usize) -> Self {
        let mut listed = Vec::new();
        let mut bytes = 0;
        for problem in problems.take(Self::MOST_LISTED) {
            bytes += problem.to_string().len();
            if bytes > Self::MOST_BYTES && !listed.is_empty() {
                break;
            }
            listed.push(problem);
        }
        Self::first_of(listed, total)
    }

    pub(super) fn first_of(listed: Vec<Problem>, total: usize) -> Self {
        Self {
            omitted: total.saturating_sub(listed.len()),
            ..Self::all(listed)
        }
    }

    /// Sets what logs say of these problems.
    pub(crate) fn with_summary(mut self, summary: &'static str) -> Self {
        for problem in &mut self.listed {
            problem.summary = summary.into();
        }
        self
    }

    /// Whether only the programmer can mend this, so that asking the model again is of no use.
    pub(crate) fn is_setup_mistake(&self) -> bool {
        self.is_setup_mistake
    }

    /// The problems without any text of the model's or the user's, for errors' messages and traces.
    pub(crate) fn redacted(&self) -> String {
        let mut summaries: Vec<&str> = self.iter().map(|problem| &*problem.summary).collect();
        summaries.dedup();
        summaries.join("; ") + &self.and_more()
    }

    /// How many more there were.
    pub fn omitted(&self) -> usize {
        self.omitted
    }

    fn and_more(&self) -> String {
        match self.omitted {
            0 => String::new(),
            more => format!("; and {more} more"),
        }
    }
}

impl Deref for Problems {
    type Target = [Problem];

    fn deref(&self) -> &[Problem] {
        &self.listed
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<String> = self.iter().map(Problem::to_string).collect();
        write!(f, "{}{}", lines.join("; "), self.and_more())
    }
}

impl std::error::Error for Problems {}
