//! Rows that give their peak memory. Each is printed by this binary run again, since a process
//! keeps much of what earlier rows have freed.

use std::process::{self, Command};
use std::{env, fs, thread};

use super::{chunked, job};
use crate::shared::pinning::Cores;
use crate::shared::{Fallible, table};

const FLAG: &str = "--print-row";

#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub enum Row {
    Chunked { orders: usize },
    LiveJob { rows: usize },
    ShardedJob { rows: usize },
}

/// The new process may use all these cores, as a user's would.
pub fn print_row(row: Row, cores: Cores) -> Fallible<()> {
    let mut command = Command::new(env::current_exe()?);
    command.args([FLAG, &serde_json::to_string(&row)?]);
    // A process gets the cores of the thread that starts it, and this thread stays pinned.
    let unpinned = thread::spawn(move || {
        cores.run_here();
        command.status()
    });
    let status = unpinned.join().map_err(|_| "cannot unpin a thread")??;
    if !status.success() {
        return Err(format!("the process for a row ended with {status}").into());
    }
    Ok(())
}

/// In a process that [`print_row`] made, this prints the row and exits.
pub fn print_row_if_asked() -> Fallible<()> {
    let Some(row) = env::args().skip_while(|argument| argument != FLAG).nth(1) else {
        return Ok(());
    };
    match serde_json::from_str(&row)? {
        Row::Chunked { orders } => chunked::row(orders)?,
        Row::LiveJob { rows } => job::live_row(rows)?,
        Row::ShardedJob { rows } => job::sharded_row(rows)?,
    }
    process::exit(0)
}

/// The most that this process has had resident, as a cell.
pub fn peak_memory() -> String {
    match peak_kibibytes() {
        Some(kibibytes) => table::size(kibibytes * 1024),
        None => "needs Linux".to_owned(),
    }
}

fn peak_kibibytes() -> Option<usize> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let (_, after_label) = status.split_once("VmHWM:")?;
    after_label.split_whitespace().next()?.parse().ok()
}
