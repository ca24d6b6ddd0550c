//! The keys of `#[arg(..)]`.

use darling::FromMeta;
use darling::util::{Override, PreservedStrExpr};
use proc_macro2::{Ident, Literal};
use syn::{Expr, Lit, LitStr, Meta, UnOp};

use crate::errors::mistake;
use crate::keys::{Key, KeyList, Usage};

/// The keys that parameters and fields share.
#[derive(Default, FromMeta)]
pub(crate) struct Constraints {
    /// Alone, it means the type's own.
    pub(crate) default: Key<Override<PreservedStrExpr>>,
    min: Key<PreservedStrExpr>,
    max: Key<PreservedStrExpr>,
    min_length: Key<PreservedStrExpr>,
    max_length: Key<PreservedStrExpr>,
    min_items: Key<PreservedStrExpr>,
    max_items: Key<PreservedStrExpr>,
    pub(super) pattern: Key<LitStr>,
    pub(crate) rename: Key<LitStr>,
    pub(crate) clamp: Key<bool>,
    pub(crate) as_text: Key<bool>,
    pub(crate) flatten: Key<bool>,
}

const CONSTRAINT_USAGES: &[Usage] = &[
    "default = 10",
    "min = 1",
    "max = 100",
    "min_length = 1",
    "max_length = 200",
    "min_items = 1",
    "max_items = 20",
    "pattern = \"^[a-z]+$\"",
    "rename = \"name\"",
    "clamp = true",
    "as_text",
    "flatten",
];

pub(crate) type FieldKeys = Constraints;

impl KeyList for FieldKeys {
    const OWNER: &str = "`#[arg]`";
    const USAGES: &[&[Usage]] = &[CONSTRAINT_USAGES];

    fn explain_unknown(name: &Ident) -> Option<syn::Error> {
        let problem = "`alias` is for a tool's parameter";
        (name == "alias").then(|| mistake(name, problem, ALIAS_OF_FIELD))
    }
}

pub(crate) const ALIAS_OF_FIELD: &str = "on a field of a struct, write `#[serde(alias = \"old\")]`";

/// One former name, or a list of them.
pub(crate) struct Aliases(Vec<LitStr>);

impl FromMeta for Aliases {
    fn from_meta(item: &Meta) -> darling::Result<Self> {
        let one = LitStr::from_meta(item).map(|alias| vec![alias]);
        one.or_else(|_| Vec::from_meta(item)).map(Self)
    }
}

#[derive(Default, FromMeta)]
pub(crate) struct ParameterKeys {
    #[darling(flatten)]
    pub(crate) constraints: Constraints,
    pub(crate) alias: Key<Aliases>,
    pub(crate) config: Key<bool>,
    pub(crate) keep_null: Key<bool>,
    pub(crate) header: Key<LitStr>,
    pub(crate) complete: Key<PreservedStrExpr>,
}

impl KeyList for ParameterKeys {
    const OWNER: &str = "`#[arg]`";
    const USAGES: &[&[Usage]] = &[
        CONSTRAINT_USAGES,
        &[
            "config",
            "alias = \"old_name\"",
            "keep_null",
            "header = \"Region\"",
            "complete = path::to::function",
        ],
    ];
}

impl ParameterKeys {
    pub(crate) fn aliases(&self) -> &[LitStr] {
        self.alias.value().map_or(&[], |aliases| &aliases.0)
    }
}

/// What a pair of bounds limits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Measure {
    Number,
    Length,
    Items,
}

/// One end of a range: a literal, or a constant.
#[derive(Clone, Copy)]
pub(super) struct Bound<'a> {
    pub(super) key: &'a Ident,
    pub(super) written: &'a Expr,
    pub(super) measure: Measure,
}

impl Constraints {
    /// The lower and the upper bound of each measure.
    pub(super) fn ranges(&self) -> [[Option<Bound<'_>>; 2]; 3] {
        [
            (Measure::Number, [&self.min, &self.max]),
            (Measure::Length, [&self.min_length, &self.max_length]),
            (Measure::Items, [&self.min_items, &self.max_items]),
        ]
        .map(|(measure, ends)| {
            ends.map(|end| {
                let (key, PreservedStrExpr(written)) = end.get()?;
                Some(Bound {
                    key,
                    written,
                    measure,
                })
            })
        })
    }

    /// The ranges without those that `as_text` rules out, which have been reported.
    pub(super) fn applied_ranges(&self) -> impl Iterator<Item = [Option<Bound<'_>>; 2]> {
        let applies =
            |bound: &Bound| self.as_text.set().is_none() || bound.measure == Measure::Items;
        (self.ranges().into_iter()).map(move |ends| ends.map(|end| end.filter(applies)))
    }

    pub(super) fn applied_pattern(&self) -> Option<(&Ident, &LitStr)> {
        self.pattern.get().filter(|_| self.as_text.set().is_none())
    }

    pub(super) fn given_default(&self) -> Option<&Expr> {
        Some(&self.default.value()?.as_ref().explicit()?.0)
    }
}

impl Bound<'_> {
    pub(super) fn is_constant(self) -> bool {
        signed_literal(self.written).is_none()
    }

    /// Its literal with a suffix, unless it is a constant or cannot bound its measure.
    pub(super) fn typed_literal(self) -> Option<Literal> {
        match (signed_literal(self.written)?, self.measure) {
            ((false, Lit::Int(whole)), _) => whole.base10_parse().ok().map(Literal::u64_suffixed),
            ((true, Lit::Int(whole)), Measure::Number) => {
                let size: i128 = whole.base10_parse().ok()?;
                i64::try_from(-size).ok().map(Literal::i64_suffixed)
            }
            ((_, Lit::Float(_)), Measure::Number) => {
                let finite = number(self.written).filter(|n| n.is_finite());
                finite.map(Literal::f64_suffixed)
            }
            _ => None,
        }
    }

    pub(super) fn is_usable(self) -> bool {
        self.is_constant() || self.typed_literal().is_some()
    }
}

/// A literal, and whether a minus sign stands before it.
fn signed_literal(expr: &Expr) -> Option<(bool, &Lit)> {
    match expr {
        Expr::Lit(literal) => Some((false, &literal.lit)),
        Expr::Group(group) => signed_literal(&group.expr),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => {
            Some((true, literal(&unary.expr)?))
        }
        _ => None,
    }
}

pub(crate) fn literal(expr: &Expr) -> Option<&Lit> {
    signed_literal(expr)
        .filter(|(is_negative, _)| !is_negative)
        .map(|(_, literal)| literal)
}

pub(crate) fn number(expr: &Expr) -> Option<f64> {
    let (is_negative, literal) = signed_literal(expr)?;
    let size: f64 = match literal {
        Lit::Int(whole) => whole.base10_parse().ok()?,
        Lit::Float(fraction) => fraction.base10_parse().ok()?,
        _ => return None,
    };
    Some(if is_negative { -size } else { size })
}
