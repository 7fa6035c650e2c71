//! Which form of an optional field serves a small model better under llama.cpp's grammars.
//!
//! This is the measurement of `docs/ollama.md`. The texts and their labels are model-written.

use formwork::Agent;

use super::*;

struct Task {
    /// The fields in order. Those that end in `?` are optional.
    fields: &'static [(&'static str, &'static str)],
    /// Each text, with the optional fields that it states.
    texts: &'static [(&'static str, &'static [&'static str])],
}

#[rustfmt::skip]
const TASKS: [Task; 3] = [
    Task {
        fields: &[("title?", "string"), ("name", "string"), ("email?", "string"), ("phone?", "string"), ("company", "string")],
        texts: &[
            ("Ines Duarte, head of sales at Norvik, ines@norvik.example, 555 0142.", &["title", "email", "phone"]),
            ("Please ring Tom Okafor of Brightwell on 555 0177.", &["phone"]),
            ("Mei Lin is an engineer at Kestrel Labs.", &["title"]),
            ("Write to pavel@orsa.example to reach Pavel Novak at Orsa.", &["email"]),
            ("I met Sara Holm from Tindra yesterday.", &[]),
            ("Lumen's accountant, Omar Said, answers at omar@lumen.example.", &["title", "email"]),
        ],
    },
    Task {
        fields: &[("vendor", "string"), ("order_number?", "string"), ("due_date?", "string"), ("tax?", "number"), ("total", "number")],
        texts: &[
            ("Invoice from Alder Tools for order PO-118. Tax 19.00, total 119.00, due 2027-03-01.", &["order_number", "due_date", "tax"]),
            ("Birch Print bills you 54.50 in all.", &[]),
            ("Cedar Foods: 220.00 including 20.00 of tax.", &["tax"]),
            ("Pay Delta Freight 900.00 by 2027-02-15.", &["due_date"]),
            ("Elm Office, your order A-7731, comes to 76.20.", &["order_number"]),
            ("Fir Cloud charges 48.00 for order 5520, payable by 2027-04-30.", &["order_number", "due_date"]),
        ],
    },
    Task {
        fields: &[("event", "string"), ("room?", "string"), ("speaker?", "string"), ("day", "string"), ("seats?", "integer")],
        texts: &[
            ("Rust Basics is on Monday in room B2, given by Ana Reyes, with 40 seats.", &["room", "speaker", "seats"]),
            ("The budget review is on Friday.", &[]),
            ("On Tuesday Ken Ito gives a talk called Soil Health.", &["speaker"]),
            ("Yoga on Thursday has room for 12 people.", &["seats"]),
            ("The chess club meets on Sunday in the Oak Room.", &["room"]),
            ("Wednesday's first aid course, in Hall 3, has 25 places.", &["room", "seats"]),
        ],
    },
];

fn schema(task: &Task) -> Schema<Value> {
    let (mut properties, mut required) = (json!({}), Vec::new());
    for &(name, json_type) in task.fields {
        if let Some(name) = name.strip_suffix('?') {
            // As for an `Option`, null and absent are the same.
            properties[name] = json!({"type": [json_type, "null"], "default": null});
        } else {
            properties[name] = json!({"type": json_type});
            required.push(name);
        }
    }
    Schema::from_value(json!({"type": "object", "properties": properties, "required": required}))
        .unwrap()
}

/// How many stated values the model misses, and how many that are not stated it invents.
async fn missed_and_invented(dialect: Dialect) -> (usize, usize) {
    let model = Provider::builder(Preset::named("llama.cpp").unwrap(), "any")
        .capabilities(move |can| can.dialect = dialect);
    let agent = Agent::new(model.build().unwrap()).temperature(0.0);
    let (mut missed, mut invented) = (0, 0);
    for task in &TASKS {
        for (text, stated) in task.texts {
            let output = agent.run_as(&schema(task), *text).await.unwrap().output;
            println!("{dialect:?}: {output}");
            for name in task
                .fields
                .iter()
                .filter_map(|(name, _)| name.strip_suffix('?'))
            {
                match (stated.contains(&name), output[name].is_null()) {
                    (true, true) => missed += 1,
                    (false, false) => invented += 1,
                    _ => {}
                }
            }
        }
    }
    println!("{dialect:?}: {missed} missed, {invented} invented");
    (missed, invented)
}

#[tokio::test]
#[ignore = "a measurement, on a llama-server with the 3B model at LLAMA_CPP_BASE_URL"]
async fn optional_makes_fewer_mistakes_than_required_and_nullable() {
    let optional = missed_and_invented(Dialect::LlamaCpp).await;
    let nullable = missed_and_invented(Dialect::OpenAiCompatible).await;
    assert!(optional.0 + optional.1 < nullable.0 + nullable.1);
}
