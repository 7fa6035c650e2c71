//! The prompt and the answers that contenders work on.

use formwork::model::Message;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub const MODEL: &str = "canned";
pub const API_KEY: &str = "unused";
pub const PROMPT: &str = "Extract the record from this message.\n\nDear all, here is last month's paperwork. \
    Please check the \"total\" against the order, and write to Ada Lovelace if anything is amiss.";

const CHUNK_BYTES: usize = 4;

/// The bounds that an answer's type needs here.
pub trait Output:
    Serialize + DeserializeOwned + JsonSchema + PartialEq + Send + Sync + 'static
{
}

impl<T: Serialize + DeserializeOwned + JsonSchema + PartialEq + Send + Sync + 'static> Output
    for T
{
}

// Each binary defines this macro, to add the derives that its own contenders need.
answer_types! {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
    pub struct Contact {
        name: String,
        email: String,
        age: u32,
        tags: Vec<String>,
    }

    /// A supplier's invoice.
    #[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
    pub struct Invoice {
        number: String,
        vendor: Vendor,
        /// Grand total, with tax.
        total: f64,
        lines: Vec<Line>,
    }

    #[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
    struct Vendor {
        name: String,
        country: String,
    }

    #[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
    struct Line {
        item: String,
        quantity: u32,
        unit: Unit,
        /// Of one unit.
        price: f64,
        taxed: bool,
        note: Option<String>,
    }

    #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
    #[serde(rename_all = "lowercase")]
    enum Unit {
        Piece,
        Hour,
        Metre,
    }
}

/// About 100 bytes of JSON.
pub fn contact() -> Contact {
    Contact {
        name: "Ada Lovelace".into(),
        email: "ada.lovelace@example.com".into(),
        age: 36,
        tags: vec!["maths".into(), "engines".into()],
    }
}

/// A conversation in which each turn is a prompt and its answer.
pub fn history(turns: usize) -> Vec<Message> {
    let mut messages = Vec::new();
    for _ in 0..turns {
        messages.push(Message::user(PROMPT));
        messages.push(Message::assistant(to_json(&contact())));
    }
    messages
}

/// An invoice whose JSON has about this size.
pub fn invoice(bytes: usize) -> Invoice {
    sized(bytes, |lines| Invoice {
        number: "INV-20417".into(),
        vendor: Vendor {
            name: "Müller & Söhne".into(),
            country: "DE".into(),
        },
        total: 18_240.75,
        lines: (0..lines).map(line).collect(),
    })
}

fn line(n: usize) -> Line {
    const ITEMS: [&str; 5] = [
        "Copper pipe, 15 mm",
        "Fitting and pressure test on site",
        "Ball valve, 3/4\" brass",
        "Insulation sleeve for the plant room",
        "Thermostatic mixer with wall bracket",
    ];
    Line {
        item: ITEMS[n % ITEMS.len()].into(),
        quantity: (n * 37 % 250 + 1) as u32,
        unit: [Unit::Metre, Unit::Hour, Unit::Piece][n % 3],
        price: (n * 1_237 % 50_000 + 425) as f64 / 100.0,
        taxed: n % 7 != 6,
        note: (n % 4 == 3).then(|| "Back-ordered.\nIt's due on Friday.".into()),
    }
}

/// What `make` gives for the count that brings its JSON nearest to this size, by binary search.
pub fn sized<T: Serialize>(bytes: usize, make: impl Fn(usize) -> T) -> T {
    let length = |count| to_json(&make(count)).len();
    let mut below = 1;
    let mut above = 2;
    while length(above) < bytes {
        below = above;
        above *= 2;
    }
    while above - below > 1 {
        let middle = below.midpoint(above);
        if length(middle) < bytes {
            below = middle;
        } else {
            above = middle;
        }
    }
    if length(below).abs_diff(bytes) < length(above).abs_diff(bytes) {
        make(below)
    } else {
        make(above)
    }
}

pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("workloads are plain data")
}

/// The text in pieces the size of a token, with no character split.
pub fn chunks(mut text: &str) -> Vec<&str> {
    let mut chunks = Vec::new();
    while !text.is_empty() {
        let end = text.ceil_char_boundary(CHUNK_BYTES);
        chunks.push(&text[..end]);
        text = &text[end..];
    }
    chunks
}
