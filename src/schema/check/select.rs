//! Which of the values in a reply is the answer, if exactly one is.

use std::ops::Range;

use super::judge::{Judge, Passed};
use super::{lines, lone};
use crate::json::{
    Broken, Candidate, Document, Found, Node, Repair, RepairKind, clip, hints_at_more, is_space,
    tool_named_by,
};
use crate::schema::fit::describe;
use crate::schema::shape::Kind;
use crate::schema::{Problem, Problems};

const SEVERAL: &str = "found more than one answer, expected exactly one";

/// How many keys of two values are compared, which keeps the time linear.
const MOST_KEYS: usize = 16;

pub(super) fn answer(
    document: &mut Document<'_>,
    judge: &mut Judge<'_>,
) -> Result<Passed, Problems> {
    let text = document.source();
    // Brackets and tags inside a string are only text.
    if text.trim_start_matches(is_space).starts_with('"')
        && let Ok(mut string) = Candidate::read(document, text, 0)
    {
        return judge.judge(document, &mut string);
    }
    let (candidates, found) = Found::scan(document, judge.terms.parsing.max_depth);
    let mut passed = match lone::verdict(document, judge, &candidates, &found) {
        Some(verdict) => verdict?,
        None => Selection {
            document,
            judge,
            found: &found,
        }
        .choose(candidates)?,
    };
    if found.body_start > 0 {
        passed
            .repairs
            .insert(0, Repair::at_root(RepairKind::Reasoning));
    }
    Ok(passed)
}

struct Selection<'s, 'a, 'j> {
    document: &'s mut Document<'a>,
    judge: &'s mut Judge<'j>,
    found: &'s Found,
}

impl Selection<'_, '_, '_> {
    fn choose(&mut self, mut candidates: Vec<Candidate>) -> Result<Passed, Problems> {
        if let Some(broken) = self
            .found
            .broken
            .iter()
            .find(|broken| broken.spoils_the_reply())
        {
            return Err(self.unreadable(broken));
        }
        let citations = candidates
            .extract_if(.., |candidate| candidate.could_be_prose(self.document))
            .collect();
        let (Some(first), Some(last), false) = (
            candidates.first(),
            candidates.last(),
            self.found.ends_in_reasoning,
        ) else {
            return Err(self.why_none(None));
        };
        let text = self.document.source();
        let before = text
            .get(self.found.body_start..first.place.start)
            .unwrap_or_default();
        let after = &text[last.place.end..];
        if let Some(other) = tool_named_by(before).filter(|name| !self.judge.is_our_name(name)) {
            return Err(Problems::whole(format!(
                "found a call of {:?}, expected the answer itself",
                clip(other, 40)
            )));
        }
        if let Some(list) = lines::as_a_list(self.document, self.judge.terms, &mut candidates) {
            candidates = vec![list];
        }

        let mut surroundings = surroundings([before, after]);
        let stands_alone =
            candidates.len() == 1 && surroundings != Some(RepairKind::SurroundingText);
        let (place, mut passed) = self.only_fitting(&mut candidates, stands_alone)?;
        let is_gathered =
            passed.has_at_root(RepairKind::ItemToList) || passed.has_at_root(RepairKind::JsonLines);
        if is_gathered && (candidates.len() > 1 || trails_off(after)) {
            return Err(Problems::whole(
                "found separate values, expected one complete JSON list of them",
            ));
        }
        let is_a_rival = |broken: &&Broken| {
            is_gathered || self.could_be_another_answer(broken, passed.node, place)
        };
        if let Some(broken) = self.found.broken.iter().find(is_a_rival) {
            return Err(self.unreadable(broken));
        } else if surroundings != Some(RepairKind::Fence)
            && self.is_a_citation_as_good(citations, passed.node)
        {
            return Err(Problems::whole(SEVERAL));
        }

        if candidates.len() > 1 && !passed.has_at_root(RepairKind::RepeatedAnswer) {
            surroundings.get_or_insert(RepairKind::SurroundingText);
        }
        if let Some(kind) = surroundings {
            passed.repairs.insert(0, Repair::at_root(kind));
        }
        Ok(passed)
    }

    /// The one value that fits, however often it is repeated, and where it first starts.
    fn only_fitting(
        &mut self,
        candidates: &mut [Candidate],
        stands_alone: bool,
    ) -> Result<(usize, Passed), Problems> {
        let (mut winner, mut is_repeated) = (None::<(usize, Passed)>, false);
        let (mut failure, mut longest) = (None, 0);
        for index in 0..candidates.len() {
            let (earlier, [candidate, ..]) = candidates.split_at_mut(index) else {
                break;
            };
            // `[4]` would make a list of strings, or a number, if it were coerced.
            let is_slight = !stands_alone && candidate.citation_length(self.document).is_some();
            let verdict = if is_slight {
                self.judge.judge_exactly(self.document, candidate)
            } else {
                self.judge.judge(self.document, candidate)
            };
            match (verdict, winner.as_ref().map(|(_, winner)| winner.node)) {
                (Ok(_), None)
                    if earlier
                        .last()
                        .is_some_and(|failed| self.is_a_record_before(failed, candidate)) =>
                {
                    return Err(Problems::whole(SEVERAL));
                }
                (Ok(passed), None) => winner = Some((candidate.place.start, passed)),
                (Ok(passed), Some(winner)) if self.document.equal(passed.node, winner) => {
                    is_repeated = true
                }
                (Ok(_), Some(_)) => return Err(Problems::whole(SEVERAL)),
                // What fits may have been an example or a draft, if a value like it comes later.
                (Err(problems), Some(winner))
                    if !is_slight && self.resembles(candidate.place.clone(), winner) =>
                {
                    return Err(problems);
                }
                (Err(problems), _) if candidate.place.len() >= longest => {
                    (failure, longest) = (Some(problems), candidate.place.len())
                }
                (Err(_), _) => {}
            }
        }
        let (place, mut winner) = winner.ok_or_else(|| self.why_none(failure))?;
        winner
            .repairs
            .extend(is_repeated.then(|| Repair::at_root(RepairKind::RepeatedAnswer)));
        Ok((place, winner))
    }

    /// Whether a value that failed tells of something else than the next, with no word to call it a draft.
    fn is_a_record_before(&self, failed: &Candidate, next: &Candidate) -> bool {
        let Node::Object(members) = next.node else {
            return false;
        };
        let differs = |(key, value)| {
            self.document
                .member(failed.node, key)
                .is_some_and(|other| !self.document.equal(other, value))
        };
        lines::adjoin(self.document.source(), failed, next)
            && self.document.member(failed.node, "properties").is_none()
            && self.document.members(members).take(MOST_KEYS).any(differs)
    }

    /// A template counts too once it comes after the answer, which may then have been the example.
    fn could_be_another_answer(&self, broken: &Broken, answer: Node, answer_start: usize) -> bool {
        (broken.start > answer_start || !broken.is_template())
            && self.resembles(broken.start..broken.fault.at, answer)
    }

    fn is_a_citation_as_good(&mut self, citations: Vec<Candidate>, answer: Node) -> bool {
        citations.into_iter().any(|mut citation| {
            citation
                .citation_length(self.document)
                .is_some_and(|length| length > 0)
                && matches!(answer, Node::List(_))
                && self
                    .judge
                    .judge_exactly(self.document, &mut citation)
                    .is_ok_and(|rival| !self.document.equal(rival.node, answer))
        })
    }

    /// Whether the text here is a list as the answer is, or names a field of the answer or of its items.
    fn resembles(&self, place: Range<usize>, answer: Node) -> bool {
        let (shapes, text) = (
            self.judge.terms.shapes,
            self.document.source().get(place).unwrap_or_default(),
        );
        if matches!(answer, Node::List(_)) && text.starts_with('[') {
            return true;
        }
        let items = shapes
            .leaves(shapes.root)
            .flat_map(|leaf| match &shapes[leaf].kind {
                Kind::List(list) => shapes.leaves(list.rest),
                _ => shapes.leaves(leaf),
            });
        let mut objects = items.filter_map(|leaf| shapes[leaf].kind.as_object());
        let keys = || {
            text.split(':').rev().skip(1).filter_map(|before| {
                before
                    .trim_end_matches(['"', '\'', ' '])
                    .rsplit(['"', '\'', '{', ','])
                    .next()
            })
        };
        objects
            .any(|object| object.is_map() || keys().any(|key| object.names.respelt(key).is_some()))
    }

    /// What to say when nothing fits, given the problems of the longest value that could be read.
    fn why_none(&self, failure: Option<Problems>) -> Problems {
        let (terms, broken) = (self.judge.terms, &self.found.broken);
        let unreadable = broken
            .iter()
            .find(|broken| !broken.is_template())
            .map(|broken| self.unreadable(broken));
        let otherwise = || {
            broken
                .first()
                .or(self.found.false_start.as_ref())
                .map(|broken| self.unreadable(broken))
        };
        let outside = if self.found.body_start > 0 || self.found.ends_in_reasoning {
            " after the reasoning"
        } else {
            ""
        };
        let nothing = || {
            Problems::whole(format!(
                "found no JSON{outside}, expected {}",
                describe(terms, terms.shapes.root)
            ))
        };
        unreadable
            .or(failure)
            .or_else(otherwise)
            .unwrap_or_else(nothing)
    }

    fn unreadable(&self, broken: &Broken) -> Problems {
        let message = broken
            .fault
            .explain(self.document.source(), self.judge.terms.parsing.max_depth);
        Problems::one(Problem::new(broken.path.clone(), &message, "invalid JSON"))
    }
}

/// What the text before and after the answer amounts to.
fn surroundings(around: [&str; 2]) -> Option<RepairKind> {
    if around.iter().all(|text| text.trim_ascii().is_empty()) {
        None
    } else if around.iter().any(|text| text.contains("```")) {
        Some(RepairKind::Fence)
    } else if around.iter().all(|text| text.chars().all(is_space)) {
        Some(RepairKind::OddCharacter)
    } else {
        Some(RepairKind::SurroundingText)
    }
}

/// Whether the text after a run of items suggests that the run is not all of them.
fn trails_off(after: &str) -> bool {
    after.trim_start().starts_with(',')
        || hints_at_more(after.trim_start().lines().next().unwrap_or_default())
}
