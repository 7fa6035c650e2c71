//! Properties of locating, on generated texts with accents, CJK and emoji.

use fastrand::Rng;
use serde_json::json;

use super::{all_quoted, places};

/// Each row has the spellings of one letter. No two rows are alike.
const LETTERS: &[&[&str]] = &[
    &["a", "A", "ａ"],
    &["e", "E"],
    &["é", "É", "e\u{301}", "E\u{301}"],
    &["ệ", "e\u{323}\u{302}", "e\u{302}\u{323}", "Ệ"],
    &["ñ", "n\u{303}", "Ñ"],
    &["å", "\u{212b}", "a\u{30a}"],
    &["ж", "Ж"],
    &["ω", "Ω", "\u{2126}"],
    &["東"],
    &["京"],
    &["ガ", "カ\u{3099}", "ｶﾞ"],
    &["カ", "ｶ"],
    &["한", "\u{1112}\u{1161}\u{11ab}"],
    &["👍"],
    &["👍🏽"],
    &["👨‍👩‍👧"],
    &["🇵🇹"],
];
const SPACES: &[&str] = &[" ", "  ", "\n", "\r\n", "\t", "\u{a0}", "\u{3000}"];

type Word = Vec<usize>;

fn words(random: &mut Rng, count: usize) -> Vec<Word> {
    let mut word = || {
        (0..random.usize(3..7))
            .map(|_| random.usize(..LETTERS.len()))
            .collect()
    };
    (0..count).map(|_| word()).collect()
}

/// The words in any of their spellings.
fn spell(random: &mut Rng, words: &[Word]) -> String {
    let mut text = String::new();
    for (position, word) in words.iter().enumerate() {
        if position > 0 {
            text += *random.choice(SPACES).unwrap();
        }
        for &letter in word {
            text += *random.choice(LETTERS[letter]).unwrap();
        }
    }
    text
}

#[tokio::test]
async fn any_spelling_is_found_at_its_exact_bytes_and_no_other_word_is() {
    for seed in 0..300 {
        let random = &mut Rng::with_seed(seed);
        let [before, mut wanted, after] = [8, 3, 8].map(|count| words(random, count));
        let [before, written, after] = [&before, &wanted, &after].map(|words| spell(random, words));
        let text = format!("{before} {written} {after}");
        let span = before.len() + 1..before.len() + 1 + written.len();

        let value = spell(random, &wanted);
        assert_eq!(
            places(&text, &value).await,
            [span],
            "seed {seed}: {value:?} in {text:?}"
        );

        let word = &mut wanted[random.usize(..3)];
        let position = random.usize(..word.len());
        word[position] = (word[position] + random.usize(1..LETTERS.len())) % LETTERS.len();
        let changed = spell(random, &wanted);
        assert!(
            places(&text, &changed).await.is_empty(),
            "seed {seed}: {changed:?} in {text:?}"
        );
    }
}

#[tokio::test]
async fn a_number_with_a_digit_changed_has_no_place() {
    for seed in 0..300 {
        let random = &mut Rng::with_seed(seed);
        let (thousands, rest, cents) = (random.u32(1..1000), random.u32(..1000), random.u32(..100));
        let (group, point) = *random
            .choice(&[
                (",", "."),
                (".", ","),
                ("'", "."),
                ("", ","),
                ("\u{a0}", ","),
            ])
            .unwrap();
        let written = format!("{thousands}{group}{rest:03}{point}{cents:02}");
        let text = format!("合計{written}円 ✅");
        let mut digits = format!("{thousands}{rest:03}.{cents:02}").into_bytes();
        let number = |digits: &[u8]| str::from_utf8(digits).unwrap().parse::<f64>().unwrap();
        let span = 6..6 + written.len();
        assert_eq!(places(&text, number(&digits)).await, [span], "{text}");

        let position = *random.choice(&[0, 1, 3, digits.len() - 1]).unwrap();
        digits[position] = b'0' + (digits[position] - b'0' + random.u8(1..10)) % 10;
        assert!(places(&text, number(&digits)).await.is_empty(), "{text}");
    }
}

#[tokio::test]
async fn any_text_gives_spans_that_can_be_sliced() {
    let pieces: Vec<char> = "a1 0,.-(e)'\"\n\u{ad}\u{301}\u{200d}\u{fe0f}\u{a0}ßİﬃ½²東ｶﾞ👍🏽７…"
        .chars()
        .collect();
    for seed in 0..1000 {
        let random = &mut Rng::with_seed(seed);
        let chars: Vec<char> = (0..30).map(|_| *random.choice(&pieces).unwrap()).collect();
        let text = format!("x{}", String::from_iter(&chars));
        let start = random.usize(..25);
        let value = json!([
            String::from_iter(&chars[start..start + random.usize(1..5)]),
            random.i8(-1..12)
        ]);
        for part in [json!([value[0]]), json!([value[1]])] {
            if let Ok(answer) = all_quoted(&text, part).await {
                let spans = answer.evidence.spans("/0");
                assert!(!spans.is_empty(), "seed {seed}");
                assert!(
                    spans
                        .iter()
                        .all(|span| text.get(span.clone()).is_some_and(|at| !at.is_empty())),
                    "seed {seed}"
                );
            }
        }
    }
}
