//! The one checking pipeline, for answers and for tool arguments.

mod judge;
mod lines;
mod lone;
mod select;
mod shown;

use serde::de::DeserializeOwned;
use serde_json::Value;

use self::judge::{Deserialize, Judge, Passed};
use super::fit::Terms;
use super::lower::{ENTRIES, JSON_TEXT};
use super::{Compiled, Dialect, Parsing, Problems};
use crate::json::{Document, Repair};

/// How the model was asked.
#[derive(Clone, Copy)]
pub(crate) struct Asked<'a> {
    pub parsing: Parsing,
    pub sent: Sent,
    /// The name that the schema went by, in case the model writes out a call of it.
    pub name: Option<&'a str>,
    /// Whether the caller wants the answer as JSON too.
    pub keeps_json: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sent {
    Natural,
    Lowered(Dialect),
    /// Either the natural form or OpenAI's.
    Unknown,
}

pub(crate) struct Checked<T> {
    pub value: T,
    pub repairs: Vec<Repair>,
    /// The value as JSON, if the caller asked for it or there is a `doubt`.
    pub json: Option<Value>,
    /// Why a value that fits looks like an accident. It is accepted only when it is given again.
    pub doubt: Option<Problems>,
}

impl Compiled {
    pub fn check<T: DeserializeOwned>(
        &self,
        text: &str,
        asked: Asked<'_>,
    ) -> Result<Checked<T>, Problems> {
        let (mut document, mut latest) = (Document::new(text), None);
        // Only this closure is compiled anew for each `T`.
        let mut deserialize = |document: &Document<'_>, node| {
            let (value, took_every_key) = document.deserialize::<T>(node)?;
            latest = Some((node, value));
            Ok(took_every_key)
        };
        let Passed { node, repairs } = select::answer(
            &mut document,
            &mut self.judge(text, asked, &mut deserialize)?,
        )?;
        let value = match latest {
            Some((deserialized, value)) if deserialized == node => value,
            _ => {
                document
                    .deserialize(node)
                    .map_err(|refusal| Problems::whole(refusal.to_string()))?
                    .0
            }
        };
        Ok(Checked {
            value,
            repairs,
            json: asked.keeps_json.then(|| document.to_value(node)),
            doubt: None,
        })
    }

    fn judge<'j>(
        &'j self,
        text: &str,
        asked: Asked<'j>,
        deserialize: Deserialize<'j>,
    ) -> Result<Judge<'j>, Problems> {
        let (most, length) = (asked.parsing.max_bytes, text.len());
        if length > most {
            return Err(Problems::whole(format!(
                "the reply has {length} bytes, over the limit of {most}"
            )));
        }
        let form = match asked.sent {
            Sent::Natural => None,
            Sent::Lowered(dialect) => Some(self.form(dialect)),
            Sent::Unknown => Some(self.form(Dialect::OpenAi)),
        };
        let may_be_carried = form.is_some_and(|form| form.has_carriers)
            && [ENTRIES, JSON_TEXT].iter().any(|key| text.contains(key));
        Ok(Judge {
            terms: Terms {
                shapes: &self.shapes,
                parsing: asked.parsing,
                form,
                was_sent: matches!(asked.sent, Sent::Lowered(_)),
            },
            source: &self.source,
            validator: self
                .validator()
                .map_err(|error| Problems::whole(error.to_string()))?,
            name: asked.name,
            may_be_carried,
            deserialize,
        })
    }
}
