//! Schemas past vendors' limits, and of hostile size.

use formwork::{Agent, Dialect, Schema, Tool};
use serde_json::{Map, Value, json};

use super::model_of;
use super::schemas::record;

/// Schemas under the names `n0`, `n1` and so on.
fn named(count: usize, schema: impl Fn(usize) -> Value) -> Map<String, Value> {
    (0..count)
        .map(|number| (format!("n{number}"), schema(number)))
        .collect()
}

fn optional_fields(count: usize) -> Value {
    json!({"type": "object", "properties": named(count, |_| json!({"type": "boolean"}))})
}

fn nullable_fields(count: usize) -> Value {
    record(named(count, |_| json!({"type": ["string", "null"]})).into())
}

/// An enum of `count` strings, each `width` digits long.
fn choices(count: usize, width: usize) -> Value {
    let values: Vec<_> = (0..count).map(|n| format!("{n:0width$}")).collect();
    record(json!({"pick": {"enum": values}}))
}

fn is_strict(schema: Value, dialect: Dialect) -> bool {
    let schema = Schema::from_value(schema).unwrap();
    schema.lowered(dialect).is_strict()
}

#[test]
fn openai_enforces_up_to_5000_properties() {
    assert!(is_strict(optional_fields(5000), Dialect::OpenAi));
    assert!(!is_strict(optional_fields(5001), Dialect::OpenAi));
}

#[test]
fn openai_enforces_up_to_1000_enum_values() {
    assert!(is_strict(choices(1000, 4), Dialect::OpenAi));
    assert!(!is_strict(choices(1001, 4), Dialect::OpenAi));
}

#[test]
fn openai_enforces_up_to_250_long_values_in_one_enum() {
    assert!(is_strict(choices(250, 70), Dialect::OpenAi));
    assert!(!is_strict(choices(251, 70), Dialect::OpenAi));
}

#[test]
fn openai_enforces_up_to_120_000_characters() {
    assert!(is_strict(choices(100, 1100), Dialect::OpenAi));
    assert!(!is_strict(choices(100, 1201), Dialect::OpenAi));
}

#[test]
fn anthropic_enforces_up_to_24_optional_properties() {
    assert!(is_strict(optional_fields(24), Dialect::Anthropic));
    assert!(!is_strict(optional_fields(25), Dialect::Anthropic));
}

#[test]
fn anthropic_enforces_up_to_16_unions() {
    assert!(is_strict(nullable_fields(16), Dialect::Anthropic));
    assert!(!is_strict(nullable_fields(17), Dialect::Anthropic));
}

#[tokio::test]
async fn an_unenforced_schema_is_still_checked() {
    let schema = Schema::from_value(choices(1001, 4)).unwrap();
    assert_eq!(schema.response_format()["json_schema"]["strict"], false);
    let model = model_of(Dialect::OpenAi)
        .answer(json!({"pick": "none"}))
        .answer(json!({"pick": "1000"}));
    let answer = Agent::new(model).run_as(&schema, "Go.").await.unwrap();
    assert_eq!(answer.output, json!({"pick": "1000"}));
    assert_eq!(answer.attempts, 2);
}

/// Which tools are sent as strict, when the answer and each tool have so many optional fields.
async fn strict_tools(answer_fields: usize, tool_fields: &[usize]) -> Vec<bool> {
    let model = model_of(Dialect::Anthropic).answer(json!({}));
    let mut agent = Agent::new(model.clone());
    for (number, &count) in tool_fields.iter().enumerate() {
        let name = format!("tool{number}");
        let parameters = optional_fields(count);
        let tool = Tool::from_schema(name, "A tool.", parameters, async |_: Value| Ok(0));
        agent = agent.tool(tool);
    }
    let schema = Schema::from_value(optional_fields(answer_fields)).unwrap();
    agent.run_as(&schema, "Go.").await.unwrap();

    let request = model.requests().remove(0);
    let tools = request.tools.iter();
    tools.map(|tool| tool.parameters.is_strict()).collect()
}

#[tokio::test]
async fn anthropic_sums_optional_properties_over_a_request() {
    let strict = strict_tools(10, &[10, 10, 4, 1]).await;
    assert_eq!(strict, [true, false, true, false]);
}

#[tokio::test]
async fn anthropic_enforces_up_to_20_schemas_in_a_request() {
    let strict = strict_tools(1, &[1; 21]).await;
    assert_eq!(strict[..19], [true; 19]);
    assert_eq!(strict[19..], [false; 2]);
}

/// A reference to one of the [`named`] definitions.
fn to(number: usize) -> Value {
    json!({"$ref": format!("#/$defs/n{number}")})
}

/// Definitions that each lead to the next, and end in a string.
fn chain(length: usize, link: impl Fn(Value) -> Value) -> Value {
    let mut definitions = named(length, |number| link(to(number + 1)));
    definitions.insert(format!("n{length}"), json!({"type": "string"}));
    json!({"$ref": "#/$defs/n0", "$defs": definitions})
}

/// On a 2 MB stack, whatever is sent is at most `factor` times the size of the source.
fn assert_stays_small(source: Value, factor: usize) {
    let thread = std::thread::Builder::new().stack_size(2 << 20);
    let checking = thread.spawn(move || {
        let most = 1000 + factor * source.to_string().len();
        let schema = Schema::from_value(source).unwrap();
        let size = schema.prompt().len();
        assert!(size <= most, "{size} bytes in the prompt, over {most}");
        // One dialect with recursion, one without, and the one that stands in past a limit.
        for dialect in [Dialect::OpenAi, Dialect::Gemini, Dialect::Plain] {
            let size = schema.lowered(dialect).to_string().len();
            assert!(size <= most, "{size} bytes in {dialect:?}, over {most}");
        }
    });
    checking.unwrap().join().unwrap();
}

#[test]
fn a_chain_of_references_stays_small() {
    assert_stays_small(chain(60, |next| next), 0);
}

#[test]
fn a_chain_of_objects_stays_small() {
    assert_stays_small(chain(2000, |next| record(json!({"next": next}))), 2);
}

#[test]
fn a_chain_of_unions_stays_small() {
    let source = chain(30, |next| json!({"anyOf": [{"type": "integer"}, next]}));
    assert_stays_small(source, 2);
}

#[test]
fn shared_references_are_not_expanded() {
    let source = chain(60, |next| record(json!({"left": next, "right": next})));
    assert_stays_small(source, 10);
}

#[test]
fn long_text_is_not_repeated_at_each_use() {
    let long = "x".repeat(10_000);
    for shared in [
        json!({"enum": [long]}),
        json!({"type": "string", "default": long}),
        json!({"type": "string", "not": {"const": long}}),
        record(json!({&long: {"type": "string"}})),
        record(json!({"name": {"$ref": "#/$defs/n1", "description": long}})),
    ] {
        let mut source = record(named(200, |_| to(0)).into());
        source["$defs"] = json!({"n0": shared, "n1": {"type": "string"}});
        assert_stays_small(source, 3);
    }
}

#[test]
fn unions_inside_all_of_do_not_multiply_without_end() {
    let mut unions = Vec::new();
    for number in 0..40 {
        unions.push(json!({"anyOf": [
            {"properties": {format!("a{number}"): {"type": "integer"}}},
            {"properties": {format!("b{number}"): {"type": "integer"}}},
        ]}));
    }
    assert_stays_small(json!({"type": "object", "allOf": unions}), 20);
}

#[test]
fn a_cycle_of_aliases_ends() {
    assert_stays_small(json!({"$ref": "#"}), 0);
    let definitions = named(50, |number| to((number + 1) % 50));
    assert_stays_small(json!({"$ref": "#/$defs/n0", "$defs": definitions}), 0);
}
