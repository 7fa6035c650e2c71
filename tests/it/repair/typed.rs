//! Where the schema and serde could disagree.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::net::IpAddr;

use formwork::{RepairKind, Schema};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub fn value<T: DeserializeOwned + JsonSchema + 'static>(reply: &str) -> T {
    Schema::<T>::of().parse(reply).unwrap().value
}

pub fn problem<T: DeserializeOwned + JsonSchema + Debug + 'static>(reply: &str) -> String {
    Schema::<T>::of().parse(reply).unwrap_err().to_string()
}

#[test]
fn what_the_type_refuses_is_a_problem_with_a_path() {
    assert_eq!(
        problem::<BTreeMap<String, Vec<u32>>>(r#"{"a": [1, 4294967296]}"#),
        "a[1]: invalid value: integer `4294967296`, expected u32"
    );
    assert_eq!(
        problem::<Vec<IpAddr>>(r#"["::1", "localhost"]"#),
        "[1]: invalid IP address syntax"
    );
    assert!(problem::<Vec<f32>>("[1e39]").starts_with("[0]: found 1e39"));
    assert_eq!(
        problem::<BTreeMap<u8, bool>>(r#"{"300": true}"#),
        "300: this key is out of range or of the wrong type"
    );
}

#[test]
fn numbers_reach_the_type_exactly() {
    assert_eq!(value::<Vec<u32>>("[3.0, 1e3, \"7\"]"), [3, 1000, 7]);
    assert_eq!(
        value::<u128>("340282366920938463463374607431768211455"),
        u128::MAX
    );
    assert_eq!(
        value::<i128>("-170141183460469231731687303715884105728"),
        i128::MIN
    );
    assert_eq!(
        value::<(u64, f64)>("[18446744073709551615, 0.1]"),
        (u64::MAX, 0.1)
    );
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Guest {
    name: String,
    #[serde(alias = "contact")]
    email: Option<String>,
    #[serde(default)]
    nights: u8,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(tag = "kind")]
enum Visit {
    Stay(Guest),
}

#[test]
fn a_key_that_the_type_drops_is_reported() {
    let direct = Schema::<Guest>::of()
        .parse(r#"{"name": "A", "email": null, "nights": 1, "pet": "cat"}"#)
        .unwrap()
        .repairs;
    let buffered = Schema::<Visit>::of()
        .parse(r#"{"kind": "Stay", "name": "A", "email": null, "nights": 1, "pet": "cat"}"#)
        .unwrap()
        .repairs;
    for repairs in [direct, buffered] {
        assert_eq!(repairs.len(), 1);
        assert_eq!(repairs[0].kind, RepairKind::ExtraKey);
        assert_eq!(repairs[0].path.to_string(), "pet");
    }
    assert_eq!(
        problem::<Guest>(r#"{"name": "A", "emial": "a@example.com"}"#),
        r#"emial: there is no such key; did you mean "email"?"#
    );
}

#[test]
fn an_undeclared_key_may_be_meant_for_an_absent_field() {
    let expected = Guest {
        name: "A".into(),
        email: Some("a@example.com".into()),
        nights: 0,
    };
    assert_eq!(
        value::<Guest>(r#"{"name": "A", "Email": "a@example.com", "nights": null}"#),
        expected
    );
    for key in ["stay", "contact"] {
        assert_eq!(
            problem::<Guest>(&format!(r#"{{"name": "A", "{key}": 5}}"#)),
            format!(
                r#"{key}: this key is not allowed; the allowed keys are "name", "email", "nights""#
            )
        );
    }
}

#[test]
fn a_type_with_an_invalid_schema_says_so() {
    #[derive(Debug, Deserialize, JsonSchema)]
    struct Code(
        #[schemars(regex(pattern = "("))]
        #[allow(dead_code)]
        String,
    );
    assert!(problem::<Code>(r#""a""#).starts_with("invalid schema at #/pattern"));
}
