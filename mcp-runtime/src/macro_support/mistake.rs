//! The compile errors about types. Nothing implements these traits: to ask for one is to fail
//! with its message.
//!
//! `Self` is the type that the user wrote, or `At` is a value with the span of the token at fault.
//! The compiler points at whichever of the two generated code passed.

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an argument: it has no JSON schema, or cannot be read from JSON",
    label = "a caller has no way to send this",
    note = "add `#[mcp_type]` to your own struct or enum",
    note = "if this is the server's state, write `State<{Self}>`"
)]
pub trait ArgumentType {}

#[diagnostic::on_unimplemented(
    message = "a `Secret` cannot be an argument: that would ask the model for it",
    label = "secrets come from the configuration",
    note = "put it in a struct with `#[derive(Config)]`, and take it as `#[arg(config)] name_of_key: Secret`"
)]
pub trait SecretFreeArgument {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is supplied by the server, so `#[arg(..)]` does not apply to it",
    label = "this is not an argument",
    note = "remove the `#[arg(..)]`"
)]
pub trait SentByCaller {}

#[diagnostic::on_unimplemented(
    message = "`flatten` takes a struct, and `{Self}` is not one",
    label = "this has no fields to be the arguments",
    note = "remove `flatten`, or use a struct with `#[mcp_type]` whose optional fields are `Option`s"
)]
pub trait FlattenedStruct {}

#[diagnostic::on_unimplemented(
    message = "an `#[arg(config)]` parameter is never unset, so it is not an `Option`",
    label = "without this key, the call is answered with \"not configured\"",
    note = "write `{Inner}`; to run without the key, read it from an `Env<..>` parameter"
)]
pub trait RequiredSetting<Inner> {}

#[diagnostic::on_unimplemented(
    message = "an `#[arg(config)]` parameter gets a copy of its value, and `{Self}` cannot be cloned",
    label = "this is not `Clone`",
    note = "add `#[derive(Clone)]`, or read the value from an `Env<..>` parameter"
)]
pub trait ClonedSetting {}

#[diagnostic::on_unimplemented(
    message = "this default is text, but the argument's type is `{Self}`",
    label = "expected `{Self}`",
    note = "write the default as a Rust value of that type, such as `10`, `true` or `Order::Newest`"
)]
pub trait TextDefault<At> {}

#[diagnostic::on_unimplemented(
    message = "`{Part}` cannot be a result: it has no JSON schema, or cannot be written as JSON",
    label = "there is no way to send this to the caller",
    note = "add `#[mcp_type]` to your own struct or enum, or return a `String`"
)]
pub trait ResultType<Part> {}

#[diagnostic::on_unimplemented(
    message = "a `Secret` cannot be a result: that would show it to the model",
    label = "this holds a secret",
    note = "use the secret inside the function, and return what it fetched"
)]
pub trait SecretFreeResult {}

#[diagnostic::on_unimplemented(
    message = "a `Result` inside a `Result` would send its error as a success",
    label = "this has two layers of `Result`",
    note = "apply `?` to the inner one, and return `ToolResult<{Value}>`"
)]
pub trait SingleResult<Value> {}

#[diagnostic::on_unimplemented(
    message = "the error type `{Error}` cannot be shown to the caller",
    label = "its error has no message",
    note = "implement `std::error::Error` for it, or return `ToolResult<..>`, where `?` takes any error and `String`",
    note = "an error must also be `Send + Sync`, as in `Box<dyn Error + Send + Sync>`"
)]
pub trait ShownError<Error> {}

#[diagnostic::on_unimplemented(
    message = "`{Part}` cannot be the contents of a resource",
    label = "there is no way to send this to the caller",
    note = "return a `String` for text, a `Vec<u8>` for bytes, a `Reply`, or a type with `#[mcp_type]` for JSON"
)]
pub trait ResourceContents<Part> {}

#[diagnostic::on_unimplemented(
    message = "`{Part}` cannot be the messages of a prompt",
    label = "a prompt returns messages",
    note = "return a `String` for one message from the user, a `Message`, or a `Vec<Message>`"
)]
pub trait PromptMessages<Part> {}

#[diagnostic::on_unimplemented(
    message = "a `paginated` tool returns a `Page`, not `{Value}`",
    label = "this is not a `Page`",
    note = "return `Page<Item>`, made by `Page::from(vec)`, `Page::new(..)` or `Page::from_overfetch(..)`"
)]
pub trait PageResult<Value> {}

#[diagnostic::on_unimplemented(
    message = "a tool that returns a `Page` must be `read_only`, because it runs again for each page",
    label = "this tool writes",
    note = "return a `Vec` or a count, and list the rest from a `read_only` tool"
)]
pub trait ReadOnlyPage {}

#[diagnostic::on_unimplemented(
    message = "a `Page` cuts a long result into pages, and `envelope` refuses it",
    label = "this tool has an `envelope`",
    note = "remove `envelope`, or return a `Vec`"
)]
pub trait PageWithoutEnvelope {}

#[diagnostic::on_unimplemented(
    message = "`items` names the list of a `Page`, and `{Value}` is not one",
    label = "this is not a `Page`",
    note = "return `Page::from(list).with(other_fields)`, and add `paginated` to `#[mcp_tool(..)]`"
)]
pub trait NamedPage<Value> {}

#[diagnostic::on_unimplemented(
    message = "a tool that returns a `TextPage` must be `read_only`, because it runs again for each page",
    label = "this tool writes",
    note = "return a short `String`, and read the long text with a `read_only` tool"
)]
pub trait ReadOnlyText {}

#[diagnostic::on_unimplemented(
    message = "a `TextPage` cuts long text into pages, and `envelope` refuses it",
    label = "this tool has an `envelope`",
    note = "remove `envelope`, or return a `String`"
)]
pub trait TextWithoutEnvelope {}

#[diagnostic::on_unimplemented(
    message = "a tool that returns a `TextPage` gets its `cursor` argument from the runtime",
    label = "this would take its name",
    note = "remove this parameter, and return the whole text"
)]
pub trait TextWithoutCursor {}

#[diagnostic::on_unimplemented(
    message = "this tool returns a `Page`, but a caller has no way to ask for the next one",
    label = "there is no `cursor` parameter",
    note = "add `paginated` to `#[mcp_tool(..)]`, and the parameters `cursor: Option<{Position}>, limit: u32`"
)]
pub trait PageWithCursor<Position> {}

#[diagnostic::on_unimplemented(
    message = "`cursor` must be an `Option`, because the first page has none",
    label = "this is not optional",
    note = "write `Option<{Position}>`"
)]
pub trait OptionalCursor<Position> {}

#[diagnostic::on_unimplemented(
    message = "`cursor` holds `{Taken}`, but the page's position is `{Position}`",
    label = "the page's position comes back here",
    note = "write `Option<{Position}>`, or return `Page<_, {Taken}>`"
)]
pub trait CursorOfPage<Taken, Position> {}

#[diagnostic::on_unimplemented(
    message = "`{Position}` cannot be stored in a cursor: it cannot be serialized and read back",
    label = "this position travels inside the cursor",
    note = "add `#[mcp_type]` to your own struct or enum, or use a key such as `u64` or `String`"
)]
pub trait StoredPosition<Position> {}

#[diagnostic::on_unimplemented(
    message = "without `paginated`, a cursor is the caller's own text: `Option<String>`, with a `Page<_, String>`",
    label = "the page's position is `{Position}`, and this is `{Self}`",
    note = "add `paginated` to `#[mcp_tool(..)]`, and a `limit: u32` parameter, for a position of any type"
)]
pub trait TextCursor<Position> {}

#[diagnostic::on_unimplemented(
    message = "the function of an event returns `Events`, not `{Value}`",
    label = "this is not `Events`",
    note = "return `Events<Payload, Position>`, made by `Events::new(rows, |row| row.id)` or `Events::starting_at(id)`"
)]
pub trait EventsResult<Value> {}

#[diagnostic::on_unimplemented(
    message = "`{Payload}` cannot be an event's payload: it has no JSON schema, or cannot be written as JSON",
    label = "there is no way to send this to a subscriber",
    note = "add `#[mcp_type]` to your own struct or enum"
)]
pub trait EventPayload<Payload> {}

#[diagnostic::on_unimplemented(
    message = "`cursor` must be an `Option`, because a new subscriber has none",
    label = "this is not optional",
    note = "write `Option<{Position}>`, and answer `None` with `Events::starting_at` the newest position"
)]
pub trait OptionalEventCursor<Position> {}

#[diagnostic::on_unimplemented(
    message = "`cursor` holds `{Taken}`, but the events' position is `{Position}`",
    label = "the position of the last event comes back here",
    note = "write `Option<{Position}>`, or return `Events<_, {Taken}>`"
)]
pub trait CursorOfEvents<Taken, Position> {}

#[diagnostic::on_unimplemented(
    message = "`limit` is the most events to return, so it cannot be `{Self}`",
    label = "the runtime always gives a count here",
    note = "write `u32`, `u64` or `usize`"
)]
pub trait EventLimit {}

#[diagnostic::on_unimplemented(
    message = "`limit` counts items, so it must be an unsigned integer, not `{Self}`",
    label = "this is not an unsigned integer",
    note = "write `u32`, `usize` or `Option<u32>`"
)]
pub trait UnsignedLimit {}

#[diagnostic::on_unimplemented(
    message = "this tool writes, so it must say whether `limit` may be clamped to the item cap",
    label = "a read-only tool would have this lowered silently",
    note = "write `#[arg(clamp = false)]` if it is data, such as a credit limit",
    note = "write `#[arg(clamp = true)]` if it counts the items to return"
)]
pub trait StatedClamp<At> {}

#[diagnostic::on_unimplemented(
    message = "this constraint applies to numbers, and `{Self}` is not one",
    label = "not for `{Self}`",
    note = "use `min_length` and `max_length` for text, or `min_items` and `max_items` for a list"
)]
pub trait NumberConstraint<At> {}

#[diagnostic::on_unimplemented(
    message = "this constraint applies to text, and `{Self}` is not text",
    label = "not for `{Self}`",
    note = "use `min` and `max` for a number, or `min_items` and `max_items` for a list"
)]
pub trait TextConstraint<At> {}

#[diagnostic::on_unimplemented(
    message = "this constraint applies to lists, and `{Self}` is not one",
    label = "not for `{Self}`",
    note = "use `min` and `max` for a number, or `min_length` and `max_length` for text"
)]
pub trait ListConstraint<At> {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be copied into a header",
    label = "the protocol allows only a string, an integer or a boolean",
    note = "remove `header`, or move it to an argument of such a type"
)]
pub trait HeaderValue<At> {}

#[diagnostic::on_unimplemented(
    message = "a variable of a URI is one piece of text, which cannot be read as `{Self}`",
    label = "this comes from the URI",
    note = "use a `String`, a number, a `bool` or an enum of plain variants"
)]
pub trait UriVariable<At> {}

#[diagnostic::on_unimplemented(
    message = "the resource's URI has no variable for this parameter",
    label = "nothing gives this a value",
    note = "add its name to the URI between braces, or remove the parameter"
)]
pub trait InUri<At> {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an argument",
    label = "a caller has no way to send this",
    note = "to take files, write `Upload`, `Option<Upload>` or `Vec<Upload>`; a `Download` is what a tool returns"
)]
pub trait FileArgument {}

#[diagnostic::on_unimplemented(
    message = "a tool gives a file by returning one `Download`, and nothing around it",
    label = "this cannot be a result",
    note = "return `ToolResult<Download>`, made by `Download::new(name)` or `Download::from_bytes(name, bytes)`"
)]
pub trait FileResult {}

#[diagnostic::on_unimplemented(
    message = "only a tool can return a `Download`",
    label = "a resource is read by the client, and not opened by the user",
    note = "return a `String` or a `Vec<u8>`, or make this a tool"
)]
pub trait FileResource {}
