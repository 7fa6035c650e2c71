//! Hands an object's key to serde, which may want it as a number or a boolean.

use std::cell::Cell;

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{self, Deserializer, Visitor};
use serde::forward_to_deserialize_any;

use super::error::SerdeError;
use crate::json::wording;

pub(super) struct KeyDeserializer<'a, 'f> {
    pub key: &'a str,
    /// Set if the key is taken for the name of a struct's field.
    pub is_a_field: &'f Cell<bool>,
}

macro_rules! visit_as_json_text {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, SerdeError> {
            let mut text = serde_json::Deserializer::from_str(self.key);
            let key = (&mut text).$method(visitor).and_then(|key| text.end().map(|()| key));
            key.map_err(|_| de::Error::custom(wording::KEY_OF_WRONG_TYPE))
        }
    )*};
}

impl<'a> Deserializer<'a> for KeyDeserializer<'a, '_> {
    type Error = SerdeError;

    #[inline]
    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, SerdeError> {
        visitor.visit_borrowed_str(self.key)
    }

    #[inline]
    fn deserialize_identifier<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, SerdeError> {
        self.is_a_field.set(true);
        visitor.visit_borrowed_str(self.key)
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, SerdeError> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, SerdeError> {
        visitor.visit_some(self)
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, SerdeError> {
        visitor.visit_enum(BorrowedStrDeserializer::new(self.key))
    }

    visit_as_json_text! {
        deserialize_bool deserialize_f32 deserialize_f64
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
    }

    forward_to_deserialize_any! {
        <V: Visitor<'a>>
        char str string bytes byte_buf unit unit_struct seq tuple tuple_struct map struct ignored_any
    }
}
