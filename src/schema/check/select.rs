//! Which of the values in a reply is the answer, if exactly one is.

use super::judge::{Judge, Passed};
use super::{lines, lone};
use crate::json::{Broken, Candidate, Container, Document, Found, Node, Repair, RepairKind, is_space};
use crate::schema::fit::describe;
use crate::schema::{Problem, Problems};

const SEVERAL: &str = "found more than one answer, expected exactly one";

pub(super) fn answer(document: &mut Document<'_>, judge: &mut Judge<'_>) -> Result<Passed, Problems> {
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
        None => Selection { document, judge, found: &found }.choose(candidates)?,
    };
    if found.body_start > 0 {
        passed.repairs.insert(0, Repair::at_root(RepairKind::Reasoning));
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
        if let Some(broken) = self.found.broken.iter().find(|broken| broken.spoils_the_reply()) {
            return Err(self.unreadable(broken));
        }
        let citations =
            candidates.extract_if(.., |candidate| candidate.could_be_prose(self.document)).collect();
        let (Some(first), Some(last)) = (candidates.first(), candidates.last()) else {
            return Err(self.why_none(None));
        };
        let text = self.document.source();
        let before = text.get(self.found.body_start..first.place.start).unwrap_or_default();
        let after = &text[last.place.end..];
        if let Some(list) = lines::as_a_list(self.document, self.judge.terms, &mut candidates) {
            candidates = vec![list];
        }

        let mut surroundings = surroundings([before, after]);
        let stands_alone = candidates.len() == 1 && surroundings != Some(RepairKind::SurroundingText);
        let mut passed = self.only_fitting(&mut candidates, stands_alone)?;
        let is_gathered =
            passed.has_at_root(RepairKind::ItemToList) || passed.has_at_root(RepairKind::JsonLines);
        if is_gathered && (candidates.len() > 1 || trails_off(after)) {
            return Err(Problems::whole("found separate values, expected one complete JSON list of them"));
        }
        self.rule_out_rivals(passed.node, is_gathered, citations)?;

        if candidates.len() > 1 && !passed.has_at_root(RepairKind::RepeatedAnswer) {
            surroundings.get_or_insert(RepairKind::SurroundingText);
        }
        if let Some(kind) = surroundings {
            passed.repairs.insert(0, Repair::at_root(kind));
        }
        Ok(passed)
    }

    /// The one value that fits, however often it is repeated.
    fn only_fitting(&mut self, candidates: &mut [Candidate], stands_alone: bool) -> Result<Passed, Problems> {
        let (mut winner, mut is_repeated) = (None::<Passed>, false);
        let (mut failure, mut longest) = (None, 0);
        for candidate in candidates {
            // `[4]` would make a list of strings, or a number, if it were coerced.
            let is_slight = !stands_alone && candidate.citation_length(self.document).is_some();
            let verdict = if is_slight {
                self.judge.judge_exactly(self.document, candidate)
            } else {
                self.judge.judge(self.document, candidate)
            };
            match (verdict, &winner) {
                (Ok(passed), None) => winner = Some(passed),
                (Ok(passed), Some(winner)) if self.document.equal(passed.node, winner.node) => {
                    is_repeated = true
                }
                (Ok(_), Some(_)) => return Err(Problems::whole(SEVERAL)),
                // What fits may have been an example or a draft, if a value like it comes later.
                (Err(problems), Some(winner))
                    if !is_slight && self.resembles(candidate.node, winner.node) =>
                {
                    return Err(problems);
                }
                (Err(problems), _) if candidate.place.len() >= longest => {
                    (failure, longest) = (Some(problems), candidate.place.len())
                }
                (Err(_), _) => {}
            }
        }
        let mut winner = winner.ok_or_else(|| self.why_none(failure))?;
        winner.repairs.extend(is_repeated.then(|| Repair::at_root(RepairKind::RepeatedAnswer)));
        Ok(winner)
    }

    /// Fails if what was passed over might be another answer, or another item of one that `is_gathered`.
    fn rule_out_rivals(
        &mut self,
        answer: Node,
        is_gathered: bool,
        citations: Vec<Candidate>,
    ) -> Result<(), Problems> {
        let is_a_rival = |broken: &&Broken| {
            let written = self.document.source().get(broken.start..broken.fault.at).unwrap_or_default();
            let is_alike = matches!((broken.container, answer), (Container::List, Node::List(_)))
                || self.keys(answer).any(|key| written.contains(key));
            is_gathered || (is_alike && !broken.is_template())
        };
        if let Some(broken) = self.found.broken.iter().find(is_a_rival) {
            return Err(self.unreadable(broken));
        }
        for mut citation in citations.into_iter().filter(|_| matches!(answer, Node::List(_))) {
            if citation.citation_length(self.document) != Some(0)
                && let Ok(rival) = self.judge.judge_exactly(self.document, &mut citation)
                && !self.document.equal(rival.node, answer)
            {
                return Err(Problems::whole(SEVERAL));
            }
        }
        Ok(())
    }

    fn resembles(&self, other: Node, answer: Node) -> bool {
        matches!((other, answer), (Node::List(_), Node::List(_)))
            || self.keys(answer).any(|key| self.document.member(other, key).is_some())
    }

    /// The first keys of the answer, or of its first item.
    fn keys(&self, answer: Node) -> impl Iterator<Item = &str> {
        let first =
            if let Node::List(items) = answer { self.document.nodes(items).first() } else { Some(&answer) };
        let members = if let Some(&Node::Object(members)) = first {
            Some(self.document.members(members))
        } else {
            None
        };
        members.into_iter().flatten().map(|(key, _)| key).take(16)
    }

    /// What to say when nothing fits, given the problems of the longest value that could be read.
    fn why_none(&self, failure: Option<Problems>) -> Problems {
        let (terms, broken) = (self.judge.terms, &self.found.broken);
        let unreadable =
            broken.iter().find(|broken| !broken.is_template()).map(|broken| self.unreadable(broken));
        let otherwise =
            || broken.first().or(self.found.false_start.as_ref()).map(|broken| self.unreadable(broken));
        let nothing =
            || Problems::whole(format!("found no JSON, expected {}", describe(terms, terms.shapes.root)));
        unreadable.or(failure).or_else(otherwise).unwrap_or_else(nothing)
    }

    fn unreadable(&self, broken: &Broken) -> Problems {
        let message = broken.fault.explain(self.document.source(), self.judge.terms.parsing.max_depth);
        Problems::one(Problem::new(broken.path.clone(), &message))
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

fn trails_off(after: &str) -> bool {
    let after = after.trim_start_matches(|c| c == ',' || is_space(c));
    after.starts_with("...") || after.starts_with('…')
}
