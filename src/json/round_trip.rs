//! Whether a value comes back from JSON as it was, as updates and job stores need it to.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::de::DeserializeOwned;
use serde::ser::{self, Serialize, Serializer};
use serde_json::Error;

/// The value as JSON, or `None` if reading that would give another value.
///
/// `Some(f64::INFINITY)` and `Some(None)` are written as null, which is read as `None`. A
/// `deserialize_with` that turns dollars into cents would do so a second time.
pub(crate) fn to_faithful_json<T: Serialize + DeserializeOwned>(value: &T) -> Option<String> {
    let json = serde_json::to_string(value).ok()?;
    let read_back: T = serde_json::from_str(&json).ok()?;
    if Checksum::of(value)? != Checksum::of(&read_back)? {
        return None;
    }
    Some(json)
}

/// A serializer that adds up the hashes of a value's scalars, so that values can be compared
/// without `PartialEq`. A sum does not depend on the order of a map or a set.
#[derive(Default, PartialEq)]
struct Checksum {
    /// This tells `Some(None)` from `None`.
    somes: usize,
    scalar_hashes: u64,
}

impl Checksum {
    fn of(value: &impl Serialize) -> Option<Self> {
        let mut checksum = Self::default();
        value.serialize(&mut checksum).ok()?;
        Some(checksum)
    }

    fn add(&mut self, scalar: impl Hash) {
        let mut hasher = DefaultHasher::new();
        scalar.hash(&mut hasher);
        self.scalar_hashes = self.scalar_hashes.wrapping_add(hasher.finish());
    }
}

macro_rules! add_scalars {
    ($($method:ident($($name:ident: $argument:ty),*);)*) => {
        $(fn $method(self, $($name: $argument),*) -> Result<(), Error> {
            self.add(($($name,)*));
            Ok(())
        })*
    };
}

macro_rules! start_containers {
    ($($method:ident($($argument:ty),*);)*) => {
        $(fn $method(self, $(_: $argument),*) -> Result<Self, Error> {
            Ok(self)
        })*
    };
}

impl Serializer for &mut Checksum {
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
        self.add(value.to_bits());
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

    add_scalars! {
        serialize_bool(value: bool);
        serialize_i8(value: i8);
        serialize_i16(value: i16);
        serialize_i32(value: i32);
        serialize_i64(value: i64);
        serialize_i128(value: i128);
        serialize_u8(value: u8);
        serialize_u16(value: u16);
        serialize_u32(value: u32);
        serialize_u64(value: u64);
        serialize_u128(value: u128);
        serialize_char(value: char);
        serialize_str(value: &str);
        serialize_bytes(value: &[u8]);
        serialize_none();
        serialize_unit();
        serialize_unit_struct(name: &'static str);
        serialize_unit_variant(name: &'static str, index: u32, variant: &'static str);
    }

    start_containers! {
        serialize_seq(Option<usize>);
        serialize_tuple(usize);
        serialize_tuple_struct(&'static str, usize);
        serialize_tuple_variant(&'static str, u32, &'static str, usize);
        serialize_map(Option<usize>);
        serialize_struct(&'static str, usize);
        serialize_struct_variant(&'static str, u32, &'static str, usize);
    }
}

/// Implements the trait of a container, by adding each of its members.
macro_rules! add_members {
    ($container:ident: $($method:ident($($name:ty)?)),*) => {
        impl ser::$container for &mut Checksum {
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

add_members!(SerializeSeq: serialize_element());
add_members!(SerializeTuple: serialize_element());
add_members!(SerializeTupleStruct: serialize_field());
add_members!(SerializeTupleVariant: serialize_field());
add_members!(SerializeMap: serialize_key(), serialize_value());
add_members!(SerializeStruct: serialize_field(&'static str));
add_members!(SerializeStructVariant: serialize_field(&'static str));
