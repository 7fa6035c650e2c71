//! Coverage-guided fuzzing of all that comes from outside. `docs/architecture.md` has the command.
//!
//! An input's first line says what the rest is: a reply, a schema and a reply, or an event stream.
#![no_main]

use std::sync::LazyLock;

use formwork::providers::{Preset, Provider};
use formwork::{Agent, Dialect, MockModel, PartialParser, Schema, parse_partial};
use futures_util::StreamExt;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());
static ANYTHING: LazyLock<Schema> = LazyLock::new(|| Schema::from_value(json!({})).unwrap());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let text = String::from_utf8_lossy(input);
    match text.split_once('\n') {
        Some(("schema", rest)) => schema_and_reply(rest),
        Some((vendor, _)) if VENDORS.contains(&vendor) => {
            RUNTIME.block_on(event_stream(vendor, &input[vendor.len() + 1..]));
        }
        _ => reply(&text),
    }
});

/// What serde_json reads is read the same, and how a text is cut into chunks makes no difference.
fn reply(text: &str) {
    if let (Ok(parsed), Ok(expected)) = (ANYTHING.parse(text), serde_json::from_str::<Value>(text))
        && parsed.repairs.is_empty()
        // `-0` is read as the integer that it equals.
        && !text.contains("-0")
    {
        assert_eq!(parsed.value, expected);
    }
    let mut parser = PartialParser::new();
    for piece in text.split_inclusive(|_| true) {
        parser.push(piece);
    }
    assert_eq!(parser.value(), parse_partial(text).as_ref());
}

/// A schema on one line, and then a reply. What comes out must pass when it is given again.
fn schema_and_reply(text: &str) {
    let (source, reply) = text.split_once('\n').unwrap_or((text, ""));
    let Some(schema) = serde_json::from_str(source)
        .ok()
        .and_then(|source| Schema::from_value(source).ok())
    else {
        return;
    };
    schema.prompt();
    if let Ok(parsed) = schema.parse(reply)
        && schema.as_value().get("$schema").is_none()
        && let Ok(validator) = jsonschema::validator_for(schema.as_value())
    {
        assert!(validator.is_valid(&parsed.value), "{}", parsed.value);
    }
    for dialect in [Dialect::OpenAi, Dialect::Anthropic, Dialect::LlamaCpp] {
        let model = MockModel::new()
            .text(reply)
            .with_capabilities(|capabilities| {
                capabilities.native_schema = true;
                capabilities.dialect = dialect;
            });
        let run = Agent::new(model).max_attempts(1).run_as(&schema, "Go.");
        RUNTIME.block_on(run.stream().count());
    }
}

const VENDORS: [&str; 4] = ["openai-chat", "openai-responses", "anthropic", "gemini"];

/// One server on loopback, with an agent for each vendor.
static SERVER: tokio::sync::OnceCell<(TcpListener, [Agent; 4])> =
    tokio::sync::OnceCell::const_new();

async fn start_server() -> (TcpListener, [Agent; 4]) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let agents = VENDORS.map(|vendor| {
        let builder = Provider::builder(Preset::named(vendor).unwrap(), "model");
        let provider = builder
            .base_url(&url)
            .api_key("key")
            .max_retries(0)
            .build()
            .unwrap();
        Agent::new(provider).max_steps(1)
    });
    (listener, agents)
}

/// Any bytes as a vendor's stream end in an answer or an error.
async fn event_stream(vendor: &str, body: &[u8]) {
    let (listener, agents) = SERVER.get_or_init(start_server).await;
    let serve = async {
        loop {
            let (mut socket, _) = listener.accept().await.unwrap();
            let head = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close";
            let head = format!("{head}\r\ncontent-length: {}\r\n\r\n", body.len());
            let _ = socket.read(&mut [0; 8192]).await;
            let _ = socket.write_all(&[head.as_bytes(), body].concat()).await;
        }
    };
    let agent = &agents[VENDORS.iter().position(|&name| name == vendor).unwrap()];
    let events = agent.run::<Vec<u8>>("Go.").stream().count();
    futures_util::future::select(std::pin::pin!(serve), events).await;
}
