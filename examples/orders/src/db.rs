//! The only way to the database. The pool is private, so no query can forget its shop.

use std::time::Duration;

use mcp_runtime::{Caller, prelude::*};
use sha2::{Digest, Sha256};
use sqlx::{PgPool, PgTransaction, postgres::PgPoolOptions};

pub struct Db(PgPool);

impl Db {
    pub fn open(url: &Secret) -> sqlx::Result<Self> {
        let options = PgPoolOptions::new().acquire_timeout(Duration::from_secs(5));
        options.connect_lazy(url.expose()).map(Self)
    }

    /// A transaction in which only the rows of the caller's shop exist.
    pub async fn for_caller(&self, context: &CallContext) -> ToolResult<PgTransaction<'static>> {
        let shop = context.caller().and_then(Caller::tenant);
        self.for_shop(shop.ok_or("The caller has no shop.")?).await
    }

    /// A transaction in which only this shop's rows exist, by the row security in schema.sql.
    pub async fn for_shop(&self, shop: &str) -> ToolResult<PgTransaction<'static>> {
        let mut transaction = self.0.begin().await?;
        // Both settings end with the transaction, so the pool's next user does not get them.
        sqlx::query(
            "SELECT set_config('role', 'orders_shop', true), set_config('orders.shop', $1, true)",
        )
        .bind(shop)
        .execute(&mut *transaction)
        .await?;
        Ok(transaction)
    }

    pub async fn owner_of(&self, key: &Secret) -> ToolResult<Option<Caller>> {
        let owner: Option<(String, String, Vec<String>)> =
            sqlx::query_as("SELECT person, shop, scopes FROM api_keys WHERE digest = $1")
                .bind(Sha256::digest(key.expose()).to_vec())
                .fetch_optional(&self.0)
                .await?;
        Ok(owner.map(|(person, shop, scopes)| {
            Caller::new(person).with_tenant(shop).with_scopes(scopes)
        }))
    }

    pub async fn ping(&self) -> ToolResult<()> {
        sqlx::query("SELECT 1").execute(&self.0).await?;
        Ok(())
    }
}
