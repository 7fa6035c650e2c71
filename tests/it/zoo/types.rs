//! The Rust types of the zoo.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::IpAddr;
use std::num::NonZeroU16;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::exhibit::Exhibit;

macro_rules! derived {
    ($($item:item)*) => { $(#[derive(Serialize, Deserialize, JsonSchema)] $item)* };
}

derived! {
    /// A place on a grid.
    struct Point { x: i32, y: i32 }
    struct Scalars { flag: bool, letter: char, big: u64, huge: i128, ratio: f64, port: NonZeroU16, unit: () }
    struct Dates { day: jiff::civil::Date, at: jiff::Timestamp, until: Option<jiff::civil::Date> }
    struct Addresses { id: uuid::Uuid, home: url::Url, host: IpAddr }
    struct Empty {}
    struct Marker;
    struct Meters(f64);
    struct Span(Meters, Marker, Option<String>);

    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    enum Color { Red, Green, Blue }
    struct StringKeys { stock: HashMap<String, u32>, places: Option<BTreeMap<String, Point>> }
    struct IntegerKeys { signed: BTreeMap<i32, String>, unsigned: BTreeMap<u8, Option<bool>> }
    struct EnumKeys { shares: BTreeMap<Color, f64> }
    struct NestedMaps { table: BTreeMap<String, BTreeMap<String, Vec<(u8, String)>>> }
    struct Tuples { one: (u8,), nested: (String, (bool, Option<Point>)), maybe: Option<(u8, u8)> }
    struct Arrays { rgb: [u8; 3], grid: [[bool; 2]; 2], none: [u8; 0] }
    struct Sets { tags: BTreeSet<String>, colors: BTreeSet<Color> }
    struct FreeForm { anything: Value, object: Map<String, Value>, list: Vec<Value>, names: BTreeMap<String, String> }

    enum External { Unit, Newtype(u8), Tuple(u8, String), Struct { at: Point }, Map(BTreeMap<String, u8>) }
    #[serde(tag = "kind")]
    enum Internal { Unit, Wrapped(Point), List { of: Vec<u8> }, Map { of: BTreeMap<String, u8> } }
    #[serde(tag = "t", content = "c")]
    enum Adjacent { Unit, Maybe(Option<u8>), Pair(u8, u8), List(Vec<Point>), Map(BTreeMap<String, u8>) }
    #[serde(untagged)]
    enum Untagged { Nothing, Number(i64), Text(String), Pair(bool, u8), Place(Point) }
    #[serde(rename_all = "snake_case")]
    enum Documented {
        /// Not started.
        ToDo,
        /// Waiting for someone.
        Blocked {
            /// Who it waits for.
            on: String,
        },
        Done,
    }
    #[serde(untagged)]
    enum MapOrList { Map(BTreeMap<String, u8>), List(Vec<KeyValue>) }
    #[serde(untagged)]
    enum MapOrPair { Map(BTreeMap<String, u8>), Pair(u8, u8) }
    #[serde(untagged)]
    enum SameField { List { of: Vec<u8> }, Map { of: BTreeMap<String, u8> } }

    struct FlatStruct { name: String, #[serde(flatten)] at: Point }
    struct FlatMap { name: String, note: Option<String>, #[serde(flatten)] rest: BTreeMap<String, u8> }
    struct FlatAny { id: u8, #[serde(flatten)] rest: Map<String, Value> }
    struct FlatEnum { id: u8, #[serde(flatten)] shape: Internal }
    struct FlatEnums { #[serde(flatten)] first: Internal, #[serde(flatten)] second: Adjacent }
    #[serde(deny_unknown_fields)]
    struct Closed { name: String, age: Option<u8> }
    struct Defaults {
        #[serde(default = "seven")] count: u8,
        #[serde(default)] tags: Vec<String>,
        #[serde(default)] stock: BTreeMap<String, u8>,
        #[serde(default)] pair: (u8, bool),
    }
    struct Options { twice: Option<Option<u8>>, inside: Vec<Option<Color>>, both: Option<Vec<Option<Point>>> }

    struct Tree { label: String, children: Vec<Tree> }
    struct Link { tags: BTreeMap<String, (u8, u8)>, next: Option<Box<Link>> }
    struct Forest {
        /// The oldest tree.
        first: Tree,
        others: BTreeMap<String, Tree>,
    }
    struct Folder { files: Vec<File> }
    struct File { name: String, archive: Option<Folder> }
    enum Expression { Number(i32), Negated(Box<Expression>), Sum(Box<Expression>, Box<Expression>) }
    #[serde(untagged)]
    enum Nested { Leaf(u8), List(Vec<Nested>), Map(BTreeMap<String, Nested>) }

    struct Ranges {
        #[schemars(range(min = 1, max = 5))] stars: u8,
        #[schemars(range(min = -0.5, max = 2.5))] score: f64,
    }
    struct Lengths {
        #[schemars(length(min = 2, max = 8))] code: String,
        #[schemars(length(max = 5000))] essay: String,
        #[schemars(length(min = 2, max = 3))] picks: Vec<u8>,
    }
    struct Patterns {
        #[schemars(pattern(r"^\d{3}-\d{2}$"), length(max = 6))] digits: String,
        #[schemars(pattern("[a-z]+"))] unanchored: String,
        #[schemars(pattern(r"^(?!x)\w+$"))] lookahead: Option<String>,
        #[schemars(pattern(r"^([a-z]*-?)+$"))] empty_repeated: String,
        #[schemars(pattern(r"^[A-z]+$"))] wide_range: String,
        #[schemars(email)] email: String,
    }

    struct KeyValue { key: String, value: u8 }
    struct OwnKeys { json_text: String, map_entries: Vec<KeyValue>, item_1: u8, more_items: Vec<u8>, value: Value }
    struct JsonText { json_text: String }
    struct BesideAnything { text: JsonText, anything: Value }
    #[serde(untagged)]
    enum ValueOrNumber { Named { value: u8 }, Number(u8) }
    struct Renamed { #[serde(rename = "a/b ~\"é\"")] odd: u8, #[serde(rename = "$ref")] to: String, r#type: Color }
}

fn seven() -> u8 {
    7
}

macro_rules! exhibits {
    ($($type:ty),* $(,)?) => { vec![$(Exhibit::of::<$type>(stringify!($type))),*] };
}

pub fn exhibits() -> Vec<Exhibit> {
    exhibits! {
        Scalars, Dates, Addresses, Empty, Meters, Span, Color, StringKeys, IntegerKeys, EnumKeys, NestedMaps,
        Tuples, Arrays, Sets, FreeForm, External, Internal, Adjacent, Untagged, Documented, MapOrList,
        MapOrPair, SameField, FlatStruct, FlatMap, FlatAny, FlatEnum, FlatEnums, Closed, Defaults, Options,
        Tree, Link, Forest, Folder, Expression, Nested, Ranges, Lengths, Patterns, OwnKeys, BesideAnything,
        ValueOrNumber, Renamed, u64, Option<Point>, Vec<KeyValue>, BTreeMap<String, u8>,
        BTreeMap<u16, Vec<Color>>, Value,
    }
}
