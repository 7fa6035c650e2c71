//! A job's file.

use std::assert_matches;
use std::error::Error;
use std::fs;

use futures_util::{FutureExt, TryStreamExt};

use super::*;

#[tokio::test]
async fn a_store_has_one_user_at_a_time() {
    let folder = Folder::new();
    let job = folder.open(Engine::Live);
    let agent = Agent::new(echo());
    assert_matches!(Job::open(folder.store_path()), Err(JobError::InUse));
    let (first, second) = tokio::join!(run(&job, &agent, 0..3), run(&job, &agent, 0..3));
    assert!(first.is_ok());
    assert_matches!(second, Err(JobError::InUse));
}

#[tokio::test]
async fn a_store_opens_at_once_after_a_running_job_is_dropped() {
    let folder = Folder::new();
    let agent = Agent::new(echo());
    for row in 0..20 {
        let job = folder.open(Engine::Live);
        // One poll takes the run into its first write.
        let _ = run(&job, &agent, row..row + 1).now_or_never();
    }
    let progress = run(&folder.open(Engine::Live), &agent, 0..20)
        .await
        .unwrap();
    assert_eq!(progress.done, 20);
}

#[cfg(unix)]
#[test]
fn only_its_owner_can_use_a_store() {
    use std::os::unix::fs::PermissionsExt;

    let folder = Folder::new();
    drop(folder.open(Engine::Live));
    let mode = fs::metadata(folder.store_path())
        .unwrap()
        .permissions()
        .mode();
    assert_eq!(mode & 0o077, 0);
}

#[test]
fn other_files_are_refused_and_left_alone() {
    let folder = Folder::new();
    drop(folder.open(Engine::Live));
    let cut_short = fs::read(folder.store_path()).unwrap()[..5000].to_vec();
    for (content, why) in [
        (
            b"{\"id\": 1, \"text\": \"mine\"}\n".to_vec(),
            "other kind of file",
        ),
        (cut_short, "damaged"),
    ] {
        fs::write(folder.store_path(), &content).unwrap();
        let error = Job::open(folder.store_path()).unwrap_err();
        assert!(
            error.source().unwrap().to_string().contains(why),
            "{error:?}"
        );
        assert_eq!(fs::read(folder.store_path()).unwrap(), content);
    }
}

#[test]
fn a_store_that_is_cut_short_anywhere_is_refused() {
    let folder = Folder::new();
    let whole = first_stored_form();
    fs::create_dir_all(folder.store_path().parent().unwrap()).unwrap();
    for length in [1, 8, 64, 319, 4096, 4097, whole.len() / 2, whole.len() - 1] {
        fs::write(folder.store_path(), &whole[..length]).unwrap();
        assert!(Job::open(folder.store_path()).is_err(), "{length} bytes");
    }
}

#[tokio::test]
async fn values_of_any_size_come_back_and_replaced_ones_free_their_room() {
    let folder = Folder::new();
    let job = folder.open(Engine::Live);
    let text = |row: usize| {
        "é".repeat(if row.is_multiple_of(50) {
            40_000
        } else {
            row + 1
        })
    };
    let model = MockModel::new()
        .respond(|request| Ok(formwork::model::Reply::text(request.messages[0].text())));
    let mut sizes = Vec::new();
    for version in 0..4 {
        let agent = Agent::new(model.clone()).instructions(format!("Version {version}."));
        let inputs = stream::iter((0..500).map(|row| (row.to_string(), row)));
        job.run(inputs, |row| agent.run::<String>(text(*row)))
            .await
            .unwrap();
        sizes.push(fs::metadata(folder.store_path()).unwrap().len());
    }
    let rows: Vec<_> = job.results::<String>().try_collect().await.unwrap();
    assert_eq!(rows.len(), 500);
    for row in rows {
        assert_eq!(row.result.unwrap().value, text(row.id.parse().unwrap()));
    }
    assert!(sizes[3] < sizes[0] * 3 / 2, "{sizes:?}");
}

/// To keep it small, the sample is run-length encoded. Each piece has a count of how often its last
/// byte stands, its length, and its bytes.
fn first_stored_form() -> Vec<u8> {
    let mut rest = &include_bytes!("../stored/job-1.pieces")[..];
    let mut bytes = Vec::new();
    while !rest.is_empty() {
        let repeats = take_u32(&mut rest);
        let length = take_u32(&mut rest);
        let piece = rest.split_off(..length).unwrap();
        bytes.extend(piece);
        bytes.resize(bytes.len() + repeats - 1, *bytes.last().unwrap());
    }
    bytes
}

fn take_u32(bytes: &mut &[u8]) -> usize {
    let taken = bytes.split_off(..4).unwrap();
    u32::from_le_bytes(taken.try_into().unwrap()) as usize
}

/// The sample has a finished row, a failed one, and rows in a shard with a correction and a tool's
/// result.
#[tokio::test]
async fn the_first_stored_form_opens() {
    let vendor = Vendor::start().await;
    let folder = Folder::new();
    fs::create_dir_all(folder.store_path().parent().unwrap()).unwrap();
    fs::write(folder.store_path(), first_stored_form()).unwrap();

    let job = folder.open(Engine::Live);
    let agent = agent(&vendor, "vllm");
    assert_eq!(finished(&job).await, [996]);
    assert_eq!(failure_of(&job, &agent, 999).code, "CONTEXT_OVERFLOW");
    job.forget_batches().await.unwrap();
    let progress = run(&job, &agent, 996..999).await.unwrap();
    assert_eq!(progress.done, 3);
    assert_eq!(progress.usage.requests, 5);
    vendor.state().billed.sort();
    assert_eq!(vendor.state().billed, [(997, 1), (998, 1)]);
}
