//! An API with any mix of the habits that real ones have, and a description that may be wrong.

use super::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moves {
    /// By the number of the page. A lower number than the first means the first.
    Pages {
        first: usize,
    },
    Offset {
        first: usize,
    },
    Token,
    LastId,
    /// By a part of the path, which only a link shows.
    Path,
}

/// Which items are dropped from each page after it is taken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hides {
    Nothing,
    OneIn(usize),
    AllButOneIn(usize),
    Range(usize, usize),
}

/// How a reply leads to the next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Leads {
    Not,
    LinkHeader,
    Url(&'static str),
    /// The value of the parameter is in this field.
    Value(&'static str),
    HasMore,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Total {
    None,
    Field,
    Header,
    /// It counts the hidden items too.
    Unfiltered,
    OfThePage,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PastTheEnd {
    Empty,
    Null,
    Status(u16),
    LastPage,
    FirstPage,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Described {
    Truly,
    /// With `anyOf: [integer, null]`.
    AsOptional,
    AsText,
    AsRequired,
    WithoutReply,
    WithoutParameters,
    AsOneItem,
    WithWrongDefault,
    WithWrongMaximum,
    WithFalseLink,
}

#[derive(Clone, Debug)]
pub struct Model {
    pub length: usize,
    pub has_ids: bool,
    pub moves: Moves,
    pub parameter: &'static str,
    pub size_parameter: Option<&'static str>,
    pub default_size: usize,
    pub cap: usize,
    /// The size is ignored until the parameter is sent, and a page then has this many items.
    pub unpaged_size: Option<usize>,
    /// The parameter is ignored, so only the first page can be had.
    pub is_stuck: bool,
    pub hides: Hides,
    pub leads: Leads,
    pub total: Total,
    pub echoes: bool,
    pub past_the_end: PastTheEnd,
    pub described: Described,
}

/// Pages that are numbered from 1, of which a reply says nothing.
pub const PLAIN: Model = Model {
    length: 230,
    has_ids: true,
    moves: Moves::Pages { first: 1 },
    parameter: "page",
    size_parameter: Some("per_page"),
    default_size: 20,
    cap: 100,
    unpaged_size: None,
    is_stuck: false,
    hides: Hides::Nothing,
    leads: Leads::Not,
    total: Total::None,
    echoes: false,
    past_the_end: PastTheEnd::Empty,
    described: Described::Truly,
};

impl Model {
    /// What a walk must yield.
    pub fn items(&self) -> Vec<Value> {
        self.window(0, self.length)
    }

    pub fn window(&self, start: usize, size: usize) -> Vec<Value> {
        let is_shown = |place: &usize| match self.hides {
            Hides::Nothing => true,
            Hides::OneIn(period) => !place.is_multiple_of(period),
            Hides::AllButOneIn(period) => place.is_multiple_of(period),
            Hides::Range(from, to) => !(from..to).contains(place),
        };
        let key = if self.has_ids { "id" } else { "place" };
        let places = start..(start + size).min(self.length);
        places
            .filter(is_shown)
            .map(|place| json!({key: place}))
            .collect()
    }

    fn has_envelope(&self) -> bool {
        let is_led_by_body = !matches!(self.leads, Leads::Not | Leads::LinkHeader);
        is_led_by_body || self.echoes || !matches!(self.total, Total::None | Total::Header)
    }

    /// `path` is that of the list, and `seen` may be for a path below it.
    pub fn reply(&self, path: &str, seen: &Seen) -> Response {
        let sent = match self.moves {
            Moves::Path => seen
                .line
                .split(['/', '?'])
                .nth(3)
                .filter(|_| seen.line.contains("/from/")),
            _ => seen.query.get(self.parameter).map(String::as_str),
        };
        let sent = sent.filter(|_| !self.is_stuck);
        let prefix = if self.moves == Moves::Token {
            "at-"
        } else {
            ""
        };
        let number = sent.map(|text| text.strip_prefix(prefix)?.parse::<usize>().ok());
        let is_missing =
            self.described == Described::AsRequired && !seen.query.contains_key(self.parameter);
        if number == Some(None) || is_missing {
            return StatusCode::BAD_REQUEST.into_response();
        }
        let number = number.flatten();
        let asked = self.size_parameter.and_then(|name| seen.number(name));
        let size = asked.unwrap_or(self.default_size).min(self.cap);
        let (mut start, following) = self.locate(number, size);
        if start > 0 && start >= self.length {
            start = match self.past_the_end {
                PastTheEnd::Empty => start,
                PastTheEnd::Null => return Json(Value::Null).into_response(),
                PastTheEnd::Status(status) => {
                    return StatusCode::from_u16(status).unwrap().into_response();
                }
                PastTheEnd::LastPage => self.length.saturating_sub(1) / size * size,
                PastTheEnd::FirstPage => 0,
            };
        }
        let items = self.window(
            start,
            self.unpaged_size
                .filter(|_| number.is_none())
                .unwrap_or(size),
        );
        let next = (start + size < self.length).then_some(following);
        let link = next.map(|next| {
            let size = self
                .size_parameter
                .zip(asked)
                .map(|(name, size)| format!("{name}={size}"));
            match self.moves {
                Moves::Path => format!("{path}/from/{next}?{}", size.unwrap_or_default()),
                _ => format!(
                    "{path}?{}={prefix}{next}&{}",
                    self.parameter,
                    size.unwrap_or_default()
                ),
            }
        });

        let mut headers = HeaderMap::new();
        let mut body = json!({"rows": items});
        match self.leads {
            Leads::Not => {}
            Leads::LinkHeader => headers.extend(link.map(|link| {
                (
                    axum::http::header::LINK,
                    format!("<{link}>; rel=next").parse().unwrap(),
                )
            })),
            Leads::Url(field) => body[field] = json!(link),
            Leads::Value(field) if prefix.is_empty() => body[field] = json!(next),
            Leads::Value(field) => body[field] = json!(next.map(|next| format!("{prefix}{next}"))),
            Leads::HasMore => body["has_more"] = next.is_some().into(),
        }
        match self.total {
            Total::None => {}
            Total::Field => body["total"] = self.items().len().into(),
            Total::Header => drop(headers.insert("x-total-count", self.items().len().into())),
            Total::Unfiltered => body["total"] = self.length.into(),
            Total::OfThePage => body["total"] = items.len().into(),
        }
        if self.echoes {
            body[self.parameter] = match self.moves {
                Moves::Pages { first } | Moves::Offset { first } => json!(number.unwrap_or(first)),
                _ => json!(sent),
            };
        }
        (
            headers,
            Json(if self.has_envelope() {
                body
            } else {
                items.into()
            }),
        )
            .into_response()
    }

    /// Where the page starts, and the value of the parameter for the next.
    fn locate(&self, number: Option<usize>, size: usize) -> (usize, usize) {
        match self.moves {
            Moves::Pages { first } => {
                let page = number.unwrap_or(0).max(first);
                ((page - first) * size, page + 1)
            }
            Moves::Offset { first } => {
                let offset = number.unwrap_or(0).max(first);
                (offset - first, offset + size)
            }
            Moves::Token | Moves::Path => (number.unwrap_or(0), number.unwrap_or(0) + size),
            Moves::LastId => {
                let start = number.map_or(0, |id| id + 1);
                (start, start + size - 1)
            }
        }
    }

    pub fn operation(&self, name: &str) -> Value {
        let number = match self.described {
            Described::AsOptional => json!({"anyOf": [{"type": "integer"}, {"type": "null"}]}),
            Described::AsText => json!({"type": "string"}),
            _ => json!({"type": "integer"}),
        };
        let mut parameters = Vec::new();
        match self.moves {
            Moves::Pages { first } | Moves::Offset { first } => {
                let mut schema = number.clone();
                if self.described == Described::WithWrongDefault {
                    schema["default"] = (1 - first).into();
                }
                let is_required = self.described == Described::AsRequired;
                parameters.push(json!({"in": "query", "name": self.parameter, "required": is_required, "schema": schema}));
            }
            Moves::Token | Moves::LastId => {
                parameters.push(parameter("query", self.parameter, "string"))
            }
            Moves::Path => {}
        }
        if let Some(name) = self.size_parameter {
            let mut schema = number;
            match self.described {
                Described::Truly => schema["maximum"] = self.cap.into(),
                Described::WithWrongMaximum => schema["maximum"] = 1_000.into(),
                _ => {}
            }
            parameters.push(json!({"in": "query", "name": name, "schema": schema}));
        }
        if self.described == Described::WithoutParameters {
            parameters.clear();
        }
        json!({"get": {"operationId": name, "parameters": parameters, "responses": {"200": self.response()}}})
    }

    fn response(&self) -> Value {
        let mut fields = json!({"rows": {"type": "array"}});
        match self.leads {
            Leads::Url(field) | Leads::Value(field) => fields[field] = json!({}),
            Leads::HasMore => fields["has_more"] = json!({}),
            Leads::Not | Leads::LinkHeader => {}
        }
        if !matches!(self.total, Total::None | Total::Header) {
            fields["total"] = json!({});
        }
        let mut response = match self.described {
            Described::WithoutReply => return json!({"description": "The list"}),
            Described::AsOneItem => {
                json_of(json!({"properties": {"id": {}, "tags": {"type": "array"}}}))
            }
            _ if self.has_envelope() => json_of(json!({"properties": fields})),
            _ => json_of(json!({"type": "array"})),
        };
        if self.leads == Leads::LinkHeader || self.described == Described::WithFalseLink {
            response["headers"] = json!({"Link": {}});
        }
        response
    }
}

/// One API with a tool for each model, which is named `list0`, `list1` and so on.
pub async fn serve(models: &[Model]) -> (Api, Client) {
    let operations = models.iter().enumerate();
    let paths = operations.map(|(place, model)| {
        (
            format!("/{place}"),
            model.operation(&format!("list{place}")),
        )
    });
    let import = with_paths(Value::Object(paths.collect()));
    let models = Arc::new(models.to_vec());
    let api = Api::start(move |seen| {
        let place = seen.line.split(['/', '?']).nth(1).unwrap();
        models[place.parse::<usize>().unwrap()].reply(&format!("/{place}"), seen)
    })
    .await;
    let client = api.connect(import).await;
    (api, client)
}
