//! Against a real Ollama at `OLLAMA_BASE_URL`, whose default context is 4,096 tokens.

use formwork::{Agent, Event, ResponseFormat, Tool};
use futures_util::StreamExt;
use schemars::JsonSchema;
use serde::Deserialize;

use super::*;

const ADA: &str = "Extract the person.\n\nAda is 36 years old.";

#[derive(Debug, Deserialize, JsonSchema)]
struct Person {
    name: String,
    age: u8,
}

fn agent(model: &str) -> Agent {
    let model = Provider::builder(Preset::named("ollama").unwrap(), model)
        // On a processor, reading a long prompt can take longer than the default.
        .idle_timeout(std::time::Duration::from_hours(1));
    Agent::new(model.build().unwrap())
        .temperature(0.0)
        .max_tokens(300)
        .reasoning_effort(Effort::None)
}

/// The fact comes first, which is the part that Ollama would cut. The rest is a token to a word.
fn long_prompt(words: usize) -> String {
    format!(
        "Ada is 36 years old.\n\n{}\n\nWho is the person at the start?",
        "and so on ".repeat(words / 3)
    )
}

/// SmolLM2-360M under the name `tiny`: it has no vision, cannot think, and has a limit of 8,192
/// tokens.
mod tiny {
    use super::*;

    #[tokio::test]
    #[ignore = "needs Ollama"]
    async fn an_answer_is_streamed() {
        let events: Vec<_> = agent("tiny")
            .run::<Person>(ADA)
            .stream()
            .map(Result::unwrap)
            .collect()
            .await;
        let changes = events
            .iter()
            .filter(|event| matches!(event, Event::Changed(_)));
        assert!(changes.count() >= 3, "{events:?}");
        let Some(Event::Done(answer)) = events.last() else {
            panic!("{events:?}")
        };
        assert_eq!(answer.output.age, 36, "{answer:?}");
        assert!(answer.usage.output_tokens > 0, "{answer:?}");
    }

    #[tokio::test]
    #[ignore = "needs Ollama"]
    async fn a_prompt_past_the_default_context_is_read_whole() {
        let mut request = Request::new(long_prompt(4200));
        request.max_tokens = Some(1);
        let model = formwork::model("ollama:tiny").unwrap();
        let reply = model.chat(&request).await.unwrap();
        assert!(reply.usage.input_tokens > 4200, "{reply:?}");
    }

    #[tokio::test]
    #[ignore = "needs Ollama"]
    async fn no_grammar_crashes_the_runner() {
        let one = |field| json!({"type": "object", "properties": {"a": field}, "required": ["a"]});
        let words = json!({"type": "array", "maxItems": 256, "items": {"type": "string", "maxLength": 256}});
        let model = formwork::model("ollama:tiny").unwrap();
        for schema in [
            ollama::many_integers(12),
            ollama::many_integers(200),
            one(json!({"type": "string", "pattern": r"^\d{3}$"})),
            one(json!({"type": "string", "pattern": "^([a-z]{1,200},){1,200}$"})),
            one(json!({"type": "string", "maxLength": 5000})),
            one(json!({"type": "array", "maxItems": 3000, "items": words})),
            one(json!({"type": "array", "maxItems": 256, "items": words})),
        ] {
            let schema = Schema::from_value(schema)
                .unwrap()
                .lowered(model.capabilities().dialect);
            let mut request = hello();
            request.response_format = Some(Format::Schema {
                name: "card".into(),
                schema,
            });
            request.max_tokens = Some(2);
            let outcome = model.chat(&request).await;
            assert!(
                outcome.is_ok(),
                "{outcome:?} for {:?}",
                request.response_format
            );
        }
    }

    #[tokio::test]
    #[ignore = "needs Ollama"]
    async fn what_the_model_cannot_take_has_its_code() {
        let tiny = agent("tiny");
        for (run, code, cause) in [
            // These are few words, so only the server can tell that they are too many tokens.
            (
                tiny.run::<Person>("1234567890 ".repeat(1000)),
                "CONTEXT_OVERFLOW",
                "context",
            ),
            (
                tiny.run(ADA).attach(Attachment::bytes("image/png", "png")),
                "UNSUPPORTED",
                "vision",
            ),
            (tiny.clone().max_tokens(3).run(ADA), "TRUNCATED", ""),
            (
                tiny.clone().reasoning_effort(Effort::Minimal).run(ADA),
                "BAD_REQUEST",
                "thinking",
            ),
            (agent("absent").run(ADA), "BAD_REQUEST", "not found"),
        ] {
            let error = run.await.unwrap_err();
            let shown = format!("{error:?}");
            assert_eq!(error.code(), code, "{shown}");
            assert!(shown.contains(cause), "{shown}");
        }
    }
}

/// SmolLM3-3B under the name `3b`.
mod three_b {
    use super::*;

    #[derive(Deserialize, JsonSchema)]
    struct Query {
        name: String,
    }

    #[tokio::test]
    #[ignore = "needs Ollama"]
    async fn each_strategy_gives_the_answer() {
        for format in [
            ResponseFormat::Provider,
            ResponseFormat::Tool,
            ResponseFormat::Text,
        ] {
            let person: Person = agent("3b")
                .response_format(format)
                .run(ADA)
                .await
                .unwrap()
                .output;
            assert_eq!(person.name, "Ada");
            assert_eq!(person.age, 36);
        }
    }

    #[tokio::test]
    #[ignore = "needs Ollama"]
    async fn a_tools_result_becomes_a_typed_answer() {
        let age = Tool::new(
            "look_up_age",
            "Looks up a person's age.",
            async |query: Query| Ok(format!("{} is 47 years old.", query.name)),
        );
        let run = agent("3b")
            .tool(age)
            .run::<Person>("Look up Ada's age with the tool.");
        assert_eq!(run.await.unwrap().output.age, 47);
    }

    #[tokio::test]
    #[ignore = "needs Ollama"]
    async fn thinking_is_turned_on_and_off() {
        let model = formwork::model("ollama:3b").unwrap();
        for (effort, thinks) in [(Effort::None, false), (Effort::Minimal, true)] {
            let mut request = Request::new("Is 91 prime?");
            // Without such words this model leaves its thoughts empty.
            request.system = Some(
                "Your role as an assistant involves thoroughly exploring questions through a \
                 systematic thinking process before giving the final answer. Write your thoughts \
                 inside <think> tags."
                    .into(),
            );
            request.reasoning_effort = Some(effort);
            request.max_tokens = Some(8);
            let reply = model.chat(&request).await.unwrap();
            assert_eq!(!reply.turn.reasoning.trim().is_empty(), thinks, "{reply:?}");
        }
    }

    #[tokio::test]
    #[ignore = "needs Ollama, and many minutes of one core"]
    async fn slow_a_prompt_of_twice_the_default_context_is_read_whole() {
        let answer = agent("3b").run::<Person>(long_prompt(8200)).await.unwrap();
        assert!(answer.usage.input_tokens > 8192, "{answer:?}");
        assert_eq!(answer.output.name, "Ada");
        assert_eq!(answer.output.age, 36);
    }
}
