//! The documents that `bulk` is given. They are read one at a time, however many there are.

use std::collections::HashMap;
use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use formwork::model::Attachment;
use serde::de::{Deserializer, Error, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::text;

pub enum Inputs {
    Folder(Vec<PathBuf>),
    /// A file with one item to a line.
    Lines {
        file: File,
        /// What error messages call an item: "line", or "item" if it came from an array.
        noun: &'static str,
    },
}

pub struct Input {
    /// A file's name, or an item's own id or its number.
    pub id: Box<RawValue>,
    /// The id in the store, which no other input has.
    pub key: String,
    /// Where it came from, for error messages, such as `line 7`.
    pub location: String,
    pub document: anyhow::Result<Document>,
}

#[derive(Serialize, Deserialize)]
pub enum Document {
    Text(String),
    Attached(Attachment),
}

impl Inputs {
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let inputs = if path.is_dir() {
            list(path)
        } else {
            open_items(path)
        };
        inputs.with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn count(&self) -> anyhow::Result<u64> {
        match self {
            Self::Folder(files) => Ok(files.len() as u64),
            Self::Lines { file, .. } => Ok(numbered_lines(file)?.count() as u64),
        }
    }

    pub fn read(&self) -> anyhow::Result<impl Iterator<Item = Input>> {
        let inputs: Box<dyn Iterator<Item = Input>> = match self {
            Self::Folder(files) => Box::new(files.iter().map(|path| input_from_file(path))),
            Self::Lines { file, noun } => Box::new(
                numbered_lines(file)?.map(|(number, line)| input_from_line(noun, number, line)),
            ),
        };
        // A job needs unique ids, so a second `7` gets the key `7#2`. Counting by hash saves
        // memory.
        let mut counts = HashMap::new();
        Ok(inputs.map(move |mut input| {
            let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(&input.key);
            let count: &mut u32 = counts.entry(hash).or_default();
            *count += 1;
            if *count > 1 {
                input.key += &format!("#{count}");
            }
            input
        }))
    }
}

fn list(folder: &Path) -> anyhow::Result<Inputs> {
    let mut files = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        if !entry.file_name().to_string_lossy().starts_with('.') {
            files.push(entry.path());
        }
    }
    files.sort();
    Ok(Inputs::Folder(files))
}

/// The file itself or, if it is a pipe or has a byte order mark, a temporary copy in plain UTF-8.
fn open_text(path: &Path) -> anyhow::Result<File> {
    let mut reader = BufReader::new(File::open(path)?);
    let mark = encoding_rs::Encoding::for_bom(reader.fill_buf()?);
    if mark.is_none() && path.is_file() {
        return Ok(reader.into_inner());
    }
    let mut copy = tempfile::tempfile()?;
    match mark {
        Some((encoding, length)) if encoding == encoding_rs::UTF_8 => reader.consume(length),
        Some((encoding, _)) => {
            let mut bytes = Vec::new();
            reader.read_to_end(&mut bytes)?;
            let (text, _, is_malformed) = encoding.decode(&bytes);
            ensure!(!is_malformed, "it is not {} text", encoding.name());
            copy.write_all(text.as_bytes())?;
        }
        None => {}
    }
    io::copy(&mut reader, &mut copy)?;
    Ok(copy)
}

fn open_items(path: &Path) -> anyhow::Result<Inputs> {
    let mut file = open_text(path)?;
    // A file that starts with `[` is one array, unless that is a whole line and more lines follow.
    let mut lines = numbered_lines(&file)?.map(|(_, line)| line.unwrap_or_default());
    let first = lines.next().unwrap_or_default();
    let is_one_of_several =
        serde_json::from_slice::<&RawValue>(&first).is_ok() && lines.next().is_some();
    drop(lines);
    if !first.trim_ascii_start().starts_with(b"[") || is_one_of_several {
        return Ok(Inputs::Lines { file, noun: "line" });
    }
    file.rewind()?;
    let items = tempfile::tempfile()?;
    let mut array = serde_json::Deserializer::from_reader(BufReader::new(file));
    let copied = array
        .deserialize_seq(ItemsToLines(&items))
        .and_then(|()| array.end());
    copied.context("it begins as a JSON array, but is not a valid one")?;
    Ok(Inputs::Lines {
        file: items,
        noun: "item",
    })
}

/// Writes each item of an array on a line of its own.
struct ItemsToLines<'a>(&'a File);

impl<'de> Visitor<'de> for ItemsToLines<'_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let mut out = io::BufWriter::new(self.0);
        while let Some(item) = items.next_element::<Box<RawValue>>()? {
            writeln!(out, "{}", item.get().replace('\n', " ")).map_err(A::Error::custom)?;
        }
        out.flush().map_err(A::Error::custom)
    }
}

/// The lines that are not blank, numbered from 1.
fn numbered_lines(
    mut file: &File,
) -> io::Result<impl Iterator<Item = (usize, io::Result<Vec<u8>>)>> {
    file.rewind()?;
    let lines = (1..).zip(BufReader::new(file).split(b'\n'));
    Ok(lines.filter(|(_, line)| !line.as_ref().is_ok_and(|line| line.trim_ascii().is_empty())))
}

fn input_from_line(noun: &str, number: usize, line: io::Result<Vec<u8>>) -> Input {
    /// The id is kept as raw JSON, so that a long number is not rounded.
    #[derive(Deserialize)]
    struct Identified {
        id: Box<RawValue>,
    }

    let mut id = raw_json(number);
    if let Ok(line) = &line
        && line.trim_ascii_start().starts_with(b"{")
        && let Ok(item) = serde_json::from_slice::<Identified>(line)
    {
        id = item.id;
    }
    Input {
        key: id.get().to_owned(),
        id,
        location: format!("{noun} {number}"),
        document: read_line(noun, line),
    }
}

fn read_line(noun: &str, line: io::Result<Vec<u8>>) -> anyhow::Result<Document> {
    let Ok(item) = serde_json::from_slice::<Value>(&line?) else {
        bail!("the {noun} is not JSON");
    };
    let Some(text) = item.as_str().or(item["text"].as_str()) else {
        bail!("the {noun} has no \"text\"");
    };
    text_document(text.to_owned())
}

fn input_from_file(path: &Path) -> Input {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    Input {
        id: raw_json(&name),
        key: name.to_string(),
        location: path.display().to_string(),
        document: read_file(path),
    }
}

fn read_file(path: &Path) -> anyhow::Result<Document> {
    let media_type = mime_guess::from_path(path).first_raw().unwrap_or_default();
    match media_type {
        "application/pdf" | "image/png" | "image/jpeg" | "image/gif" | "image/webp" => {
            let bytes = std::fs::read(path)?;
            Ok(Document::Attached(Attachment::bytes(media_type, bytes)))
        }
        _ => text_document(text::read(path)?),
    }
}

fn text_document(text: String) -> anyhow::Result<Document> {
    // Given an empty document, a model would make something up.
    ensure!(!text.trim().is_empty(), "the document is empty");
    Ok(Document::Text(text))
}

fn raw_json(id: impl Serialize) -> Box<RawValue> {
    serde_json::value::to_raw_value(&id).unwrap_or_default()
}
