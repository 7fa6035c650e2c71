//! Stops a job at every write and at every request, and goes on with it.
//!
//! This is a unit test so that it can give the store a disk of its own.

// The tests of the public API use the rest of these files.
#![allow(dead_code)]

mod disk;
#[path = "../../../tests/it/job/model.rs"]
mod model;
#[path = "../../../tests/it/job/rows.rs"]
mod rows;
#[path = "../../../tests/it/server.rs"]
mod server;
#[path = "../../../tests/it/job/vendor/mod.rs"]
mod vendor;

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use self::disk::Disk;
use self::rows::{PRESETS, agent, finished, quick, run};
use self::server::{Ending, Response};
use self::vendor::Vendor;
use super::store::{self, Store};
use super::{Engine, Files, Job, JobError};
use crate as formwork;

const ROWS: Range<u32> = 0..6;

fn open(disk: &Disk, engine: &Engine) -> Job {
    let database = store::builder().create_with_backend(disk.clone()).unwrap();
    let job = Job::with_store(Store::new(database).unwrap());
    quick(job, engine.clone()).concurrency(1)
}

async fn unreliable_vendor() -> Vendor {
    let vendor = Vendor::start().await;
    vendor.state().is_unreliable = true;
    vendor
}

/// Runs the job to its end on what the crash has left, and checks the results and the bill.
async fn resume_and_check(
    disk: &Disk,
    engine: &Engine,
    vendor: &Vendor,
    preset: &str,
    context: &str,
) {
    let job = open(&disk.after_a_crash(), engine);
    let result = run(&job, &agent(vendor, preset), ROWS).await;
    result.unwrap_or_else(|error| panic!("{context}: {error:?}"));
    assert_eq!(finished(&job).await, Vec::from_iter(ROWS), "{context}");

    let mut state = vendor.state();
    if matches!(engine, Engine::Live) {
        // Nothing can save the one live call whose reply was on its way to the disk.
        let calls = state.billed.len();
        state.billed.dedup();
        assert!(calls - state.billed.len() <= 1, "{context}");
    }
    state.assert_paid_once(ROWS, context);
}

fn engines() -> impl Iterator<Item = (Engine, &'static str)> {
    let batches = PRESETS.map(|preset| (Engine::Batch, preset));
    batches.into_iter().chain([(Engine::Live, "openai-chat")])
}

fn seed() -> u64 {
    std::env::var("FORMWORK_SEED").map_or(0, |seed| seed.parse().unwrap())
}

#[tokio::test]
async fn stopped_at_any_write_it_loses_nothing_and_pays_once() {
    for (engine, preset) in engines() {
        for syncs in 0.. {
            let vendor = unreliable_vendor().await;
            let disk = Disk::default();
            let job = open(&disk, &engine);
            disk.fail_after(syncs, seed() + u64::from(syncs));
            match run(&job, &agent(&vendor, preset), ROWS).await {
                Err(JobError::Store(_)) => {}
                other => {
                    assert!(other.is_ok(), "{other:?} after {syncs} syncs");
                    assert!(syncs > 10, "{other:?} after {syncs} syncs");
                    break;
                }
            }
            let context = format!("{engine:?}, {preset}, sync {syncs}");
            resume_and_check(&disk, &engine, &vendor, preset, &context).await;
        }
    }
}

#[tokio::test]
async fn stopped_before_or_after_any_request_it_loses_nothing_and_pays_once() {
    for (engine, preset) in engines() {
        // Each request has two moments: before the vendor has served it, and after.
        for moment in 0_u32.. {
            let vendor = unreliable_vendor().await;
            let disk = Disk::default();
            let (kill, killed) = tokio::sync::oneshot::channel();
            let mut kill = Some(kill);
            let mut requests = 0;
            vendor.state().hook = Some(Box::new(move |_, serve| {
                requests += 1;
                let Some(kill) = kill.take_if(|_| requests > moment / 2) else {
                    return serve();
                };
                if moment % 2 == 1 {
                    serve();
                }
                kill.send(()).unwrap();
                Response::none(Ending::Stall)
            }));
            let job = open(&disk, &engine);
            let agent = agent(&vendor, preset);
            tokio::select! {
                            result = run(&job, &agent, ROWS) => {
            assert!(result.is_ok(), "{result:?} at moment {moment}");
            assert!(moment > 10, "{result:?} at moment {moment}");
                                break;
                            }
                            _ = killed => {}
                        }
            let context = format!("{engine:?}, {preset}, moment {moment}");
            resume_and_check(&disk, &engine, &vendor, preset, &context).await;
        }
    }
}

/// Writes the results of a shard, and gives the questions that it held.
fn answer_shard(input: &Path, output: &Path) -> Vec<model::Question> {
    let mut questions = Vec::new();
    let mut results = String::new();
    for line in std::fs::read_to_string(input).unwrap().lines() {
        let line: Value = serde_json::from_str(line).unwrap();
        questions.push(model::question(&line["body"]));
        let response = json!({"status_code": 200, "body": model::reply(&line["body"])});
        let result = json!({"custom_id": line["custom_id"], "response": response});
        results += &format!("{result}\n");
    }
    std::fs::write(output, results).unwrap();
    questions
}

#[cfg(unix)]
#[tokio::test]
async fn stopped_at_any_write_no_request_is_in_two_shards() {
    for syncs in 0.. {
        let vendor = Vendor::start().await;
        let disk = Disk::default();
        let folder = tempfile::tempdir().unwrap();
        let asked = Arc::new(Mutex::new(Vec::new()));
        let log = asked.clone();
        let files = Files::new(folder.path())
            .shard_size(4)
            .command(move |input, output| {
                let questions = answer_shard(input, output);
                log.lock().unwrap().extend(questions);
                std::process::Command::new("true")
            });
        let engine = Engine::Files(files);
        let agent = agent(&vendor, "vllm");
        let job = open(&disk, &engine);
        disk.fail_after(syncs, seed() + u64::from(syncs));
        if run(&job, &agent, ROWS).await.is_ok() {
            assert!(syncs > 10);
            break;
        }
        let job = open(&disk.after_a_crash(), &engine);
        run(&job, &agent, ROWS).await.unwrap();
        assert_eq!(finished(&job).await, Vec::from_iter(ROWS));
        vendor.state().billed = asked.lock().unwrap().clone();
        vendor
            .state()
            .assert_paid_once(ROWS, &format!("sync {syncs}"));
    }
}
