use serde_json::{Value, json};

use super::{keeps, list, mends, object, refuses};

fn any() -> Value {
    json!({})
}

#[test]
fn slips_of_syntax_are_mended() {
    let replies = [
        r#"{"a": [1, true, null,], "b": "x",}"#,
        r#"{, "a": [1, true, null],, "b": "x"}"#,
        "{\"a\": [1\ntrue\nnull] \"b\": \"x\"}",
        "{b: 'x'\n a: [1, True, None]}",
        "{\"b\": \"x\" \"a\": [+1, TRUE, NULL]}",
        "{`a`: [1, true, null], ‘b’: “x”}",
        "\u{feff}{\u{200b}\"a\"\u{a0}:\u{3000}[1, true, null], \"b\": \"x\"\u{2060}}",
        "｛\"a\"：［1，true，null］，＂b＂：\"x\"｝",
        r#"{{"a": [1, true, null], "b": "x"}}"#,
        r#"{"a": [1, true, null], "b": "x", "a": [1.0, true, null]}"#,
    ];
    mends(&any(), &replies, json!({"a": [1, true, null], "b": "x"}));
    mends(
        &any(),
        &[r#"{{"a": {{"b": 1}}, "c": {"d": 2}}}"#],
        json!({"a": {"b": 1}, "c": {"d": 2}}),
    );
    mends(
        &any(),
        &[r#"[{"a": 1} {"a": 2}[3]]"#],
        json!([{"a": 1}, {"a": 2}, [3]]),
    );
    mends(
        &any(),
        &["[.5, 5., -.25, 1_000, +1e2]"],
        json!([
            0.5,
            5.0,
            -0.25,
            1000,
            "1e2".parse::<serde_json::Value>().unwrap()
        ]),
    );
    mends(
        &any(),
        &["{1: 'a', größe: 2, $ref: 3, a-b: 4}"],
        json!({"1": "a", "größe": 2, "$ref": 3, "a-b": 4}),
    );
}

#[test]
fn syntax_with_two_readings_is_refused() {
    let replies = [
        "[1,, 2]",
        r#"{"city": "Oslo," "n": 5}"#,
        "[1e-999]",
        "[, 1]",
        "[1 000]",
        r#"["a" "b"]"#,
        "[007]",
        "[1,000]",
        r#"{"a": 1,234}"#,
        "[1e999]",
        "[1/2]",
        "[1.2.3]",
        "[-]",
        "[NaN]",
        "[undefined]",
        "[none]",
        r#"{"a": yes}"#,
        r#"{"a": 5 kg}"#,
        r#"{"a"}"#,
        r#"{"a": }"#,
        r#"{"a": [1}"#,
        r#"{"a": 1]"#,
        r#"{{"a": 1}"#,
        "[1, 2, …]",
        "[1, 2, // ... 40 more\n]",
        "[1 /* the rest of the rows */]",
        "[1 /* open",
        "[1, // 48 more\n]",
        "[\n// TODO\n]",
        "{a: 1,\n// other fields\n}",
        r#"{"a": 1, "b": {"c": 1, "c": 2}}"#,
        r#"{"a": 9007199254740993, "a": 9007199254740992}"#,
    ];
    refuses(&any(), &replies);
}

#[test]
fn strings_keep_their_contents() {
    let cases = [
        ("\"one\r\n\ttwo\"", "one\r\n\ttwo"),
        (r#"'say "hi", {ok} // no'"#, r#"say "hi", {ok} // no"#),
        (r"'it\'s'", "it's"),
        ("'it's the dogs' turn'", "it's the dogs' turn"),
        (r#""a "big" day""#, r#"a "big" day"#),
        (r#""say "hi"""#, r#"say "hi""#),
        (r#"""Stop" she said""#, r#""Stop" she said"#),
        (r#""a 27" screen""#, r#"a 27" screen"#),
        (
            r#""pick "a", "b" or "c" now""#,
            r#"pick "a", "b" or "c" now"#,
        ),
        (
            r#""f("x") and g["y"] differ""#,
            r#"f("x") and g["y"] differ"#,
        ),
        ("\"他说\"好\"，就走了\"", "他说\"好\"，就走了"),
        ("“she said “go”, then left”", "she said “go”, then left"),
        (r#""C:\Users\docs\users""#, r"C:\Users\docs\users"),
        (r#""^\d+\.\d+$""#, r"^\d+\.\d+$"),
        (r#""[a-z]+\.txt""#, r"[a-z]+\.txt"),
        (r#""snake\_case""#, "snake_case"),
        ("'a\u{a0}b，\u{200b}True'", "a\u{a0}b，\u{200b}True"),
    ];
    for (written, text) in cases {
        mends(
            &any(),
            &[
                &format!(r#"{{"a": {written}, "b": "z"}}"#),
                &format!("{{\"b\": \"z\", \"a\": {written}\n}}"),
            ],
            json!({"a": text, "b": "z"}),
        );
    }
}

#[test]
fn strings_with_two_readings_are_refused() {
    let strings = [
        r#""lost, "c": "x""#,
        r#""say "hi""#,
        r#""a" + "b""#,
        r#""a "+"b""#,
        r#""a" or "b""#,
        r#""12" or "14""#,
        r#""say ""hi"" now""#,
        r#""""text""""#,
        r#""{"k": 1}""#,
        r#""x "} y""#,
        r#""C:\new\dir""#,
        r#""\frac{1}{2} \cdot x""#,
        r#""\\d \w""#,
        r#""costs \$5""#,
        r#""\x41""#,
        r#""\U0001F600""#,
        r#""\\bf{a\_b}""#,
        "\"Pipe 2\" #forty steel\",\n\"c\": 1",
        r#""да"/"нет""#,
        r#""是"/"否""#,
        r#""Yes."/"No.""#,
        r#""50%"/"60%""#,
        "\"Pipe 2\"\n# Notes on steel\",\n\"c\": 1",
        r#""\u00e""#,
        r#""\ud83d alone""#,
    ];
    let replies = strings.map(|string| format!(r#"{{"a": {string}, "b": "z"}}"#));
    refuses(&any(), &replies.each_ref().map(String::as_str));
    refuses(&any(), &[r#"{"a": "\sqrt2", "b": "\frac12"}"#]);
    refuses(
        &list("string"),
        &[
            r#"["say "a", "b" now"]"#,
            r#"["use "]" to close"]"#,
            "['a, 'b']",
            "[\"甲\"、\"乙\"]",
        ],
    );
}

#[test]
fn integers_stay_exact() {
    let id = object(json!({"id": "integer"}));
    keeps(
        &id,
        &[
            r#"{"id": 18446744073709551615}"#,
            r#"{"id": -9223372036854775808}"#,
            r#"{"id": 3.0}"#,
        ],
    );
    mends(
        &id,
        &[
            r#"{"id": "9007199254740993"}"#,
            r#"{"id": 9007199254740993.0}"#,
        ],
        json!({"id": 9007199254740993u64}),
    );
    refuses(&id, &[r#"{"id": 1.0000000000000000001}"#]);
    let past_u64 = [
        r#"{"id": 18446744073709551617}"#,
        r#"{"id": 123456789012345678901234567890123456789012345}"#,
    ];
    let has_arbitrary_precision = serde_json::Number::from_u128(u128::MAX).is_some();
    if has_arbitrary_precision {
        keeps(&id, &past_u64);
    } else {
        refuses(&id, &past_u64);
    }
    refuses(
        &json!({"type": "integer", "format": "uint32"}),
        &["4294967296"],
    );
    refuses(
        &json!({"type": "integer", "format": "int64"}),
        &["-9223372036854775809", "9223372036854775808"],
    );
}

#[test]
fn a_comment_is_dropped_only_where_nothing_can_be_missing() {
    let pet =
        object(json!({"kind": "string", "toys?": list("string"), "tags?": {"type": "object"}}));
    let commented =
        "{/* first */ kind: 'cat', // it's one\n toys: [], # why\n tags: {} /* ... more */}";
    mends(
        &pet,
        &[commented],
        json!({"kind": "cat", "toys": [], "tags": {}}),
    );
    mends(
        &list(object(json!({"n": "integer"}))),
        &["[{n: '1' /* one */}]"],
        json!([{"n": 1}]),
    );
    refuses(
        &pet,
        &[
            "{kind: 'cat' /* a tabby */}",
            "{Kind: 'cat', toys: null, tags: {} /* see above */}",
            "{kind: 'cat', toys: ['a', 'b' // 38 further items\n], tags: {}}",
            "{kind: 'cat', toys: [], tags: {a: 1 /* 省略 */}}",
            "{kind: 'cat', toys: [], tags: {}, other: [{/* as before */}]}",
            "{result: {kind: 'cat'} /* and a dog */}",
        ],
    );
}

#[test]
fn a_comment_after_a_string_is_refused_if_it_may_be_part_of_the_string() {
    let part = object(json!({"name": "string", "count": "integer"}));
    let reply = |comment: &str| format!("{{\"name\": \"Pipe 2\" #{comment}\n\"count\": 1}}");
    mends(
        &part,
        &[&reply("forty")],
        json!({"name": "Pipe 2", "count": 1}),
    );
    refuses(
        &part,
        &[
            &reply(r#"forty steel","#),
            &reply(r#"forty by 3" steel","#),
            &reply(&format!(r#"forty {} steel","#, "x".repeat(500))),
        ],
    );
}

#[test]
fn a_value_keeps_the_digits_of_its_numbers() {
    let (number, long) = (json!({"type": "number"}), "0.16666666666666666667");
    let keeps_every_digit = long.parse::<serde_json::Number>().unwrap().to_string() == long;
    let too_long = ["89014103211118510721", "12345678901234567.89"];
    if keeps_every_digit {
        keeps(&any(), &too_long);
        keeps(&number, &[long]);
        return;
    }
    refuses(&any(), &too_long);
    refuses(&number, &too_long);
    refuses(&any(), &[long]);
    keeps(
        &number,
        &[long, "1e22", "0.30000000000000004", "100000000000000000000"],
    );
    refuses(
        &json!({"type": "number", "format": "float"}),
        &["1e39", "1e-50"],
    );
}
