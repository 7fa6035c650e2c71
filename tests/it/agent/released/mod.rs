//! Recordings that the first release made still replay, whatever our wording has become.

mod runs;

use std::path::PathBuf;

use formwork::model::Recording;
use formwork::{Agent, ErrorKind, MockModel, Schema};
use serde_json::{Value, json};

use self::runs::{FORMATS, Order};

const SAMPLES: [&str; 3] = ["plain", "openai", "llama-cpp"];

fn sample(name: &str) -> PathBuf {
    let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR"));
    folder.join(format!("tests/it/stored/recording-1-{name}.jsonl"))
}

async fn check_all(recording: impl Fn() -> Recording, name: &str) {
    for format in FORMATS {
        let orders = runs::orders(&runs::agent(recording(), format), format).await;
        let [first, second] = orders.unwrap_or_else(|error| panic!("{name}, {format:?}: {error}"));
        assert_eq!(first.attempts, 3);
        assert_eq!(first.usage.requests, 4);
        assert_eq!(first.output.quantity, 2);
        assert_eq!(second.output.quantity, 3);

        let counts = runs::counts(recording(), format).await;
        let counts = counts.unwrap_or_else(|error| panic!("{name}, {format:?}: {error}"));
        assert_eq!(json!(counts), json!([3, {"a": true}, "Three."]));
    }
}

#[tokio::test]
async fn tools_corrections_and_histories_replay_under_each_strategy() {
    for name in SAMPLES {
        check_all(|| Recording::replay(sample(name)).unwrap(), name).await;
    }
}

#[tokio::test]
async fn an_old_recording_saves_live_calls_and_can_be_added_to() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::copy(sample("plain"), file.path()).unwrap();
    let mock = MockModel::new().answer(8);
    let live = || Recording::new(mock.clone(), file.path()).unwrap();
    check_all(live, "live").await;
    assert_eq!(
        std::fs::read(file.path()).unwrap(),
        std::fs::read(sample("plain")).unwrap()
    );

    Agent::new(live()).run::<u8>("Planets?").await.unwrap();
    let replay = || Recording::replay(file.path()).unwrap();
    let answer = Agent::new(replay()).run::<u8>("Planets?").await.unwrap();
    assert_eq!(answer.output, 8);
    check_all(replay, "added to").await;
    assert_eq!(mock.requests().len(), 1);
}

#[tokio::test]
async fn a_change_by_the_user_is_a_new_request() {
    let changes: [fn(&mut Value); 5] = [
        |schema| schema["properties"]["colour"] = json!({"type": "string"}),
        |schema| drop(schema["properties"].as_object_mut().unwrap().remove("note")),
        |schema| schema["properties"]["customer"]["description"] = "In capitals.".into(),
        |schema| schema["properties"]["note"]["type"] = "boolean".into(),
        |schema| schema["$defs"]["Size"]["enum"] = json!(["Small", "Medium", "Large"]),
    ];
    for name in SAMPLES {
        for format in super::EXPLICIT_FORMATS {
            let agent = runs::agent(Recording::replay(sample(name)).unwrap(), format);
            let prompt = runs::prompt(format);
            let mut runs = vec![
                agent.clone().temperature(0.6).run::<Order>(&prompt),
                agent.clone().instructions("Take orders.").run(&prompt),
                agent.run("Three large ones."),
            ];
            for change in changes {
                let schema = Schema::<Order>::of().refine(change).unwrap();
                runs.push(agent.run_as(&schema, &prompt));
            }
            for (index, run) in runs.into_iter().enumerate() {
                let error = run.await.unwrap_err();
                let case = format!("{name}, {format:?}, {index}");
                assert_eq!(error.kind(), ErrorKind::Recording, "{case}");
                assert_eq!(error.usage().requests, 0, "{case}");
            }
        }
    }
}
