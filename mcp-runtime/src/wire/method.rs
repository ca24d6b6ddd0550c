//! The table of the requests that a client can send.

use super::Era::{self, Legacy, Modern};

/// Admission counts each class of request by itself, so that none can crowd out another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    /// It runs the user's code.
    Call,
    /// It stays open until one side ends it.
    Subscription,
    /// The runtime answers it at once, and the reply may be large. It is counted with the queries.
    List,
    /// The runtime answers it at once.
    Query,
}

macro_rules! methods {
    ($($method:ident: $name:literal, [$($era:ident),+], $class:ident, $target:expr;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Method {
            $($method,)+
        }

        impl Method {
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$method),)+
                    _ => None,
                }
            }

            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$method => $name,)+
                }
            }

            pub fn exists_in(self, era: Era) -> bool {
                match self {
                    $(Self::$method => [$($era),+].contains(&era),)+
                }
            }

            pub fn class(self) -> Class {
                match self {
                    $(Self::$method => Class::$class,)+
                }
            }

            /// The parameter that names what the request is for. A modern HTTP client repeats it in
            /// the `Mcp-Name` header.
            pub fn target_field(self) -> Option<&'static str> {
                match self {
                    $(Self::$method => $target,)+
                }
            }
        }
    };
}

methods! {
    Initialize:    "initialize",               [Legacy],         Query,        None;
    Discover:      "server/discover",          [Legacy, Modern], Query,        None;
    Ping:          "ping",                     [Legacy],         Query,        None;
    SetLogLevel:   "logging/setLevel",         [Legacy],         Query,        None;
    ListTools:     "tools/list",               [Legacy, Modern], List,         None;
    CallTool:      "tools/call",               [Legacy, Modern], Call,         Some("name");
    ListPrompts:   "prompts/list",             [Legacy, Modern], List,         None;
    GetPrompt:     "prompts/get",              [Legacy, Modern], Call,         Some("name");
    ListResources: "resources/list",           [Legacy, Modern], List,         None;
    ListTemplates: "resources/templates/list", [Legacy, Modern], List,         None;
    ReadResource:  "resources/read",           [Legacy, Modern], Call,         Some("uri");
    Subscribe:     "resources/subscribe",      [Legacy],         Query,        Some("uri");
    Unsubscribe:   "resources/unsubscribe",    [Legacy],         Query,        Some("uri");
    Listen:        "subscriptions/listen",     [Modern],         Subscription, None;
    Complete:      "completion/complete",      [Legacy, Modern], Call,         None;
    GetTask:       "tasks/get",                [Modern],         Query,        Some("taskId");
    UpdateTask:    "tasks/update",             [Modern],         Query,        Some("taskId");
    CancelTask:    "tasks/cancel",             [Modern],         Query,        Some("taskId");
    ListSkills:    "skills/list",              [Legacy, Modern], List,         None;
    GetSkill:      "skills/get",               [Legacy, Modern], Query,        None;
    ReadDirectory: "resources/directory/read", [Legacy, Modern], Query,        None;
    ListEvents:    "events/list",              [Modern],         List,         None;
    PollEvents:    "events/poll",              [Modern],         Call,         Some("name");
    StreamEvents:  "events/stream",            [Modern],         Subscription, Some("name");
    AddWebhook:    "events/subscribe",         [Modern],         Call,         Some("name");
    RemoveWebhook: "events/unsubscribe",       [Modern],         Query,        Some("name");
}
