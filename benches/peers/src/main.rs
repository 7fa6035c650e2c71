//! formwork beside its peers, on the same work in one run.
//!
//! `cargo run --release --manifest-path benches/peers/Cargo.toml`

/// Adds rstructor's derive to the shared types.
macro_rules! answer_types {
    ($($item:item)*) => { $(#[derive(rstructor::Instructor)] $item)* };
}

mod clients;
mod readers;
#[path = "../../shared/mod.rs"]
#[allow(
    dead_code,
    reason = "the suite uses all of it, and this comparison only a part"
)]
mod shared;

use rstructor::Instructor;

use shared::damage::Damage;
use shared::measure::{Contender, race};
use shared::pinning::Cores;
use shared::server::{Server, serve_if_asked, single_threaded};
use shared::workload::{Output, contact, invoice, to_json};
use shared::{Api, Fallible, calling, canned, reading, table};

fn main() -> Fallible<()> {
    serve_if_asked()?;
    Cores::pin_to_one();
    table::begin(
        "Client CPU time, and its ratio to the floor",
        &["work", "floor", "formwork", "peers"],
    );
    whole_call("whole call, 100 B reply", &contact())?;
    whole_call("whole call, 20 KB reply", &invoice(20_000))?;
    clean_text(20_000)?;
    clean_text(1_000_000)?;
    for damage in [Damage::Fenced, Damage::TrailingCommas, Damage::Python] {
        damaged_text(20_000, damage);
    }
    partial_values(20_000)
}

fn whole_call<T: Output + Instructor>(label: &str, answer: &T) -> Fallible<()> {
    let runtime = single_threaded()?;
    let text = to_json(answer);
    let mut server = Server::start(&canned::text(Api::Chat, &text))?;
    let tool_server = Server::start(&canned::tool_call(Api::Chat, clients::RIG_TOOL, &text))?;
    let ours = calling::whole_call(&runtime, &mut server, answer)?;
    let peers = [
        clients::rstructor(&runtime, &server, answer)?,
        clients::rig_typed_prompt(&runtime, &server, answer),
        clients::rig_extractor(&runtime, &tool_server, answer),
    ];
    row(label, ours.into_iter().chain(peers));
    Ok(())
}

fn clean_text(bytes: usize) -> Fallible<()> {
    let answer = invoice(bytes);
    let text = to_json(&answer);
    row(
        &format!("clean text to validated `T`, {}", table::size(bytes)),
        [
            reading::floor(&text, &answer),
            reading::parse(&text, &answer),
            readers::through_value(&text, &answer)?,
        ],
    );
    Ok(())
}

fn damaged_text(bytes: usize, damage: Damage) {
    let answer = invoice(bytes);
    let clean = to_json(&answer);
    let text = damage.render(&answer);
    row(
        &format!("damaged text ({}), {}", damage.name(), table::size(bytes)),
        [
            reading::floor(&clean, &answer),
            reading::parse(&text, &answer),
            readers::llm_json(&text, &answer),
        ],
    );
}

fn partial_values(bytes: usize) -> Fallible<()> {
    let value = serde_json::to_value(invoice(bytes))?;
    let text = to_json(&value);
    row(
        &format!("partial values, 4-byte chunks, {}", table::size(bytes)),
        [
            reading::floor(&text, &value),
            reading::partial(&text, &value),
            readers::jiter(&text)?,
        ],
    );
    Ok(())
}

/// The contenders are the floor, formwork, and then the peers.
fn row<'a>(label: &str, contenders: impl IntoIterator<Item = Contender<'a>>) {
    let timings = race(contenders);
    let mut cells = table::beside_floor(&timings);
    let mut peers = Vec::new();
    for (cell, timing) in cells.split_off(2).iter().zip(&timings[2..]) {
        peers.push(format!("{} {cell}", timing.name));
    }
    cells.push(peers.join("; "));
    table::row(label, cells);
}
