//! Whether a server serves a handler of its own module that `#[mcp_server]` could not see.
//!
//! That macro reads the module before any other expands, so it misses what `macro_rules!`,
//! `include!` or `cfg_attr` make. Such a handler finds this constant beside it, and checks itself.

use super::keys::same;

/// A server's module, and those of its functions that it lists in `tools(..)`.
pub struct OwnListed {
    pub module: &'static str,
    pub functions: &'static [&'static str],
}

impl OwnListed {
    /// For a module that is no server's.
    pub const NONE: Self = Self {
        module: "",
        functions: &[],
    };

    /// `module` tells the server's own module from one that only imports its items.
    #[track_caller]
    pub const fn ensure_served(&self, module: &str, function: &str, message: &str) {
        if !same(self.module, module) {
            return;
        }
        let mut functions = self.functions;
        while let [listed, rest @ ..] = functions {
            if same(listed, function) {
                return;
            }
            functions = rest;
        }
        panic!("{}", message);
    }
}
