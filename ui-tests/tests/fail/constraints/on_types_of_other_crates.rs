#![allow(unused_variables)]

use std::{fmt, net::IpAddr, ops::Sub, time::Duration};

use mcp_runtime::prelude::*;

/// It has the traits of a date in chrono, jiff or time.
#[mcp_type]
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Date(String);

impl Sub for Date {
    type Output = Duration;

    fn sub(self, other: Self) -> Duration {
        todo!()
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        todo!()
    }
}

/// It has the trait of a URL.
#[mcp_type]
struct Link(String);

impl AsRef<str> for Link {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

/// Search the log.
#[mcp_tool(annotations(read_only))]
async fn search(
    #[arg(min = 2000)] since: Option<Date>,
    #[arg(max_items = 3)] page: Link,
    #[arg(max = 255)] client: IpAddr,
) {
}

fn main() {}
