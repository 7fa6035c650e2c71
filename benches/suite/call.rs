//! A whole call over loopback, through Chat Completions.

use crate::shared::measure::race;
use crate::shared::server::{Server, single_threaded};
use crate::shared::workload::{Output, contact, invoice, to_json};
use crate::shared::{Api, Fallible, calling, canned, table};

pub fn run() -> Fallible<()> {
    table::begin(
        "call: a whole call over loopback",
        &["reply", "reqwest and serde_json", "formwork"],
    );
    row("100 B", &contact())?;
    row("20 KB", &invoice(20_000))
}

fn row<T: Output>(label: &str, answer: &T) -> Fallible<()> {
    let runtime = single_threaded()?;
    let mut server = Server::start(&canned::text(Api::Chat, &to_json(answer)))?;
    let timings = race(calling::whole_call(&runtime, &mut server, answer)?);
    table::row(label, table::beside_floor(&timings));
    Ok(())
}
