use serde_json::{Value, json};

use super::{keeps, list, mends, object, refuses};

fn pet() -> Value {
    let mut pet = object(json!({"kind": "string", "legs": "integer"}));
    pet["title"] = "pet".into();
    pet
}

#[test]
fn the_answer_is_found_among_other_text() {
    let around = [
        ("```json\n", "\n```"),
        ("```", "```"),
        ("~~~json\n", "\n~~~"),
        ("````json\r\n", ""),
        ("Here it is: `", "`."),
        ("Sure, it's this:\n", " Isn't that \"neat\"?"),
        ("The record for \"Tom\": ", ""),
        (
            "Per [3] and [4, 5], see {name} and [the guide](https://example.com).\n",
            "\n[3] A book.\n- [ ] feed it",
        ),
        ("Blocks open with { and lists with [ in JSON.\n", ""),
        ("Use \"{\" to begin.\n", ""),
        ("On the interval [0, 1) we get: ", ""),
        ("", "\nThe final } matters."),
        (
            "```js\nfunction f(a) { return {b: a[0]}; }\n```\n```json\n",
            "\n```",
        ),
        ("```css\np {\n  color: red;\n}\n```\n", ""),
        (
            "The form is {\"kind\": <kind>, \"legs\": <count>}, so: ",
            "",
        ),
        ("The form is {\"kind\": string, \"legs\": number}, so: ", ""),
        (
            "Settings were {\"debug\": true}.\n",
            " Also {\"elapsed\": 3}",
        ),
        ("First try: {\"kind\": \"cat\"}. With legs: ", ""),
        ("<result>", "</result>"),
        ("", "\nSee ticket [#12]"),
        ("<THINKING>{\"kind\": \"ant\", \"legs\": 6}</THINKING>", ""),
        ("[THINK]{\"kind\": \"ant\", \"legs\": 6}[/THINK]", ""),
        ("Perhaps {\"kind\": \"ant\", \"legs\": 6}</think>", ""),
        (
            "<think>{\"kind\": \"a</think>",
            "<think>That will do.</think>",
        ),
        (
            "<|channel>thought\n{\"kind\": \"ant\", \"legs\": 6}\n<channel|>",
            "",
        ),
        (
            "analysisNot {\"kind\": \"ant\", \"legs\": 6}.assistantfinal",
            "",
        ),
        (
            "{\"tool_calls\": [{\"name\": \"pet\", \"arguments\": ",
            "}]}",
        ),
        ("<|python_tag|>", "<|eom_id|>"),
        (
            "<|channel|>analysis<|message|>{\"kind\": \"ant\", \"legs\": 6}<|end|><|channel|>final<|message|>",
            "",
        ),
        ("", "}\n]"),
        ("", "\nAgain: {'legs': 4, 'kind': 'cat'}"),
        (
            "<tool_call>{\"name\": \"pet\", \"arguments\": ",
            "}</tool_call>",
        ),
        ("[TOOL_CALLS][{\"name\": \"pet\", \"parameters\": ", "}]"),
        (
            "{\"id\": \"1\", \"type\": \"function\", \"function\": {\"name\": \"pet\", \"arguments\": ",
            "}}",
        ),
        ("<function=pet>", "</function>"),
    ];
    let replies =
        around.map(|(before, after)| format!(r#"{before}{{"kind": "cat", "legs": 4}}{after}"#));
    mends(
        &pet(),
        &replies.each_ref().map(String::as_str),
        json!({"kind": "cat", "legs": 4}),
    );
}

#[test]
fn encoded_answers_are_decoded() {
    let replies = [
        r#""{\"kind\": \"cat\", \"legs\": 4}""#,
        "```json\n\"{\\\"kind\\\": \\\"cat\\\", \\\"legs\\\": 4}\"\n```",
        r#"{\"kind\": \"cat\", \"legs\": 4}"#,
        r#"{"name": "pet", "arguments": "{\"kind\": \"cat\", \"legs\": 4}"}"#,
        r#""\"{\\\"kind\\\": \\\"cat\\\", \\\"legs\\\": 4}\"""#,
    ];
    mends(&pet(), &replies, json!({"kind": "cat", "legs": 4}));
}

#[test]
fn a_reply_with_no_single_answer_is_refused() {
    let replies = [
        "",
        "I would rather not.",
        r#"<think>{"kind": "cat", "legs": 4}"#,
        r#"<think>{"kind": "cat", "legs": 4}</think> I cannot tell."#,
        r#"{"kind": "cat", "legs": 4}</think>"#,
        r#"{"kind": "cat", "legs": 4} or {"kind": "hen", "legs": "2"}"#,
        r#"[{"kind": "cat", "legs": 4}, {"kind": "hen", "legs": 2}]"#,
        r#"{"kind": "cat", "legs": 4} or rather {"kind": "hen", "le"#,
        r#"{"kind": "cat", "legs": 4} or rather {"kind": hen, "legs": 2}"#,
        r#"Example: {"kind": "cat", "legs": 4}. Yours: {"kind": "eel", "legs": "none"}"#,
        r#"{"kind": "cat", "legs": 4}, "tail": true}"#,
        r#"{"kind": "cat", "legs": 4}, tail: true}"#,
        "{kind: 'cat', legs: 4}\n tail: true}",
        r#"Example: {"kind": "cat", "legs": 4}. Yours: {"result": {"Kind": "eel", "Legs": null}}"#,
        r#"Example: {"kind": "cat", "legs": 4}. Yours: {"kind": "eel", "legs": ...}"#,
        r#"{"kind": "eel", "legs": null} {"kind": "cat", "legs": 4}"#,
        r#"{"kind": "cat", "legs": 4} <think>No, wait"#,
        r#"{"kind": "cat", "legs": 4}<think>or {"kind": "ant", "legs": 6}</think>"#,
        r#"I cannot return {"kind": "cat", "legs": 4} because it is a dog."#,
        r#"It would be: {"kind": "cat", "legs": 4} if there were one."#,
        "The format is\nas follows: {\"kind\": \"cat\", \"legs\": 4}",
        "{\"kind\": \"cat\", \"legs\": 4}\n{\"error\": \"no pet\"}",
        "{error}\n{\"kind\": \"cat\", \"legs\": 4}",
        "{\"kind\": \"cat\", \"legs\": 4}\nActually {\"legs\": null}",
        "<example>\nLike so:\n{\"kind\": \"cat\", \"legs\": 4}\n</example>",
        "<wrong>\n```json\n{\"kind\": \"cat\", \"legs\": 4}\n```",
        r#"The letter says </think> {"kind": "cat", "legs": 4} and no more."#,
        r#"<invoke name="pet"><parameter name="young">{"kind": "cat", "legs": 4}</parameter></invoke>"#,
        r#"{"kind": "cat", "legs": 4} is what I would say of a cat."#,
        r#"{"kind": "cat", "legs": 4}, {"tail": true}"#,
        "<!--\n{\"kind\": \"cat\", \"legs\": 4}\n-->",
        r#"<think mode="deep">{"kind": "cat", "legs": 4}</think>"#,
        "```thinking\n{\"kind\": \"cat\", \"legs\": 4}\n```",
    ];
    refuses(&pet(), &replies);
}

#[test]
fn a_call_of_another_tool_is_no_answer() {
    let mut titled = pet();
    titled["title"] = "add_pet".into();
    refuses(
        &titled,
        &[r#"{"name": "remove_pet", "arguments": {"kind": "cat", "legs": 4}}"#],
    );
    let spelt = [
        "<function=NAME>{}</function>",
        "[TOOL_CALLS]NAME[ARGS]{}",
        "NAME({})",
        "<|tool_call_begin|>functions.NAME:0<|tool_call_argument_begin|>{}<|tool_call_end|>",
        "<｜tool▁call▁begin｜>function<｜tool▁sep｜>NAME\n```json\n{}\n```",
        "<|channel|>commentary to=functions.NAME <|constrain|>json<|message|>{}",
        "<|tool_call>call:NAME{}<tool_call|>",
        "<tool name=\"NAME\">\n{}\n</tool>",
        ">>>NAME\n{}",
        "NAME(\n{}\n)",
        r#"{"tool_calls": [{"type": "function", "function": {"name": "NAME", "arguments": {}}}]}"#,
    ];
    for call in spelt.map(|call| call.replace("{}", "{kind: 'cat', legs: 4}")) {
        mends(
            &titled,
            &[&call.replace("NAME", "add_pet")],
            json!({"kind": "cat", "legs": 4}),
        );
        refuses(&titled, &[&call.replace("NAME", "remove_pet")]);
    }
    let mut contact = object(json!({"name": "string"}));
    contact["title"] = "Contact".into();
    let look = r#"{"name": "look", "arguments": {"word": "x"}}"#;
    refuses(
        &contact,
        &[
            look,
            r#"<tool_call>{"name": "look"}</tool_call>"#,
            r#"[TOOL_CALLS][{"name": "look"}]"#,
            r#"{"type": "function", "name": "look"}"#,
        ],
    );
    let problems = super::schema(contact)
        .parse(&format!("<tool_call>{look}</tool_call>"))
        .unwrap_err();
    assert!(problems.to_string().starts_with(
        r#"found a call of "look" written as text, which is not run; make a real tool call"#
    ));
    keeps(
        &object(json!({"name": "string", "arguments": "object"})),
        &[r#"{"name": "run", "arguments": {"name": "x", "arguments": {}}}"#],
    );
}

#[test]
fn a_schema_without_a_title_takes_only_a_call_of_the_default_name() {
    let untitled = object(json!({"legs": "integer"}));
    for call in [
        r#"{"name": "NAME", "arguments": {"legs": 4}}"#,
        r#"<function=NAME>{"legs": 4}</function>"#,
    ] {
        refuses(&untitled, &[&call.replace("NAME", "remove_pet")]);
        mends(
            &untitled,
            &[&call.replace("NAME", "structured_response")],
            json!({"legs": 4}),
        );
    }
}

#[test]
fn a_value_inside_a_broken_one_is_never_the_answer() {
    let tree = object(json!({"label": "string", "child?": {"$ref": "#"}}));
    let replies = [
        r#"{"child": {"label": "leaf"}"#,
        r#"{"child": {"label": "leaf"}}"#,
        r#"{"label": NaN, "child": {"label": "leaf"}}"#,
        r#"{"label": root, "child": {"label": "leaf"}"#,
        r#"{..., "child": {"label": "leaf"}}"#,
        r#"{"note": oops, "s": "}", "child": {"label": "leaf"}}"#,
        r#""label": "root", "child": {"label": "leaf"}}"#,
        "{my label: 'root', child: {label: 'leaf'}",
        "'label': 'root', 'child': {'label': 'leaf'}}",
        r#"[{"label": "leaf"}"#,
        r#"[{"label": "leaf"}, ...]"#,
    ];
    refuses(&tree, &replies);
    refuses(
        &list("integer"),
        &[
            "[[1, 2, 3], [4",
            "[1, NaN, [2, 3, 4]]",
            "[1, 2], 3]",
            "[\n1,\noops,\n[2, 3, 4]",
        ],
    );
}

#[test]
fn citations_are_not_lists() {
    mends(
        &list("integer"),
        &["The primes are: [2, 3].", "Result:\n[2, 3]"],
        json!([2, 3]),
    );
    mends(
        &list("string"),
        &[
            "Source: [1]\n[\"a\"]",
            "[\"a\"]\n[1] A book.\n- [ ] read it",
        ],
        json!(["a"]),
    );
    mends(
        &list("string"),
        &["Nothing matched: []", "```\n[]\n```"],
        json!([]),
    );
    refuses(
        &list("integer"),
        &[
            "As [1] says, there are none.",
            "Per [1], they are: [5, 6, 7]",
            "- [ ] count them",
            "Sources [1, 2, 3] do not say.",
            "[1] A book.",
        ],
    );
    refuses(
        &list("string"),
        &[
            "I cannot say. Source: [1]",
            r#"[]string{"nuts"}"#,
            r#"["a"] * 3"#,
            r#"["a"].concat(rest)"#,
            r#"["a"] ..."#,
            "nuts:\n  - a\npets:\n  []",
            "[“a\", \"b”]",
            "- name: Olaf\n- name: Ida\n  pets: []",
            "[\"nuts\"]\nNo, there are none, so []",
            r#"I looked at row["name"] in vain."#,
        ],
    );
    refuses(
        &object(json!({"note?": "string"})),
        &["I cannot fill in {} for you."],
    );
}

#[test]
fn lines_make_a_list_only_when_none_is_missing() {
    let (cat, hen) = (
        r#"{"kind": "cat", "legs": 4}"#,
        r#"{"kind": "hen", "legs": 2}"#,
    );
    let both = json!([{"kind": "cat", "legs": 4}, {"kind": "hen", "legs": 2}]);
    mends(
        &list(pet()),
        &[
            &format!("{cat}\r\n{hen}"),
            &format!("```jsonl\n{cat}{hen}\n```"),
            &format!("Both:\n{cat}, {hen}."),
        ],
        both,
    );
    let replies = [
        format!("{cat}\n{hen}\n..."),
        format!("{cat},\n{hen},"),
        format!("{cat}\n{hen}\n(and 40 more)"),
        format!("{cat}\n{hen}\n以下略"),
        format!("{cat}\nusw."),
        format!("{cat}\n{{\"kind\": \"eel\"}}"),
        format!("{cat}\n{{\"kind\": eel}}\n{hen}"),
        format!("{{\"kind\": \"eel\"}} and {cat}"),
        format!("Either {cat} or {hen}"),
        format!("{cat}\n{cat}"),
    ];
    refuses(&list(pet()), &replies.each_ref().map(String::as_str));
}

#[test]
fn a_lone_label_or_number_is_read() {
    let mood = json!({"enum": ["calm", "cross", "none"]});
    mends(
        &mood,
        &[
            "calm",
            "Calm.",
            "**calm**",
            "'calm'",
            "`calm`",
            "<answer>calm</answer>",
            "<think>cross?</think>\ncalm",
            r#"["calm"]"#,
        ],
        json!("calm"),
    );
    mends(&mood, &["None", "none"], json!("none"));
    refuses(
        &mood,
        &[
            "not calm",
            "<not>calm</not>",
            "calm, cross",
            "calm?",
            "calmer",
            "<a>calm</a><a>cross</a>",
            "```\ncalm\n```\n```\ncross\n```",
        ],
    );
    mends(
        &json!({"type": "integer"}),
        &[
            "12.",
            "```\n12\n```",
            "It is:\n```json\n12\n```",
            "\"12\"",
            r#"{"value": 12}"#,
            "The answer is 12.",
            "I counted. <answer>12</answer>",
            "12<|im_end|>",
        ],
        json!(12),
    );
    refuses(
        &json!({"type": "integer"}),
        &[
            "12 or 13",
            "<answer>12</answer> No, 13.",
            "<confidence>9</confidence>",
            "Error: 404",
            r#"{"error_code": 404}"#,
            "It prints:\n```\n7\n```\nbut should print 8.",
            "<total>12</total><sure>9</sure>",
            "about 12",
            "12 kg",
            "12,5",
            "1 2",
        ],
    );
    mends(
        &json!({"type": "boolean"}),
        &["True", "yes", "TRUE."],
        json!(true),
    );
    mends(
        &json!({"type": "string", "format": "date"}),
        &["2027-03-01"],
        json!("2027-03-01"),
    );
    mends(
        &json!({"type": "string", "pattern": "^[A-Z.]+$"}),
        &["U.S.A."],
        json!("U.S.A."),
    );
    refuses(&json!({"enum": ["None", "Some", null]}), &["None"]);
    refuses(&json!({"type": "string"}), &["Sorry, I cannot."]);
    keeps(
        &json!({"type": "string"}),
        &[r#""a </think> [1] {\"b\": 2} ```""#],
    );
}
