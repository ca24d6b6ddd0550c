//! What a model can do. No query names a shop, because `for_caller` has hidden all the others.

use mcp_runtime::prelude::*;
use rust_decimal::Decimal;

use crate::{
    App, Settings,
    order::{self, Order, Status},
};

#[mcp_type]
struct Confirmation {
    /// Send the money back?
    refund: bool,
}

/// Place, find and refund the orders of your shop. Amounts are in euros.
#[mcp_server(name = "orders", config = Settings, state = App)]
pub mod orders {
    use super::*;

    /// List orders, oldest first.
    #[mcp_tool(annotations(read_only, open_world = false), paginated)]
    async fn list_orders(
        app: State<App>,
        context: CallContext,
        /// Only orders with this status.
        status: Option<Status>,
        cursor: Option<i32>,
        limit: u32,
    ) -> ToolResult<Page<Order, i32>> {
        let mut shop = app.db.for_caller(&context).await?;
        let rows = Order::after(&mut shop, cursor.unwrap_or(0), status, limit + 1).await?;
        Ok(Page::from_overfetch(rows, limit, |order| order.number))
    }

    /// Read one order.
    // This was once `find_order(id)`, and such a call still works.
    #[mcp_tool(annotations(read_only, open_world = false), aliases = ["find_order"])]
    async fn get_order(
        app: State<App>,
        context: CallContext,
        /// The order's number.
        #[arg(alias = "id")]
        order: i32,
    ) -> ToolResult<Order> {
        let mut shop = app.db.for_caller(&context).await?;
        Order::find(&mut shop, order).await
    }

    /// Place a new order.
    #[mcp_tool(annotations(additive, open_world = false), scopes = ["orders:write"])]
    async fn place_order(
        app: State<App>,
        context: CallContext,
        /// The customer's name, on one line.
        #[arg(max_length = 200, pattern = r"^[^\x00-\x1F]+$")]
        customer: String,
        /// The amount in euros, such as "19.90".
        #[arg(min = 0.01, max = 1_000_000)]
        total: Decimal,
    ) -> ToolResult<Order> {
        // PostgreSQL would round it without a word.
        if total.round_dp(2) != total {
            return Err(ToolError::invalid_argument("total", "must be whole cents"));
        }
        let mut shop = app.db.for_caller(&context).await?;
        let order: Order = sqlx::query_as(
            "INSERT INTO orders (customer, total) VALUES ($1, $2)
             RETURNING number, customer, total, status, placed_at",
        )
        .bind(customer)
        .bind(total)
        .fetch_one(&mut *shop)
        .await?;
        context.audit("order", order.number);
        shop.commit().await?;
        app.server.notify("order_placed");
        Ok(order)
    }

    /// Refund a paid order in full. The user is asked to confirm.
    #[mcp_tool(annotations(destructive, open_world = false), scopes = ["orders:refund"])]
    async fn refund_order(
        app: State<App>,
        context: CallContext,
        /// The order's number.
        order: i32,
    ) -> ToolResult<String> {
        context.audit("order", order);
        let mut shop = app.db.for_caller(&context).await?;
        let found = Order::find(&mut shop, order).await?;
        // No connection is held while the user thinks.
        shop.rollback().await?;
        match found.status {
            Status::Paid => {}
            Status::Placed => return Err(format!("Order {order} is not paid.").into()),
            Status::Refunded => return Err(already_refunded(order)),
        }

        let Order {
            customer, total, ..
        } = found;
        let question = format!("Refund {total} euros for order {order}, to {customer:?}?");
        let answer = context.elicit::<Confirmation>("confirm", question).await?;
        if !answer.accepted().is_some_and(|form| form.refund) {
            return Ok("The user did not confirm, so nothing was refunded.".into());
        }

        // Another call may be refunding it too. Only one of them can change it from `paid`.
        let mut shop = app.db.for_caller(&context).await?;
        let refunds = sqlx::query(
            "WITH changed AS (
                 UPDATE orders SET status = 'refunded' WHERE number = $1 AND status = 'paid'
                 RETURNING number, total
             )
             INSERT INTO refunds (number, amount) SELECT number, total FROM changed",
        )
        .bind(order)
        .execute(&mut *shop)
        .await?;
        if refunds.rows_affected() == 0 {
            return Err(already_refunded(order));
        }
        shop.commit().await?;
        context.audit("refunded", total);
        Ok(format!("Refunded {total} euros for order {order}."))
    }

    /// Attach a receipt to an order that has none.
    #[mcp_tool(annotations(additive, open_world = false), scopes = ["orders:write"])]
    async fn attach_receipt(
        app: State<App>,
        context: CallContext,
        /// The order's number.
        order: i32,
        /// The receipt.
        file: Upload,
    ) -> ToolResult<String> {
        context.audit("order", order);
        let mut shop = app.db.for_caller(&context).await?;
        Order::find(&mut shop, order).await?;
        let receipts = sqlx::query(
            "INSERT INTO receipts (number, name, bytes) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
        )
        .bind(order)
        .bind(file.name())
        .bind(file.bytes())
        .execute(&mut *shop)
        .await?;
        if receipts.rows_affected() == 0 {
            return Err(format!("Order {order} has a receipt already.").into());
        }
        shop.commit().await?;
        Ok(format!("Attached {} ({} bytes).", file.name(), file.size()))
    }

    /// Give the user an order's receipt.
    #[mcp_tool(annotations(read_only, open_world = false))]
    async fn get_receipt(
        app: State<App>,
        context: CallContext,
        /// The order's number.
        order: i32,
    ) -> ToolResult<Download> {
        let mut shop = app.db.for_caller(&context).await?;
        let receipt: Option<(String, Vec<u8>)> =
            sqlx::query_as("SELECT name, bytes FROM receipts WHERE number = $1")
                .bind(order)
                .fetch_optional(&mut *shop)
                .await?;
        let missing = || ToolError::not_found(format!("There is no receipt for order {order}."));
        let (name, bytes) = receipt.ok_or_else(missing)?;
        Ok(Download::from_bytes(name, bytes))
    }

    /// Give the user all the orders as a CSV file.
    #[mcp_tool(
        annotations(read_only, open_world = false),
        task(ttl = "1h"),
        rate = "6/min"
    )]
    async fn export_orders(app: State<App>, context: CallContext) -> ToolResult<Download> {
        let mut file = Download::new("orders.csv");
        file.write(order::CSV_HEADER).await?;
        // Not `COPY`: a cancelled call is dropped at any `.await`, and sqlx would then put the
        // connection back in the pool with replies unread, for another shop's query to get.
        let mut last = 0;
        loop {
            let mut shop = app.db.for_caller(&context).await?;
            let batch = Order::after(&mut shop, last, None, 1000).await?;
            shop.rollback().await?;
            let Some(newest) = batch.last() else {
                return Ok(file);
            };
            last = newest.number;
            file.write(order::csv_rows(batch)?).await?;
        }
    }

    /// An order was placed. It comes with the status that it has now.
    // A number is a safe position only because schema.sql makes orders commit in that order.
    #[mcp_event]
    async fn order_placed(
        app: State<App>,
        context: CallContext,
        cursor: Option<i32>,
        limit: u32,
    ) -> ToolResult<Events<Order, i32>> {
        let mut shop = app.db.for_caller(&context).await?;
        let Some(last) = cursor else {
            let newest = sqlx::query_scalar("SELECT coalesce(max(number), 0) FROM orders");
            return Ok(Events::starting_at(newest.fetch_one(&mut *shop).await?));
        };
        let rows = Order::after(&mut shop, last, None, limit).await?;
        Ok(Events::new(rows, |order| order.number).times(|order| order.placed_at))
    }
}

fn already_refunded(order: i32) -> ToolError {
    ToolError::new(format!("Order {order} is refunded already."))
}
