//! Markdown tables, printed a row at a time.

use super::measure::Timing;

pub fn begin(title: &str, columns: &[&str]) {
    println!("\n## {title}\n");
    println!("| {} |", columns.join(" | "));
    println!("|{}", "---|".repeat(columns.len()));
}

pub fn row(label: &str, cells: Vec<String>) {
    println!("| {label} | {} |", cells.join(" | "));
}

/// The first timing, which is the floor, then each of the others with its ratio to it.
pub fn beside_floor(timings: &[Timing]) -> Vec<String> {
    let (floor, others) = timings.split_first().expect("a row has a floor");
    let mut cells = vec![per_item(floor, 1)];
    for other in others {
        let mut cell = per_item(other, 1);
        if let (Ok(floor_seconds), Ok(seconds)) = (&floor.seconds, &other.seconds) {
            cell += &format!(" ({:.2}x)", seconds / floor_seconds);
        }
        cells.push(cell);
    }
    cells
}

pub fn per_item(timing: &Timing, items: usize) -> String {
    match &timing.seconds {
        Ok(seconds) => duration(seconds / items as f64),
        Err(why) => failure(timing, why),
    }
}

pub fn per_byte(timing: &Timing, bytes: usize) -> String {
    match &timing.seconds {
        Ok(seconds) => format!("{:.2} ns/B", seconds * 1e9 / bytes as f64),
        Err(why) => failure(timing, why),
    }
}

fn duration(seconds: f64) -> String {
    if seconds < 1e-3 {
        format!("{:.2} µs", seconds * 1e6)
    } else {
        format!("{:.2} ms", seconds * 1e3)
    }
}

/// A cell has room only for the start of the reason, so the whole goes to standard error.
fn failure(timing: &Timing, why: &str) -> String {
    eprintln!("{}: {why}", timing.name);
    clipped(why)
}

pub fn size(bytes: usize) -> String {
    match bytes {
        ..1_000 => format!("{bytes} B"),
        1_000..1_000_000 => format!("{:.0} KB", bytes as f64 / 1e3),
        _ => format!("{:.0} MB", bytes as f64 / 1e6),
    }
}

/// With commas between the thousands.
pub fn count(number: usize) -> String {
    if number < 1_000 {
        number.to_string()
    } else {
        format!("{},{:03}", count(number / 1_000), number % 1_000)
    }
}

/// The start of any text, fit for one cell.
pub fn clipped(text: &str) -> String {
    let start: String = text.chars().take(70).collect();
    let ellipsis = if start.len() < text.len() { "…" } else { "" };
    start.replace(['|', '\n', '`'], " ") + ellipsis
}
