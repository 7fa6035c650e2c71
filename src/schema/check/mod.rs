//! The one checking pipeline, for answers, tool arguments and streamed items.
//!
//! | pass | from | to |
//! |---|---|---|
//! | [`select`] | the reply's text | the one `Candidate` that is the answer |
//! | [`call`] | a call of the answer tool, written as JSON | its arguments |
//! | [`lift`](super::lift) | the form that the vendor was sent | the user's shape |
//! | [`coerce`] | that value | a [`Reading`], mended where it has one reading |
//! | [`explain`] | a reading that breaks the schema | its `Problems` |
//! | serde | a reading that passes | `T`, and what was `Observed` on the way |
//! | [`audit`] | those observations | problems, if `T` lost any of the reading |
//! | [`doubt`] | the reading | why it looks like an accident |

mod audit;
mod bare;
mod buffering;
mod call;
mod coerce;
mod doubt;
mod explain;
mod hidden;
mod likeness;
mod lines;
mod matcher;
mod names;
mod pipeline;
mod select;

use serde::de::DeserializeOwned;

pub(super) use self::matcher::{Matcher, Strictness};
use self::pipeline::{Pipeline, Reading};
use super::{Compiled, Dialect, Parsing, Problems};
use crate::json::{Candidate, Document, ExactJson, Node, Observed, Repair};

/// How the model was asked.
#[derive(Clone, Copy)]
pub(crate) struct Asked<'a> {
    pub parsing: Parsing,
    pub sent: Sent,
    /// The name that the schema went by, in case the model writes out a call of it.
    pub name: Option<&'a str>,
    /// The names of the other tools on offer. A call of one of them is never the answer.
    pub tools: &'a [&'a str],
    /// Whether the caller wants the answer as JSON too.
    pub keeps_json: bool,
}

/// The form that the model was given the schema in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sent {
    Natural,
    Lowered(Dialect),
    /// Either the natural form or OpenAI's.
    Unknown,
}

pub(crate) struct Checked<T> {
    pub value: T,
    pub repairs: Vec<Repair>,
    /// The value in the user's shape, if the caller asked for it or there is a `doubt`.
    pub json: Option<ExactJson>,
    /// Why a value that fits looks like an accident. It is accepted only when it is given again.
    pub doubt: Option<Problems>,
}

impl Compiled {
    /// The answer in a reply, or the correction to send.
    pub fn check<T: DeserializeOwned>(
        &self,
        text: &str,
        asked: Asked<'_>,
    ) -> Result<Checked<T>, Problems> {
        let pipeline = Pipeline::new(self, asked, Problems::MOST_LISTED)?;
        let mut document = Document::new(text);
        let mut reading = select::answer(&mut document, &pipeline)?;
        match finish(&mut document, &pipeline, &mut reading) {
            Ok(mut checked) => {
                let doubt = checked.doubt.take();
                checked.doubt =
                    doubt.map(|doubt| pipeline.as_correction(&document, &reading, doubt));
                Ok(checked)
            }
            Err(problems) => Err(pipeline.as_correction(&document, &reading, problems)),
        }
    }

    /// Checks a value that is already in the user's shape. The error has every problem, with its path in that shape.
    pub fn check_json<T: DeserializeOwned>(
        &self,
        json: &ExactJson,
        parsing: Parsing,
    ) -> Result<Checked<T>, Problems> {
        let (pipeline, mut document, mut reading) = self.read_json(json, parsing)?;
        finish(&mut document, &pipeline, &mut reading)
    }

    /// As [`check_json`](Self::check_json), but against the schema alone, and not its type.
    pub fn check_rules(&self, json: &ExactJson, parsing: Parsing) -> Result<(), Problems> {
        let (pipeline, document, reading) = self.read_json(json, parsing)?;
        pipeline.check(&document, &reading)
    }

    fn read_json<'j>(
        &self,
        json: &'j ExactJson,
        parsing: Parsing,
    ) -> Result<(Pipeline<'_>, Document<'j>, Reading), Problems> {
        let asked = Asked {
            parsing,
            sent: Sent::Natural,
            name: None,
            tools: &[],
            keeps_json: true,
        };
        let pipeline = Pipeline::new(self, asked, usize::MAX)?;
        let mut document = Document::new(json.as_str());
        let mut candidate = Candidate::read(&mut document, json.as_str(), ExactJson::MAX_DEPTH)
            .map_err(|_| Problems::whole("the value is not JSON"))?;
        pipeline.refuse_conflict(candidate.conflict.take())?;
        let reading = pipeline.coerce(&mut document, candidate.node);
        Ok((pipeline, document, reading))
    }

    /// The one value of a reply in the user's shape, mended as far as it goes and not yet checked.
    pub fn read(&self, text: &str, asked: Asked<'_>) -> Result<(ExactJson, Vec<Repair>), Problems> {
        let pipeline = Pipeline::new(self, asked, Problems::MOST_LISTED)?;
        let mut document = Document::new(text);
        let mut reading = select::answer(&mut document, &pipeline)?;
        if reading.is_uncoerced {
            pipeline.coerce_after_all(&mut document, &mut reading);
        }
        // JSON text has no place for a comment, so what it may stand for could not be told later.
        pipeline.refuse_comments(&document, &reading)?;
        Ok((ExactJson::of(&document, reading.node), reading.repairs))
    }
}

/// The passes from a reading to a `T`. Only this much is compiled anew for each type.
fn finish<T: DeserializeOwned>(
    document: &mut Document<'_>,
    pipeline: &Pipeline<'_>,
    reading: &mut Reading,
) -> Result<Checked<T>, Problems> {
    pipeline.check(document, reading)?;
    let (result, observed) = document.deserialize::<T>(reading.node);
    if reading.is_uncoerced && (result.is_err() || observed.has_ignored_a_key) {
        pipeline.coerce_after_all(document, reading);
        return finish(document, pipeline, reading);
    }
    let value = result.map_err(|refusal| explain::refusal(pipeline, &refusal))?;
    audit::audit(document, pipeline, reading, &observed, probe::<T>)?;
    let doubt = doubt::doubt(document, pipeline, reading, &observed);
    let keeps_json = pipeline.asked.keeps_json || doubt.is_some();
    Ok(Checked {
        value,
        repairs: std::mem::take(&mut reading.repairs),
        json: keeps_json.then(|| ExactJson::of(document, reading.node)),
        doubt,
    })
}

/// Reads a node as a `T`, only to see what happens.
pub(super) fn probe<T: DeserializeOwned>(document: &Document<'_>, node: Node) -> (bool, Observed) {
    let (result, observed) = document.deserialize::<T>(node);
    (result.is_ok(), observed)
}
