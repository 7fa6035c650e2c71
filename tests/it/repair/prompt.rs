use std::collections::BTreeMap;

use formwork::Schema;
use schemars::JsonSchema;
use serde::Deserialize;

/// A supplier's order.
#[derive(Deserialize, JsonSchema)]
#[allow(dead_code)]
struct Order {
    /// Who sent it,
    /// in full.
    #[schemars(length(min = 1))]
    vendor: String,
    size: Size,
    #[serde(rename = "unit prices")]
    prices: BTreeMap<String, (f64, bool)>,
    #[schemars(regex(pattern = r"^\d+$"))]
    code: Option<String>,
    parts: Vec<Part>,
}

#[derive(Deserialize, JsonSchema)]
enum Size {
    /// Fits a letterbox.
    Small,
    /// Needs a van.
    Large,
}

#[derive(Deserialize, JsonSchema)]
#[allow(dead_code)]
struct Part {
    count: u8,
    #[serde(default)]
    parts: Vec<Part>,
}

#[test]
fn the_prompt_keeps_order_descriptions_and_constraints() {
    assert_eq!(
        Schema::<Order>::of().prompt(),
        include_str!("prompt.txt").trim_end()
    );
}
