//! Whether a record comes back from JSON as it was, so that an update changes only what it names.

use serde::de::DeserializeOwned;
use serde::ser::{self, Serialize, Serializer};
use serde_json::Error;

/// The record as JSON, or `None` if reading that would give another record.
///
/// serde_json writes `Some(f64::INFINITY)` and `Some(None)` as null, which is read as `None`.
pub(crate) fn to_faithful_json<T: Serialize + DeserializeOwned>(record: &T) -> Option<String> {
    let json = serde_json::to_string(record).ok()?;
    let read_back: T = serde_json::from_str(&json).ok()?;
    (Census::of(record)? == Census::of(&read_back)?).then_some(json)
}

/// A serializer that counts what JSON has no way to write. Counts do not depend on a map's order.
#[derive(Default, PartialEq)]
struct Census {
    somes: usize,
    non_finite_floats: usize,
}

impl Census {
    fn of(value: &impl Serialize) -> Option<Self> {
        let mut census = Self::default();
        value.serialize(&mut census).ok()?;
        Some(census)
    }
}

/// Methods for values with nothing to count, and for the starts of containers.
macro_rules! pass_over {
    ($($method:ident($($argument:ty),*);)*) => {
        $(fn $method(self, $(_: $argument),*) -> Result<(), Error> {
            Ok(())
        })*
    };
    (containers: $($method:ident($($argument:ty),*);)*) => {
        $(fn $method(self, $(_: $argument),*) -> Result<Self, Error> {
            Ok(self)
        })*
    };
}

impl Serializer for &mut Census {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Error> {
        self.somes += 1;
        value.serialize(self)
    }

    fn serialize_f32(self, value: f32) -> Result<(), Error> {
        self.serialize_f64(value.into())
    }

    fn serialize_f64(self, value: f64) -> Result<(), Error> {
        if !value.is_finite() {
            self.non_finite_floats += 1;
        }
        Ok(())
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        value: &T,
    ) -> Result<(), Error> {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        _: &'static str,
        value: &T,
    ) -> Result<(), Error> {
        value.serialize(self)
    }

    pass_over! {
        serialize_bool(bool);
        serialize_i8(i8);
        serialize_i16(i16);
        serialize_i32(i32);
        serialize_i64(i64);
        serialize_i128(i128);
        serialize_u8(u8);
        serialize_u16(u16);
        serialize_u32(u32);
        serialize_u64(u64);
        serialize_u128(u128);
        serialize_char(char);
        serialize_str(&str);
        serialize_bytes(&[u8]);
        serialize_none();
        serialize_unit();
        serialize_unit_struct(&'static str);
        serialize_unit_variant(&'static str, u32, &'static str);
    }

    pass_over! {
        containers:
        serialize_seq(Option<usize>);
        serialize_tuple(usize);
        serialize_tuple_struct(&'static str, usize);
        serialize_tuple_variant(&'static str, u32, &'static str, usize);
        serialize_map(Option<usize>);
        serialize_struct(&'static str, usize);
        serialize_struct_variant(&'static str, u32, &'static str, usize);
    }
}

/// Implements the trait of a container, by counting each of its members.
macro_rules! count_members {
    ($container:ident: $($method:ident($($name:ty)?)),*) => {
        impl ser::$container for &mut Census {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(
                &mut self,
                $(_: $name,)?
                member: &T,
            ) -> Result<(), Error> {
                member.serialize(&mut **self)
            })*

            fn end(self) -> Result<(), Error> {
                Ok(())
            }
        }
    };
}

count_members!(SerializeSeq: serialize_element());
count_members!(SerializeTuple: serialize_element());
count_members!(SerializeTupleStruct: serialize_field());
count_members!(SerializeTupleVariant: serialize_field());
count_members!(SerializeMap: serialize_key(), serialize_value());
count_members!(SerializeStruct: serialize_field(&'static str));
count_members!(SerializeStructVariant: serialize_field(&'static str));
