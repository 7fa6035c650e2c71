//! formwork beside the least that could do the same work. `cargo bench -- parse` runs one group.

macro_rules! answer_types {
    ($($item:item)*) => { $($item)* };
}

mod call;
mod hostile;
mod other_types;
mod parse;
mod partial;
mod replay;
mod rest;
mod schema;
#[path = "../shared/mod.rs"]
mod shared;

use shared::Fallible;
use shared::pinning::Cores;

fn main() -> Fallible<()> {
    shared::server::serve_if_asked()?;
    let (flags, filters): (Vec<_>, Vec<_>) = std::env::args()
        .skip(1)
        .partition(|word| word.starts_with('-'));
    // `cargo test --all-targets` runs this too, unoptimized and without the flag.
    if !flags.iter().any(|flag| flag == "--bench") {
        return Ok(());
    }

    let cores = Cores::pin_to_one();
    let groups: [(&str, &dyn Fn() -> Fallible<()>); 6] = [
        ("call", &call::run),
        ("parse", &parse::run),
        ("hostile", &hostile::run),
        ("schema", &schema::run),
        ("partial", &partial::run),
        ("rest", &|| rest::run(cores)),
    ];
    let is_wanted =
        |name: &str| filters.is_empty() || filters.iter().any(|filter| name.contains(filter));
    let names = groups.map(|(name, _)| name);
    if !names.into_iter().any(is_wanted) {
        return Err(format!("no such group; there are {}", names.join(", ")).into());
    }
    groups
        .iter()
        .filter(|(name, _)| is_wanted(name))
        .try_for_each(|(_, run)| run())
}
