//! A long document of `quoted` items, read in parts. The floor is the same run in one piece.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use formwork::model::{Message, Reply};
use formwork::{Agent, Answer, Chunking};

use super::instant;
use super::orders::{self, QuotedOrders, are_located, document};
use super::subprocess::{self, Row};
use crate::shared::measure::race;
use crate::shared::pinning::Cores;
use crate::shared::server::single_threaded;
use crate::shared::workload::to_json;
use crate::shared::{Fallible, table};

const PARTS: Chunking = Chunking::Bytes(8_000);

pub fn run(cores: Cores) -> Fallible<()> {
    table::begin(
        "chunked: a document in 8,000-byte parts",
        &[
            "document",
            "items",
            "in one piece",
            "in parts",
            "peak memory",
            "text sent",
            "calls",
        ],
    );
    subprocess::print_row(Row::Chunked { orders: 5_000 }, cores)?;
    subprocess::print_row(Row::Chunked { orders: 50_000 }, cores)
}

pub fn row(count: usize) -> Fallible<()> {
    let runtime = single_threaded()?;
    let expected = orders::orders(count).orders;
    let text = document(&expected);
    let bytes_sent = Arc::new(AtomicUsize::new(0));
    let agent = reader(bytes_sent.clone());

    // The first run gives the figures other than time.
    let first = agent.run::<QuotedOrders>(&text).chunked(PARTS);
    let calls = runtime.block_on(first.into_future())?.usage.requests;
    let peak_memory = subprocess::peak_memory();
    let times_sent = bytes_sent.load(Ordering::Relaxed) as f64 / text.len() as f64;

    let is_right = |answer: &Answer<QuotedOrders>| {
        answer.output.orders == expected && are_located("customer", count, &answer.evidence)
    };
    let timings = race([
        instant::contender(&runtime, is_right, || agent.run(&text)),
        instant::contender(&runtime, is_right, || agent.run(&text).chunked(PARTS)),
    ]);

    let mut cells = vec![table::count(count)];
    cells.extend(table::beside_floor(&timings));
    cells.push(peak_memory);
    cells.push(format!("{times_sent:.2} times"));
    cells.push(table::count(calls as usize));
    table::row(&table::size(text.len()), cells);
    Ok(())
}

/// An agent whose model finds every order in its prompt.
fn reader(bytes_sent: Arc<AtomicUsize>) -> Agent {
    Agent::new(instant::model(move |request| {
        let prompt = request.messages.last().map_or("", Message::text);
        bytes_sent.fetch_add(prompt.len(), Ordering::Relaxed);
        Reply::text(to_json(&orders::read(prompt)))
    }))
}
