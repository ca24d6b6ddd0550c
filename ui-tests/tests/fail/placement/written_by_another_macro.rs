use mcp_runtime::prelude::*;

macro_rules! scaler {
    ($name:ident, $factor:literal) => {
        /// Scale a number.
        #[mcp_tool(annotations(read_only))]
        async fn $name(number: u32) -> u32 {
            number * $factor
        }
    };
}

#[mcp_server(tools(double))]
mod maths {
    use super::*;

    scaler!(double, 2);
    scaler!(triple, 3);
}

fn main() {}
