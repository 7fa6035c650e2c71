//! Replies that are recorded to a file and replayed.

use std::path::{Path, PathBuf};

use formwork::model::{
    Attachment, ChatModel, Failover, Finish, ModelError, Recording, Reply, Request,
};
use formwork::{ErrorKind, Event, MockModel};
use futures_util::future;
use tempfile::TempDir;

use super::*;

/// A path in a folder that does not exist yet. It is removed with the `TempDir`.
fn new_path() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/replies.jsonl");
    (folder, path)
}

fn recording_agent(model: impl ChatModel, path: &Path) -> Agent {
    Agent::new(Recording::new(model, path).unwrap())
}

fn replaying_agent(path: &Path) -> Agent {
    Agent::new(Recording::replay(path).unwrap())
}

/// Replies with the prompt in capitals.
fn echo() -> MockModel {
    MockModel::new().respond(|request| Ok(Reply::text(request.messages[0].text().to_uppercase())))
}

async fn ask_all(mock: &MockModel, path: &Path, prompts: &[&str]) {
    let agent = recording_agent(mock.clone(), path);
    let runs = prompts
        .iter()
        .map(|prompt| tokio::spawn(agent.run::<String>(*prompt).into_future()));
    for (answer, prompt) in future::join_all(runs).await.into_iter().zip(prompts) {
        assert_eq!(answer.unwrap().unwrap().output, prompt.to_uppercase());
    }
}

#[tokio::test]
async fn a_run_with_a_fallback_a_tool_and_a_correction_replays_offline() {
    let (_folder, path) = new_path();
    let mock = native().with_capabilities(|can| can.native_schema_with_tools = true);
    let mock = mock
        .error(ErrorKind::FormatRejected, "No.")
        .tool_call("double", 2)
        .answer(bad())
        .answer(ada());
    let run = |model| {
        Agent::new(model)
            .tool(double())
            .temperature(0.7)
            .run::<Person>("Who?")
            .attach(Attachment::bytes("image/png", [7; 100_000]))
    };
    let live = events_of(run(Recording::new(mock, &path).unwrap())).await;

    let replayed = run(Recording::replay(&path).unwrap()).await.unwrap();
    assert_eq!(
        format!("{replayed:?}"),
        format!("{:?}", final_answer(&live))
    );

    let mut changes = events_of(run(Recording::replay(&path).unwrap())).await;
    changes.retain(|event| matches!(event, Event::Changed(_)));
    assert!(changes.len() > 4, "a replay streams in pieces");

    // The attachment is not in the file.
    assert!(std::fs::metadata(&path).unwrap().len() < 10_000);
}

#[tokio::test(flavor = "multi_thread")]
async fn no_request_is_paid_for_twice_and_a_torn_line_loses_only_itself() {
    let (_folder, path) = new_path();
    let mock = echo();
    ask_all(&mock, &path, &["a", "b", "a", "é", "b", "a"]).await;
    assert_eq!(mock.requests().len(), 3);

    let bytes = std::fs::read(&path).unwrap();
    std::fs::write(&path, &bytes[..bytes.len() - 20]).unwrap();
    for _ in 0..2 {
        ask_all(&mock, &path, &["a", "b", "é", "d"]).await;
        assert_eq!(mock.requests().len(), 5);
    }
}

#[tokio::test]
async fn a_run_recorded_after_a_fallback_replays_on_its_own() {
    let (_folder, path) = new_path();
    let mock = native()
        .error(ErrorKind::FormatRejected, "No.")
        .answer(1)
        .answer(2);
    let live = recording_agent(mock, &path);
    for prompt in ["First.", "Second."] {
        live.run::<u8>(prompt).await.unwrap();
    }
    let answer = replaying_agent(&path).run::<u8>("Second.").await.unwrap();
    assert_eq!(answer.output, 2);
}

#[tokio::test]
async fn an_outage_is_not_recorded() {
    let (_folder, path) = new_path();
    let mock = MockModel::new()
        .error(ErrorKind::Unavailable, "Down.")
        .text("Up.");
    let agent = recording_agent(mock, &path);
    assert!(agent.run::<String>("Hi.").await.is_err());
    assert_eq!(agent.run::<String>("Hi.").await.unwrap().output, "Up.");
}

#[tokio::test]
async fn a_new_request_is_shown_beside_the_nearest() {
    let (_folder, path) = new_path();
    ask_all(
        &echo(),
        &path,
        &[
            "Something else entirely.",
            "Book a table for two on Friday.",
        ],
    )
    .await;
    let error = replaying_agent(&path)
        .run::<String>("Book a table for six on Friday.")
        .await
        .unwrap_err();
    let expected = r#"at messages[0].text it has "Book a table for six on Friday.", where the nearest has "Book a table for two on Friday.""#;
    assert_eq!(error.code(), "RECORDING");
    assert!(error.to_string().contains(expected), "{error}");
}

#[test]
fn other_files_are_refused_and_left_alone() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (content, why) in [
        ("{\"text\": \"mine\"}\n", "some other kind of file"),
        ("{\"formwork_recording\": 3}\n", "a later version"),
    ] {
        std::fs::write(file.path(), content).unwrap();
        let error = Recording::new(echo(), file.path()).unwrap_err();
        assert!(error.to_string().contains(why), "{error}");
        assert_eq!(std::fs::read_to_string(file.path()).unwrap(), content);
    }
}

#[tokio::test]
async fn the_first_stored_form_replays() {
    let recording = Recording::replay(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/it/stored/recording-1.jsonl"
    ))
    .unwrap();
    let reply = recording.chat(&Request::new("Hi.")).await.unwrap();
    assert_eq!(reply.turn.text, "Hello.");
    assert_eq!(reply.usage.output_tokens, 2);
    assert_eq!(recording.capabilities().dialect, Dialect::LlamaCpp);
}

fn with_link() -> Request {
    let link = Attachment::url(
        "image/png",
        "https://ada:hunter2@example.com/a.png?sig=hunter2",
    );
    let mut request = Request::default();
    request
        .messages
        .push(Message::user_with("Look.", vec![link]));
    request
}

#[tokio::test]
async fn the_file_is_private_and_holds_no_links() {
    let (_folder, path) = new_path();
    Recording::new(echo(), &path)
        .unwrap()
        .chat(&with_link())
        .await
        .unwrap();
    assert!(!std::fs::read_to_string(&path).unwrap().contains("hunter2"));
    Recording::replay(&path)
        .unwrap()
        .chat(&with_link())
        .await
        .unwrap();
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = std::fs::metadata(&path).unwrap().permissions().mode();
        assert_eq!(mode & 0o077, 0, "only its owner may use it");
    }
}

/// A model that has no name, and answers with its number.
struct Unnamed<const N: u8>;

#[formwork::async_trait]
impl<const N: u8> ChatModel for Unnamed<N> {
    async fn chat(&self, _: &Request) -> Result<Reply, ModelError> {
        Ok(Reply::text(N.to_string()))
    }
}

#[tokio::test]
async fn models_without_a_name_do_not_share_replies() {
    let (_folder, path) = new_path();
    let first = Recording::new(Unnamed::<1>, &path)
        .unwrap()
        .chat(&with_link())
        .await;
    let second = Recording::new(Unnamed::<2>, &path)
        .unwrap()
        .chat(&with_link())
        .await;
    assert_eq!(
        [first, second].map(|reply| reply.unwrap().turn.text),
        ["1", "2"]
    );
}

#[tokio::test]
async fn the_first_releases_links_and_unnamed_models_still_replay() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let header =
        json!({"formwork_recording": 1, "vendor": "custom", "name": "unnamed", "capabilities": {}});
    let exchange =
        json!({"model": "custom:unnamed", "request": with_link(), "reply": Reply::text("Stored.")});
    std::fs::write(file.path(), format!("{header}\n{exchange}\n")).unwrap();
    let live = Recording::new(Unnamed::<1>, file.path()).unwrap();
    for recording in [live, Recording::replay(file.path()).unwrap()] {
        assert_eq!(
            recording.chat(&with_link()).await.unwrap().turn.text,
            "Stored."
        );
    }
}

#[tokio::test]
async fn a_reply_that_the_vendor_broke_off_is_asked_for_again() {
    let (_folder, path) = new_path();
    let aborted = Reply::text("Hel").with_finish(Finish::Interrupted("abort".into()));
    let mock = MockModel::new().reply(aborted).text("Hello.");
    let ask = || recording_agent(mock.clone(), &path).run::<String>("Hi.");
    assert_eq!(ask().await.unwrap_err().code(), "TRUNCATED");
    assert_eq!(ask().await.unwrap().output, "Hello.");
}

#[tokio::test]
async fn a_failovers_reply_belongs_to_the_model_that_gave_it() {
    let (_folder, path) = new_path();
    let variant =
        |name: &str| MockModel::new().with_capabilities(|can| can.variant = Some(name.into()));
    let first = variant("first")
        .error(ErrorKind::Unavailable, "Down.")
        .answer(1);
    let second = variant("second").answer(2);
    let both = || Recording::new(Failover::new(first.clone(), second.clone()), &path).unwrap();
    let ask = async |model| Agent::new(model).run::<u8>("Who?").await.unwrap().output;

    assert_eq!(ask(both()).await, 2);
    assert_eq!(ask(both()).await, 2);
    assert_eq!(ask(Recording::replay(&path).unwrap()).await, 2);
    assert_eq!(ask(Recording::new(second.clone(), &path).unwrap()).await, 2);
    assert_eq!(ask(Recording::new(first.clone(), &path).unwrap()).await, 1);
}

#[cfg(feature = "providers")]
#[test]
fn another_server_or_body_field_is_another_model() {
    use formwork::providers::{Preset, Provider};

    let at = |url| Provider::builder(Preset::named("vllm").unwrap(), "m").base_url(url);
    let [plain, same, elsewhere, with_field] = [
        at("http://127.0.0.1:1/v1"),
        at("http://127.0.0.1:1/v1/").api_key("another"),
        at("http://127.0.0.1:2/v1"),
        at("http://127.0.0.1:1/v1").body_field("top_k", 1),
    ]
    .map(|builder| builder.build().unwrap().capabilities().variant);
    assert_eq!(plain, same);
    assert_ne!(plain, elsewhere);
    assert_ne!(plain, with_field);
}

#[tokio::test]
async fn the_file_has_the_instructions_once_and_none_of_our_words() {
    let (_folder, path) = new_path();
    let run = |model, prompt| {
        let agent = Agent::new(model).instructions("Find people.");
        agent.run::<Person>(prompt).example("Ada?", &ada())
    };
    for prompt in ["Who?", "Who else?"] {
        let mock = native().answer(bad()).answer(ada());
        run(Recording::new(mock, &path).unwrap(), prompt)
            .await
            .unwrap();
    }
    let text = std::fs::read_to_string(&path).unwrap();
    assert_eq!(text.matches("Find people.").count(), 1);
    assert!(!text.contains("Error:"), "{text}");
    assert!(!text.contains("JSON"), "{text}");

    // This model is asked by a tool, so the schema, the example and the correction all differ.
    let silent = Recording::new(MockModel::new(), &path).unwrap();
    assert_eq!(run(silent, "Who else?").await.unwrap().attempts, 2);
}

#[tokio::test]
async fn a_fallback_after_a_refusal_without_a_cause_replays() {
    let (_folder, path) = new_path();
    let mock = native().respond(|request| match request.response_format {
        Some(_) => {
            Err(ModelError::new(ErrorKind::BadRequest, "Invalid argument.").with_status(400))
        }
        None => Ok(Reply::answer(request, 7)),
    });
    let live = recording_agent(mock, &path).run::<u8>("Who?").await;
    let replayed = replaying_agent(&path).run::<u8>("Who?").await;
    assert_eq!(
        format!("{:?}", replayed.unwrap()),
        format!("{:?}", live.unwrap())
    );
}

#[tokio::test]
async fn an_update_is_known_by_its_record_and_the_users_own_schema() {
    let (_folder, path) = new_path();
    let mock = MockModel::new().answer(json!({"changes": [{"age": 37}]}));
    let update = |model, person: &Person| Agent::new(model).update(person, "A year on.");
    update(Recording::new(mock, &path).unwrap(), &ada())
        .await
        .unwrap();

    let text = std::fs::read_to_string(&path).unwrap();
    assert!(
        !text.replace(r#"\"changes\""#, "").contains("change"),
        "{text}"
    );
    let replay = || Recording::replay(&path).unwrap();
    assert_eq!(update(replay(), &ada()).await.unwrap().output.age, 37);
    let other = Person { age: 9, ..ada() };
    let error = update(replay(), &other).await.unwrap_err();
    assert_eq!(error.code(), "RECORDING");
}
