//! Markdown tables, printed a row at a time.

use super::measure::Timing;

pub fn begin(title: &str, columns: &[&str]) {
    println!("\n## {title}\n");
    row(columns.iter().map(ToString::to_string));
    println!("|{}", "---|".repeat(columns.len()));
}

pub fn row(cells: impl IntoIterator<Item = String>) {
    println!("| {} |", cells.into_iter().collect::<Vec<_>>().join(" | "));
}

/// The first timing, which is the floor, then each of the others with its ratio to it.
pub fn beside_floor(timings: &[Timing]) -> Vec<String> {
    let (floor, others) = timings.split_first().expect("a row has a floor");
    let others = others
        .iter()
        .map(|other| match (&floor.seconds, &other.seconds) {
            (Ok(floor), Ok(seconds)) => format!("{} ({:.2}x)", time(other), seconds / floor),
            _ => time(other),
        });
    [time(floor)].into_iter().chain(others).collect()
}

pub fn time(timing: &Timing) -> String {
    match timing.seconds {
        Ok(seconds @ ..1e-3) => format!("{:.2} µs", seconds * 1e6),
        Ok(seconds) => format!("{:.2} ms", seconds * 1e3),
        Err(ref why) => failure(timing, why),
    }
}

pub fn per_byte(timing: &Timing, bytes: usize) -> String {
    match timing.seconds {
        Ok(seconds) => format!("{:.2} ns/B", seconds * 1e9 / bytes as f64),
        Err(ref why) => failure(timing, why),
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
        1_000..1_000_000 => format!("{} KB", bytes / 1_000),
        _ => format!("{} MB", bytes / 1_000_000),
    }
}

/// The start of any text, fit for one cell.
pub fn clipped(text: &str) -> String {
    let start: String = text.chars().take(70).collect();
    let mark = if start.len() < text.len() { "…" } else { "" };
    start.replace(['|', '\n', '`'], " ") + mark
}
