//! formwork beside the least that could do the same work. `cargo bench -- parse` runs one group.

/// The comparison with peers adds their derives to the shared types. The suite needs none.
macro_rules! answer_types {
    ($($item:item)*) => { $($item)* };
}

mod call;
mod features;
mod hostile;
mod other_types;
mod parse;
mod partial;
mod replay;
mod rest;
mod schema;
#[path = "../shared/mod.rs"]
mod shared;

use features::{
    chunked, escalation, evidence, examples, job, pause, recording, salvage, subprocess, update,
};
use shared::Fallible;
use shared::pinning::Cores;

fn main() -> Fallible<()> {
    shared::server::serve_if_asked()?;
    subprocess::print_row_if_asked()?;

    // `cargo test --all-targets` runs this too, unoptimized and without the flag.
    let mut filters: Vec<String> = std::env::args().skip(1).collect();
    if !filters.iter().any(|argument| argument == "--bench") {
        return Ok(());
    }
    filters.retain(|argument| !argument.starts_with('-'));

    let cores = Cores::pin_to_one();
    let groups: &[(&str, &dyn Fn() -> Fallible<()>)] = &[
        ("call", &call::run),
        ("parse", &parse::run),
        ("hostile", &hostile::run),
        ("schema", &schema::run),
        ("partial", &partial::run),
        ("rest", &|| rest::run(cores)),
        ("evidence", &evidence::run),
        ("salvage", &salvage::run),
        ("update", &update::run),
        ("chunked", &|| chunked::run(cores)),
        ("pause", &pause::run),
        ("escalation", &escalation::run),
        ("examples", &examples::run),
        ("recording", &recording::run),
        ("job", &|| job::run(cores)),
    ];
    let mut has_run = false;
    for (name, run) in groups {
        if filters.is_empty() || filters.iter().any(|filter| name.contains(filter)) {
            run()?;
            has_run = true;
        }
    }
    if !has_run {
        let names: Vec<_> = groups.iter().map(|(name, _)| *name).collect();
        return Err(format!("no such group; there are {}", names.join(", ")).into());
    }
    Ok(())
}
