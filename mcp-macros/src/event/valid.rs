//! The rules for an event that need no types.

use super::ast::Event;
use crate::errors::Errors;

impl Event {
    pub(super) fn check(&self, errors: &mut Errors) {
        self.handler.check(errors);
        let given = [self.parameter("cursor"), self.parameter("limit")];
        for parameter in given.into_iter().flatten() {
            let name = parameter.name.value();
            for key in parameter.keys.written.iter() {
                let problem =
                    format!("`{key}` does not apply to `{name}`, which the runtime gives");
                errors.add(key, problem, "remove it");
            }
        }
        let (what, fix) = match given {
            _ if !self.handler.signature.is_complete => return,
            [None, None] => (
                "`cursor` and `limit` parameters",
                "add `cursor: Option<K>, limit: u32`, where `K` is the position type of its `Events`",
            ),
            [None, _] => (
                "a `cursor` parameter",
                "add `cursor: Option<K>`, where `K` is the position type of its `Events`",
            ),
            [_, None] => (
                "a `limit` parameter",
                "add `limit: u32`, the most events to return at once",
            ),
            _ => return,
        };
        let name = self.handler.function.name();
        errors.add(name, format!("the function of an event needs {what}"), fix);
    }
}
