//! The version of the protocol that the client asks for in each era.

pub(super) const MODERN_VERSION: &str = "2026-07-28";
pub(super) const LEGACY_VERSION: &str = "2025-11-25";
