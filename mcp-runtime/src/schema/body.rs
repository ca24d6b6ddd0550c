//! Reads JSON that a program sent, such as a webhook's body, by the rules of its Rust type.
//!
//! Unlike arguments it is not repaired, and it may have keys that the type lacks, since its sender
//! adds them without notice.

use schemars::{JsonSchema, generate::Contract};
use serde::de::DeserializeOwned;

use super::{Problem, Problems, Validator, foreign, normal, rounding};

pub(crate) fn read_body<T: DeserializeOwned + JsonSchema>(json: &str) -> Result<T, Problems> {
    let describe = |generator: &mut schemars::SchemaGenerator| generator.subschema_for::<T>();
    let mut root = normal::generate(&describe, Contract::Deserialize);
    normal::normalize(&mut root);
    let has_decimals = foreign::has_decimals(&root);
    let validator = Validator::derived(root.into())?;
    validator.check(json)?;
    if !has_decimals {
        return Ok(decode(json)?);
    }
    let try_decoding = |json: &str| decode::<T>(json).map(drop);
    let exact = rounding::with_exact_decimals(validator.rules()?, json, &try_decoding)?;
    Ok(decode(&exact)?)
}

fn decode<T: DeserializeOwned>(json: &str) -> Result<T, Problem> {
    let mut deserializer = serde_json::Deserializer::from_str(json);
    serde_path_to_error::deserialize(&mut deserializer).map_err(|error| {
        let path = error.path().to_string();
        Problem::new(path.trim_start_matches('.'), error.inner().to_string())
    })
}
