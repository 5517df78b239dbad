//! Makes sample messages from their `Deserialize` code, so that no variant can be left out.

use serde::de::value::{Error, U32Deserializer};
use serde::de::{
    DeserializeOwned, DeserializeSeed, Deserializer, EnumAccess, SeqAccess, VariantAccess, Visitor,
};
use std::collections::BTreeMap;

/// Samples of `T` that between them have every variant of every enum in it.
pub fn samples<T: DeserializeOwned>() -> Vec<T> {
    let (mut sampler, mut samples) = (Sampler::default(), Vec::new());
    for _ in 0..20_000 {
        (sampler.number, sampler.has_new_variant) = (250, false);
        let sample = T::deserialize(&mut sampler).unwrap();
        samples.extend(sampler.has_new_variant.then_some(sample));
    }
    let unfinished = sampler.enums.iter().find(|(_, (seen, variants))| seen < variants);
    assert_eq!(unfinished, None, "more rounds are needed");
    samples
}

#[derive(Default)]
struct Sampler {
    /// For each enum, how often it has been met and how many variants it has. They take turns.
    enums: BTreeMap<&'static str, (usize, usize)>,
    has_new_variant: bool,
    /// Each number in a sample is different, so that swapping two fields changes its bytes.
    number: u64,
}

type Visited<'de, V> = Result<<V as Visitor<'de>>::Value, Error>;
type Names = &'static [&'static str];

impl<'de> Deserializer<'de> for &mut Sampler {
    type Error = Error;

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u32 u64 u128 f32 f64 bytes byte_buf tuple_struct map
        identifier ignored_any
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Visited<'de, V> {
        self.number += 1;
        visitor.visit_u64(self.number)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Visited<'de, V> {
        visitor.visit_bool(true)
    }

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Visited<'de, V> {
        visitor.visit_char('ñ')
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Visited<'de, V> {
        self.number += 1;
        visitor.visit_string(format!("t{}", self.number))
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Visited<'de, V> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Visited<'de, V> {
        visitor.visit_some(self)
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Visited<'de, V> {
        visitor.visit_unit()
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Visited<'de, V> {
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Visited<'de, V> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Visited<'de, V> {
        self.deserialize_tuple(1, visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Visited<'de, V> {
        visitor.visit_seq(Items(self, length))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: Names,
        visitor: V,
    ) -> Visited<'de, V> {
        self.deserialize_tuple(fields.len(), visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: Names,
        visitor: V,
    ) -> Visited<'de, V> {
        let name = std::any::type_name::<V::Value>();
        let (seen, _) = self.enums.entry(name).or_insert((0, variants.len()));
        let turn = std::mem::replace(seen, *seen + 1);
        self.has_new_variant |= turn < variants.len();
        visitor.visit_enum(Variant(self, (turn % variants.len()) as u32))
    }
}

/// This many more items of a sequence.
struct Items<'a>(&'a mut Sampler, usize);

impl<'de> SeqAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Error> {
        let Some(left) = self.1.checked_sub(1) else { return Ok(None) };
        self.1 = left;
        seed.deserialize(&mut *self.0).map(Some)
    }
}

/// The variant with this index.
struct Variant<'a>(&'a mut Sampler, u32);

impl<'de> EnumAccess<'de> for Variant<'_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<(T::Value, Self), Error> {
        Ok((seed.deserialize(U32Deserializer::<Error>::new(self.1))?, self))
    }
}

impl<'de> VariantAccess<'de> for Variant<'_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        Ok(())
    }

    fn newtype_variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value, Error> {
        seed.deserialize(self.0)
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, visitor: V) -> Visited<'de, V> {
        self.0.deserialize_tuple(length, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: Names, visitor: V) -> Visited<'de, V> {
        self.0.deserialize_tuple(fields.len(), visitor)
    }
}
