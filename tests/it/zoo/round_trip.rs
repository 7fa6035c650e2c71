//! Every exhibit in every dialect: what is sent, and what comes back.

use formwork::model::{Format, Reply, Request};
use formwork::{Agent, Dialect, MockModel, Repair, RepairKind, ResponseFormat};
use serde_json::{Value, json};

use super::dialects::violations;
use super::encode::{Encoder, is_wrapped};
use super::exhibit::Exhibit;
use super::generate::samples;
use super::{ENFORCED, all_dialects, assert_none, model_of, model_writing, zoo};
use crate::grows;

/// One value of an exhibit, in both of its forms.
struct Case {
    dialect: Dialect,
    natural: Value,
    lowered: Value,
    /// The `T` that serde makes of the natural value.
    expected: Value,
    label: String,
}

fn cases(
    exhibit: &Exhibit,
    dialects: impl IntoIterator<Item = Dialect>,
    count: usize,
) -> Vec<Case> {
    let naturals = samples(exhibit, count);
    let mut cases = Vec::new();
    for dialect in dialects {
        let wire = exhibit.schema.lowered(dialect);
        let validator = jsonschema::validator_for(wire.as_value()).unwrap();
        let is_wrapped = is_wrapped(exhibit.schema.source(), wire.as_value());
        let mut encoder = Encoder::new(wire.as_value(), is_wrapped);
        for natural in naturals.iter().cloned() {
            let label = format!("{} in {dialect:?}: {natural}", exhibit.name);
            let lowered = encoder
                .encode(&natural)
                .unwrap_or_else(|| panic!("{label} has no place in {wire}"));
            assert!(
                validator.is_valid(&lowered),
                "{label} as {lowered} does not fit {wire}"
            );
            cases.push(Case {
                dialect,
                expected: exhibit.schema.by_serde(&natural).unwrap(),
                label: format!("{label} as {lowered}"),
                natural,
                lowered,
            });
        }
    }
    cases
}

fn one_shot(model: MockModel, format: ResponseFormat) -> Agent {
    Agent::new(model).response_format(format).max_attempts(1)
}

#[test]
fn lowered_schemas_obey_their_dialect() {
    let mut faults = Vec::new();
    for exhibit in zoo() {
        for dialect in ENFORCED {
            let wire = exhibit.schema.lowered(dialect);
            let label = format!("{} in {dialect:?}", exhibit.name);
            if !wire.is_strict() {
                faults.push(format!("{label}: not strict"));
            }
            for violation in violations(wire.as_value(), dialect) {
                faults.push(format!("{label}: {violation}"));
            }
        }
    }
    assert_none(faults);
}

#[test]
fn the_checker_refuses_a_schema_that_was_not_lowered() {
    let natural =
        json!({"type": "object", "properties": {"tags": {"type": "array", "uniqueItems": true}}});
    for dialect in ENFORCED {
        let found = violations(&natural, dialect).join("\n");
        assert!(found.contains("unknown keyword"), "{dialect:?}: {found}");
    }
}

#[tokio::test]
async fn lowered_answers_lift_back_with_no_repair() {
    let mut faults = Vec::new();
    for exhibit in zoo() {
        for case in cases(&exhibit, all_dialects(), 16) {
            for format in [ResponseFormat::Provider, ResponseFormat::Tool] {
                let model = model_writing(case.dialect, &case.lowered);
                let outcome = exhibit.schema.run(one_shot(model.clone(), format)).await;
                if outcome != Ok((case.expected.clone(), Vec::new())) {
                    faults.push(format!("{} gave {outcome:?} under {format:?}", case.label));
                }
                let request = model.requests().remove(0);
                let sent = match &request.response_format {
                    Some(Format::Schema { schema, .. }) => schema,
                    _ => &request.tools[0].parameters,
                };
                assert_eq!(
                    sent.as_value(),
                    exhibit.schema.lowered(case.dialect).as_value()
                );
            }
        }
    }
    assert_none(faults);
}

#[tokio::test]
async fn lowered_arguments_reach_a_tool_lifted() {
    let mut faults = Vec::new();
    for exhibit in zoo() {
        for case in cases(&exhibit, all_dialects(), 6) {
            let model = model_of(case.dialect)
                .reply(Reply::default().with_tool_call("echo", case.lowered.to_string()))
                .text("Done.");
            let answer = Agent::new(model)
                .tool(exhibit.echo.clone())
                .run::<String>("Go.")
                .await
                .unwrap();
            let result = answer.messages[2].text();
            if serde_json::from_str(result).ok() != Some(json!([case.expected])) {
                faults.push(format!("{} gave {result}", case.label));
            }
        }
    }
    assert_none(faults);
}

#[tokio::test]
async fn the_mock_answers_in_the_form_that_a_vendor_would_enforce() {
    let mut faults = Vec::new();
    for exhibit in zoo() {
        for case in cases(&exhibit, all_dialects(), 8) {
            if could_be_lowered(&case.natural) {
                continue;
            }
            let wire = exhibit.schema.lowered(case.dialect);
            let agent = one_shot(
                model_of(case.dialect).answer(&case.natural),
                ResponseFormat::Provider,
            );
            let outcome = exhibit.schema.run(agent).await;
            let mut request = Request::default();
            request.response_format = Some(Format::Schema {
                name: "answer".into(),
                schema: wire.clone(),
            });
            let written = Reply::answer(&request, &case.natural).turn.text;
            let is_enforceable =
                jsonschema::is_valid(wire.as_value(), &serde_json::from_str(&written).unwrap());
            let label = format!("{} was written as {written}", case.label);
            if !is_enforceable {
                faults.push(format!("{label}, which does not fit {wire}"));
            }
            if outcome != Ok((case.expected, Vec::new())) {
                faults.push(format!("{label}, and gave {outcome:?}"));
            }
        }
    }
    assert_none(faults);
}

/// Where a reply fits both forms, the one that was sent wins.
fn could_be_lowered(natural: &Value) -> bool {
    let text = natural.to_string();
    text.contains(r#"{"json_text":""#) || text.contains(r#""map_entries":["#)
}

#[tokio::test]
async fn natural_answers_are_accepted_too() {
    let mut faults = Vec::new();
    for exhibit in zoo() {
        for natural in samples(&exhibit, 10) {
            if could_be_lowered(&natural) {
                continue;
            }
            let expected = Ok((exhibit.schema.by_serde(&natural).unwrap(), Vec::new()));
            for dialect in all_dialects() {
                let agent = one_shot(model_writing(dialect, &natural), ResponseFormat::Provider);
                let outcome = exhibit.schema.run(agent).await;
                if outcome != expected {
                    faults.push(format!(
                        "{} in {dialect:?}: {natural} gave {outcome:?}",
                        exhibit.name
                    ));
                }
            }
        }
    }
    assert_none(faults);
}

#[test]
fn parse_reads_replies_to_the_response_format() {
    let mut faults = Vec::new();
    for exhibit in zoo() {
        let asked = exhibit.schema.response_format();
        assert_eq!(
            asked["json_schema"]["schema"],
            *exhibit.schema.lowered(Dialect::OpenAi).as_value()
        );
        for case in cases(&exhibit, [Dialect::OpenAi], 16) {
            match exhibit.schema.parse(&case.lowered.to_string()) {
                Ok((value, repairs)) if value == case.expected && are_only_lifting(&repairs) => {}
                outcome => faults.push(format!("{} gave {outcome:?}", case.label)),
            }
        }
    }
    assert_none(faults);
}

fn are_only_lifting(repairs: &[Repair]) -> bool {
    let mut kinds = repairs.iter().map(|repair| repair.kind);
    kinds.all(|kind| matches!(kind, RepairKind::Lifted | RepairKind::NullAsAbsent))
}

/// Whether the values are equal, but for members that were absent and had to be written as null.
pub fn is_same_but_for_added_nulls(natural: &Value, lifted: &Value) -> bool {
    match (natural, lifted) {
        (Value::Array(natural), Value::Array(lifted)) => {
            natural.len() == lifted.len()
                && natural
                    .iter()
                    .zip(lifted)
                    .all(|(a, b)| is_same_but_for_added_nulls(a, b))
        }
        (Value::Object(natural), Value::Object(lifted)) => {
            natural.keys().all(|key| lifted.contains_key(key))
                && lifted.iter().all(|(key, member)| {
                    is_same_but_for_added_nulls(natural.get(key).unwrap_or(&Value::Null), member)
                })
        }
        _ => natural == lifted,
    }
}

#[tokio::test]
async fn partial_values_grow_into_the_natural_value() {
    let mut faults = Vec::new();
    for exhibit in zoo() {
        let formats = [ResponseFormat::Provider, ResponseFormat::Tool]
            .into_iter()
            .cycle();
        for (case, format) in cases(&exhibit, all_dialects(), 9).into_iter().zip(formats) {
            // A preview takes this key inside JSON text for the lowered form. Only the check tries
            // both.
            if case.lowered.to_string().contains(r#"\"map_entries\":["#) {
                continue;
            }
            let agent = one_shot(model_writing(case.dialect, &case.lowered), format);
            let partials = exhibit.schema.partials(agent).await;
            let ends_right = partials.last().is_some_and(|last| {
                is_same_but_for_added_nulls(&case.natural, last)
                    && exhibit.schema.by_serde(last) == Some(case.expected)
            });
            if !ends_right {
                let last = json!(partials.last());
                faults.push(format!("{} ended on {last}", case.label));
            }
            if !partials.is_sorted_by(grows) {
                faults.push(format!("{} took something back", case.label));
            }
        }
    }
    assert_none(faults);
}
