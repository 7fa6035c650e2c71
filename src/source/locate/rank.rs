//! Chooses the likeliest place for each of an answer's values, where a text is repeated.
//!
//! An answer mostly follows its text: the fields of an object stand close together, and the items
//! of a list stand in order. So each step from one value's place to the next has a cost, and the
//! cheapest route through all the values wins (a Viterbi search with a narrow beam).

use std::collections::HashMap;

use super::{Span, Spans};

/// How many routes are kept after each value.
const BEAM: usize = 12;
/// Up to this many places are all tried. Of more, only those near a neighbour's are.
const FEW: usize = 24;
/// How many of the values before it a value is kept from overlapping.
const MEMORY: usize = 10;

// The costs, where the natural logarithm of a distance in bytes is the unit.
const OTHER_LINE: f64 = 1.5;
const BACKWARD_IN_AN_OBJECT: f64 = 1.0;
const BACKWARD_IN_A_LIST: f64 = 8.0;
const TAKEN: f64 = 20.0;
const RESPELT: f64 = 1.0;
const UNLABELLED: f64 = 4.0;
const OTHER_LETTER_IN_LABEL: f64 = 0.5;
const REPEATED_AT_ONCE: f64 = 2.0;
const IN_RUNNING_TEXT: f64 = 1.0;

/// A value that stands in the text at least once.
pub(in crate::source) struct Claim<'a> {
    pub spans: Spans,
    /// The value as the model wrote it, if it is a string.
    pub written: Option<&'a str>,
    /// The name of its field, which a form or a receipt often prints before it.
    pub key: Option<&'a str>,
    /// Whether a list went on to its next item since the claim before.
    pub starts_an_item: bool,
    /// Whether it is the quote of a `cited` value, which may well hold its neighbours' values.
    pub is_support: bool,
}

/// One route through the claims so far.
#[derive(Clone, Copy)]
struct Route {
    /// The position of the last claim's place among its spans.
    place: usize,
    /// The position of the route that this one continues, among those of the claim before.
    previous: usize,
    cost: f64,
    /// What it is bound to cost later. That only decides which routes are kept.
    debt: f64,
}

/// For each claim, the position of its likeliest place among its spans.
pub(in crate::source) fn likeliest(text: &str, claims: &[Claim<'_>]) -> Vec<usize> {
    // Claims of one text share one list of places.
    let mut counts: HashMap<*const Span, usize> = HashMap::new();
    for claim in claims {
        *counts.entry(claim.spans.as_ptr()).or_default() += 1;
    }
    let mut still_to_come = counts.clone();
    let mut beam = Beam {
        text,
        claims,
        routes: Vec::with_capacity(claims.len()),
    };
    for claim in claims {
        let repeats = still_to_come.entry(claim.spans.as_ptr()).or_default();
        *repeats -= 1;
        // Too many claims for their places must share them, as rows share a heading.
        let must_share = counts[&claim.spans.as_ptr()] > claim.spans.len();
        beam.advance(claim, if must_share { 0 } else { *repeats });
    }

    let mut places = vec![0; claims.len()];
    let mut best = 0;
    for (place, routes) in places.iter_mut().zip(&beam.routes).rev() {
        *place = routes[best].place;
        best = routes[best].previous;
    }
    places
}

struct Beam<'a> {
    text: &'a str,
    claims: &'a [Claim<'a>],
    /// For each claim so far, the cheapest routes that end in it, the cheapest first.
    routes: Vec<Vec<Route>>,
}

impl Beam<'_> {
    /// Takes in the next claim, whose text is claimed `repeats` more times after it.
    fn advance(&mut self, claim: &Claim<'_>, repeats: usize) {
        let trails = self.trails();
        let may_overlap = self.may_overlap(claim);
        let mut routes = Vec::new();
        for place in self.places_to_try(claim, &trails) {
            let span = &claim.spans[place];
            let (previous, cost) = trails
                .iter()
                .map(|trail| trail.cost + self.step_cost(&trail.spans, &may_overlap, claim, span))
                .enumerate()
                .min_by(|(_, a), (_, b)| a.total_cmp(b))
                .unwrap_or_default();
            // Of three "Yes" in a list and three in the text, the first must take the first.
            let later_places = claim.spans.len() - place - 1;
            routes.push(Route {
                place,
                previous,
                cost: cost + self.place_cost(claim, place),
                debt: repeats.saturating_sub(later_places) as f64 * BACKWARD_IN_A_LIST,
            });
        }
        routes.sort_by(|a, b| (a.cost + a.debt).total_cmp(&(b.cost + b.debt)));
        routes.truncate(BEAM);
        routes.shrink_to_fit();
        self.routes.push(routes);
    }

    /// For each of the claims before, the latest first, whether this one may share its place.
    fn may_overlap(&self, claim: &Claim<'_>) -> Vec<bool> {
        let mut is_same_item = !claim.starts_an_item;
        let mut verdicts = Vec::with_capacity(MEMORY);
        for earlier in self.claims[..self.routes.len()].iter().rev().take(MEMORY) {
            verdicts.push(is_same_item && (claim.is_support || earlier.is_support));
            is_same_item &= !earlier.starts_an_item;
        }
        verdicts
    }

    /// The routes so far, each with the places that it took last.
    fn trails(&self) -> Vec<Trail> {
        let Some(latest) = self.routes.last() else {
            return vec![Trail::default()];
        };
        let mut trails = Vec::new();
        for (mut position, route) in latest.iter().enumerate() {
            let mut spans = Vec::with_capacity(MEMORY);
            for (claim, routes) in self.claims.iter().zip(&self.routes).rev().take(MEMORY) {
                spans.push(claim.spans[routes[position].place].clone());
                position = routes[position].previous;
            }
            trails.push(Trail {
                spans,
                cost: route.cost,
            });
        }
        trails
    }

    fn places_to_try(&self, claim: &Claim<'_>, trails: &[Trail]) -> Vec<usize> {
        let count = claim.spans.len();
        if count <= FEW {
            return (0..count).collect();
        }
        let behind = trails
            .iter()
            .map(|trail| trail.spans.first().map_or(0, |span| span.end));
        let coming = self.claims[self.routes.len() + 1..].iter().take(4);
        let rarest = coming.min_by_key(|claim| claim.spans.len());
        let ahead = rarest
            .filter(|claim| claim.spans.len() <= FEW)
            .into_iter()
            .flat_map(|claim| claim.spans.iter().map(|span| span.start));

        let mut places = Vec::new();
        for offset in behind.chain(ahead) {
            let next = claim.spans.partition_point(|span| span.start < offset);
            places.extend(next.saturating_sub(2)..count.min(next + 2));
        }
        places.sort_unstable();
        places.dedup();
        places
    }

    /// The cost of going to `span` from the places that were `taken`, of which the latest is first.
    fn step_cost(
        &self,
        taken: &[Span],
        may_overlap: &[bool],
        claim: &Claim<'_>,
        span: &Span,
    ) -> f64 {
        let Some(last) = taken.first() else {
            return 0.0;
        };
        let is_backward = span.start < last.start;
        let gap = if is_backward {
            span.end.min(last.start)..last.start
        } else {
            last.end.min(span.start)..span.start
        };
        let distance = (gap.len() as f64).ln_1p();
        let mut cost = match (claim.starts_an_item, is_backward) {
            // Between items only the order counts, and then the nearest wins.
            (true, false) => distance / 10.0,
            (true, true) => distance / 10.0 + BACKWARD_IN_A_LIST,
            (false, false) => distance,
            (false, true) => distance + BACKWARD_IN_AN_OBJECT,
        };
        if !claim.starts_an_item && (gap.len() > 400 || self.text[gap].contains('\n')) {
            cost += OTHER_LINE;
        }
        let mut others = taken.iter().zip(may_overlap);
        if others.any(|(other, &may)| !may && other.start < span.end && span.start < other.end) {
            cost += TAKEN;
        }
        cost
    }

    /// What speaks against a place, whatever the other values take.
    fn place_cost(&self, claim: &Claim<'_>, place: usize) -> f64 {
        if claim.spans.len() == 1 {
            return 0.0;
        }
        let span = &claim.spans[place];
        let mut cost = 0.0;
        let here = &self.text[span.clone()];
        if claim
            .written
            .is_some_and(|written| !written.split_whitespace().eq(here.split_whitespace()))
        {
            cost += RESPELT;
        }
        let line = line_before(self.text, span);
        cost += match claim.key.and_then(|key| letters_beside_key(line, key)) {
            Some(letters) => letters.min(3) as f64 * OTHER_LETTER_IN_LABEL,
            None => UNLABELLED,
        };
        // A row that says a number twice, as "1  4.50  4.50" does, ends with its result.
        let next = claim.spans.get(place + 1);
        let between = next.and_then(|next| self.text.get(span.end..next.start));
        if between.is_some_and(|between| between.bytes().all(|byte| b" \t|".contains(&byte))) {
            cost += REPEATED_AT_ONCE;
        }
        // The reply "Bingley." is likelier to stand alone than at the end of "Mr. Bingley."
        if claim.key.is_none() && line.ends_with(b" ") {
            cost += IN_RUNNING_TEXT;
        }
        cost
    }
}

#[derive(Default)]
struct Trail {
    /// The latest first.
    spans: Vec<Span>,
    cost: f64,
}

/// The last few words before a span, on its own line.
pub(super) fn line_before<'t>(text: &'t str, span: &Span) -> &'t [u8] {
    let before = &text.as_bytes()[span.start.saturating_sub(40)..span.start];
    before
        .rsplit(|&byte| byte == b'\n')
        .next()
        .unwrap_or(before)
}

/// If the line has a word of the key, how many other letters it has.
///
/// For `total_amount`, that is 0 in "Total:" and 3 in "SUB-TOTAL".
pub(super) fn letters_beside_key(line: &[u8], key: &str) -> Option<usize> {
    let letters = line
        .iter()
        .filter(|byte| !byte.is_ascii() || byte.is_ascii_alphabetic());
    let letters: Vec<u8> = letters.copied().collect();
    let is_in_line = |word: &&str| {
        let mut stretches = letters.windows(word.len());
        stretches.any(|stretch| stretch.eq_ignore_ascii_case(word.as_bytes()))
    };
    let words = key.split(['_', '-', ' ']).filter(|word| word.len() > 2);
    let found: usize = words.filter(is_in_line).map(str::len).sum();
    (found > 0).then(|| letters.len().saturating_sub(found))
}
