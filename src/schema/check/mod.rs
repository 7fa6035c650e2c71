//! The one checking pipeline, for answers, tool arguments and streamed items.
//!
//! | pass | from | to |
//! |---|---|---|
//! | [`select`] | the reply's text | the one `Candidate` that is the answer |
//! | [`call`] | a call of the answer tool, written as JSON | its arguments |
//! | [`lift`](super::lift) | the form that the vendor was sent | the user's shape |
//! | [`coerce`] | that value | a [`Reading`], with the repairs that are certain |
//! | [`matcher`], [`explain`] | a reading that breaks the schema | its `Problems` |
//! | serde | a reading that passes | `T`, and what was `Observed` on the way |
//! | [`audit`], [`suspect`] | those observations | problems, if `T` lost any of the reading |
//! | [`doubt`] | the reading | why it looks like an accident |
//!
//! [`pipeline`] runs the passes from `call` to `explain`. `select` runs them too, on each value
//! that may be a second answer.

mod audit;
mod bare;
mod call;
mod coerce;
mod context;
mod doubt;
mod explain;
mod flaw;
mod hidden_fields;
mod json_lines;
mod likeness;
mod matcher;
mod names;
mod parsed_keys;
mod pipeline;
mod reading;
mod select;
mod serde_cost;
mod suspect;
mod visit;

use serde::de::DeserializeOwned;

use self::context::Context;
pub(crate) use self::context::{Asked, Sent};
pub(super) use self::matcher::{Matcher, Strictness};
use self::reading::Reading;
use super::{Compiled, Parsing, Problems, wording};
use crate::json::{Candidate, Document, ExactJson, Node, Observed, Repair};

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
        let context = Context::new(self, asked, Problems::MOST_LISTED)?;
        let mut document = Document::new(text);
        let mut reading = select::answer(&mut document, &context)?;
        match finish(&mut document, &context, &mut reading) {
            Ok(mut checked) => {
                if let Some(doubt) = checked.doubt.take() {
                    checked.doubt = Some(pipeline::as_correction(
                        &document, &context, &reading, doubt,
                    ));
                }
                Ok(checked)
            }
            Err(problems) => Err(pipeline::as_correction(
                &document, &context, &reading, problems,
            )),
        }
    }

    /// Checks a value that is already in the user's shape. The error has every problem, with its
    /// path in that shape.
    pub fn check_json<T: DeserializeOwned>(
        &self,
        json: &ExactJson,
        parsing: Parsing,
    ) -> Result<Checked<T>, Problems> {
        let (context, mut document, mut reading) = self.read_json(json, parsing)?;
        finish(&mut document, &context, &mut reading)
    }

    /// As [`check_json`](Self::check_json), but against the schema alone, and not its type.
    pub fn check_rules(&self, json: &ExactJson, parsing: Parsing) -> Result<(), Problems> {
        let (context, document, reading) = self.read_json(json, parsing)?;
        pipeline::check(&document, &context, &reading)
    }

    fn read_json<'j>(
        &self,
        json: &'j ExactJson,
        parsing: Parsing,
    ) -> Result<(Context<'_>, Document<'j>, Reading), Problems> {
        let asked = Asked {
            parsing,
            sent: Sent::Natural,
            name: None,
            tools: &[],
            keeps_json: true,
        };
        let context = Context::new(self, asked, usize::MAX)?;
        let mut document = Document::new(json.as_str());
        let candidate = Candidate::read(&mut document, json.as_str(), ExactJson::MAX_DEPTH)
            .map_err(|_| Problems::whole(wording::NOT_JSON))?;
        pipeline::refuse_conflict(&context, candidate.conflict.as_ref())?;
        let reading = pipeline::coerce(&mut document, &context, candidate.node);
        Ok((context, document, reading))
    }

    /// The one value of a reply in the user's shape, mended as far as it goes and not yet checked.
    pub fn read(&self, text: &str, asked: Asked<'_>) -> Result<(ExactJson, Vec<Repair>), Problems> {
        let context = Context::new(self, asked, Problems::MOST_LISTED)?;
        let mut document = Document::new(text);
        let mut reading = select::answer(&mut document, &context)?;
        pipeline::coerce_if_skipped(&mut document, &context, &mut reading);
        // JSON text has no place for a comment, so what it may stand for could not be told later.
        pipeline::refuse_comments(&document, &context, &reading)?;
        Ok((ExactJson::of(&document, reading.node), reading.repairs))
    }
}

/// The passes from a reading to a `T`. Only this much is compiled anew for each type.
fn finish<T: DeserializeOwned>(
    document: &mut Document<'_>,
    context: &Context<'_>,
    reading: &mut Reading,
) -> Result<Checked<T>, Problems> {
    pipeline::check(document, context, reading)?;
    let (result, observed) = document.deserialize::<T>(reading.node);
    if reading.is_uncoerced && (result.is_err() || observed.has_ignored_a_key) {
        pipeline::coerce_if_skipped(document, context, reading);
        return finish(document, context, reading);
    }
    let value = result.map_err(|error| explain::serde_error(context, &error))?;
    audit::audit(document, context, reading, &observed, probe::<T>)?;
    let doubt = doubt::doubt(document, context, reading, &observed);
    let keeps_json = context.asked.keeps_json || doubt.is_some();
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
