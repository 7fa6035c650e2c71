//! Which of the values in a reply is the answer, if exactly one is.

use super::check::{Judge, Passed};
use super::fit::describe;
use super::shape::Kind;
use super::{Problem, Problems};
use crate::json::{
    Broken, Candidate, Container, Document, Found, Node, Path, Repair, RepairKind, Segment, bare, is_space,
};

const SEVERAL: &str = "found more than one answer, expected exactly one";

pub(super) fn answer(document: &mut Document<'_>, judge: &mut Judge<'_>) -> Result<Passed, Problems> {
    let text = document.source();
    // Brackets and tags inside a string are only text.
    if text.trim_start_matches(is_space).starts_with('"')
        && let Ok(mut string) = Candidate::read(document, text, 0)
    {
        return judge.judge(document, &mut string);
    }
    let found = Found::scan(document, judge.terms.parsing.max_depth);
    let body_start = found.body_start;
    let mut passed = Reply { document, judge, text }.choose(found)?;
    if body_start > 0 {
        passed.repairs.insert(0, Repair::at_root(RepairKind::Reasoning));
    }
    Ok(passed)
}

struct Reply<'r, 'a, 'j> {
    document: &'r mut Document<'a>,
    judge: &'r mut Judge<'j>,
    text: &'a str,
}

impl Reply<'_, '_, '_> {
    fn choose(&mut self, mut found: Found) -> Result<Passed, Problems> {
        if let Some(broken) = found.broken.iter().find(|broken| broken.spoils_the_reply()) {
            return Err(self.unreadable(broken));
        }
        let mut candidates = std::mem::take(&mut found.candidates);
        let citations: Vec<_> =
            candidates.extract_if(.., |candidate| candidate.could_be_prose(self.document)).collect();
        if found.broken.is_empty()
            && !found.ends_in_reasoning
            && let Some(verdict) = self.lone_value(found.body_start, &candidates)
        {
            return verdict;
        }
        let extent =
            candidates.first().zip(candidates.last()).map(|(first, last)| first.place.start..last.place.end);
        let around = extent.map_or(["", ""], |extent| {
            [self.text.get(found.body_start..extent.start).unwrap_or(""), &self.text[extent.end..]]
        });
        let surroundings = match around {
            _ if around.iter().all(|text| text.trim_ascii().is_empty()) => None,
            _ if around.iter().any(|text| text.contains("```")) => Some(RepairKind::Fence),
            _ if around.iter().all(|text| text.chars().all(is_space)) => Some(RepairKind::OddCharacter),
            _ => Some(RepairKind::SurroundingText),
        };
        if let Some(lines) = self.lines_as_a_list(&mut candidates) {
            candidates = vec![lines];
        }

        let mut passed =
            self.only_fitting(&mut candidates, &found, surroundings == Some(RepairKind::SurroundingText))?;
        let is_one_of_several = passed.repairs.iter().any(|repair| {
            matches!(repair.kind, RepairKind::ItemToList | RepairKind::JsonLines)
                && repair.path == Path::default()
        });
        let trails_off = || {
            ["…", "..."]
                .iter()
                .any(|dots| around[1].trim_start_matches(|c| c == ',' || is_space(c)).starts_with(dots))
        };
        if is_one_of_several && (candidates.len() > 1 || trails_off()) {
            return Err(Problems::whole("found separate values, expected one complete JSON list of them"));
        }
        if let Some(broken) = found
            .broken
            .iter()
            .find(|broken| self.could_be_the_answer(broken, passed.node, is_one_of_several))
        {
            return Err(self.unreadable(broken));
        }
        for mut citation in citations.into_iter().filter(|_| !matches!(passed.node, Node::Object(_))) {
            let rival = (citation.citation_length(self.document) != Some(0))
                .then(|| self.judge_exactly(&mut citation));
            if rival
                .is_some_and(|rival| rival.is_ok_and(|rival| !self.document.equal(rival.node, passed.node)))
            {
                return Err(Problems::whole(SEVERAL));
            }
        }
        let is_repeated = passed.repairs.iter().any(|repair| repair.kind == RepairKind::RepeatedAnswer);
        let beside_others = (candidates.len() > 1 && !is_repeated).then_some(RepairKind::SurroundingText);
        passed.repairs.splice(..0, surroundings.or(beside_others).map(Repair::at_root));
        Ok(passed)
    }

    /// The one value that fits, however often it is repeated.
    fn only_fitting(
        &mut self,
        candidates: &mut [Candidate],
        found: &Found,
        has_prose: bool,
    ) -> Result<Passed, Problems> {
        let (mut winner, mut longest_failure) = (None::<Passed>, None::<(usize, Problems)>);
        let is_alone = candidates.len() == 1 && !has_prose;
        let mut is_repeated = false;
        for candidate in candidates {
            let is_slight = !is_alone && candidate.citation_length(self.document).is_some();
            let verdict = if is_slight {
                self.judge_exactly(candidate)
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
                (Err(problems), Some(winner)) if !is_slight && self.resembles(candidate, winner.node) => {
                    return Err(problems);
                }
                (Err(problems), _)
                    if longest_failure
                        .as_ref()
                        .is_none_or(|(length, _)| candidate.place.len() >= *length) =>
                {
                    longest_failure = Some((candidate.place.len(), problems));
                }
                (Err(_), _) => {}
            }
        }
        if let Some(mut winner) = winner {
            winner.repairs.extend(is_repeated.then(|| Repair::at_root(RepairKind::RepeatedAnswer)));
            return Ok(winner);
        }
        let max_depth = self.judge.terms.parsing.max_depth;
        Err(
            match (
                found.broken.iter().find(|broken| !broken.is_template()).or(found.broken.first()),
                longest_failure,
                found.false_start,
            ) {
                (Some(broken), ..) => self.unreadable(broken),
                (_, Some((_, problems)), _) => problems,
                (.., Some(fault)) => Problems::whole(fault.explain(self.text, max_depth)),
                _ => Problems::whole(format!(
                    "found no JSON, expected {}",
                    describe(self.judge.terms, self.judge.terms.shapes.root)
                )),
            },
        )
    }

    fn judge_exactly(&mut self, candidate: &mut Candidate) -> Result<Passed, Problems> {
        let coerce = std::mem::replace(&mut self.judge.terms.parsing.coerce, false);
        let verdict = self.judge.judge(self.document, candidate);
        self.judge.terms.parsing.coerce = coerce;
        verdict
    }

    fn unreadable(&self, broken: &Broken) -> Problems {
        let message = broken.fault.explain(self.text, self.judge.terms.parsing.max_depth);
        Problems::one(Problem::new(broken.path.clone(), &message))
    }

    /// The first keys of the answer, or of its first item.
    fn keys(&self, answer: Node) -> impl Iterator<Item = &str> {
        let first = if let Node::List(items) = answer {
            self.document.nodes(items).first().copied()
        } else {
            Some(answer)
        };
        let members =
            first.and_then(|node| if let Node::Object(members) = node { Some(members) } else { None });
        members.into_iter().flat_map(|members| self.document.members(members)).map(|(key, _)| key).take(16)
    }

    fn resembles(&self, candidate: &Candidate, answer: Node) -> bool {
        matches!((candidate.node, answer), (Node::List(_), Node::List(_)))
            || self.keys(answer).any(|key| self.document.member(candidate.node, key).is_some())
    }

    /// Whether JSON that could not be read might have been another answer, or another item of this one.
    fn could_be_the_answer(&self, broken: &Broken, answer: Node, is_one_of_several: bool) -> bool {
        let written = self.text.get(broken.start..broken.fault.at).unwrap_or_default();
        let is_alike = matches!((broken.container, answer), (Container::List, Node::List(_)));
        is_one_of_several
            || (!broken.is_template() && (is_alike || self.keys(answer).any(|key| written.contains(key))))
    }

    /// Objects with no more than a comma or a line break between them, where a list is wanted.
    fn lines_as_a_list(&mut self, lines: &mut [Candidate]) -> Option<Candidate> {
        let shapes = self.judge.terms.shapes;
        let ([first, .., last], true) = (&*lines, self.judge.terms.parsing.coerce) else { return None };
        let is_a_run = lines.windows(2).all(|pair| {
            self.text[pair[0].place.end..pair[1].place.start].chars().all(|c| c == ',' || is_space(c))
        });
        let is_wanted = shapes.can_be(shapes.root, |kind| matches!(kind, Kind::List(_)))
            && !shapes.can_be(shapes.root, |kind| matches!(kind, Kind::Object(_) | Kind::Any));
        // Equal lines could as well be one answer repeated.
        let differ = lines.iter().any(|line| !self.document.equal(line.node, first.node));
        if !(is_a_run && is_wanted && differ && lines.iter().all(|line| matches!(line.node, Node::Object(_))))
        {
            return None;
        }
        let place = first.place.start..last.place.end;
        let items: Vec<_> = lines.iter().map(|line| line.node).collect();
        let mut list = Candidate {
            node: Node::List(self.document.add_nodes(&items)),
            place,
            repairs: vec![Repair::at_root(RepairKind::JsonLines)],
            conflict: None,
        };
        for (index, line) in lines.iter_mut().enumerate() {
            let within = |path: Path| [Segment::Index(index)].into_iter().chain(path.0).collect();
            list.conflict = list.conflict.or(line.conflict.take().map(within));
            list.repairs
                .extend(line.repairs.drain(..).map(|repair| Repair { path: within(repair.path), ..repair }));
        }
        Some(list)
    }

    /// The verdict on a reply that is a lone string, number or label, if it is one.
    fn lone_value(
        &mut self,
        body_start: usize,
        candidates: &[Candidate],
    ) -> Option<Result<Passed, Problems>> {
        let body = &self.text[body_start..];
        if !candidates.is_empty() && body.trim_start().starts_with(['{', '[']) {
            return None;
        }
        let bare = bare(body);
        let start = bare.text.as_ptr().addr() - self.text.as_ptr().addr();
        if candidates
            .iter()
            .any(|candidate| candidate.place.start <= start || candidate.place.end >= start + bare.text.len())
        {
            return None;
        }
        let mut verdict = None;
        for mut reading in self.lone_readings(bare.text) {
            let is_label = reading.repairs.iter().any(|repair| repair.kind == RepairKind::BareValue);
            reading.repairs.splice(..0, bare.wrapping.map(Repair::at_root));
            match self.judge.judge(self.document, &mut reading) {
                Ok(passed) => return Some(Ok(passed)),
                // Prose that is no label is not worth quoting back.
                Err(problems) if !is_label => verdict = verdict.or(Some(Err(problems))),
                Err(_) => {}
            }
        }
        verdict
    }

    /// The text as JSON, as JSON without its full stop, and as a label.
    fn lone_readings(&mut self, text: &str) -> Vec<Candidate> {
        let shapes = self.judge.terms.shapes;
        let sentence = text.strip_suffix('.').unwrap_or(text);
        // JSON that was escaped for a string, and then written without the quotes.
        let requoted = (text.starts_with(['{', '[']) && text.contains("\\\"")).then(|| format!("\"{text}\""));
        let json = requoted
            .as_deref()
            .into_iter()
            .chain([sentence, text])
            .find_map(|text| Candidate::read(self.document, text, 0).ok());
        let mut readings = Vec::from_iter(json);
        for reading in readings.iter_mut().filter(|_| sentence != text) {
            reading.repairs.push(Repair::at_root(RepairKind::SurroundingText));
        }
        // Where any text would do, a label cannot be told from a remark.
        let takes_only_some_text = |label: &str| {
            shapes.leaves(shapes.root).all(|leaf| match shapes[leaf].kind {
                Kind::String => {
                    ["pattern", "format"].iter().any(|rule| shapes[leaf].rules.simple.contains_key(*rule))
                        && !label.contains(' ')
                }
                Kind::Any | Kind::List(_) => false,
                _ => !shapes[leaf].is_inferred,
            })
        };
        let labels = if sentence == text { vec![text] } else { vec![sentence, text] };
        for label in labels.into_iter().filter(|label| {
            !label.is_empty() && !label.starts_with(['{', '[', '"']) && takes_only_some_text(label)
        }) {
            let node = Node::String(self.document.add_text(label));
            readings.push(Candidate {
                node,
                place: 0..0,
                repairs: vec![Repair::at_root(RepairKind::BareValue)],
                conflict: None,
            });
        }
        readings
    }
}
