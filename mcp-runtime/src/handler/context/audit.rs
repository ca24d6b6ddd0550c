//! What a handler adds to its request's record.

use std::fmt;

use super::CallContext;

const MAX_KEY_BYTES: usize = 64;
const MAX_VALUE_BYTES: usize = 1024;

impl CallContext {
    /// Adds a field to this call's line in the audit file, such as which order was refunded.
    ///
    /// - It goes into the line's object `fields`, so it never replaces a field of the runtime's. The
    ///   [`on_finished`](crate::Server::on_finished) hook reads it with
    ///   [`Record::fields`](crate::hooks::Record::fields).
    /// - The value is written as a string. Both it and the key are masked as a log line is.
    /// - A key that is given again gets the new value.
    /// - A key is cut after 64 bytes and a value after 1,024, and then ends in `...`. A line takes 32
    ///   keys, and counts the later ones in `fieldsDropped`.
    /// - It stays if the call then fails, panics or times out. Once the call has ended, it is ignored.
    /// - Each run of a task has a line of its own, and so has each round of a modern client's answers.
    ///   A field goes into the line of the run or round that gave it.
    ///
    /// Without an audit file, metrics or the hook, it does nothing.
    ///
    /// ```
    /// use mcp_runtime::prelude::*;
    ///
    /// /// Refund an order.
    /// #[mcp_tool(annotations(destructive))]
    /// async fn refund(context: CallContext, order: u32) -> String {
    ///     context.audit("order", order);
    ///     format!("Order {order} is refunded.")
    /// }
    /// ```
    pub fn audit(&self, key: &str, value: impl fmt::Display) {
        if let Some(pending_record) = self.request().record.upgrade() {
            let key = self.for_record(key, MAX_KEY_BYTES);
            let value = self.for_record(&value.to_string(), MAX_VALUE_BYTES);
            pending_record.note(|record| record.set_field(key, value));
        }
    }

    /// Masks, and only then shortens, so that no half of a secret is left.
    fn for_record(&self, text: &str, max_bytes: usize) -> String {
        let masked = self.masker().mask(text);
        if masked.len() <= max_bytes {
            return masked.into_owned();
        }
        format!("{}...", &masked[..masked.floor_char_boundary(max_bytes)])
    }
}
