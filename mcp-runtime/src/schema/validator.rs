//! A compiled schema, which checks JSON text in place.

use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::explain::explain;
use super::rules::{Budget, Definitions, Evaluation, Origin, Rules};
use super::shape::Shape;
use super::{Problem, Problems, depth};
use crate::json::Node;

/// A shape has no budget. So one that could read a text more often than this is not used.
const MOST_PASSES: usize = 32;

/// Checks values against one schema, exactly: it repairs nothing.
pub(crate) struct Validator {
    schema: Arc<Value>,
    shape: OnceLock<Option<Shape>>,
    /// For a derived schema, these wait for the first text that its shape cannot confirm.
    rules: OnceLock<Result<Rules, Problem>>,
}

impl Validator {
    /// Compiles `schema` in the dialect that it names, or else as 2020-12.
    ///
    /// Fails if it is no valid schema. A `$ref` to another document fails too: none is fetched.
    pub(crate) fn supplied(schema: Value) -> Result<Self, Problems> {
        let schema = Arc::new(schema);
        Ok(Self {
            rules: Ok(Rules::compile(Arc::clone(&schema), Origin::Supplied)?).into(),
            shape: OnceLock::new(),
            schema,
        })
    }

    /// For a supplied schema of 2020-12 that may refer to `definitions`.
    pub(super) fn sharing(schema: Value, definitions: Arc<Definitions>) -> Result<Self, Problems> {
        let schema = Arc::new(schema);
        Ok(Self {
            rules: Ok(Rules::compile_with(Arc::clone(&schema), definitions)?).into(),
            shape: OnceLock::new(),
            schema,
        })
    }

    /// For a schema that came from a Rust type, whose formats are demands and not hints.
    pub(super) fn derived(schema: Value) -> Result<Self, Problems> {
        let validator = Self {
            schema: Arc::new(schema),
            shape: OnceLock::new(),
            rules: OnceLock::new(),
        };
        if validator.shape().is_none() {
            validator.rules()?;
        }
        Ok(validator)
    }

    pub(super) fn rules(&self) -> Result<&Rules, Problem> {
        let compile = || Rules::compile(Arc::clone(&self.schema), Origin::Derived);
        let rules = self.rules.get_or_init(compile);
        rules.as_ref().map_err(Problem::clone)
    }

    fn shape(&self) -> Option<&Shape> {
        let of_schema = || Shape::of(&self.schema).filter(|it| it.most_passes() <= MOST_PASSES);
        self.shape.get_or_init(of_schema).as_ref()
    }

    /// Whether one quick pass shows `json` to be valid. `false` proves nothing.
    pub(super) fn confirms(&self, json: &str) -> bool {
        self.shape().is_some_and(|shape| shape.confirms(json))
    }

    pub(super) fn is_valid(&self, value: Node<'_>) -> bool {
        self.rules().is_ok_and(|rules| {
            let mut evaluation = Evaluation::new(rules, Budget::for_text(value.text()));
            evaluation.holds(Rules::ROOT, value) == Ok(true)
        })
    }

    pub(crate) fn check(&self, json: &str) -> Result<(), Problems> {
        if self.confirms(json) {
            return Ok(());
        }
        let document = depth::parse(json, depth::MAX_CHECKED_DEPTH)?;
        explain(self.rules()?, document.root())
    }

    pub(crate) fn check_value(&self, value: &Value) -> Result<(), Problems> {
        self.check(&value.to_string())
    }
}

impl std::fmt::Debug for Validator {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Validator")
            .field("schema", &self.schema)
            .finish_non_exhaustive()
    }
}
