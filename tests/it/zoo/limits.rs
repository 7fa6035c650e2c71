//! Schemas past vendors' limits, and of hostile size.

use formwork::{Agent, Dialect, Schema, Tool};
use serde_json::{Map, Value, json};

use super::model_of;
use super::schemas::record;

fn named(count: usize, schema: impl Fn(usize) -> Value) -> Map<String, Value> {
    (0..count)
        .map(|number| (format!("n{number}"), schema(number)))
        .collect()
}

fn optional_fields(count: usize) -> Value {
    json!({"type": "object", "properties": named(count, |_| json!({"type": "boolean"}))})
}

fn choices(count: usize, width: usize) -> Value {
    record(
        json!({"pick": {"enum": (0..count).map(|number| format!("{number:0width$}")).collect::<Vec<_>>()}}),
    )
}

#[test]
fn a_schema_is_enforced_up_to_the_limit_and_no_further() {
    let unions = |count| record(named(count, |_| json!({"type": ["string", "null"]})).into());
    for (dialect, within, past) in [
        (
            Dialect::OpenAi,
            optional_fields(5000),
            optional_fields(5001),
        ),
        (Dialect::OpenAi, choices(1000, 4), choices(1001, 4)),
        (Dialect::OpenAi, choices(250, 70), choices(251, 70)),
        (Dialect::OpenAi, choices(100, 1100), choices(100, 1201)),
        (Dialect::Anthropic, optional_fields(24), optional_fields(25)),
        (Dialect::Anthropic, unions(16), unions(17)),
    ] {
        let is_strict = |schema| {
            Schema::from_value(schema)
                .unwrap()
                .lowered(dialect)
                .is_strict()
        };
        assert_eq!(
            (is_strict(within), is_strict(past)),
            (true, false),
            "{dialect:?}"
        );
    }
}

#[tokio::test]
async fn an_unenforced_schema_is_still_checked() {
    let schema = Schema::from_value(choices(1001, 4)).unwrap();
    assert_eq!(schema.response_format()["json_schema"]["strict"], false);
    let model = model_of(Dialect::OpenAi)
        .answer(json!({"pick": "none"}))
        .answer(json!({"pick": "1000"}));
    let answer = Agent::new(model).run_as(&schema, "Go.").await.unwrap();
    assert_eq!(
        (answer.output, answer.attempts),
        (json!({"pick": "1000"}), 2)
    );
}

/// Which tools are strict, beside an answer, when each has so many optional fields.
async fn strict_tools(answer: usize, tools: &[usize]) -> Vec<bool> {
    let model = model_of(Dialect::Anthropic).answer(json!({}));
    let agent =
        tools
            .iter()
            .enumerate()
            .fold(Agent::new(model.clone()), |agent, (number, &count)| {
                agent.tool(Tool::from_schema(
                    format!("tool{number}"),
                    "A tool.",
                    optional_fields(count),
                    async |_: Value| Ok(0),
                ))
            });
    agent
        .run_as(&Schema::from_value(optional_fields(answer)).unwrap(), "Go.")
        .await
        .unwrap();
    model.requests()[0]
        .tools
        .iter()
        .map(|tool| tool.parameters.is_strict())
        .collect()
}

#[tokio::test]
async fn anthropics_limits_are_summed_over_a_request() {
    assert_eq!(
        strict_tools(10, &[10, 10, 4, 1]).await,
        [true, false, true, false]
    );
    assert_eq!(
        strict_tools(1, &[1; 21]).await,
        [[true; 19].as_slice(), &[false; 2]].concat()
    );
}

fn to(number: usize) -> Value {
    json!({"$ref": format!("#/$defs/n{number}")})
}

/// Definitions that each lead to the next, and end in a string.
fn chain(length: usize, link: impl Fn(Value) -> Value) -> Value {
    let definition = |number| {
        if number < length {
            link(to(number + 1))
        } else {
            json!({"type": "string"})
        }
    };
    json!({"$ref": "#/$defs/n0", "$defs": named(length + 1, definition)})
}

/// On a 2 MB stack, whatever is sent is at most `factor` times the size of the source.
fn assert_stays_small(source: Value, factor: usize) {
    let check = move || {
        let most = 1000 + factor * source.to_string().len();
        let schema = Schema::from_value(source).unwrap();
        assert!(
            schema.prompt().len() <= most,
            "the prompt is over {most} bytes"
        );
        // One dialect with recursion, one without, and the one that stands in past a limit.
        for dialect in [Dialect::OpenAi, Dialect::Gemini, Dialect::Plain] {
            let size = schema.lowered(dialect).to_string().len();
            assert!(size <= most, "{size} bytes in {dialect:?}, over {most}");
        }
    };
    std::thread::Builder::new()
        .stack_size(2 << 20)
        .spawn(check)
        .unwrap()
        .join()
        .unwrap();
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
    assert_stays_small(
        chain(30, |next| json!({"anyOf": [{"type": "integer"}, next]})),
        2,
    );
}

#[test]
fn shared_references_are_not_expanded() {
    assert_stays_small(
        chain(60, |next| record(json!({"left": next, "right": next}))),
        10,
    );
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
    let union = |number| {
        let branch = |side| json!({"properties": {format!("{side}{number}"): {"type": "integer"}}});
        json!({"anyOf": [branch("a"), branch("b")]})
    };
    assert_stays_small(
        json!({"type": "object", "allOf": (0..40).map(union).collect::<Vec<_>>()}),
        20,
    );
}

#[test]
fn a_cycle_of_aliases_ends() {
    assert_stays_small(json!({"$ref": "#"}), 0);
    assert_stays_small(
        json!({"$ref": "#/$defs/n0", "$defs": named(50, |number| to((number + 1) % 50))}),
        0,
    );
}
