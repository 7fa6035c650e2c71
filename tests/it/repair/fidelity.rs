//! What `T` holds is what the model said, also where serde would lose some of it without an error.
#![allow(dead_code)] // Many fields are only there to be deserialized.

use std::assert_matches;
use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use bigdecimal::BigDecimal;
use formwork::model::Reply;
use formwork::{Agent, Dialect, ItemEvent, MockModel, Schema, Tool};
use futures_util::StreamExt;
use rust_decimal::Decimal;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use uuid::Uuid;

use super::typed::{problem, value};

macro_rules! derived {
    ($($item:item)*) => { $(#[derive(Debug, PartialEq, Deserialize, JsonSchema)] $item)* };
}

#[track_caller]
fn assert_has(text: String, part: &str) {
    assert!(text.contains(part), "{text}");
}

derived! {
    struct Payment { #[schemars(range(max = 100))] amount: Decimal }
    #[serde(tag = "kind")]
    enum Tagged<T> { It { it: T } }
    struct AsFloat { #[schemars(with = "f64")] amount: Decimal }
}

fn tagged(it: &str) -> String {
    format!(r#"{{"kind": "It", "it": {it}}}"#)
}

#[test]
fn a_decimal_keeps_its_digits() {
    for digits in [
        "12345678901234567.89",
        "1234.10",
        "-0.10",
        "7",
        "79228162514264337593543950335",
    ] {
        for written in [digits.to_owned(), format!("{digits:?}")] {
            assert_eq!(value::<Decimal>(&written).to_string(), digits);
            assert_eq!(
                value::<Option<BigDecimal>>(&written).unwrap().to_string(),
                digits
            );
            let Tagged::It { it } = value::<Tagged<Decimal>>(&tagged(&written));
            assert_eq!(it.to_string(), digits);
        }
    }
    assert_eq!(value::<Decimal>(r#""1,234.50""#).to_string(), "1234.50");
    assert_has(
        problem::<AsFloat>(r#"{"amount": 12345678901234567.89}"#),
        "held exactly",
    );
}

#[test]
fn more_digits_than_a_decimal_type_holds_are_refused() {
    let digits = "0.12345678901234567890123456789012";
    assert_has(
        problem::<Vec<Decimal>>(&format!("[1, {digits}]")),
        "at most 28 digits",
    );
    assert_eq!(
        value::<Vec<BigDecimal>>(&format!("[{digits}]"))[0].to_string(),
        digits
    );
}

#[tokio::test]
async fn a_decimal_meets_its_bounds_however_it_is_written() {
    assert_eq!(
        value::<Payment>(r#"{"amount": "100.00"}"#)
            .amount
            .to_string(),
        "100.00"
    );
    for amount in [
        "5000",
        r#""5000""#,
        "100.00000000000000000001",
        r#""05000""#,
    ] {
        let reply = format!(r#"{{"amount": {amount}}}"#);
        assert_has(problem::<Payment>(&reply), "100");

        let model = MockModel::new()
            .reply(Reply::default().with_tool_call("pay", reply))
            .text("No.");
        let pay = Tool::new("pay", "Pays.", async |_: Payment| Ok("paid"));
        let answer = Agent::new(model)
            .tool(pay)
            .run::<String>("Pay.")
            .await
            .unwrap();
        assert_has(answer.messages[2].text().into(), "amount: found");
    }
}

#[test]
fn a_number_is_rounded_only_for_a_float() {
    let pi = "3.14159265358979323846";
    assert_eq!(
        value::<Tagged<f64>>(&tagged(pi)),
        Tagged::It {
            it: std::f64::consts::PI
        }
    );
    assert_has(problem::<Tagged<f32>>(&tagged("1e39")), "it: found 1e39");
    assert_has(
        problem::<Tagged<Value>>(&tagged("[89014103211118510721]")),
        "it[0]: found",
    );
    let raw = value::<Vec<Box<serde_json::value::RawValue>>>("[{a: 89014103211118510721}]");
    assert_eq!(raw[0].get(), r#"{"a":89014103211118510721}"#);
}

#[tokio::test]
async fn a_streamed_item_keeps_its_digits() {
    let numbers = [100_000_000_000_000_000_001_u128, 2];
    let run = Agent::new(MockModel::new().answer(numbers)).run::<Vec<u128>>("Count.");
    let events: Vec<_> = run
        .stream()
        .items::<u128>("")
        .map(Result::unwrap)
        .collect()
        .await;
    let [
        ItemEvent::Item(first),
        ItemEvent::Item(second),
        ItemEvent::Done(answer),
    ] = &events[..]
    else {
        panic!("{events:?}");
    };
    assert_eq!([*first, *second], numbers);
    assert_eq!(answer.output, numbers);
}

derived! {
    #[serde(try_from = "String")]
    struct Iban(String);
    struct Address { street: String, city: String, line2: Option<String>, iban: Option<Iban> }
    struct Customer { name: String, note: Option<String>, #[serde(flatten)] address: Option<Address> }
    #[serde(untagged)]
    enum Transfer { Sepa { iban: Iban, amount: u32 }, Cheque { amount: u32 } }
    #[serde(untagged)]
    enum Host { Ip(IpAddr), Name(String) }
    #[serde(untagged)]
    enum BriefFirst { Brief { id: u32 }, Full { id: u32, refund: Option<u32> } }
    #[serde(untagged)]
    enum FullFirst { Full { id: u32, refund: u32 }, Brief { id: u32 } }
    #[serde(untagged)]
    enum BySize { Small { #[schemars(range(max = 10))] n: u32 }, Big { n: u32 } }
    #[serde(untagged)]
    enum Width { Narrow(u8), Wide(u32), Float(f64) }
    struct Point { x: i32, y: i32 }
    #[serde(untagged)]
    enum PointOrList { Point(Point), List(Vec<i32>) }
    #[serde(tag = "by")]
    enum Method { Bank { iban: Iban }, Cash }
    struct Order { id: u32, #[serde(flatten)] method: Option<Method> }
}

impl TryFrom<String> for Iban {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.starts_with("DE") {
            Ok(Self(text))
        } else {
            Err("the IBAN's country is unknown")
        }
    }
}

#[test]
fn a_flattened_option_is_none_only_if_none_of_it_is_given() {
    assert_eq!(
        value::<Customer>(r#"{"name": "A", "note": "x", "line2": null}"#).address,
        None
    );
    let whole = r#"{"name": "A", "note": "x", "street": "Elm", "city": "Oslo"}"#;
    assert_eq!(value::<Customer>(whole).address.unwrap().city, "Oslo");
    for (part, expected) in [
        (
            r#""street": "Elm""#,
            r#"street: this key belongs with "city""#,
        ),
        (
            r#""city": "Oslo""#,
            r#"city: this key belongs with "street""#,
        ),
        (r#""line2": "Flat 2""#, "line2: this key belongs"),
        (
            r#""street": "Elm", "city": "Oslo", "iban": "XX1""#,
            "country is unknown",
        ),
    ] {
        let customer = format!(r#"{{"name": "A", "note": "x", {part}}}"#);
        assert_has(problem::<Customer>(&customer), expected);
        let list = format!(r#"[{whole}, {{"name": "B"}}, {customer}]"#);
        assert_has(problem::<Vec<Customer>>(&list), "[2]");
        assert!(
            Schema::<Tagged<Vec<Customer>>>::of()
                .parse(&tagged(&list))
                .is_err(),
            "{list}"
        );
    }
    assert_eq!(value::<Order>(r#"{"id": 1}"#).method, None);
    assert_has(
        problem::<Order>(r#"{"id": 1, "by": "Bank", "iban": "XX1"}"#),
        "country is unknown",
    );
    assert!(
        Schema::<Order>::of()
            .parse(r#"{"id": 1, "by": "Bank"}"#)
            .is_err()
    );
}

#[test]
fn a_refused_variant_does_not_fall_to_one_that_holds_less() {
    let (good, bad) = (
        r#"{"iban": "DE1", "amount": 5}"#,
        r#"{"iban": "XX1", "amount": 5}"#,
    );
    assert_matches!(value(good), Transfer::Sepa { .. });
    assert_eq!(
        value::<Transfer>(r#"{"amount": 5}"#),
        Transfer::Cheque { amount: 5 }
    );
    assert_eq!(problem::<Transfer>(bad), "the IBAN's country is unknown");
    assert_has(
        problem::<Tagged<Vec<Transfer>>>(&tagged(&format!("[{good}, {bad}]"))),
        "it[1]: the IBAN's",
    );
    assert_has(
        problem::<FullFirst>(r#"{"id": 1, "refund": 4294967296}"#),
        "expected u32",
    );
    assert_has(
        problem::<FullFirst>(r#"{"id": 1, "refund": "some"}"#),
        "refund: found",
    );
    assert_eq!(
        value::<FullFirst>(r#"{"id": 1, "Refund": "5"}"#),
        FullFirst::Full { id: 1, refund: 5 }
    );
}

#[test]
fn each_item_is_checked_for_the_keys_that_its_variant_drops() {
    derived! {
        #[serde(untagged)]
        enum Count { Small { n: u8 }, Big { n: u32, note: String } }
        struct BriefRow { id: u32 }
        struct FullRow { id: u32, refund: Option<u32> }
        #[serde(untagged)]
        enum Table { Brief { rows: Vec<BriefRow> }, Full { rows: Vec<FullRow> } }
    }
    let big = r#"{"n": 300, "note": "a"}"#;
    assert_eq!(value::<Vec<Count>>(&format!("[{big}, {big}]")).len(), 2);
    assert_has(
        problem::<Vec<Count>>(&format!(r#"[{big}, {{"n": 1, "note": "b"}}]"#)),
        "earlier variant",
    );

    let mut rows = vec![json!({"id": 1, "refund": null}); 100];
    assert_matches!(
        value(&json!({"rows": rows}).to_string()),
        Table::Brief { .. }
    );
    rows.push(json!({"id": 1, "refund": 5}));
    assert_has(
        problem::<Table>(&json!({"rows": rows}).to_string()),
        "earlier variant",
    );
}

#[test]
fn a_value_is_not_lost_because_its_own_type_is_untagged() {
    derived! {
        #[serde(untagged)]
        enum Zip { Digits(u32), Letters(String) }
        struct Address { zip: Zip, city: String }
        struct Phone { number: String }
        struct Customer {
            #[serde(flatten)] address: Option<Address>,
            #[serde(flatten)] phone: Option<Phone>,
        }
        #[serde(untagged)]
        enum Stop { Depot { zip: Zip, dock: u8 }, Brief { id: u8 }, Full { id: u8, zip: Zip } }
    }
    for zip in ["5", r#""N1""#] {
        assert_has(problem::<Customer>(&format!(r#"{{"zip": {zip}}}"#)), "city");
        let whole: Customer = value(&format!(r#"{{"zip": {zip}, "city": "Oslo"}}"#));
        assert!(whole.address.is_some());
        assert_has(
            problem::<Stop>(&format!(r#"{{"id": 1, "zip": {zip}}}"#)),
            "earlier variant",
        );
    }
}

#[test]
fn a_variant_is_not_taken_against_its_rule_after_another_was_refused() {
    derived! {
        #[serde(untagged)]
        enum Size { Byte(u8), Small(#[schemars(range(max = 500))] u32), Large(u64) }
    }
    assert_eq!(value::<Size>("300"), Size::Small(300));
    assert_has(problem::<Size>("600"), "earlier variant");
}

#[test]
fn a_comment_in_a_lowered_map_or_tuple_may_stand_for_data() {
    derived! { struct Stock { counts: BTreeMap<String, u8>, pair: (u8, u8) } }
    let reply = |in_map: &str, in_tuple: &str| {
        format!(
            r#"{{"counts": [{{"key": "a", "value": 1 {in_map}}}],
                "pair": {{"item_1": 1, "item_2": 2 {in_tuple}}}}}"#
        )
    };
    assert_eq!(value::<Stock>(&reply("", "")).pair, (1, 2));
    assert_has(problem::<Stock>(&reply("/* 40 more */", "")), "comment");
    assert!(
        Schema::<Stock>::of()
            .parse(&reply("", "/* etc */"))
            .is_err()
    );
}

#[test]
fn a_variant_that_holds_it_all_may_follow_a_refused_one() {
    assert_eq!(
        value::<Host>(r#""localhost""#),
        Host::Name("localhost".into())
    );
    assert_eq!(
        value::<Vec<Width>>("[1, 300, 3.0]"),
        [Width::Narrow(1), Width::Wide(300), Width::Float(3.0)]
    );
}

#[tokio::test]
async fn a_type_that_no_reply_could_fill_is_the_programmers_to_mend() {
    derived! {
        struct Hidden { #[schemars(skip)] secret: bool }
    }
    assert_eq!(
        value::<BriefFirst>(r#"{"id": 1, "refund": null}"#),
        BriefFirst::Brief { id: 1 }
    );
    assert_has(problem::<BySize>(r#"{"n": 50}"#), "earlier variant");
    assert_has(problem::<PointOrList>("[1, 2]"), "earlier variant");
    assert_has(problem::<Hidden>("{}"), "add `#[serde(default)]`");
    assert_has(
        problem::<Tagged<u128>>(&tagged("1")),
        "use a 64-bit integer",
    );
    assert_has(
        problem::<Tagged<BTreeMap<u32, u8>>>(&tagged(r#"{"1": 1}"#)),
        "`String` keys",
    );

    let model = MockModel::new().answer(json!({"id": 1, "refund": 5}));
    let error = Agent::new(model)
        .run::<BriefFirst>("Go.")
        .await
        .unwrap_err();
    assert_eq!(error.code(), "CONFIG");
    assert_has(error.to_string(), "put the variant with more fields first");
}

#[test]
fn a_field_that_the_schema_does_not_show_is_never_set() {
    derived! {
        struct Claim {
            #[serde(alias = "sum")] #[schemars(range(max = 100))] amount: Option<u32>,
            #[serde(default)] #[schemars(skip)] approved: bool,
        }
        struct OpenClaim {
            id: u32,
            #[serde(default)] #[schemars(skip)] approved: bool,
            #[serde(flatten)] rest: BTreeMap<String, Value>,
        }
    }
    assert!(!value::<Claim>(r#"{"amount": 1, "approved": true}"#).approved);
    assert_has(
        problem::<Claim>(r#"{"sum": 5000}"#),
        "sum: this key is not allowed",
    );
    let approved = r#"{"id": 1, "approved": true}"#;
    assert_has(
        problem::<OpenClaim>(approved),
        r#"the field "approved", which cannot be set"#,
    );
    assert_has(
        problem::<Tagged<Vec<OpenClaim>>>(&tagged(&format!("[{approved}]"))),
        "cannot be set",
    );
    assert_eq!(
        value::<OpenClaim>(r#"{"id": 1, "other": true}"#).rest["other"],
        true
    );
}

#[test]
fn two_spellings_of_one_key_are_not_merged() {
    let id = "67e55044-10b1-426f-9247-bb680e5fe0c8";
    let twice = format!(r#"{{"{id}": 1, "{}": 2}}"#, id.to_uppercase());
    assert_has(problem::<BTreeMap<Uuid, u8>>(&twice), "are the same key");
    assert_has(
        problem::<Tagged<BTreeMap<Uuid, u8>>>(&tagged(&twice)),
        "are the same key",
    );
    assert_has(
        problem::<BTreeMap<IpAddr, u8>>(r#"{"::1": 1, "0::1": 2}"#),
        "are the same key",
    );
    assert_has(
        problem::<BTreeMap<url::Url, u8>>(r#"{"https://a.com": 1, "https://A.com/": 2}"#),
        "like one key",
    );
    assert_eq!(value::<BTreeMap<String, u8>>(&twice).len(), 2);
    assert_has(
        problem::<Value>(r#"{"$serde_json::private::RawValue": "42"}"#),
        "no key may begin",
    );
}

#[test]
fn two_spellings_of_one_key_are_not_merged_in_tagged_or_flattened_types() {
    derived! {
        struct Flattened<M> { name: String, #[serde(flatten)] rest: M }
    }
    type Days = BTreeMap<chrono::NaiveDate, u8>;
    type Rates = BTreeMap<Decimal, u8>;
    type Texts = BTreeMap<String, u8>;
    let days = r#""2024-01-02": 1, "2024-1-2": 2"#;
    let rates = r#""1.1": 1, "1.10": 2"#;
    let in_tagged = |members| tagged(&format!("{{{members}}}"));
    let in_flattened = |members| format!(r#"{{"name": "A", {members}}}"#);

    assert_has(problem::<Tagged<Days>>(&in_tagged(days)), "in one way");
    assert_has(
        problem::<Flattened<Days>>(&in_flattened(days)),
        "in one way",
    );
    assert_has(problem::<Tagged<Rates>>(&in_tagged(rates)), "the same key");
    assert_has(
        problem::<Flattened<Rates>>(&in_flattened(rates)),
        "the same key",
    );
    for members in [days, rates] {
        let Tagged::It { it } = value::<Tagged<Texts>>(&in_tagged(members));
        assert_eq!(it.len(), 2);
        assert_eq!(
            value::<Flattened<Texts>>(&in_flattened(members)).rest.len(),
            2
        );
    }
    let distinct = in_flattened(r#""2024-01-02": 1, "2024-11-12": 2"#);
    assert_eq!(value::<Flattened<Days>>(&distinct).rest.len(), 2);
}

#[test]
fn two_spellings_of_one_item_do_not_shrink_a_set() {
    let id = "67e55044-10b1-426f-9247-bb680e5fe0c8";
    let twice = json!([id, id.to_uppercase()]).to_string();
    assert_has(problem::<BTreeSet<Uuid>>(&twice), "in any spelling");
    assert_has(
        problem::<Tagged<BTreeSet<Uuid>>>(&tagged(&twice)),
        "it: found a list of 2",
    );
    assert_has(
        problem::<BTreeSet<IpAddr>>(r#"["10.0.0.1", "::1", "0::1"]"#),
        "in any spelling",
    );
    assert_eq!(value::<Vec<Uuid>>(&twice).len(), 2);
    assert_eq!(value::<BTreeSet<String>>(&twice).len(), 2);
}

fn double_option<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Option<String>>, D::Error> {
    Option::deserialize(from).map(Some)
}

derived! {
    struct Patch {
        #[serde(default, deserialize_with = "double_option", skip_serializing_if = "Option::is_none")]
        nickname: Option<Option<String>>,
        note: Option<String>,
    }
}

#[tokio::test]
async fn absent_is_not_null_where_a_vendor_wants_every_field() {
    let strict = || {
        MockModel::new().with_capabilities(|capabilities| {
            capabilities.native_schema = true;
            capabilities.dialect = Dialect::OpenAi;
        })
    };
    let wire = Schema::<Patch>::of().lowered(Dialect::OpenAi);
    assert_eq!(
        wire.as_value()["properties"]["note"]["type"],
        json!(["string", "null"])
    );
    let vendor = jsonschema::validator_for(wire.as_value()).unwrap();
    for (meant, expected) in [
        (json!({}), None),
        (json!({"nickname": null}), Some(None)),
        (json!({"nickname": "Al"}), Some(Some("Al".to_owned()))),
    ] {
        let answer = Agent::new(strict().answer(&meant))
            .run::<Patch>("Go.")
            .await
            .unwrap();
        assert!(
            vendor.is_valid(&serde_json::from_str(&answer.text).unwrap()),
            "{}",
            answer.text
        );
        assert_eq!(answer.output.nickname, expected);
        assert_eq!(value::<Patch>(&answer.text).nickname, expected);
    }
    let unenforced = strict().text(r#"{"nickname": null, "note": null}"#);
    assert_eq!(
        Agent::new(unenforced)
            .run::<Patch>("Go.")
            .await
            .unwrap()
            .output
            .nickname,
        None
    );

    let schema =
        Schema::from_value(json!({"properties": {"to": {"type": ["string", "null"]}}})).unwrap();
    for meant in [json!({}), json!({"to": null})] {
        assert_eq!(
            Agent::new(strict().answer(&meant))
                .run_as(&schema, "Go.")
                .await
                .unwrap()
                .output,
            meant
        );
    }
}

#[test]
fn formats_are_those_of_the_type() {
    assert_eq!(value::<jiff::Span>(r#""PT1H30S""#).get_seconds(), 30);
    assert_eq!(
        value::<jiff::SignedDuration>(r#""-PT0.5S""#).as_millis(),
        -500
    );
    assert_eq!(
        value::<url::Url>(r#""https://de.wikipedia.org/wiki/Köln""#).path(),
        "/wiki/K%C3%B6ln"
    );
    assert_has(
        problem::<url::Url>(r#""https://a.com/ or https://b.com""#),
        "absolute URI",
    );
    assert_has(
        problem::<jiff::civil::DateTime>(r#""2027-03-01T09:30:00+02:00""#),
        "no Z or offset",
    );
    for written in [r#""2027-03-01T09:30:00Z""#, r#""2027-03-01T09:30""#] {
        assert_has(
            problem::<chrono::NaiveDateTime>(written),
            "YYYY-MM-DDTHH:MM:SS",
        );
    }
    for format in ["idn-email", "idn-hostname"] {
        super::refuses(
            &json!({"type": "string", "format": format}),
            &[r#""no such thing""#],
        );
    }
}

#[test]
fn a_correction_says_what_to_do() {
    derived! {
        #[serde(untagged)]
        enum Account { Iban(Iban), Number(u64) }
    }
    assert_eq!(
        problem::<Account>(r#""XX1""#),
        "the IBAN's country is unknown"
    );

    let mut codes: Vec<_> = (0..1500).map(|number| format!("code-{number}")).collect();
    codes.push("Reykjavik".into());
    let problems = super::schema(json!({"enum": codes}))
        .parse(r#""Reykjavík""#)
        .unwrap_err();
    assert_has(problems.to_string(), r#"expected one of "Reykjavik", "#);
}

#[tokio::test]
async fn a_schema_that_nothing_fits_costs_no_call() {
    derived! {
        enum Team {}
        struct Ticket { team: Team }
    }
    let model = MockModel::new();
    let error = Agent::new(model.clone())
        .run::<Ticket>("Go.")
        .await
        .unwrap_err();
    assert_eq!(error.code(), "CONFIG");
    assert!(model.requests().is_empty());

    let no_teams = Schema::<Point>::of().refine(|json| json["properties"]["x"]["enum"] = json!([]));
    assert_eq!(no_teams.unwrap_err().pointer, "/properties/x");
}

#[test]
fn a_key_of_another_variant_is_not_dropped() {
    derived! {
        #[serde(tag = "action")]
        enum Action { Refund { amount: u8 }, RefundAll }
    }
    assert_eq!(
        value::<Order>(r#"{"id": 1, "by": "cash"}"#).method,
        Some(Method::Cash)
    );
    assert_has(
        problem::<Order>(r#"{"id": 1, "by": "Cheque"}"#),
        r#"expected one of "Bank", "Cash""#,
    );
    assert_has(
        problem::<Action>(r#"{"action": "RefundAll", "amount": 5}"#),
        "amount: this key is not allowed",
    );
    assert_eq!(
        value::<Action>(r#"{"action": "RefundAll", "why": "late"}"#),
        Action::RefundAll
    );
}

#[test]
fn a_bound_on_a_newtype_holds() {
    derived! {
        struct Money(Decimal);
        struct Code(String);
        struct Line {
            #[schemars(range(max = 100))] price: Money,
            #[schemars(length(max = 2))] code: Option<Code>,
            #[serde(default)] #[schemars(inner(range(min = 1)))] fees: Vec<Money>,
            free: Option<Money>,
        }
    }
    assert_eq!(
        value::<Vec<Line>>(r#"[{"price": 99.50, "code": null, "free": 500}]"#)[0]
            .price
            .0
            .to_string(),
        "99.50"
    );
    assert_has(
        problem::<Vec<Line>>(r#"[{"price": "500"}]"#),
        "[0].price: found 500, expected at most 100",
    );
    assert_has(
        problem::<Line>(r#"{"price": 1, "code": "abc"}"#),
        "at most 2 characters",
    );
    assert_has(
        problem::<Line>(r#"{"price": 1, "fees": [0]}"#),
        "at least 1",
    );
}

#[test]
fn data_does_not_move_to_another_place() {
    derived! {
        struct Envelope { data: Option<Point>, x: i32 }
    }
    assert_has(
        problem::<Envelope>(r#"{"data": {"x": 7}}"#),
        "data.y: missing",
    );
    let pairs = r#"[{"Key": "a", "Value": "b"}]"#;
    assert_has(problem::<BTreeMap<String, String>>(pairs), "found a list");
}

#[test]
fn keys_and_items_that_a_type_parses_are_judged_as_it_reads_them() {
    derived! {
        #[serde(untagged)]
        enum Cell { Amount(Decimal), Text(String) }
        struct Share { #[schemars(extend("exclusiveMaximum" = 1))] of: f32 }
    }
    type Days = BTreeMap<chrono::NaiveDate, u8>;
    assert_eq!(
        value::<Days>(r#"{"2024-01-02": 1, "2024-11-12": 2}"#).len(),
        2
    );
    assert_has(
        problem::<Days>(r#"{"2024-01-02": 1, "2024-1-2": 2}"#),
        "in one way",
    );
    assert_has(problem::<Days>(r#"{"24-01-02": 1}"#), "four-digit year");
    let instants = r#"{"2024-01-01T01:00:00+01:00": 1, "2024-01-01T00:00:00Z": 2}"#;
    assert_has(
        problem::<BTreeMap<jiff::Timestamp, u8>>(instants),
        "one offset",
    );
    assert_has(
        problem::<BTreeMap<Decimal, u8>>(r#"{"1.0": 1, "1.00": 2}"#),
        "are the same key",
    );

    let set = value::<BTreeSet<u128>>("[100000000000000000001, 100000000000000000002]");
    assert_eq!(set.len(), 2);
    assert_has(
        problem::<Cell>(r#""0.12345678901234567890123456789012""#),
        "28 digits",
    );
    assert_has(problem::<Cell>(r#""007""#), "earlier variant");
    assert_has(problem::<Share>(r#"{"of": 0.999999999}"#), "still in range");
}
