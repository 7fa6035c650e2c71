//! Jobs, under each engine. The test that stops one at every write is in `src/job/tests`.

mod batches;
mod files;
mod live;
mod model;
mod real;
mod rows;
mod store;
mod vendor;

use std::path::PathBuf;

// The modules that `src/job/tests` shares name the crate as `super::formwork`.
use ::formwork;
use formwork::job::{Engine, Failure, Job, JobError, Row};
use formwork::{Agent, MockModel};
use futures_util::stream;
use tempfile::TempDir;

use self::rows::*;
use self::vendor::Vendor;
use crate::server;

/// A folder for a store, which can be opened again and again.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn store_path(&self) -> PathBuf {
        self.join("new/rows.job")
    }

    fn join(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn open(&self, engine: Engine) -> Job {
        quick(Job::open(self.store_path()).unwrap(), engine)
    }
}

/// The stored row with this number, which must have a result.
fn stored_row(job: &Job, agent: &Agent, number: u32) -> Row<Number> {
    let run = ask(agent, &format!("row {number}"));
    job.get(&number.to_string(), &run).unwrap().unwrap()
}

fn failure_of(job: &Job, agent: &Agent, number: u32) -> Failure {
    stored_row(job, agent, number).result.unwrap_err()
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
