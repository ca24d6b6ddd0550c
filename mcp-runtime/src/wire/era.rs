//! The two generations of the protocol.

/// The generation of the protocol that a client speaks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Era {
    /// 2024-11-05 to 2025-11-25: a connection starts with `initialize`.
    Legacy,
    /// 2026-07-28: each request stands alone.
    #[default]
    Modern,
}
