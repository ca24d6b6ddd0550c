//! The keys inside a tool's `annotations(..)`.

use darling::FromMeta;
use darling::util::PreservedStrExpr;
use proc_macro2::Ident;

use crate::errors::{mistake, suggestion};
use crate::keys::{Key, KeyList, Usage};

/// Each hint has our spelling and the protocol's.
#[derive(Default, FromMeta)]
pub(crate) struct AnnotationKeys {
    pub(super) read_only: Key<bool>,
    pub(super) additive: Key<bool>,
    pub(super) destructive: Key<bool>,
    pub(super) idempotent: Key<bool>,
    pub(super) open_world: Key<bool>,
    pub(super) title: Key<PreservedStrExpr>,
    pub(super) read_only_hint: Key<bool>,
    pub(super) destructive_hint: Key<bool>,
    pub(super) idempotent_hint: Key<bool>,
    pub(super) open_world_hint: Key<bool>,
}

impl KeyList for AnnotationKeys {
    const OWNER: &str = "`annotations`";
    const USAGES: &[&[Usage]] = &[&[
        "read_only",
        "additive",
        "destructive",
        "idempotent",
        "open_world = false",
        "title = \"Find notes\"",
        "read_only_hint = true",
        "destructive_hint = true",
        "idempotent_hint = true",
        "open_world_hint = false",
    ]];

    fn explain_unknown(word: &Ident) -> Option<syn::Error> {
        const OURS: &[&str] = &[
            "read_only",
            "additive",
            "destructive",
            "idempotent",
            "open_world",
            "title",
        ];
        let fix = match word.to_string().as_str() {
            "write" | "writes" | "writing" | "read_write" | "mutating" | "mutates" | "update" | "create" | "delete" => {
                "a tool that writes is `additive` if it only adds, or `destructive` if it may overwrite or delete".to_owned()
            }
            other => suggestion(other, OURS),
        };
        Some(mistake(
            word,
            format!("there is no annotation `{word}`"),
            fix,
        ))
    }
}
