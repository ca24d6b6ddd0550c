//! Tools that a `macro_rules!` makes.

use crate::runtime::{mcp_server, mcp_tool};

macro_rules! scaler {
    ($name:ident, $description:literal, $ty:ty, $factor:expr, $most:literal) => {
        #[doc = $description]
        #[mcp_tool(annotations(read_only))]
        async fn $name(#[arg(max = $most, default = $factor)] number: $ty) -> $ty {
            number * $factor
        }
    };
}

scaler!(double, "Double a number.", u32, 2, 1000);
scaler!(triple, "Triple a number.", i64, 3, 1000);

/// It lists what a macro made.
#[mcp_server(tools(double, triple))]
pub mod listed {}

macro_rules! server {
    ($name:ident: $($tool:item)*) => {
        /// A macro made all of it.
        #[mcp_server]
        pub mod $name {
            $($tool)*
        }
    };
}

server! { whole:
    /// Negate a truth.
    #[mcp_tool(annotations(read_only))]
    async fn negate(truth: bool) -> bool {
        !truth
    }
}

/// It lists what a macro made inside it.
#[mcp_server(tools(halve, self::quarter, below::same))]
pub mod inside {
    use super::mcp_tool;

    scaler!(halve, "Halve a number.", f32, 0.5, 1000);
    scaler!(quarter, "Quarter a number.", f32, 0.25, 1000);

    /// A module that imports all of a server's is still no server's own.
    #[allow(clippy::wildcard_imports)]
    pub mod below {
        use super::*;

        /// Keep a number.
        #[mcp_tool(annotations(read_only))]
        pub async fn same(number: u8) -> u8 {
            number
        }
    }
}
