//! Lists the people and places in a text file of any length, with a progress bar.
//!
//! ```sh
//! FORMWORK_MODEL=ollama:MODEL cargo run --example long_document -- novel.txt
//! ```

mod support;
#[path = "support/text.rs"]
#[allow(dead_code)] // Other examples use the rest.
mod text;

use formwork::model::{ModelError, Reply, Request};
use formwork::{Agent, Answer, Chunking, Event, MockModel};
use futures_util::StreamExt;
use indicatif::ProgressBar;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize, JsonSchema)]
struct Index {
    /// Each person and place once
    #[schemars(extend("uniqueItems" = true))]
    names: Vec<Name>,
}

#[derive(Deserialize, JsonSchema)]
struct Name {
    #[schemars(transform = formwork::quoted)]
    name: String,
    kind: Kind,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Person,
    Place,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let document = match std::env::args_os().nth(1) {
        Some(path) => text::read(path.as_ref())?,
        None => travel_diary(),
    };
    let model = support::model_or(MockModel::new().respond(find_known_names))?;
    let agent = Agent::new(model)
        .instructions("List the proper names of people and places in this text.")
        .max_attempts(1);
    let run = agent
        .run::<Index>(&document)
        .chunked(Chunking::Bytes(2000))
        .salvage();

    let bar = ProgressBar::no_length();
    let mut events = run.stream();
    while let Some(event) = events.next().await {
        match event? {
            Event::Progress(progress) => {
                bar.set_length(progress.total as u64);
                bar.set_position(progress.done as u64);
            }
            Event::Done(answer) => {
                bar.finish_and_clear();
                print_index(&answer);
            }
            _ => {}
        }
    }
    Ok(())
}

fn print_index(answer: &Answer<Index>) {
    for (index, Name { name, kind }) in answer.output.names.iter().enumerate() {
        // The name is `quoted`, so it has at least one span.
        let spans = answer.evidence.spans(&format!("/names/{index}/name"));
        let (best, others) = (&spans[0], spans.len() - 1);
        println!("{name} ({kind:?}) at bytes {best:?}, and {others} more places");
    }
    for problem in answer.dropped.iter() {
        eprintln!("left out: {problem}");
    }
}

const KNOWN_NAMES: [(&str, &str); 4] = [
    ("Inês", "person"),
    ("Porto", "place"),
    ("Tomás", "person"),
    ("Évora", "place"),
];

fn travel_diary() -> String {
    let days = (1..=200).map(|day| {
        let (person, place) = if day <= 120 {
            ("Inês", "Porto")
        } else {
            ("Tomás", "Évora")
        };
        format!("Day {day}. It rained, so {person} showed us more of {place}.\n\n")
    });
    days.collect()
}

/// Stands in for a model.
fn find_known_names(request: &Request) -> Result<Reply, ModelError> {
    let part = request.messages[0].text();
    let mut names = Vec::new();
    for (name, kind) in KNOWN_NAMES {
        if part.contains(name) {
            names.push(json!({"name": name, "kind": kind}));
        }
    }
    Ok(Reply::answer(request, json!({"names": names})))
}
