//! Azure, Vertex AI and Bedrock.
//!
//! The paths, headers and fields are those that openai 3.77, anthropic 2.25 and google-genai 3.12
//! sent to a loopback server.

use formwork::providers::Credential;

use super::*;
use crate::server::Received;

const BEARER: [(&str, &str); 1] = [("authorization", "Bearer sk-not-for-logs")];
const CLAUDE: &str = "/v1/projects/p/locations/us-east5/publishers/anthropic/models/claude@2026";
const GEMINI: &str = "/v1beta1/projects/p/locations/us-east5/publishers/google/models/m";

fn at(vendor: &str, name: &str, url: &str) -> ProviderBuilder {
    Provider::builder(Preset::named(vendor).unwrap(), name).base_url(url)
}

fn with_token(builder: ProviderBuilder) -> ProviderBuilder {
    builder.credentials(|_| async { Ok(Credential::token(KEY)) })
}

/// A whole call and a streamed one, as the server received them.
async fn capture(
    request: &Request,
    builder: impl FnOnce(&str) -> ProviderBuilder,
) -> [Received; 2] {
    let server = Server::script([says_on_any_api("Hello.")]).await;
    let model = builder(server.url()).build().unwrap();
    assert_eq!(model.chat(request).await.unwrap().turn.text, "Hello.");
    model.stream(request).try_collect::<Vec<_>>().await.unwrap();
    server.requests().try_into().unwrap()
}

/// The headers apart from those of every HTTP request, sorted by name.
fn headers(received: &Received) -> Vec<(&str, &str)> {
    const USUAL: [&str; 5] = [
        "accept",
        "content-length",
        "content-type",
        "host",
        "user-agent",
    ];
    let all = received
        .headers
        .iter()
        .map(|(name, value)| (&**name, &**value));
    let mut headers: Vec<_> = all.filter(|(name, _)| !USUAL.contains(name)).collect();
    headers.sort();
    headers
}

#[tokio::test]
async fn azure_takes_a_key_or_an_entra_token() {
    let azure = |url: &str| at("azure-responses", "m", &format!("{url}/openai/v1"));
    let [keyed, _] = capture(&hello(), |url| azure(url).api_key(KEY)).await;
    assert_eq!(keyed.target, "/openai/v1/responses");
    assert_eq!(headers(&keyed), [("api-key", KEY)]);
    assert_eq!(keyed.json(), sent("openai", &hello()).await);

    let [entra, _] = capture(&hello(), |url| with_token(azure(url))).await;
    assert_eq!(headers(&entra), BEARER);
}

#[tokio::test]
async fn bedrock_takes_its_key_on_three_apis() {
    let version = ("anthropic-version", "2026-10-21");
    for (vendor, like, target, expected) in [
        (
            "bedrock",
            "openai-chat",
            "/v1/chat/completions",
            &BEARER[..],
        ),
        (
            "bedrock-responses",
            "openai",
            "/openai/v1/responses",
            &BEARER,
        ),
        (
            "bedrock-anthropic",
            "anthropic",
            "/anthropic/v1/messages",
            &[version, BEARER[0]],
        ),
    ] {
        let [whole, _] = capture(&hello(), |url| at(vendor, "m", url).api_key(KEY)).await;
        assert_eq!(whole.target, target);
        assert_eq!(&*headers(&whole), expected);
        assert_eq!(whole.json(), sent(like, &hello()).await);
    }
}

#[tokio::test]
async fn claude_on_vertex_has_its_model_in_the_url_and_its_version_in_the_body() {
    let vertex = |url: &str| {
        with_token(at("vertex-anthropic", "claude@2026", url))
            .project("p")
            .region("us-east5")
    };
    let [whole, streamed] = capture(&hello(), vertex).await;
    assert_eq!(whole.target, format!("{CLAUDE}:rawPredict"));
    assert_eq!(streamed.target, format!("{CLAUDE}:streamRawPredict"));
    assert_eq!(headers(&whole), BEARER);
    let expected = json!({
        "anthropic_version": "2026-10-21",
        "max_tokens": 16_384,
        "messages": [{"role": "user", "content": [{"type": "text", "text": "Hi."}]}],
        "stream": true,
    });
    assert_eq!(streamed.json(), expected);
}

#[tokio::test]
async fn gemini_on_vertex_is_sent_no_call_ids() {
    let mut request = hello();
    follow(&mut request, Reply::default().with_tool_call("find", "{}"));
    let vertex = |url: &str| {
        with_token(at("vertex", "m", url))
            .project("p")
            .region("us-east5")
    };
    let [whole, streamed] = capture(&request, vertex).await;
    assert_eq!(whole.target, format!("{GEMINI}:generateContent"));
    assert_eq!(
        streamed.target,
        format!("{GEMINI}:streamGenerateContent?alt=sse")
    );
    assert_eq!(headers(&whole), BEARER);
    let contents = &whole.json()["contents"];
    assert_eq!(
        contents[1]["parts"][0]["functionCall"],
        json!({"name": "find", "args": {}})
    );
    assert_eq!(
        contents[2]["parts"][0]["functionResponse"],
        json!({"name": "find", "response": {"output": "Found."}})
    );
}

#[tokio::test]
async fn the_clouds_own_variables_are_read() {
    let claude = format!("{CLAUDE}:rawPredict");
    for (spec, address, variables, target, header) in [
        (
            "azure-responses:m",
            "AZURE_OPENAI_ENDPOINT",
            &[("AZURE_OPENAI_AD_TOKEN", KEY)][..],
            "/openai/v1/responses",
            BEARER[0],
        ),
        (
            "bedrock:m",
            "BEDROCK_BASE_URL",
            &[("AWS_BEARER_TOKEN_BEDROCK", KEY)],
            "/v1/chat/completions",
            BEARER[0],
        ),
        (
            "vertex:m",
            "VERTEX_BASE_URL",
            &[("VERTEX_API_KEY", KEY)],
            "/v1beta1/publishers/google/models/m:generateContent",
            ("x-goog-api-key", KEY),
        ),
        (
            "vertex-anthropic:claude@2026",
            "VERTEX_BASE_URL",
            &[
                ("VERTEX_ACCESS_TOKEN", KEY),
                ("GOOGLE_CLOUD_PROJECT", "p"),
                ("CLOUD_ML_REGION", "us-east5"),
            ],
            &claude,
            BEARER[0],
        ),
    ] {
        let server = Server::script([says_on_any_api("Hello.")]).await;
        call_in_environment(spec, &[variables, &[(address, server.url())]].concat()).await;
        let received = &server.requests()[0];
        assert_eq!(received.target, target);
        assert_eq!(headers(received), vec![header]);
    }
}

/// Building a model sends nothing.
#[test]
fn the_host_follows_from_the_region() {
    if !in_environment(&[]) {
        return;
    }
    let cloud = |vendor| Provider::builder(Preset::named(vendor).unwrap(), "m");
    let vertex = || with_token(cloud("vertex")).project("p");
    for (builder, host) in [
        (vertex(), "aiplatform.googleapis.com"),
        (vertex().region("eu"), "aiplatform.eu.rep.googleapis.com"),
        (
            vertex().region("us-east5"),
            "us-east5-aiplatform.googleapis.com",
        ),
        (
            cloud("bedrock").api_key(KEY).region("eu-west-1"),
            "bedrock-mantle.eu-west-1.api.aws",
        ),
    ] {
        let shown = format!("{:?}", builder.build().unwrap());
        assert!(shown.contains(&format!("\"https://{host}\"")), "{shown}");
    }
    for (builder, cause) in [
        (cloud("bedrock").api_key(KEY), "set AWS_REGION"),
        (with_token(cloud("vertex")), "set GOOGLE_CLOUD_PROJECT"),
        (
            cloud("vertex-anthropic").project("p"),
            "set VERTEX_ACCESS_TOKEN",
        ),
        (vertex().region("example.com/"), "the region must be a name"),
        (cloud("openai").api_key(KEY).region("eu"), "takes no region"),
    ] {
        let message = mistake(builder.build());
        assert!(message.contains(cause), "{message}");
    }
}
