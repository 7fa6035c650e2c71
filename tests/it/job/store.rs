use std::error::Error;
use std::fs;

use futures_util::TryStreamExt;

use super::*;

#[tokio::test]
async fn a_store_has_one_user_at_a_time_and_is_private() {
    let place = Place::new();
    let (job, agent) = (place.open(Engine::Live), Agent::new(echo()));
    assert!(matches!(Job::open(place.path()), Err(JobError::InUse)));
    let (first, second) = tokio::join!(run(&job, &agent, 0..3), run(&job, &agent, 0..3));
    assert!(first.is_ok() && matches!(second, Err(JobError::InUse)));
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(
            fs::metadata(place.path()).unwrap().permissions().mode() & 0o077,
            0
        );
    }
}

#[test]
fn other_files_are_refused_and_left_alone() {
    let place = Place::new();
    drop(place.open(Engine::Live));
    let cut_short = fs::read(place.path()).unwrap()[..5000].to_vec();
    for (content, why) in [
        (
            b"{\"id\": 1, \"text\": \"mine\"}\n".to_vec(),
            "other kind of file",
        ),
        (cut_short, "damaged"),
    ] {
        fs::write(place.path(), &content).unwrap();
        let error = Job::open(place.path()).unwrap_err();
        assert!(
            error.source().unwrap().to_string().contains(why),
            "{error:?}"
        );
        assert_eq!(fs::read(place.path()).unwrap(), content);
    }
}

#[tokio::test]
async fn values_of_any_size_come_back_and_replaced_ones_free_their_room() {
    let place = Place::new();
    let job = place.open(Engine::Live);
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
        sizes.push(fs::metadata(place.path()).unwrap().len());
    }
    let rows: Vec<_> = job.results::<String>().try_collect().await.unwrap();
    assert_eq!(rows.len(), 500);
    for row in rows {
        assert_eq!(row.result.unwrap().value, text(row.id.parse().unwrap()));
    }
    assert!(sizes[3] < sizes[0] * 3 / 2, "{sizes:?}");
}

/// The sample has a finished row, a failed one, and rows in a shard with a correction and a tool's
/// result. To keep it small, it is in pieces: how often the last byte stands, a length, and the bytes.
#[tokio::test]
async fn the_first_stored_form_opens() {
    let sample = include_bytes!("../stored/job-1.pieces");
    let mut bytes = Vec::new();
    let mut rest = &sample[..];
    while let Some((head, tail)) = rest.split_first_chunk::<8>() {
        let [repeats, length] =
            [0, 4].map(|at| u32::from_le_bytes(head[at..at + 4].try_into().unwrap()));
        bytes.extend(&tail[..length as usize]);
        bytes.resize(bytes.len() + repeats as usize - 1, bytes[bytes.len() - 1]);
        rest = &tail[length as usize..];
    }
    let (vendor, place) = (Vendor::start().await, Place::new());
    fs::create_dir_all(place.path().parent().unwrap()).unwrap();
    fs::write(place.path(), bytes).unwrap();

    let (job, agent) = (place.open(Engine::Live), agent(&vendor, "vllm"));
    assert_eq!(finished(&job).await, [996]);
    let failed = job.get("999", &ask(&agent, "row 999")).unwrap().unwrap();
    assert_eq!(failed.result.err().unwrap().code, "CONTEXT_OVERFLOW");
    job.forget_batches().await.unwrap();
    let progress = run(&job, &agent, 996..999).await.unwrap();
    assert_eq!((progress.done, progress.usage.requests), (3, 5));
    vendor.state().billed.sort();
    assert_eq!(vendor.state().billed, [(997, 1), (998, 1)]);
}
