//! What counts as standing in the text, and which place comes first.

use serde_json::{Value, json};

use super::{all_quoted, places};

async fn found<'t>(text: &'t str, value: &Value) -> Option<&'t str> {
    places(text, value)
        .await
        .first()
        .map(|span| &text[span.clone()])
}

#[tokio::test]
async fn forgives_what_has_one_reading() {
    let cases = [
        ("to ACME\r\n   Ltd today", "Acme Ltd", "ACME\r\n   Ltd"),
        ("a cafe\u{301} here", "Café", "cafe\u{301}"),
        ("the ﬁnal oﬀer", "final offer", "ﬁnal oﬀer"),
        ("ＡＢＣ１２３です", "abc123", "ＡＢＣ１２３"),
        ("said “don’t” twice", "\"don't\"", "“don’t”"),
        ("HAUPTSTRASSE 5", "Hauptstraße", "HAUPTSTRASSE"),
        ("ΟΔΟΣ", "οδος", "ΟΔΟΣ"),
        ("a well-\nknown name", "well-known", "well-\nknown"),
        (
            "inter\u{ad}national",
            "international",
            "inter\u{ad}national",
        ),
        ("\u{feff}Mr.Gray came", " Mr. Gray ", "Mr.Gray"),
        ("Bennet's house", "Bennet", "Bennet"),
        ("LEMONADE16OZ", "lemonade", "LEMONADE"),
        ("私は東京\n都に住む", "東京都", "東京\n都"),
        ("서울에서 왔어요", "서울", "서울"),
        ("ฉันอยู่กรุงเทพมหานคร", "กรุงเทพ", "กรุงเทพ"),
        ("I ❤\u{fe0f} tea", "❤", "❤\u{fe0f}"),
        ("at 5 \"sharp\" now", "\"sharp\"", "\"sharp\""),
    ];
    for (text, value, expected) in cases {
        assert_eq!(
            found(text, &json!(value)).await,
            Some(expected),
            "{value:?}"
        );
    }
}

#[tokio::test]
async fn refuses_any_other_text() {
    let cases = [
        ("Johnson", "John"),
        ("Johnson", "son"),
        ("Johnson", "Jonson"),
        ("a café", "cafe"),
        ("a cafe\u{301}", "cafe"),
        ("the rapist", "therapist"),
        ("therapist", "the rapist"),
        ("inter\u{ad}national", "national"),
        ("I can't come", "I can"),
        ("INV-1234", "INV-123"),
        ("costs 12.50", "12"),
        ("costs 1,250", "250"),
        ("point 1. 5 more", "1.5"),
        ("10² m", "102"),
        ("a 5' pipe", "5\" pipe"),
        ("がっこう", "か"),
        ("한국", "하"),
        ("👍🏽", "👍"),
        ("👨‍👩‍👧", "👩"),
        ("🇵🇹🇷🇺", "🇹🇷"),
        ("anything", ""),
        ("any thing", " "),
        ("-50 EUR", "50 EUR"),
        ("-$50", "$50"),
        ("il\u{200d}legal", "legal"),
        ("il-\nlegal", "legal"),
        ("a@b.co.uk", "a@b.co"),
    ];
    for (text, value) in cases {
        assert_eq!(
            found(text, &json!(value)).await,
            None,
            "{value:?} in {text:?}"
        );
    }
}

#[tokio::test]
async fn reads_numbers_as_they_are_written() {
    let cases = [
        ("$1,250.00 due", json!(1250), "1,250.00"),
        ("1.250,5 €", json!(1250.5), "1.250,5"),
        ("Rp12.500", json!(12500), "12.500"),
        ("12.500 kg", json!(12.5), "12.500"),
        ("CHF 1'250'000", json!(1_250_000), "1'250'000"),
        ("1 250 000,50 €", json!(1_250_000.5), "1 250 000,50"),
        ("1\u{202f}250", json!(1250), "1\u{202f}250"),
        ("₹12,50,000", json!(1_250_000), "12,50,000"),
        ("2 450", json!(450), "450"),
        ("bolt,3,450", json!(450), "450"),
        ("sizes 1,2,3", json!(2), "2"),
        ("agent 007", json!(7), "007"),
        ("p = .05", json!(0.05), ".05"),
        ("No.5", json!(5), "5"),
        ("3x", json!(3), "3"),
        ("-CHF 50", json!(-50), "-CHF 50"),
        ("minus five", json!(-5), "minus five"),
        ("3%-5%", json!(5), "5"),
        ("$1.5 million", json!(1_500_000), "1.5 million"),
        ("5万円", json!(50_000), "5万"),
        ("on 1/5/2024", json!(5), "5"),
        ("a five-star hotel", json!(5), "five"),
        ("pages 10-20.", json!(20), "20"),
        ("at −4 °C", json!(-4), "−4"),
        ("-$50", json!(-50), "-$50"),
        ("loss (50)", json!(-50), "(50)"),
        ("1.5e-3 mol", json!(0.0015), "1.5e-3"),
        ("価格は１２００円", json!(1200), "１２００"),
        ("٤٥ ريال", json!(45), "٤٥"),
        ("a table for Five.", json!(5), "Five"),
        ("twenty-five people", json!(25), "twenty-five"),
        ("a hundred and six days", json!(106), "a hundred and six"),
        (
            "two thousand three hundred",
            json!(2300),
            "two thousand three hundred",
        ),
    ];
    for (text, value, expected) in cases {
        assert_eq!(
            found(text, &value).await,
            Some(expected),
            "{value} in {text:?}"
        );
    }
}

#[tokio::test]
async fn refuses_any_other_number() {
    let cases = [
        ("1,250.00", json!(250)),
        ("1,250.00", json!(1)),
        ("1,250.00", json!(125_000)),
        ("12.50", json!(1250)),
        ("12.50", json!(12)),
        ("48.000", json!(48)),
        ("1,000", json!(1)),
        ("-€ 50", json!(50)),
        ("-CHF 50", json!(50)),
        ("-US$50", json!(50)),
        ("-R$ 50", json!(50)),
        ("minus 50", json!(50)),
        ("\u{2011}50", json!(50)),
        ("–50", json!(50)),
        ("50.00-", json!(50)),
        ("minus five", json!(5)),
        ("3%-5%", json!(-5)),
        ("10€-20€", json!(-20)),
        ("50- and 60-year", json!(-50)),
        ("text--50", json!(-50)),
        ("half a million", json!(1000000)),
        ("twenty\u{2011}five", json!(20)),
        ("twenty-first", json!(20)),
        ("three point five", json!(3)),
        ("three point five", json!(5)),
        ("two and a half", json!(2)),
        ("two-thirds", json!(2)),
        ("two dozen", json!(2)),
        ("1½", json!(1)),
        ("1/5", json!(5)),
        ("3·5", json!(5)),
        ("5 million", json!(5)),
        ("5万", json!(5)),
        ("3万5000", json!(3)),
        ("3万5000", json!(5000)),
        ("1\u{ad}250", json!(250)),
        ("1\u{200b}250", json!(1)),
        ("0.125", json!(125)),
        ("1200", json!(12)),
        ("2 000", json!(2)),
        ("v1.2.3", json!(1.2)),
        ("p = .05", json!(5)),
        ("balance -50", json!(50)),
        ("balance 50", json!(-50)),
        ("pages 10-20", json!(-20)),
        ("1.5e-3", json!(1.5)),
        ("twenty-five", json!(5)),
        ("five hundred", json!(5)),
        ("someone often", json!(1)),
        ("9007199254740993", json!(9_007_199_254_740_992_u64)),
    ];
    for (text, value) in cases {
        assert_eq!(found(text, &value).await, None, "{value} in {text:?}");
    }
}

/// The line of each value's likeliest place.
async fn lines_of(text: &str, value: Value) -> Vec<usize> {
    let evidence = all_quoted(text, value).await.unwrap().evidence;
    let line_of = |offset: usize| text[..offset].matches('\n').count();
    evidence
        .iter()
        .map(|(_, span)| line_of(span.start))
        .collect()
}

#[tokio::test]
async fn a_repeated_value_is_placed_by_its_neighbours() {
    let text = "2 apples\n3 pears\n2 plums";
    let out_of_order = json!([{"n": 2, "fruit": "plums"}, {"n": 2, "fruit": "apples"}]);
    assert_eq!(lines_of(text, out_of_order).await, [2, 2, 0, 0]);

    let text = "Ann Gray\nBob Lee\nAnn Lee\nBob Gray";
    assert_eq!(
        lines_of(text, json!({"first": "Ann", "last": "Lee"})).await,
        [2, 2]
    );

    let text = "Tea  1  20  20\nSUB-TOTAL 20\nGRANDTOTAL 20";
    let receipt = json!({"lines": [{"name": "Tea", "price": 20}], "subtotal": 20, "total": 20});
    assert_eq!(lines_of(text, receipt).await, [0, 0, 1, 2]);

    let text = "Cash 20\nSubtotal 20\nTotal 20";
    assert_eq!(
        lines_of(text, json!({"total": 20, "cash": 20})).await,
        [2, 0]
    );
}

#[tokio::test]
async fn equal_items_take_their_places_in_order() {
    let mut random = fastrand::Rng::with_seed(1);
    let text: String = (0..200)
        .map(|_| format!("yes{}\n", ".".repeat(random.usize(..300))))
        .collect();
    assert_eq!(
        lines_of(&text, json!(vec!["yes"; 200])).await,
        Vec::from_iter(0..200)
    );
}

#[tokio::test]
async fn every_place_is_listed_and_the_likeliest_is_first() {
    let answer = all_quoted("Oslo, then Rome, then Oslo", json!(["Rome", "Oslo"]))
        .await
        .unwrap();
    assert_eq!(answer.evidence.spans("/1"), [22..26, 0..4]);
    assert!(answer.evidence.spans("/2").is_empty());
}

#[tokio::test]
async fn pointers_escape_their_keys() {
    let answer = all_quoted("go to Oslo", json!({"a/b~": "Oslo"}))
        .await
        .unwrap();
    assert_eq!(answer.evidence.spans("/a~1b~0").len(), 1);
}

#[tokio::test]
async fn a_correction_shows_the_nearest_passage() {
    let filler = "Nothing of note happened on that day. ".repeat(20);
    let text = format!("{filler}It was signed by Maria Johnson for 1,250.00 euros. {filler}");
    let error = all_quoted(
        &text,
        json!({"by": "Maria Jonson", "sum": 1260, "city": "Zzyzx"}),
    )
    .await
    .unwrap_err();
    let problems = &error.failed_attempts()[0].problems;
    assert!(
        problems[0].message.contains("signed by Maria Johnson"),
        "{problems}"
    );
    assert!(
        problems[1].message.contains("for 1,250.00 euros"),
        "{problems}"
    );
    assert!(!problems[2].message.contains("nearest"), "{problems}");
    assert!(!format!("{error} {error:?}").contains("Maria"));
}
