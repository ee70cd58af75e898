//! Reading the text in stored records without checking it again.
//!
//! A later release may refuse more text, and must still open what an earlier one accepted. So each
//! text field of a record has `deserialize_with = "stored"`. No field of a request has.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::{Deserialize, DeserializeOwned, Deserializer};

/// A checked text type, or a collection of one, that can be made from plain strings.
pub(crate) trait Unchecked {
    type Raw: DeserializeOwned;

    fn unchecked(raw: Self::Raw) -> Self;
}

pub(crate) fn stored<'de, D: Deserializer<'de>, T: Unchecked>(field: D) -> Result<T, D::Error> {
    T::Raw::deserialize(field).map(T::unchecked)
}

/// For types that hold no checked text, or that mark their own fields.
macro_rules! read_as_usual {
    ($($type:ty),*) => {$(
        impl $crate::text::stored::Unchecked for $type {
            type Raw = Self;

            fn unchecked(value: Self) -> Self {
                value
            }
        }
    )*};
}
pub(crate) use read_as_usual;

impl<T: Unchecked> Unchecked for Option<T> {
    type Raw = Option<T::Raw>;

    fn unchecked(raw: Self::Raw) -> Self {
        raw.map(T::unchecked)
    }
}

impl<T: Unchecked> Unchecked for Vec<T> {
    type Raw = Vec<T::Raw>;

    fn unchecked(raw: Self::Raw) -> Self {
        raw.into_iter().map(T::unchecked).collect()
    }
}

impl<T: Unchecked + Ord> Unchecked for BTreeSet<T> {
    type Raw = Vec<T::Raw>;

    fn unchecked(raw: Self::Raw) -> Self {
        raw.into_iter().map(T::unchecked).collect()
    }
}

impl<K: Unchecked<Raw = String> + Ord, V: Unchecked> Unchecked for BTreeMap<K, V> {
    type Raw = BTreeMap<String, V::Raw>;

    fn unchecked(raw: Self::Raw) -> Self {
        raw.into_iter().map(|(key, value)| (K::unchecked(key), V::unchecked(value))).collect()
    }
}
