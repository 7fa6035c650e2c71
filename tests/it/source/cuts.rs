//! Items that are longer than the overlap, so that a cut may go through them.

use fastrand::Rng;
use formwork::model::{ModelError, Reply};
use formwork::{Agent, Chunking, ErrorKind, ItemEvent, MockModel, Schema};
use futures_util::StreamExt;
use serde_json::{Value, json};

use super::{last_message, schema};

/// What a model does with a record of which it sees only some lines.
#[derive(Clone, Copy, Debug)]
enum Gives {
    AnyHalf,
    FirstHalves,
    WholeRecords,
}

/// Reads records such as "name p1", any filler, "age 22", "status open".
fn people(text: &str, gives: Gives) -> Value {
    let mut records: Vec<Value> = Vec::new();
    for line in text.lines() {
        let (key, value) = match line.split_once(' ') {
            Some(("name", name)) => ("name", json!(name)),
            Some(("age", age)) => ("age", json!(age.parse::<u32>().unwrap())),
            Some(("status", status)) => ("status", json!(status)),
            _ => continue,
        };
        if key == "name" || records.is_empty() {
            records.push(json!({"name": null, "age": null, "status": null}));
        }
        records.last_mut().unwrap()[key] = value;
    }
    records.retain(|record| match gives {
        Gives::AnyHalf => true,
        Gives::FirstHalves => !record["name"].is_null(),
        Gives::WholeRecords => !record["name"].is_null() && !record["status"].is_null(),
    });
    records.into()
}

fn model(gives: Gives) -> MockModel {
    MockModel::new()
        .respond(move |request| Ok(Reply::answer(request, people(last_message(request), gives))))
}

/// Every field is optional, so two halves would pass as two people.
fn list_of_people(is_quoted: bool) -> Schema {
    let mut list = json!({"type": "array", "items": {"type": "object", "properties": {
        "name": {"type": ["string", "null"]},
        "age": {"type": ["integer", "null"]},
        "status": {"enum": ["open", "shut", null]},
    }}});
    if is_quoted {
        list["x-source"] = json!("quoted");
    }
    schema(list)
}

/// No record is longer than `most_bytes`, and its lines are `separator` apart.
fn document(random: &mut Rng, most_bytes: usize, separator: &str) -> String {
    let mut lines = Vec::new();
    for number in 0..random.usize(5..30) {
        lines.push(format!("name p{number}"));
        for _ in 0..2 {
            let words = random.usize(1..=(most_bytes - 36) / 10);
            lines.push("and ".repeat(words) + "so");
        }
        lines.push(format!("age {}", 100 + number));
        lines.push(format!(
            "status {}",
            random.choice(["open", "shut"]).unwrap()
        ));
    }
    lines.join(separator)
}

#[tokio::test]
async fn a_record_of_several_lines_comes_once_and_whole() {
    let kinds = [Gives::AnyHalf, Gives::FirstHalves, Gives::WholeRecords];
    for seed in 0..300 {
        let random = &mut Rng::with_seed(seed);
        let gives = kinds[seed as usize % kinds.len()];
        let bytes = random.usize(150..500);
        let separator = random.choice(["\n", "\r\n", "\n\n"]).unwrap();
        let text = document(random, bytes / 2, separator);
        let mock = model(gives);
        let answer = Agent::new(mock.clone())
            .run_as(&list_of_people(random.bool()), &text)
            .chunked(Chunking::Bytes(bytes))
            .await
            .unwrap_or_else(|error| panic!("seed {seed}: {error:?}"));
        assert_eq!(
            answer.output,
            people(&text, gives),
            "seed {seed}, {gives:?}"
        );
        for request in mock.requests() {
            assert!(last_message(&request).len() <= bytes, "seed {seed}");
        }
    }
}

#[tokio::test]
async fn a_record_that_is_longer_than_a_part_is_put_together() {
    let filler = "and so on and so forth\n".repeat(12);
    let text = format!("name p1\n{filler}age 22\nstatus open\nname p2\nage 30\nstatus shut");
    let answer = Agent::new(model(Gives::AnyHalf))
        .run_as(&list_of_people(true), &text)
        .chunked(Chunking::Bytes(120))
        .await
        .unwrap();
    assert_eq!(answer.output, people(&text, Gives::AnyHalf));
}

#[tokio::test]
async fn two_records_that_only_look_like_halves_stay_two() {
    // Here each line is a record of its own.
    let mock = MockModel::new().respond(|request| {
        let lines = last_message(request).lines();
        let records: Vec<Value> = lines
            .map(|line| people(line.trim_end_matches('.').trim_end(), Gives::AnyHalf)[0].take())
            .collect();
        Ok(Reply::answer(request, json!(records)))
    });
    let padding = " ".repeat(40);
    let text = format!("name p1{padding}.\nage 22{padding}.");
    let answer = Agent::new(mock.clone())
        .run_as(&list_of_people(true), &text)
        .chunked(Chunking::Bytes(98))
        .await
        .unwrap();
    assert_eq!(answer.output[0]["age"], Value::Null);
    assert_eq!(answer.output[1]["age"], 22);
}

#[tokio::test]
async fn rows_of_one_line_need_no_call_across_a_cut() {
    let text: String = (0..40)
        .map(|number| format!("name p{number}\n{}\n", "and ".repeat(30)))
        .collect();
    let mock = model(Gives::AnyHalf);
    Agent::new(mock.clone())
        .run_as(&list_of_people(true), &text)
        .chunked(Chunking::Bytes(400))
        .await
        .unwrap();
    let sent: usize = mock
        .requests()
        .iter()
        .map(|request| last_message(request).len())
        .sum();
    assert!(sent * 10 <= text.len() * 13, "{sent} of {}", text.len());
}

#[tokio::test]
async fn records_come_whole_when_the_size_is_found_by_overflowing() {
    for seed in 0..40 {
        let text = document(&mut Rng::with_seed(seed), 100, "\n");
        let mock = MockModel::new().respond(|request| match last_message(request) {
            text if text.len() > 330 => {
                Err(ModelError::new(ErrorKind::ContextOverflow, "Too long."))
            }
            text => Ok(Reply::answer(request, people(text, Gives::AnyHalf))),
        });
        let run = Agent::new(mock).run_as(&list_of_people(true), &text);
        let answer = run.chunked(Chunking::AsNeeded).await.unwrap();
        assert_eq!(answer.output, people(&text, Gives::AnyHalf), "seed {seed}");
    }
}

#[tokio::test]
async fn a_stream_never_yields_half_a_record() {
    for seed in 0..20 {
        let text = document(&mut Rng::with_seed(seed), 100, "\n");
        let mut events = Agent::new(model(Gives::AnyHalf))
            .run_as(&list_of_people(true), &text)
            .chunked(Chunking::Bytes(200))
            .stream()
            .items::<Value>("");
        let mut items = Vec::new();
        while let Some(event) = events.next().await {
            match event.unwrap() {
                ItemEvent::Item(item) => items.push(item),
                ItemEvent::Reset(why) => panic!("seed {seed}: {why:?}"),
                ItemEvent::Done(_) => {}
            }
        }
        assert_eq!(json!(items), people(&text, Gives::AnyHalf), "seed {seed}");
    }
}

#[tokio::test]
async fn a_heading_stays_with_its_text() {
    for heading in ["Chapter 1\n\n\n", "# Terms\r\n\r\n"] {
        let text = format!(
            "{heading}{}",
            "It rained all day and all night.\n\n".repeat(20)
        );
        let mock = model(Gives::AnyHalf);
        Agent::new(mock.clone())
            .run_as(&list_of_people(true), &text)
            .chunked(Chunking::Bytes(200))
            .await
            .unwrap();
        let first_part = last_message(&mock.requests()[0]).to_owned();
        assert!(first_part.starts_with(heading), "{first_part:?}");
    }
}

/// Checks that a perfect model gives the same list in parts as it does for the whole text.
async fn assert_same_in_parts(item: Value, text: &str, bytes: usize, read: fn(&str) -> Vec<Value>) {
    let list = schema(json!({"type": "array", "items": item}));
    let mock = MockModel::new()
        .respond(move |request| Ok(Reply::answer(request, json!(read(last_message(request))))));
    let run = Agent::new(mock).run_as(&list, text);
    let answer = run.chunked(Chunking::Bytes(bytes)).await.unwrap();
    assert_eq!(answer.output, json!(read(text)), "{bytes} bytes of\n{text}");
}

fn pair_of(first: &str, second: &str) -> Value {
    let properties = json!({"a": {"type": first}, "b": {"type": second}});
    json!({"type": "object", "properties": properties, "x-source": "quoted"})
}

fn pick(random: &mut Rng) -> &'static str {
    random.choice(["fig", "pear", "kiwi"]).unwrap()
}

#[tokio::test]
async fn items_whose_every_value_is_repeated_are_neither_lost_nor_doubled() {
    fn prices(text: &str) -> Vec<Value> {
        let words: Vec<&str> = text.split([' ', '\n', ',']).collect();
        let mut prices = Vec::new();
        for &[name, verb, price] in words.array_windows() {
            if let ("costs", Ok(price)) = (verb, price.parse::<u8>()) {
                prices.push(json!({"a": name, "b": price}));
            }
        }
        prices
    }
    for seed in 0..60 {
        let random = &mut Rng::with_seed(seed);
        let mut text = String::new();
        for position in 0..60 {
            // Half of the texts are one line. The others are wrapped inside an item.
            let gap = if seed % 2 == 0 && position % 2 == 0 {
                '\n'
            } else {
                ' '
            };
            text += &format!("{}{gap}costs {}, ", pick(random), random.u8(1..4));
        }
        let bytes = random.usize(170..400);
        assert_same_in_parts(pair_of("string", "integer"), &text, bytes, prices).await;
    }
}

#[tokio::test]
async fn records_with_repeated_values_are_not_split_in_two() {
    for seed in 0..40 {
        let random = &mut Rng::with_seed(seed);
        let mut text = String::new();
        for _ in 0..30 {
            let (name, age) = (pick(random), random.u8(20..22));
            text += &format!("name {name}\nage {age}\nstatus open\n");
        }
        let run = Agent::new(model(Gives::AnyHalf)).run_as(&list_of_people(true), &text);
        let size = Chunking::Bytes(random.usize(150..400));
        let answer = run.chunked(size).await.unwrap();
        assert_eq!(answer.output, people(&text, Gives::AnyHalf), "seed {seed}");
    }
}

#[tokio::test]
async fn a_number_keeps_its_sign_and_its_position() {
    fn numbers(text: &str) -> Vec<Value> {
        let numbers = text.split(',').filter_map(|one| one.parse::<i32>().ok());
        numbers.map(Value::from).collect()
    }
    for seed in 0..60 {
        let random = &mut Rng::with_seed(seed);
        let text: Vec<&str> = (0..120)
            .map(|_| random.choice(["1", "2", "-5", "30"]).unwrap())
            .collect();
        let bytes = random.usize(80..200);
        assert_same_in_parts(json!({"type": "integer"}), &text.join(","), bytes, numbers).await;
    }
}

#[tokio::test]
async fn items_that_share_a_value_keep_their_order() {
    fn likes(text: &str) -> Vec<Value> {
        let mut likes = Vec::new();
        for (name, fruits) in text.lines().filter_map(|line| line.split_once(" likes ")) {
            likes.extend(
                fruits
                    .split(", ")
                    .map(|fruit| json!({"a": name, "b": fruit})),
            );
        }
        likes
    }
    let text = "Kay likes plum, kiwi\nLou likes pear, kiwi, plum\nMia likes fig, plum, apple\n\
                Ned likes pear, kiwi, apple\nPam likes kiwi";
    assert_same_in_parts(pair_of("string", "string"), text, 100, likes).await;
}

#[tokio::test]
async fn a_first_row_of_data_is_not_taken_for_a_header() {
    fn rows(text: &str) -> Vec<Value> {
        let rows = text.lines().filter_map(|line| line.split_once(','));
        rows.map(|(a, b)| json!({"a": a, "b": b})).collect()
    }
    let random = &mut Rng::with_seed(1);
    let same_column = ('a'..='z').map(|letter| format!("Mr{letter},{}\n", pick(random)));
    let other_column = ('a'..='z')
        .zip('b'..)
        .map(|(a, b)| format!("Mr{a},Mr{b}\n"));
    for text in [same_column.collect::<String>(), other_column.collect()] {
        assert_same_in_parts(pair_of("string", "string"), &text, 100, rows).await;
    }
}

#[tokio::test]
async fn a_table_straight_below_another_has_its_own_header() {
    fn prices(text: &str) -> Vec<Value> {
        let mut column = None;
        let mut prices = Vec::new();
        for line in text.lines().filter(|line| !line.contains("--")) {
            let cells: Vec<&str> = line.split([',', '|']).collect();
            match cells.iter().position(|cell| *cell == "price") {
                Some(position) => column = Some(position),
                None => prices.push(json!({"a": cells[0], "b": cells[column.unwrap()]})),
            }
        }
        prices
    }
    let rows = |from: u32| -> String {
        let numbers = from..from + 12;
        numbers
            .map(|n| format!("p{n},{},{}\n", n + 1000, n + 2000))
            .collect()
    };
    let csv = format!("name,qty,price\n{}name,price,qty\n{}", rows(10), rows(30));
    let markdown = csv
        .replace(',', "|")
        .replace("price\n", "price\n--|--|--\n")
        .replace("qty\n", "qty\n--|--|--\n");
    for bytes in 90..160 {
        for text in [&csv, &markdown] {
            assert_same_in_parts(pair_of("string", "string"), text, bytes, prices).await;
        }
    }
}

/// "paid 2 dollars" gives 200, which is not in the text.
fn cents(text: &str) -> Vec<Value> {
    let dollars = text.split(' ').filter_map(|word| word.parse::<u32>().ok());
    dollars.map(|dollars| json!(dollars * 100)).collect()
}

#[tokio::test]
async fn repeated_items_that_are_not_in_the_text_keep_their_number() {
    for seed in 0..40 {
        let random = &mut Rng::with_seed(seed);
        let text: String = (0..40)
            .map(|_| format!("paid {} dollars\n", random.u8(1..4)))
            .collect();
        let bytes = random.usize(120..300);
        assert_same_in_parts(json!({"type": "integer"}), &text, bytes, cents).await;
    }
}

#[tokio::test]
async fn equal_neighbours_that_are_not_in_the_text_stay_two() {
    let filler = "and so on\n".repeat(8);
    let text = format!("paid 1 dollar\npaid 2 dollars\n{filler}paid 2 dollars\npaid 3 dollars");
    for bytes in 60..140 {
        assert_same_in_parts(json!({"type": "integer"}), &text, bytes, cents).await;
    }
}

/// Each run of words that start with a capital, other than "The".
fn names(text: &str) -> Vec<Value> {
    let words = text.split_whitespace().filter(|word| *word != ">");
    let words: Vec<&str> = words.collect();
    let is_a_name = |word: &&str| word.starts_with(char::is_uppercase) && *word != "The";
    let runs = words.split(|word| !is_a_name(word));
    let runs = runs.filter(|run| !run.is_empty());
    runs.map(|run| json!(run.join(" "))).collect()
}

/// A paragraph with one name in each sentence, in lines of up to `width` bytes.
fn prose(random: &mut Rng, titles: &[&str], width: usize) -> String {
    let mut lines = vec![String::new()];
    for number in 0..30 {
        let (before, after) = (random.usize(1..8), random.usize(0..8));
        let sentence = format!(
            "The {}{}Ann{number} Lee{number} {}left.",
            "so ".repeat(before),
            random.choice(titles).unwrap(),
            "then ".repeat(after),
        );
        for word in sentence.split(' ') {
            match lines.last_mut() {
                Some(line) if line.len() + word.len() < width => *line += &format!("{word} "),
                _ => lines.push(format!("{word} ")),
            }
        }
    }
    lines.join("\n")
}

/// The parts are mostly too small for a whole line of overlap.
async fn assert_names_stay_whole(random: &mut Rng, text: &str) {
    let bytes = random.usize(100..340);
    assert_same_in_parts(json!({"type": "string"}), text, bytes, names).await;
}

#[tokio::test]
async fn a_name_is_not_cut_where_a_line_is_wrapped() {
    for seed in 0..40 {
        let random = &mut Rng::with_seed(seed);
        let text = prose(random, &[""], 72);
        assert_names_stay_whole(random, &text).await;
    }
}

#[tokio::test]
async fn a_name_is_not_cut_in_a_quoted_email_or_a_clause() {
    for seed in 0..40 {
        let random = &mut Rng::with_seed(seed);
        let text = prose(random, &[""], 60);
        let email = format!("> {}", text.replace('\n', "\n> "));
        let clause = format!("terms\n    means {}so; or", text.replace('\n', "\n    "));
        for text in [email, clause] {
            assert_names_stay_whole(random, &text).await;
        }
    }
}

#[tokio::test]
async fn a_name_is_not_cut_after_a_title_or_an_initial() {
    for seed in 0..40 {
        let random = &mut Rng::with_seed(seed);
        let width = random.choice([72, 10_000]).unwrap();
        let text = prose(random, &["Mr. ", "Dr. J. ", "É. ", "Messrs. "], width);
        assert_names_stay_whole(random, &text).await;
    }
}

#[tokio::test]
async fn an_item_without_a_place_counts_once_if_the_overlap_words_it_differently() {
    let (before, after) = ("and so on\n".repeat(8), "and so on\n".repeat(6));
    let text = format!("{before}paid twice\n{after}");
    let mock = MockModel::new().respond(|request| {
        let is_the_overlap = last_message(request).len() < 30;
        let wording = if is_the_overlap { "refund" } else { "double" };
        Ok(Reply::answer(request, json!([wording])))
    });
    let run = Agent::new(mock.clone()).run::<Vec<String>>(text);
    let answer = run.chunked(Chunking::Bytes(100)).await.unwrap();
    assert_eq!(answer.output, ["double"]);
    assert_eq!(mock.requests().len(), 3);
}

#[tokio::test]
async fn a_converted_value_that_stands_elsewhere_by_chance_is_not_taken_to_be_there() {
    fn orders(text: &str) -> Vec<Value> {
        let lines = text.lines().filter_map(|line| line.split_once(": $"));
        let cents = |dollars: &str| dollars.replace('.', "").parse::<u32>().unwrap();
        lines
            .map(|(order, dollars)| json!({"a": order.split(' ').next(), "b": cents(dollars)}))
            .collect()
    }
    fn amounts(text: &str) -> Vec<Value> {
        let orders = orders(text).into_iter();
        orders.map(|mut order| order["b"].take()).collect()
    }
    let properties = json!({"a": {"type": "string"}, "b": {"type": "integer"}});
    let order = json!({"type": "object", "properties": properties});
    for seed in 0..40 {
        let random = &mut Rng::with_seed(seed);
        let text: String = (1000..1040)
            .map(|number| format!("{} {number}: $10.{:02}\n", pick(random), random.u8(..40)))
            .collect();
        let bytes = random.usize(130..400);
        assert_same_in_parts(json!({"type": "integer"}), &text, bytes, amounts).await;
        assert_same_in_parts(order.clone(), &text, bytes, orders).await;
    }
}

#[tokio::test]
async fn an_item_that_was_cut_is_not_taken_for_its_equal_neighbour() {
    fn firms(text: &str) -> Vec<Value> {
        let found = text.matches("Lee Bros. Ltd");
        found.map(Value::from).collect()
    }
    let text = "Later that week and after some thought, Lee Bros. Ltd wrote to the bank for \
                Lee Bros. Ltd and then for Lee Bros. Ltd again. "
        .repeat(3);
    let firm = json!({"type": "string", "x-source": "quoted"});
    for bytes in 100..130 {
        assert_same_in_parts(firm.clone(), &text, bytes, firms).await;
    }
}
