//! What a tool's annotations say that it does to the world.

use proc_macro2::Ident;

use super::annotations::AnnotationKeys;
use crate::errors::mistake;
use crate::keys::Key;

pub(super) const EFFECTS: &str = "`read_only` if it changes nothing, `additive` if it only adds, or `destructive` if it may overwrite or delete";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    ReadOnly,
    Additive,
    Destructive,
}

/// A hint in our spelling and in the protocol's.
#[derive(Clone, Copy)]
pub(super) struct Hint<'a>(pub(super) &'a Key<bool>, pub(super) &'a Key<bool>);

impl<'a> Hint<'a> {
    pub(super) fn get(self) -> Option<(&'a Ident, bool)> {
        let (word, value) = self.0.get().or(self.1.get())?;
        Some((word, *value))
    }
}

impl AnnotationKeys {
    /// Those of `read_only`, `destructive`, `idempotent` and `open_world`.
    pub(super) fn hints(&self) -> [Hint<'_>; 4] {
        [
            Hint(&self.read_only, &self.read_only_hint),
            Hint(&self.destructive, &self.destructive_hint),
            Hint(&self.idempotent, &self.idempotent_hint),
            Hint(&self.open_world, &self.open_world_hint),
        ]
    }

    /// The effect and the word that states it, if any does.
    pub(super) fn effect(&self) -> syn::Result<Option<(Effect, &Ident)>> {
        let [read_only, destructive, idempotent, _] = self.hints().map(Hint::get);
        let additive = self.additive.get().map(|(word, value)| (word, *value));
        let mut stated = [
            (Effect::ReadOnly, read_only),
            (Effect::Additive, additive),
            (Effect::Destructive, destructive),
        ]
        .into_iter()
        .filter_map(|(effect, hint)| Some((effect, hint.filter(|(_, value)| *value)?.0)));
        match (stated.next(), stated.next(), idempotent) {
            (Some((_, first)), Some((_, second)), _) => Err(mistake(
                second,
                format!("a tool cannot be both `{first}` and `{second}`"),
                format!("keep one: {EFFECTS}"),
            )),
            (Some((Effect::ReadOnly, _)), _, Some((word, false))) => Err(mistake(
                word,
                "a tool that changes nothing is always idempotent",
                format!("remove `{word} = false`"),
            )),
            (Some(stated), ..) => Ok(Some(stated)),
            // All that are given are denied. In the protocol a tool writes unless it says not, so
            // one that is not destructive is additive.
            (None, ..) => Ok(match (read_only, additive, destructive) {
                (_, None, Some((word, _))) => Some((Effect::Additive, word)),
                (Some((word, _)), Some(_), None) => Some((Effect::Destructive, word)),
                _ => None,
            }),
        }
    }
}
