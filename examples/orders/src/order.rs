//! An order, as the database holds it and the model reads it.

use chrono::{DateTime, Utc};
use mcp_runtime::prelude::*;
use rust_decimal::Decimal;
use sqlx::PgConnection;

#[mcp_type]
#[derive(PartialEq, sqlx::Type)]
#[serde(rename_all = "lowercase")]
#[sqlx(type_name = "order_status", rename_all = "lowercase")]
pub enum Status {
    Placed,
    Paid,
    Refunded,
}

#[mcp_type(output)]
#[derive(sqlx::FromRow)]
pub struct Order {
    pub number: i32,
    pub customer: String,
    /// In euros.
    pub total: Decimal,
    pub status: Status,
    pub placed_at: DateTime<Utc>,
}

impl Order {
    pub async fn find(shop: &mut PgConnection, number: i32) -> ToolResult<Self> {
        let order = sqlx::query_as(
            "SELECT number, customer, total, status, placed_at FROM orders WHERE number = $1",
        )
        .bind(number)
        .fetch_optional(shop)
        .await?;
        order.ok_or_else(|| ToolError::not_found(format!("There is no order {number}.")))
    }

    /// The first orders after that number.
    pub async fn after(
        shop: &mut PgConnection,
        number: i32,
        status: Option<Status>,
        limit: u32,
    ) -> sqlx::Result<Vec<Self>> {
        sqlx::query_as(
            "SELECT number, customer, total, status, placed_at FROM orders
             WHERE number > $1 AND ($2 IS NULL OR status = $2) ORDER BY number LIMIT $3",
        )
        .bind(number)
        .bind(status)
        .bind(i64::from(limit))
        .fetch_all(shop)
        .await
    }
}

pub const CSV_HEADER: &str = "number,customer,total,status,placed_at\n";

pub fn csv_rows(orders: Vec<Order>) -> ToolResult<Vec<u8>> {
    let mut rows = csv::WriterBuilder::new()
        .has_headers(false)
        .from_writer(Vec::new());
    for mut order in orders {
        // The apostrophe keeps a spreadsheet from running a name as a formula.
        if order
            .customer
            .trim_start()
            .starts_with(['=', '+', '-', '@'])
        {
            order.customer.insert(0, '\'');
        }
        rows.serialize(order)?;
    }
    Ok(rows.into_inner()?)
}
