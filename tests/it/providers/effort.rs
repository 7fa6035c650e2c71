//! Reasoning effort and sampling settings, as each vendor wants them.

use formwork::ErrorKind;

use super::*;

fn with_effort(effort: Effort) -> Request {
    let mut request = hello();
    request.reasoning_effort = Some(effort);
    request
}

#[tokio::test]
async fn each_vendor_is_told_the_effort_in_its_own_way() {
    let template = |is_on| json!({"enable_thinking": is_on, "thinking": is_on});
    let mut low_template = template(true);
    low_template["reasoning_effort"] = "low".into();
    for (vendor, none, minimal) in [
        (
            "mistral",
            json!({"reasoning_effort": "none"}),
            json!({"reasoning_effort": "minimal"}),
        ),
        (
            "groq",
            json!({"reasoning_effort": "none"}),
            json!({"reasoning_effort": "low"}),
        ),
        (
            "openrouter",
            json!({"reasoning": {"effort": "none"}}),
            json!({"reasoning": {"effort": "minimal"}}),
        ),
        (
            "together",
            json!({"reasoning": {"enabled": false}}),
            json!({"reasoning": {"enabled": true}, "reasoning_effort": "low"}),
        ),
        (
            "deepseek",
            json!({"thinking": {"type": "disabled"}}),
            json!({"thinking": {"type": "enabled"}, "reasoning_effort": "minimal"}),
        ),
        (
            "llama.cpp",
            json!({"chat_template_kwargs": template(false)}),
            json!({"chat_template_kwargs": low_template, "reasoning_effort": "low"}),
        ),
        ("ollama", json!({"think": false}), json!({"think": "low"})),
    ] {
        let plain = sent(vendor, &hello()).await;
        for (effort, expected) in [(Effort::None, none), (Effort::Minimal, minimal)] {
            let mut body = sent(vendor, &with_effort(effort)).await;
            body.as_object_mut()
                .unwrap()
                .retain(|name, _| plain.get(name).is_none());
            assert_eq!(body, expected, "{vendor}");
        }
    }
}

#[tokio::test]
async fn a_model_that_wants_another_form_gets_it_from_then_on() {
    for (vendor, effort, message, place, value) in [
        (
            "anthropic",
            Effort::Low,
            "adaptive thinking is not supported on this model",
            "/thinking/budget_tokens",
            json!(2048),
        ),
        (
            "gemini",
            Effort::High,
            "Thinking level is not supported for this model.",
            "/generationConfig/thinkingConfig/thinkingBudget",
            json!(12_288),
        ),
        (
            "gemini",
            Effort::Minimal,
            "Thinking level MINIMAL is not supported for this model.",
            "/generationConfig/thinkingConfig/thinkingLevel",
            json!("low"),
        ),
        (
            "openai",
            Effort::Minimal,
            "Unsupported value: 'minimal' is not supported with this model.",
            "/reasoning/effort",
            json!("low"),
        ),
    ] {
        let server = Server::script([saying(400, message), says_on_any_api("Hello.")]).await;
        let model = model(vendor, &server);
        for _ in 0..2 {
            model.chat(&with_effort(effort)).await.unwrap();
        }
        let requests = server.requests();
        let values: Vec<_> = requests[1..]
            .iter()
            .map(|sent| sent.json().pointer(place).cloned())
            .collect();
        assert_eq!(values, [Some(value.clone()), Some(value)], "{message}");
    }
}

#[tokio::test]
async fn an_effort_that_cannot_be_had_is_an_error_that_says_why() {
    let reasoned = Response::json(completion(json!({"content": "4", "reasoning": "Hm."})));
    let error = outcome("vllm", &with_effort(Effort::None), reasoned)
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(
        error.to_string().contains("reasoned all the same"),
        "{error}"
    );

    for (vendor, message, cure) in [
        (
            "anthropic",
            "adaptive thinking is not supported",
            "adaptive thinking",
        ),
        (
            "azure",
            "Function tools with reasoning_effort are not supported",
            "`azure-responses`",
        ),
    ] {
        let error = outcome(vendor, &with_effort(Effort::Low), saying(400, message))
            .await
            .unwrap_err();
        assert!(error.to_string().contains(cure), "{error}");
    }
}

#[tokio::test]
async fn sampling_settings_are_sent_or_refused() {
    let mut top_p = hello();
    top_p.top_p = Some(0.5);
    let mut seed = hello();
    seed.seed = Some(7);
    let mut stop = hello();
    stop.stop = vec!["END".into()];
    let settings = [
        (top_p, json!(0.5)),
        (seed, json!(7)),
        (stop, json!(["END"])),
    ];

    for (vendor, object, names) in [
        ("groq", "", [Some("top_p"), Some("seed"), Some("stop")]),
        (
            "mistral",
            "",
            [Some("top_p"), Some("random_seed"), Some("stop")],
        ),
        ("openai", "", [Some("top_p"), None, None]),
        (
            "anthropic",
            "",
            [Some("top_p"), None, Some("stop_sequences")],
        ),
        (
            "gemini",
            "/generationConfig",
            [Some("topP"), Some("seed"), Some("stopSequences")],
        ),
        (
            "ollama",
            "/options",
            [Some("top_p"), Some("seed"), Some("stop")],
        ),
    ] {
        for ((request, value), name) in settings.iter().zip(names) {
            if let Some(name) = name {
                let body = sent(vendor, request).await;
                assert_eq!(
                    body.pointer(&format!("{object}/{name}")),
                    Some(value),
                    "{vendor}"
                );
            } else {
                let error = outcome(vendor, request, says_on_any_api("Hello."))
                    .await
                    .unwrap_err();
                assert_eq!(error.kind(), ErrorKind::Unsupported, "{vendor}");
            }
        }
    }
}
