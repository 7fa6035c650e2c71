//! Tables that give each piece of work at two sizes. Where time is linear, an item costs no more
//! at the larger.

use tokio::runtime::Runtime;

use crate::shared::measure::Timing;
use crate::shared::server::single_threaded;
use crate::shared::{Fallible, table};

/// `items` names what is counted, and `floor` what formwork is compared with.
pub fn begin(title: &str, items: &str, floor: &str) {
    table::begin(title, &["work", items, floor, "formwork", "per item"]);
}

/// `race` is given a count of items, and times the floor and then formwork.
pub fn rows(
    label: &str,
    usual_count: usize,
    race: impl Fn(&Runtime, usize) -> Fallible<Vec<Timing>>,
) -> Fallible<()> {
    let runtime = single_threaded()?;
    for count in [usual_count, usual_count * 10] {
        let timings = race(&runtime, count)?;
        let mut cells = vec![table::count(count)];
        cells.extend(table::beside_floor(&timings));
        cells.push(table::per_item(&timings[1], count));
        table::row(label, cells);
    }
    Ok(())
}
