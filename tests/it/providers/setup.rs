//! Specs, the environment and the builder.

use std::time::Duration;

use formwork::Dialect;
use formwork::providers::{Api, Auth, Prices};

use super::*;

#[test]
fn what_is_missing_is_named() {
    if in_environment(&[("GROQ_API_KEY", " "), ("VLLM_BASE_URL", "localhost:8000")]) {
        for (spec, cure) in [
            ("groq:m", "set GROQ_API_KEY"),
            ("openai-chat:m", "set OPENAI_API_KEY"),
            ("gemini:m", "set GEMINI_API_KEY or GOOGLE_API_KEY"),
            ("azure:m", "set AZURE_BASE_URL"),
            ("vllm:m", "VLLM_BASE_URL must be a URL"),
            ("ollama: ", "`ollama:name`"),
            (
                "nobody:m",
                "unknown vendor `nobody`: use one of anthropic, azure,",
            ),
            ("gpt", "`vendor:name`"),
        ] {
            let message = mistake(formwork::model(spec));
            assert!(message.contains(cure), "{message}");
        }
        assert!(mistake(formwork::model_from_env()).contains("set FORMWORK_MODEL"));
    }
}

#[tokio::test]
async fn the_environment_may_be_untidy() {
    let variables = [
        ("FORMWORK_MODEL", " Llama.CPP: org/model:q4\n"),
        ("LLAMA_CPP_BASE_URL", " http://127.0.0.1:9/v1/\n"),
        ("LLAMA_CPP_API_KEY", " from-env\n"),
        ("OPENAI_API_KEY", "for-openai"),
        ("OPENAI_BASE_URL", ""),
    ];
    if in_environment(&variables) {
        let model = formwork::model_from_env().unwrap();
        assert_eq!(model.vendor(), "llama.cpp");
        assert_eq!(model.name(), "org/model:q4");
        assert!(format!("{model:?}").contains("http://127.0.0.1:9"));
        assert!(
            formwork::model("openai:m")
                .unwrap()
                .capabilities()
                .shows_schema
        );

        let server = Server::script([says("Hello.")]).await;
        for vendor in ["llama.cpp", "openai-chat"] {
            let builder =
                Provider::builder(Preset::named(vendor).unwrap(), "m").base_url(server.url());
            builder.build().unwrap().chat(&hello()).await.unwrap();
        }
        let keys: Vec<_> = server
            .requests()
            .iter()
            .map(|sent| sent.headers.get("authorization").cloned())
            .collect();
        assert_eq!(keys, [Some("Bearer from-env".into()), None]);
    }
}

#[test]
fn little_is_assumed_of_a_server_that_borrows_openais_api() {
    let at = |url| {
        Provider::builder(Preset::named("openai-chat").unwrap(), "m")
            .base_url(url)
            .api_key(KEY)
    };
    let unknown = at("http://127.0.0.1:9/v1").build().unwrap().capabilities();
    assert!(unknown.native_schema);
    assert!(!unknown.shows_schema);
    assert!(!unknown.native_schema_with_tools);
    assert_eq!(unknown.dialect, Dialect::OpenAi);

    let overridden = at("http://127.0.0.1:9/v1").capabilities(|can| can.shows_schema = true);
    assert!(overridden.build().unwrap().capabilities().shows_schema);
}

#[tokio::test]
async fn base_urls_are_joined_with_their_paths() {
    for (vendor, base, target) in [
        ("groq", "/openai/v1//", "/openai/v1/chat/completions"),
        (
            "azure",
            "/d?api-version=1",
            "/d/chat/completions?api-version=1",
        ),
        ("openai", "/v1", "/v1/responses"),
        ("anthropic", "", "/v1/messages"),
        ("anthropic", "/v1/", "/v1/messages"),
        ("anthropic", "/gateway", "/gateway/v1/messages"),
        ("gemini", "/v1", "/v1/models/m:generateContent"),
    ] {
        let server = Server::script([Response::json("").status(404)]).await;
        let model = builder(vendor, &server)
            .base_url(format!("{}{base}", server.url()))
            .build()
            .unwrap();
        model.chat(&hello()).await.unwrap_err();
        assert_eq!(server.requests()[0].target, target);
    }
}

#[tokio::test]
async fn a_preset_of_ones_own_with_a_client_of_ones_own() {
    let server = Server::script([says("Hello.")]).await;
    let mut preset = Preset::new("acme", Api::Chat, server.url());
    preset.auth = Auth::Header("X-Acme-Key".into());
    let via = [(reqwest::header::VIA, "ours".parse().unwrap())]
        .into_iter()
        .collect();
    let client = reqwest::Client::builder()
        .no_proxy()
        .default_headers(via)
        .build()
        .unwrap();
    let model = Provider::builder(preset, "m")
        .api_key(KEY)
        .client(client)
        .header("User-Agent", "app");
    assert_eq!(
        model
            .build()
            .unwrap()
            .chat(&hello())
            .await
            .unwrap()
            .turn
            .text,
        "Hello."
    );

    let headers = &server.requests()[0].headers;
    assert_eq!(
        ["x-acme-key", "via", "user-agent"].map(|name| &*headers[name]),
        [KEY, "ours", "app"]
    );
}

#[tokio::test]
async fn body_fields_merge_with_and_override_ours() {
    let server = Server::script([Response::json("").status(400)]).await;
    let model = builder("openai", &server)
        .body_field("store", true)
        .body_field("input", Value::Null)
        .body_field("reasoning", json!({"summary": "auto"}))
        .body_field("text", json!({"format": {"type": "json_object"}}))
        .body_field("seed", 7);
    let mut request = hello();
    request.reasoning_effort = Some(Effort::High);
    request.response_format = format(true);
    model.build().unwrap().chat(&request).await.unwrap_err();

    let expected = json!({
        "model": "m",
        "text": {"format": {"type": "json_object"}},
        "reasoning": {"effort": "high", "summary": "auto"},
        "store": true,
        "seed": 7,
    });
    assert_eq!(server.requests()[0].body, expected.to_string());
}

#[test]
fn mistakes_surface_at_build() {
    let groq = || {
        Provider::builder(Preset::named("groq").unwrap(), "m")
            .base_url("http://127.0.0.1:9")
            .api_key(KEY)
    };
    for (builder, cause) in [
        (
            groq().base_url("ftp://ada:hunter2@host"),
            "starts with http://",
        ),
        (groq().api_key("\n"), "blank"),
        (
            groq().api_key("hunter2\nagain"),
            "the API key holds a line break",
        ),
        (groq().header("Bearer hunter2", "x"), "a header's name"),
        (groq().header("x-team", "hunter2\0"), "the header `x-team`"),
        (groq().idle_timeout(Duration::ZERO), "more than zero"),
        (groq().prices(Prices::per_million(f64::NAN, 1.0)), "finite"),
    ] {
        let message = mistake(builder.build());
        assert!(message.contains(cause), "{message}");
        assert!(!message.contains("hunter2"), "{message}");
    }
}

#[test]
fn edits_to_a_borrowed_preset_are_kept() {
    let mut preset = Preset::named("openai-chat").unwrap();
    preset.vendor = "gateway".into();
    preset.capabilities.native_schema = false;
    preset.capabilities.images = false;
    let model = Provider::builder(preset, "m")
        .base_url("http://127.0.0.1:9/v1")
        .build()
        .unwrap();
    let can = model.capabilities();
    assert_eq!(model.vendor(), "gateway");
    assert!(!can.native_schema);
    assert!(!can.images);
}

#[tokio::test]
async fn a_base_url_variable_may_lack_the_version_as_for_the_vendors_sdk() {
    for (vendor, path, target) in [
        ("groq", "", "/openai/v1/chat/completions"),
        ("groq", "/openai", "/openai/v1/chat/completions"),
        ("groq", "/openai/v1/", "/openai/v1/chat/completions"),
        ("cerebras", "/", "/v1/chat/completions"),
        ("fireworks", "/inference", "/inference/v1/chat/completions"),
        ("together", "/v1", "/v1/chat/completions"),
        ("deepseek", "", "/chat/completions"),
    ] {
        let server = Server::script([says("Hello.")]).await;
        let prefix = vendor.to_uppercase();
        let variables = [
            (
                &*format!("{prefix}_BASE_URL"),
                &*format!("{}{path}", server.url()),
            ),
            (&format!("{prefix}_API_KEY"), KEY),
        ];
        call_in_environment(&format!("{vendor}:m"), &variables).await;
        assert_eq!(server.requests()[0].target, target);
    }
}

#[test]
fn one_model_serves_runtimes_that_take_turns() {
    let serving = tokio::runtime::Runtime::new().unwrap();
    let server = serving.block_on(Server::script([says("Hello.")]));
    let model = builder("groq", &server)
        .idle_timeout(Duration::from_secs(20))
        .max_retries(0);
    let model = model.build().unwrap();
    let runtime = || {
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap()
    };

    let (first, second) = (runtime(), runtime());
    for runtime in [&first, &second, &first, &second] {
        runtime.block_on(model.chat(&hello())).unwrap();
    }
    drop(first);
    runtime().block_on(model.chat(&hello())).unwrap();
}
