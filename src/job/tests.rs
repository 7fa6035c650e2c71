//! Stops a job at every write and at every request, and goes on with it.
//!
//! This is a unit test so that it can give the store a disk of its own.

// The tests of the public API use the rest of these files.
#![allow(dead_code)]

#[path = "../../tests/it/job/model.rs"]
mod model;
#[path = "../../tests/it/job/rows.rs"]
mod rows;
#[path = "../../tests/it/server.rs"]
mod server;
#[path = "../../tests/it/job/vendor.rs"]
mod vendor;

use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use self::rows::{PRESETS, agent, finished, quick, run};
use self::server::{Ending, Response};
use self::vendor::Vendor;
use super::store::{self, Store};
use super::{Engine, Files, Job, JobError};
use crate as formwork;

const ROWS: Range<u32> = 0..6;

/// A disk that fails at one sync, as when it is full or the power goes, and takes nothing after that.
#[derive(Clone, Debug, Default)]
struct Disk(Arc<Mutex<Platter>>);

#[derive(Debug, Default)]
struct Platter {
    /// What the process sees.
    bytes: Vec<u8>,
    /// What is left when it has died.
    durable: Vec<u8>,
    unsynced: Vec<Range<usize>>,
    /// How many more syncs succeed, and the seed that picks what the next still gets written.
    failure: Option<(u32, u64)>,
    is_dead: bool,
}

impl Disk {
    fn open(&self, engine: &Engine) -> Job {
        let database = store::builder().create_with_backend(self.clone()).unwrap();
        quick(Job::on(Store::new(database).unwrap()), engine.clone()).concurrency(1)
    }

    fn fail_after(&self, syncs: u32, seed: u64) {
        self.0.lock().unwrap().failure = Some((syncs, seed));
    }

    /// The disk as the next process finds it.
    fn after_a_crash(&self) -> Self {
        let mut platter = self.0.lock().unwrap();
        platter.is_dead = true;
        Self(Arc::new(Mutex::new(Platter {
            bytes: platter.durable.clone(),
            durable: platter.durable.clone(),
            ..Platter::default()
        })))
    }

    fn change<T>(&self, change: impl FnOnce(&mut Platter) -> T) -> io::Result<T> {
        let mut platter = self.0.lock().unwrap();
        if platter.is_dead {
            return Err(io::ErrorKind::StorageFull.into());
        }
        Ok(change(&mut platter))
    }
}

impl redb::StorageBackend for Disk {
    fn len(&self) -> io::Result<u64> {
        self.change(|platter| platter.bytes.len() as u64)
    }

    fn read(&self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        self.change(|platter| platter.bytes[offset as usize..][..length].to_vec())
    }

    fn set_len(&self, length: u64) -> io::Result<()> {
        self.change(|platter| {
            for bytes in [&mut platter.bytes, &mut platter.durable] {
                let mut resized = vec![0; length as usize];
                let kept = bytes.len().min(resized.len());
                resized[..kept].copy_from_slice(&bytes[..kept]);
                *bytes = resized;
            }
        })
    }

    fn write(&self, offset: u64, data: &[u8]) -> io::Result<()> {
        self.change(|platter| {
            let range = offset as usize..offset as usize + data.len();
            platter.bytes[range.clone()].copy_from_slice(data);
            platter.unsynced.push(range);
        })
    }

    fn sync_data(&self, _eventual: bool) -> io::Result<()> {
        self.change(|platter| {
            let mut written = std::mem::take(&mut platter.unsynced);
            match &mut platter.failure {
                Some((0, seed)) => {
                    // All of the writes have reached the disk, or some, or none.
                    let mut rng = fastrand::Rng::with_seed(*seed);
                    let share = [1.0, 0.7, 0.0][rng.usize(..3)];
                    written.retain(|_| rng.f64() < share);
                    platter.is_dead = true;
                }
                Some((syncs, _)) => *syncs -= 1,
                None => {}
            }
            for range in written
                .into_iter()
                .filter(|range| range.end <= platter.bytes.len())
            {
                platter.durable[range.clone()].copy_from_slice(&platter.bytes[range]);
            }
        })?;
        self.change(|_| ())
    }
}

async fn troubled_vendor() -> Vendor {
    let vendor = Vendor::start().await;
    vendor.state().is_troubled = true;
    vendor
}

/// Runs the job to its end on what the crash has left, and checks the results and the bill.
async fn go_on(disk: &Disk, engine: &Engine, vendor: &Vendor, preset: &str, context: &str) {
    let job = disk.after_a_crash().open(engine);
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
            let (vendor, disk) = (troubled_vendor().await, Disk::default());
            let job = disk.open(&engine);
            disk.fail_after(syncs, seed() + u64::from(syncs));
            match run(&job, &agent(&vendor, preset), ROWS).await {
                Err(JobError::Store(_)) => {}
                other => {
                    assert!(other.is_ok() && syncs > 10, "{other:?} after {syncs} syncs");
                    break;
                }
            }
            let context = format!("{engine:?}, {preset}, sync {syncs}");
            go_on(&disk, &engine, &vendor, preset, &context).await;
        }
    }
}

#[tokio::test]
async fn stopped_before_or_after_any_request_it_loses_nothing_and_pays_once() {
    for (engine, preset) in engines() {
        for moment in 0_u32.. {
            let (vendor, disk) = (troubled_vendor().await, Disk::default());
            let (kill, killed) = tokio::sync::oneshot::channel();
            let (mut kill, mut requests) = (Some(kill), 0);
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
            let (job, agent) = (disk.open(&engine), agent(&vendor, preset));
            tokio::select! {
                result = run(&job, &agent, ROWS) => {
                    assert!(result.is_ok() && moment > 10, "{result:?} at moment {moment}");
                    break;
                }
                _ = killed => {}
            }
            let context = format!("{engine:?}, {preset}, moment {moment}");
            go_on(&disk, &engine, &vendor, preset, &context).await;
        }
    }
}

#[cfg(unix)]
#[tokio::test]
async fn stopped_at_any_write_no_request_is_in_two_shards() {
    for syncs in 0.. {
        let (vendor, disk) = (Vendor::start().await, Disk::default());
        let folder = tempfile::tempdir().unwrap();
        let asked = Arc::new(Mutex::new(Vec::new()));
        let log = asked.clone();
        let files = Files::new(folder.path()).shard_size(4).command(move |input, output| {
            let mut results = String::new();
            for line in std::fs::read_to_string(input).unwrap().lines() {
                let line: serde_json::Value = serde_json::from_str(line).unwrap();
                log.lock().unwrap().push(model::question(&line["body"]));
                let response = serde_json::json!({"status_code": 200, "body": model::reply(&line["body"])});
                results += &format!("{{\"custom_id\": {}, \"response\": {response}}}\n", line["custom_id"]);
            }
            std::fs::write(output, results).unwrap();
            std::process::Command::new("true")
        });
        let (engine, agent) = (Engine::Files(files), agent(&vendor, "vllm"));
        let job = disk.open(&engine);
        disk.fail_after(syncs, seed() + u64::from(syncs));
        if run(&job, &agent, ROWS).await.is_ok() {
            assert!(syncs > 10);
            break;
        }
        let job = disk.after_a_crash().open(&engine);
        run(&job, &agent, ROWS).await.unwrap();
        assert_eq!(finished(&job).await, Vec::from_iter(ROWS));
        vendor.state().billed = asked.lock().unwrap().clone();
        vendor
            .state()
            .assert_paid_once(ROWS, &format!("sync {syncs}"));
    }
}
