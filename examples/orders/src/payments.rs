//! The webhook by which the payment provider says that an order is paid.

use hmac::{Hmac, KeyInit, Mac};
use mcp_runtime::{
    prelude::*,
    routes::{Request, Response},
};
use rust_decimal::Decimal;
use sha2::Sha256;

use crate::{App, Settings, order::Order};

#[mcp_type(input)]
struct Payment {
    shop: String,
    order: i32,
    amount: Decimal,
}

pub async fn receive(request: Request<Settings>) -> ToolResult<Response> {
    if !is_signed(&request) {
        return Ok(Response::new(401));
    }
    let payment: Payment = request.json()?;
    request.context().audit("shop", &payment.shop);
    request.context().audit("order", payment.order);

    let app = request.state::<App>().await?;
    let mut shop = app.db.for_shop(&payment.shop).await?;
    let order = Order::find(&mut shop, payment.order).await?;
    if payment.amount != order.total {
        let problem = format!("must be the order's total, which is {}", order.total);
        return Err(ToolError::invalid_argument("amount", problem));
    }
    // A webhook may come again. It must not make a refunded order paid, and so refundable, again.
    sqlx::query("UPDATE orders SET status = 'paid' WHERE number = $1 AND status = 'placed'")
        .bind(order.number)
        .execute(&mut *shop)
        .await?;
    shop.commit().await?;
    Ok(Response::new(204))
}

/// Whether `X-Signature` is the body's HMAC-SHA256, in hex. The comparison takes constant time.
fn is_signed(request: &Request<Settings>) -> bool {
    let Some(Ok(signature)) = request.header("x-signature").map(hex::decode) else {
        return false;
    };
    let key = request.config().webhook_secret.expose();
    let mac = Hmac::<Sha256>::new_from_slice(key.as_bytes()).expect("HMAC takes any key");
    let mac = mac.chain_update(request.body());
    mac.verify_slice(&signature).is_ok()
}
