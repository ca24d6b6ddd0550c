//! Reads one file of JSON or YAML.

use std::{fmt, fs::File, io::Read, path::Path};

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess};
use serde_json::{Map, Value};

/// For all the files of one description together.
pub(super) const MAX_BYTES: usize = 64 * 1024 * 1024;
/// serde_json has the same limit.
pub(super) const MAX_DEPTH: usize = 128;
/// How many values the aliases of a YAML file may stand for.
const MAX_ALIASED_VALUES: usize = 500_000;

/// Takes `bytes` from `room`, which is how much the description may still grow.
pub(super) fn spend(room: &mut usize, bytes: usize) -> Result<(), String> {
    *room = (room.checked_sub(bytes))
        .ok_or_else(|| format!("a description may have {} MiB in all", MAX_BYTES >> 20))?;
    Ok(())
}

pub(super) fn read_file(path: &Path, room: &mut usize) -> Result<Value, String> {
    if path.starts_with("http:") || path.starts_with("https:") {
        return Err("a URL is never fetched; save it as a file".to_owned());
    }
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(*room as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| error.to_string())?;
    parse(&bytes, room)
}

pub(super) fn parse(bytes: &[u8], room: &mut usize) -> Result<Value, String> {
    spend(room, bytes.len())?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed || text.contains('\0') {
        return Err("it is not UTF-8 text; save it as UTF-8".to_owned());
    }
    if text.trim_start().starts_with(['{', '[']) {
        return serde_json::from_str(&text)
            .map_err(|error| format!("it is not valid JSON: {error}"));
    }
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_events: MAX_BYTES,
            max_nodes: MAX_BYTES,
            // Aliases count too, so this keeps many small files from growing past the limit.
            max_total_scalar_bytes: MAX_BYTES.min(bytes.len().saturating_mul(100)),
            enforce_alias_anchor_ratio: false,
        },
        alias_limits: serde_saphyr::alias_limits! {
            max_total_replayed_events: MAX_ALIASED_VALUES.min(bytes.len().saturating_mul(10)),
        },
        // OpenAPI asks for YAML 1.2, where `no` and `on` are words.
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        non_finite_float_policy: serde_saphyr::options::NonFiniteFloatPolicy::AsString,
        // As in JSON.
        duplicate_keys: serde_saphyr::options::DuplicateKeyPolicy::LastWins,
        with_snippet: false,
    };
    serde_saphyr::from_str_with_options(&text, options)
        .map(|Yaml(value)| value)
        .map_err(|error| format!("it cannot be read as YAML: {error}"))
}

/// A [`Value`] in which an integer beyond 64 bits is a float, as it is when read from JSON.
struct Yaml(Value);

impl<'de> Deserialize<'de> for Yaml {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(YamlVisitor).map(Self)
    }
}

struct YamlVisitor;

impl<'de> de::Visitor<'de> for YamlVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i128<E>(self, value: i128) -> Result<Value, E> {
        Ok((value as f64).into())
    }

    fn visit_u128<E>(self, value: u128) -> Result<Value, E> {
        Ok((value as f64).into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(Yaml(item)) = access.next_element()? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut members = Map::new();
        while let Some((name, Yaml(member))) = access.next_entry()? {
            members.insert(name, member);
        }
        Ok(members.into())
    }
}
