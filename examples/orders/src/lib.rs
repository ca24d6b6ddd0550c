//! An MCP server for the orders of several shops. Each shop is a tenant.

mod db;
mod order;
mod payments;
mod tools;

use mcp_runtime::{Caller, ServerHandle, hooks::Denied, prelude::*, routes::Route};

use db::Db;

#[derive(Config)]
pub struct Settings {
    /// The PostgreSQL database, with schema.sql loaded.
    database_url: Secret,
    /// The key with which the payment provider signs its webhooks.
    webhook_secret: Secret,
}

struct App {
    db: Db,
    server: ServerHandle,
}

pub fn server() -> Server<Settings> {
    let server = tools::orders::server();
    let handle = server.handle();
    server
        .state(move |settings| App::open(settings, handle.clone()))
        .api_keys(async |key, context| context.state::<App>().await?.db.owner_of(&key).await)
        .authorize(async |access| {
            let shop = access.caller().and_then(Caller::tenant);
            shop.map(drop).ok_or_else(Denied::hidden)
        })
        .route(Route::public("POST /webhooks/payments"), payments::receive)
        .readiness(async |context| context.state::<App>().await?.db.ping().await)
        // The database's own words are for the log, and not for a customer.
        .map_error(|error| match error.downcast_ref::<sqlx::Error>() {
            Some(_) => ToolError::internal(error),
            None => error,
        })
}

impl App {
    async fn open(settings: Env<Settings>, server: ServerHandle) -> sqlx::Result<Self> {
        let db = Db::open(&settings.database_url)?;
        Ok(Self { db, server })
    }
}
