//! `quoted` and `cited` on users' types, under each way of asking.

use std::collections::BTreeMap;

use formwork::model::Message;
use formwork::{Agent, Answer, Dialect, Event, ItemEvent, MockModel, ResponseFormat, Schema, Tool};
use futures_util::StreamExt;
use rust_decimal::Decimal;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{last_message, located, once, schema};

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Invoice {
    #[schemars(transform = formwork::quoted)]
    vendor: String,
    /// Past its due date
    #[schemars(transform = formwork::cited)]
    overdue: bool,
    #[schemars(transform = formwork::cited)]
    due: Option<chrono::NaiveDate>,
    summary: String,
}

const LETTER: &str = "ACME Ltd writes that payment is three weeks late.";

fn reply(vendor: &str, quote: &str) -> Value {
    json!({"vendor": vendor, "overdue": {"quote": quote, "value": true}, "due": null, "summary": "A reminder"})
}

#[tokio::test]
async fn each_way_of_asking_gives_the_plain_type_and_its_evidence() {
    let dialects = [
        Dialect::OpenAi,
        Dialect::Anthropic,
        Dialect::Gemini,
        Dialect::LlamaCpp,
        Dialect::Plain,
    ];
    for format in [
        ResponseFormat::Provider,
        ResponseFormat::Tool,
        ResponseFormat::Text,
    ] {
        for dialect in dialects {
            let mock = MockModel::new().with_capabilities(|can| can.dialect = dialect);
            let mock = mock.answer(reply("Acme Ltd", "three weeks late"));
            let answer = Agent::new(mock.clone())
                .response_format(format)
                .run::<Invoice>(LETTER)
                .await
                .unwrap();

            assert!(answer.output.overdue);
            assert!(answer.dropped.is_empty());
            assert_eq!(answer.output.vendor, "Acme Ltd");
            assert_eq!(located(&answer, LETTER, "/vendor"), "ACME Ltd");
            assert_eq!(located(&answer, LETTER, "/overdue"), "three weeks late");
            assert_eq!(answer.evidence.iter().count(), 2);

            let request = &mock.requests()[0];
            let sent = format!("{request:?}");

            assert!(!sent.contains("x-source"), "{sent}");
            assert!(sent.contains("Past its due date"), "{sent}");
            let system = request.system.as_deref().unwrap();
            assert!(
                system.contains(r#"Copy the values of "vendor" exactly"#),
                "{system}"
            );
        }
    }
}

#[tokio::test]
async fn a_value_or_a_quote_with_no_place_is_corrected() {
    let mock = MockModel::new()
        .answer(reply("Acme Inc", "four weeks late"))
        .answer(reply("ACME Ltd", "three weeks late"));
    let answer = Agent::new(mock.clone())
        .run::<Invoice>(LETTER)
        .await
        .unwrap();
    assert_eq!(answer.attempts, 2);
    let paths: Vec<_> = answer.failed_attempts[0]
        .problems
        .iter()
        .map(|problem| problem.path.to_string())
        .collect();
    assert_eq!(paths, ["vendor", "overdue.quote"]);
    assert!(last_message(&mock.requests()[1]).contains("three weeks late"));
}

#[tokio::test]
async fn a_cited_value_without_its_quote_is_refused() {
    let bare = json!({"vendor": "ACME", "overdue": true, "due": null, "summary": ""});
    assert!(once(bare).run::<Invoice>(LETTER).await.is_err());
}

#[tokio::test]
async fn leaving_out_a_value_that_had_no_place_is_no_loss() {
    let schema = schema(
        json!({"type": "object", "x-source": "quoted", "properties": {"a": {"type": "string"}, "b": {"type": "string"}}}),
    );
    let mock = MockModel::new()
        .answer(json!({"a": "Oslo", "b": "Rome"}))
        .answer(json!({"a": "Oslo"}));
    assert_eq!(
        Agent::new(mock)
            .run_as(&schema, "Oslo")
            .await
            .unwrap()
            .attempts,
        2
    );
}

#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(transform = formwork::quoted)]
#[allow(dead_code)]
struct Order {
    lines: Vec<Line>,
    by_size: BTreeMap<String, u32>,
    payment: Payment,
    day: chrono::NaiveDate,
    is_gift: bool,
    #[schemars(transform = formwork::cited)]
    mood: String,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Line {
    name: String,
    price: Decimal,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "kind")]
#[allow(dead_code)]
enum Payment {
    Card { last_digits: String },
    Cash,
}

#[tokio::test]
async fn a_mark_on_a_container_reaches_its_free_values() {
    let text = "On 1 March: 4 small yachts at $12,345,678,901,234,567.89, on my Visa 4242. Hooray!";
    let reply = r#"{"lines": [{"name": "yachts", "price": 12345678901234567.89}], "by_size": {"S": 4},
        "payment": {"kind": "Card", "last_digits": "4242"}, "day": "2024-03-01", "is_gift": false,
        "mood": {"quote": "Hooray!", "value": "glad"}}"#;
    let run = |reply: String| {
        let agent = Agent::new(MockModel::new().text(reply)).response_format(ResponseFormat::Text);
        agent.max_attempts(1).run::<Order>(text)
    };
    let answer = run(reply.into()).await.unwrap();
    assert_eq!(
        answer.output.lines[0].price.to_string(),
        "12345678901234567.89"
    );
    let pointers: Vec<_> = answer.evidence.iter().map(|(pointer, _)| pointer).collect();
    assert_eq!(
        pointers,
        [
            "/lines/0/name",
            "/lines/0/price",
            "/by_size/S",
            "/payment/last_digits",
            "/mood"
        ]
    );

    let as_text = reply.replace("12345678901234567.89", r#""12345678901234567.890""#);
    assert!(run(as_text).await.is_ok());
    assert!(run(reply.replace("567.89", "567.88")).await.is_err());
}

#[tokio::test]
async fn a_mark_holds_only_where_it_stands() {
    #[derive(Debug, Deserialize, JsonSchema)]
    #[allow(dead_code)]
    struct Two {
        #[schemars(transform = formwork::quoted)]
        marked: Option<Line>,
        free: Line,
        #[schemars(transform = formwork::quoted)]
        size: Size,
        word: Word,
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    enum Size {
        Small,
        Large,
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    #[allow(dead_code)]
    struct Word(#[schemars(transform = formwork::quoted)] Inner);
    #[derive(Debug, Deserialize, JsonSchema)]
    #[allow(dead_code)]
    struct Inner(String);

    let line = json!({"name": "tea", "price": 3});
    let reply = json!({"marked": line, "free": line, "size": "Large", "word": "milk"});
    let error = once(reply).run::<Two>("small coffee, 3").await.unwrap_err();
    let paths: Vec<_> = error.failed_attempts()[0]
        .problems
        .iter()
        .map(|problem| problem.path.to_string())
        .collect();
    assert_eq!(paths, ["marked.name", "size", "word"]);
}

#[tokio::test]
async fn only_the_prompt_is_a_source() {
    let example = Invoice {
        vendor: "Globex".into(),
        overdue: false,
        due: None,
        summary: "Paid".into(),
    };
    let mock = MockModel::new().answer(reply("Globex", "three weeks late"));
    let agent = Agent::new(mock.clone())
        .max_attempts(1)
        .instructions("Globex is a vendor.");
    let run = agent
        .run::<Invoice>(LETTER)
        .example("Globex is paid.", &example);
    let error = run
        .history([Message::user("Globex?"), Message::assistant("Globex.")])
        .await
        .unwrap_err();
    assert_eq!(
        error.failed_attempts()[0].problems[0].path.to_string(),
        "vendor"
    );

    let shown = format!("{:?}", mock.requests()[0].messages[1]).replace('\\', "");
    assert!(
        shown.contains(r#"{"quote":"Globex is paid.","value":false}"#),
        "{shown}"
    );
}

#[tokio::test]
async fn a_mark_that_cannot_be_checked_is_a_set_up_error() {
    let mock = MockModel::new();
    let agent = Agent::new(mock.clone());
    let no_prompt = agent
        .run::<Invoice>(" ")
        .history([Message::user(LETTER)])
        .await
        .unwrap_err();
    let boolean = schema(json!({"type": "boolean", "x-source": "quoted"}));
    let on_a_boolean = agent.run_as(&boolean, "true").await.unwrap_err();
    let tool = Tool::new("save", "Saves it.", async |_: Invoice| Ok(()));
    let on_a_tool = agent.tool(tool).run::<u8>(LETTER).await.unwrap_err();
    for (error, cure) in [
        (no_prompt, "no text"),
        (on_a_boolean, "cited"),
        (on_a_tool, "only an answer"),
    ] {
        assert_eq!(error.code(), "CONFIG");
        assert!(error.to_string().contains(cure), "{error}");
    }
    assert!(mock.requests().is_empty());

    let name = json!({"x-source": "quoted"});
    for stray in [
        json!({"type": "array", "contains": name}),
        json!({"type": "array", "contains": {"$ref": "#/$defs/name"}, "$defs": {"name": name}}),
    ] {
        let run = Agent::new(mock.clone()).run_as(&schema(stray), LETTER);
        let error = run.await.unwrap_err();
        assert!(error.to_string().contains("cannot be checked"), "{error}");
    }

    let misspelt = Schema::from_value(json!({"type": "string", "x-source": "qouted"}));
    assert!(misspelt.unwrap_err().to_string().contains("x-source"));
    let problems = Schema::<Invoice>::of().parse("{}").unwrap_err();
    assert!(problems.to_string().contains("no text"), "{problems}");
}

#[tokio::test]
async fn evidence_is_stored_with_its_answer() {
    let answer = once(reply("ACME", "late"))
        .run::<Invoice>(LETTER)
        .await
        .unwrap();
    let stored: Answer<Invoice> =
        serde_json::from_str(&serde_json::to_string(&answer).unwrap()).unwrap();
    assert_eq!(located(&stored, LETTER, "/overdue"), "late");
}

#[tokio::test]
async fn a_resumed_run_looks_in_its_first_prompt() {
    let mock = MockModel::new()
        .tool_call("look", 1)
        .answer(reply("ACME", "late"));
    let agent =
        Agent::new(mock).tool(Tool::new("look", "Looks.", async |_: u8| Ok(())).needs_approval());
    let mut paused = agent
        .run::<Invoice>(LETTER)
        .await
        .unwrap_err()
        .paused()
        .unwrap()
        .clone();
    paused.approve(&paused.calls()[0].id);
    let answer = agent.resume::<Invoice>(paused).await.unwrap();
    assert_eq!(located(&answer, LETTER, "/vendor"), "ACME");
}

#[tokio::test]
async fn a_partial_value_has_no_quotes_in_it() {
    let mut stream = once(reply("ACME", "late")).run::<Invoice>(LETTER).stream();
    while let Some(event) = stream.next().await {
        if let Event::Changed(_) = event.unwrap() {
            assert!(!stream.partial().unwrap().to_string().contains("late"));
        }
    }
    let expected = json!({"vendor": "ACME", "overdue": true, "due": null, "summary": "A reminder"});
    assert_eq!(stream.partial(), Some(&expected));
}

#[tokio::test]
async fn a_streamed_item_comes_only_with_its_places() {
    let text = "ACME is late. Globex is late too.";
    let mock = MockModel::new()
        .answer([reply("ACME", "ACME is late"), reply("Initech", "late too")])
        .answer([reply("ACME", "ACME is late"), reply("Globex", "late too")]);
    let mut items = Agent::new(mock)
        .run::<Vec<Invoice>>(text)
        .stream()
        .items::<Invoice>("");
    let mut seen = Vec::new();
    while let Some(event) = items.next().await {
        match event.unwrap() {
            ItemEvent::Item(invoice) => {
                let quote = &text[items.evidence().spans("/overdue")[0].clone()];
                seen.push(format!("{}: {quote}", invoice.vendor));
            }
            ItemEvent::Reset(_) => {
                seen.push("reset".into());
                items.restart();
            }
            ItemEvent::Done(_) => {}
        }
    }
    assert_eq!(
        seen,
        [
            "ACME: ACME is late",
            "reset",
            "ACME: ACME is late",
            "Globex: late too"
        ]
    );
}

#[tokio::test]
async fn a_decimal_is_read_in_the_same_way_beside_a_cited_value() {
    #[derive(Debug, Deserialize, JsonSchema)]
    struct Bill {
        #[schemars(transform = formwork::quoted)]
        total: Decimal,
        #[schemars(transform = formwork::cited, range(min = 0))]
        tax: Option<Decimal>,
    }
    let text = "Pay 1,250.10, of which 0.10 is tax.";
    let bill = |tax: &str| {
        let reply = json!({"total": "1,250.10", "tax": {"quote": "0.10 is tax", "value": tax}});
        Agent::new(MockModel::new().text(reply.to_string()))
            .response_format(ResponseFormat::Text)
            .max_attempts(1)
            .run::<Bill>(text)
    };
    let answer = bill("0.10").await.unwrap();
    assert_eq!(answer.output.total.to_string(), "1250.10");
    assert_eq!(answer.output.tax.unwrap().to_string(), "0.10");
    assert_eq!(located(&answer, text, "/total"), "1,250.10");
    assert!(bill("-0.10").await.is_err());
}

#[tokio::test]
async fn an_error_names_the_field_that_is_not_in_the_text() {
    let lease = schema(json!({"properties": {"tenant": {"type": "string", "x-source": "quoted"}}}));
    let agent = once(json!({"tenant": "Bo"}));
    let error = agent.run_as(&lease, "Ann rents it.").await.unwrap_err();
    assert_eq!(
        error.to_string(),
        "no valid answer in 1 attempt: tenant: the value is not in the text"
    );
}
