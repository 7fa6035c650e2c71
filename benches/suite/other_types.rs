//! Answers unlike the invoice, so that tuning for one shape shows.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::shared::workload::sized;

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Article {
    title: String,
    sections: Vec<Section>,
}

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
struct Section {
    page: u32,
    body: String,
}

/// Nearly all of it is long texts.
pub fn article(bytes: usize) -> Article {
    const PARAGRAPH: &str = "The survey of the harbour wall began in March, when the tides allowed a crew to \
        reach its footing. They found the mortar sound above the waterline and washed out below it, much as \
        the engineer's report had warned. She called the damage \"serious, but not urgent\", and the café on \
        the quay stayed open while divers mapped each void in turn.\n\n";
    sized(bytes, |count| {
        let sections = (1..=count as u32).map(|page| Section {
            page,
            body: PARAGRAPH.repeat(4),
        });
        Article {
            title: "The harbour wall".into(),
            sections: sections.collect(),
        }
    })
}

pub type Map = BTreeMap<String, u32>;

/// A map within an enum, as it travels where a vendor's schemas have none.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Pairs {
    map_entries: Vec<Pair>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Pair {
    key: String,
    value: u32,
}

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Plan<M> {
    steps: Vec<Step<M>>,
}

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "snake_case")]
enum Step<M> {
    Order {
        supplier: String,
        quantities: M,
    },
    Move {
        from: String,
        to: String,
        pallets: u32,
    },
    Count {
        shelves: M,
        is_blind: bool,
    },
    Wait {
        hours: f64,
    },
}

/// Internally tagged enums and maps.
pub fn plan(bytes: usize) -> Plan<Map> {
    sized(bytes, |count| Plan {
        steps: (0..count).map(step).collect(),
    })
}

fn step(n: usize) -> Step<Map> {
    match n % 4 {
        0 => Step::Order {
            supplier: "Northern Fasteners".into(),
            quantities: bins(n),
        },
        1 => Step::Move {
            from: "Dock 2".into(),
            to: format!("Aisle {n}"),
            pallets: n as u32 % 12,
        },
        2 => Step::Count {
            shelves: bins(n),
            is_blind: n % 8 == 2,
        },
        _ => Step::Wait {
            hours: n as f64 / 4.0,
        },
    }
}

fn bins(first: usize) -> Map {
    (first..first + 4)
        .map(|bin| (format!("bin_{bin}"), (bin * 13 % 90) as u32))
        .collect()
}

impl From<Map> for Pairs {
    fn from(map: Map) -> Self {
        let pairs = map.into_iter().map(|(key, value)| Pair { key, value });
        Self {
            map_entries: pairs.collect(),
        }
    }
}

impl Plan<Map> {
    pub fn with_pairs(self) -> Plan<Pairs> {
        let steps = self.steps.into_iter().map(|step| match step {
            Step::Order {
                supplier,
                quantities,
            } => Step::Order {
                supplier,
                quantities: quantities.into(),
            },
            Step::Move { from, to, pallets } => Step::Move { from, to, pallets },
            Step::Count { shelves, is_blind } => Step::Count {
                shelves: shelves.into(),
                is_blind,
            },
            Step::Wait { hours } => Step::Wait { hours },
        });
        Plan {
            steps: steps.collect(),
        }
    }
}
