//! Reading the files that the examples are given.

use std::path::Path;

use anyhow::Context;

/// The file's text: UTF-8, or what its byte order mark says.
pub fn read(path: &Path) -> anyhow::Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    anyhow::ensure!(!is_malformed, "{} is not UTF-8 text", path.display());
    Ok(text.into_owned())
}

/// The lines that are not blank, numbered from 1.
pub fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..)
        .zip(text.lines())
        .filter(|(_, line)| !line.trim().is_empty())
}
