//! Jobs, under each engine. The test that stops one at every write is in `src/job/tests.rs`.

mod batches;
mod files;
mod live;
mod model;
mod real;
mod rows;
mod store;
mod vendor;

use ::formwork;
use formwork::job::{Engine, Job, JobError};
use formwork::{Agent, MockModel};
use futures_util::stream;
use tempfile::TempDir;

use self::rows::*;
use self::vendor::Vendor;
use crate::server;

/// A folder for a store, which can be opened again and again.
struct Place(TempDir);

impl Place {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self) -> std::path::PathBuf {
        self.0.path().join("new/rows.job")
    }

    fn open(&self, engine: Engine) -> Job {
        quick(Job::open(self.path()).unwrap(), engine)
    }
}

/// Answers `row N` with N.
fn echo() -> MockModel {
    MockModel::new().respond(|request| {
        let n: u32 = request.messages[0].text()["row ".len()..].parse().unwrap();
        Ok(formwork::model::Reply::answer(
            request,
            serde_json::json!({"n": n}),
        ))
    })
}
