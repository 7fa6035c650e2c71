//! What reaches traces and printed errors.

use std::collections::BTreeMap;
use std::sync::Arc;

use formwork::model::{Finish, Reply};
use formwork::{MockModel, Retry};
use tracing::Level;
use tracing_subscriber::fmt::format::FmtSpan;

use super::*;

#[tokio::test]
async fn spans_have_the_standard_names_and_content_only_on_request() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let writer = Arc::new(file.reopen().unwrap());
    let subscriber = tracing_subscriber::fmt()
        .with_max_level(Level::DEBUG)
        .with_span_events(FmtSpan::CLOSE)
        .with_writer(writer);
    // With only one subscriber, tracing would cache a span as disabled when another test's thread,
    // which has none, reaches it first.
    let _second = tracing::Dispatch::new(tracing_subscriber::registry());
    let _guard = tracing::subscriber::set_default(subscriber.finish());
    let traced = async |has_content| {
        let mock = MockModel::new()
            .tool_call("double", 7654321)
            .answer(json!({"name": "Ada", "age": "hush"}))
            .answer(json!({"name": "Ada", "age": "3"}));
        agent(&mock)
            .name("people")
            .instructions("Whisper.")
            .tool(double())
            .trace_content(has_content)
            .run::<Person>("A secret.")
            .await
            .unwrap();
        std::fs::read_to_string(file.path()).unwrap()
    };

    let quiet = traced(false).await;
    let loud = traced(true).await;

    let names = [
        "invoke_agent people",
        "chat mock",
        "execute_tool double",
        "gen_ai.usage.output_tokens=",
        "correction attempt=1 summary=\"age",
        "repair kind=StringToNumber path=age",
    ];
    for name in names {
        assert!(quiet.contains(name), "{name} is not in {quiet}");
    }
    for content in ["Whisper", "secret", "7654321", "15308642", "hush", "Ada"] {
        assert!(!quiet.contains(content), "{content}");
        assert!(loud.contains(content), "{content}");
    }
}

#[tokio::test]
async fn no_error_prints_what_a_model_or_a_validator_wrote() {
    let refusal = Reply::default().with_finish(Finish::Refusal("Not about hush.".into()));
    let malformed = Reply::default().with_finish(Finish::Malformed("Could not read hush.".into()));
    let run = |mock: MockModel| {
        let run = agent(&mock)
            .max_attempts(1)
            .run::<BTreeMap<String, u8>>("hush");
        run.validate(|_, _| Err(Retry::at("/hush", "Not hush.").into()))
    };
    let mocks = [
        native().answer(json!({"hush": "hush"})),
        native().answer(json!({"hush": 1})),
        native().reply(malformed),
    ];
    for mock in mocks {
        let error = run(mock).await.unwrap_err();
        assert!(!format!("{error} {error:?}").contains("hush"), "{error:?}");
        let problems = &error.failed_attempts()[0].problems;
        assert!(problems.to_string().contains("hush"));
    }

    let error = run(native().reply(refusal)).await.unwrap_err();
    assert!(!format!("{error} {error:?}").contains("hush"), "{error:?}");
    assert_eq!(error.refusal(), Some("Not about hush."));
}
