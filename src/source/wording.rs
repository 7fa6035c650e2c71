//! All that this room says to models.

use serde_json::Value;

use super::question::Marks;
use super::update::Changes;
use crate::json::{Path, clip};

#[cfg(feature = "chunking")]
const PART: &str = "The user's text is one part of a longer document. \
    Give only what this part states, and null or an empty list for the rest.";

#[cfg(feature = "chunking")]
pub(super) const SETTLE: &str = "The text was read in parts, and the parts disagree on the values below. \
    Give the one right value for each, going by the passages. \
    Where the candidates each sum up a part, sum up the whole.\n";

// What may be wrong with a change.
pub(super) const WHOLE_AND_PART: &str =
    "one change replaces this whole value, and another changes a part of it";
pub(super) const OTHER_KIND: &str = "the record has another kind of value here";
pub(super) const OTHER_VALUE: &str = "another change gives this a different value";
pub(super) const NOT_REPLACEABLE: &str =
    "this cannot be replaced whole; change its items one by one";
pub(super) const NO_FIELD: &str = "a change must name exactly one field";
pub(super) const NO_KEY: &str = "a change must name a key";
pub(super) const NO_SUCH_KEY: &str = "the map has no such key";
pub(super) const CONTRADICTED: &str = "another change to this key contradicts it";
pub(super) const REMOVED_AND_CHANGED: &str = "one change removes an item that another changes";

const CITED: &str = "Where the type has a \"quote\" beside a \"value\", \
    copy into \"quote\" the words of the text that support the value.";

pub(super) fn join<const N: usize>(paragraphs: [Option<String>; N]) -> Option<String> {
    let paragraphs: Vec<String> = paragraphs.into_iter().flatten().collect();
    (!paragraphs.is_empty()).then(|| paragraphs.join("\n"))
}

pub(super) fn marks(marks: &Marks) -> Option<String> {
    let quoted = what_is_quoted(marks).map(|what| {
        // The price teaches that "1.250" is one integer, which a grammar would else end at 1.
        let (price, price_field) = if marks.has_fractions {
            ("", "")
        } else {
            (", 1.250 kr", r#""price":1250,"#)
        };
        format!(
            "Copy {what} exactly from the user's text, and put each piece in the one field that it \
             fits best. A field that the text does not state is null. For another type, the text \
             \"two red Coats from Oslo{price}\" would give:\n\
             {{\"count\":2,\"brand\":null,\"garment\":\"Coats\",\"colour\":\"red\",\"size\":null,\
             \"deposit\":null,{price_field}\"origin\":{{\"factory\":null,\"town\":\"Oslo\"}}}}"
        )
    });
    join([quoted, marks.has_cited.then(|| CITED.into())])
}

#[cfg(feature = "chunking")]
pub(super) fn part(marks: &Marks) -> Option<String> {
    join([Some(PART.into()), marks_briefly(marks)])
}

/// Without the example, which is about the fields of one short record.
#[cfg(feature = "chunking")]
pub(super) fn marks_briefly(marks: &Marks) -> Option<String> {
    let quoted =
        what_is_quoted(marks).map(|what| format!("Copy {what} exactly from the user's text."));
    join([quoted, marks.has_cited.then(|| CITED.into())])
}

pub(super) fn marks_in_changes(marks: &Marks) -> Option<String> {
    let quoted = what_is_quoted(marks).map(|what| {
        format!(
            "In a new value, copy {what} exactly from the message, word for word. \
             For another record, \"send two of them on the ninth of May, by half past six\" would give:\n\
             {{\"changes\":[{{\"count\":2}},{{\"day\":\"the ninth of May\"}},{{\"hour\":\"half past six\"}}]}}"
        )
    });
    join([quoted, marks.has_cited.then(|| CITED.into())])
}

fn what_is_quoted(marks: &Marks) -> Option<String> {
    match &marks.quoted[..] {
        [] => None,
        [root] if root.is_empty() || root == "[]" => Some("every string and number".into()),
        paths => {
            let paths = paths
                .iter()
                .map(|path| Value::from(path.as_str()).to_string());
            Some(format!(
                "the values of {}",
                paths.collect::<Vec<_>>().join(", ")
            ))
        }
    }
}

pub(super) fn update(changes: &Changes) -> String {
    let mut text = String::from(
        "Answer with the changes that the message asks for, in JSON on one line: \
         {\"changes\":[{\"FIELD\":NEW_VALUE},{\"OTHER_FIELD\":NEW_VALUE}]}\n\
         List each field that gets a new value, and no other. Unless a field asks for another form, \
         keep the message's own words. If nothing changes, answer {\"changes\":[]}.",
    );
    if changes.has_lists {
        text += "\nTo change a list, give {\"add\":ITEM}, {\"remove\":INDEX} or \
                 {\"index\":INDEX,\"change\":CHANGE} as its new value. \
                 Indexes count from 0, in the record as it is shown.";
    }
    if changes.has_maps {
        text += "\nTo change a map, give {\"key\":KEY,\"value\":VALUE} or {\"remove\":KEY} as its new value.";
    }
    text
}

/// What stands before the user's message in an update.
pub(super) fn record(shown: &str) -> String {
    format!("Record:\n{shown}\n\nMessage:\n")
}

#[cfg(feature = "chunking")]
pub(super) fn correct_merged(problems: &crate::schema::Problems) -> String {
    format!(
        "This record was put together from the parts of a long text. \
         Correct these problems: {problems}"
    )
}

#[cfg(feature = "chunking")]
pub(super) fn passage(path: &Path, passage: &str) -> String {
    format!("\n{path} comes from the passage {}", Value::from(passage))
}

#[cfg(feature = "chunking")]
pub(super) fn with_reminder(text: &str, instructions: &str) -> String {
    format!("{text}\n\n---\n{instructions}")
}

#[cfg(feature = "chunking")]
pub(super) fn give_the_value(label: &str) -> String {
    format!("\n{}:\n", Value::from(label))
}

#[cfg(feature = "chunking")]
pub(super) fn give_the_number(label: &str) -> String {
    format!(
        "\n{} (give only the number of the candidate that fits the whole text):\n",
        Value::from(label)
    )
}

#[cfg(feature = "chunking")]
pub(super) fn candidate(json: &str, passage: &str) -> String {
    format!("{json}, from the passage {}\n", Value::from(passage))
}

pub(super) fn not_in_text(found: &str, nearest: Option<&str>) -> String {
    match nearest {
        Some(passage) => {
            let passage = Value::from(clip(passage, 280));
            format!("found {found}, which is not in the text; the nearest passage is {passage}")
        }
        None => format!("found {found}, which is not in the text; give only what the text states"),
    }
}

pub(super) fn borrowed_words(owner: &Path) -> String {
    format!("its words in the text are those of {owner}; leave it out unless the text states both")
}

pub(super) fn no_such_item(length: usize) -> String {
    format!("no such item: the list has {length}, counted from 0")
}
