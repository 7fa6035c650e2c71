//! What one run adds to the agent's prompt, and the settings that reach the request.

use formwork::{ResponseFormat, Retry};

use super::*;

#[tokio::test]
async fn an_example_is_shown_just_as_the_model_answers_and_is_no_part_of_the_messages() {
    for format in EXPLICIT_FORMATS {
        let big = [100_000_000_000_000_000_001_u128];
        let mock = native().answer([-1]).answer(big);
        let run = agent(&mock)
            .response_format(format)
            .run::<Vec<u128>>("Now.");
        let answer = run.example("Before.", &big[..]).await.unwrap();

        assert_eq!(answer.output, big);
        assert_eq!(answer.messages[0].text(), "Now.");
        for request in mock.requests() {
            let Message::Assistant(shown) = &request.messages[1] else {
                panic!("{request:?}")
            };
            let shown = match format {
                ResponseFormat::Tool => &shown.tool_calls[0].arguments,
                _ => &shown.text,
            };
            assert_eq!(request.messages[0].text(), "Before.");
            assert_eq!(shown, &answer.text);
            assert_valid_history(&request.messages);
        }
    }
}

#[tokio::test]
async fn an_example_of_plain_text_is_not_written_as_json() {
    let mock = MockModel::new().text("Hola.");
    agent(&mock)
        .run::<String>("Hello.")
        .example("Bye.", "Adiós.")
        .await
        .unwrap();
    assert_eq!(
        texts(&mock.requests()[0].messages),
        ["Bye.", "Adiós.", "Hello."]
    );
}

#[tokio::test]
async fn an_example_that_breaks_the_schema_is_a_mistake() {
    #[derive(Debug, Serialize, Deserialize, JsonSchema)]
    struct Stars(#[schemars(range(max = 5))] u8);

    let mock = MockModel::new();
    let error = agent(&mock)
        .run::<Stars>("Good.")
        .example("Great!", &Stars(6))
        .await
        .unwrap_err();
    assert_eq!(error.code(), "CONFIG");
    assert!(error.to_string().starts_with("example 1"), "{error}");
}

#[tokio::test]
async fn a_runs_instructions_come_after_the_prompt_that_all_runs_share() {
    let mock = native().answer(ada()).answer(ada());
    let agent = agent(&mock).instructions("Be exact.");
    agent
        .run::<Person>("Who?")
        .instructions("It is Monday.")
        .await
        .unwrap();
    agent.run::<Person>("Who?").await.unwrap();

    let systems: Vec<_> = mock
        .requests()
        .into_iter()
        .flat_map(|request| request.system)
        .collect();
    assert_eq!(systems[0], format!("{}\n\nIt is Monday.", systems[1]));
}

#[tokio::test]
async fn another_model_keeps_the_agents_settings() {
    let other = MockModel::new().text("Hello.");
    let agent = agent(&MockModel::new()).top_p(0.9).seed(7).stop(["END"]);
    agent
        .model(other.clone())
        .run::<String>("Hi.")
        .await
        .unwrap();

    let request = other.requests().remove(0);
    assert_eq!(request.top_p, Some(0.9));
    assert_eq!(request.seed, Some(7));
    assert_eq!(request.stop, ["END"]);
}

#[tokio::test]
async fn a_setting_out_of_range_is_a_mistake() {
    let agent = agent(&MockModel::new());
    let error = agent.top_p(1.5).run::<String>("Hi.").await.unwrap_err();
    assert_eq!(error.to_string(), "`top_p` must be from 0 to 1");
}

#[tokio::test]
async fn a_validator_can_name_several_places_at_once() {
    let mock = native().answer([ada()]).answer([ada()]);
    let run = agent(&mock)
        .run::<Vec<Person>>("Who?")
        .validate(|cx, people| match cx.attempt {
            1 => Err(Retry::at("/0/name", "Too short")
                .and(Retry::at("/0/age", "Too old"))
                .into()),
            _ => Ok(people),
        });
    let answer = run.await.unwrap();

    assert_eq!(answer.failed_attempts[0].problems.len(), 2);
    let expected = "Error: [0].name: Too short; [0].age: Too old. Reply with corrected JSON only.";
    assert_eq!(last_sent(&mock), expected);
}
