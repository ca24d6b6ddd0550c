//! Makes the tool of one operation.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    arguments::{Arguments, Extras},
    call::Endpoint,
    chosen::Chosen,
    clients::Clients,
    credentials::{Connection, TOKEN_KEY},
    description::{Access, Operation, Place},
    effect,
    names::toolsets,
    paging::Listing,
    plan::{Api, Plan},
    prose::shorten,
    schema::{Merged, Outliner, Survey, json_bytes},
};
use crate::{
    extensions::files,
    handler::tool::{self, HandlerSpec, SchemaSource, Tool, ToolSpec},
    schema::Problem,
};

/// For a description and both schemas. The rest of a definition is under 400 bytes.
const MAX_DEFINITION_BYTES: usize = 15_600;
/// What each argument that is a file may gain when it is published.
const FILE_ARGUMENT_BYTES: usize = 640;

impl Api {
    /// The tool, and its connection, which gets its credentials at start-up.
    pub fn tool(
        self: &Arc<Self>,
        chosen: Chosen,
        survey: &mut Survey,
        clients: &mut Clients,
        notes: &mut Vec<(&'static str, String)>,
    ) -> Result<(Tool, Arc<Connection>), String> {
        check_method(&chosen.route.method)?;
        let plan = self.plan(&chosen)?;
        let schemas = plan.arguments.inputs.iter().flat_map(|it| &it.schemas);
        survey.check(&self.files, &chosen.route, schemas.copied())?;
        let access = match self.takes_token {
            true => self.security.access(&self.files, &plan.operation)?,
            false => Access::default(),
        };
        let needs_token = access.is_required;
        let client = clients.for_server(&plan.operation.server)?;
        let connection = Arc::new(Connection::new(client, access, plan.arguments.in_headers()));
        let description = self.description(&chosen, plan.operation.declared);
        let room = MAX_DEFINITION_BYTES.saturating_sub(json_bytes(&description.as_str().into()));
        let file_names = plan.arguments.file_names.clone();
        let file_count = file_names.as_ref().map_or(0, Vec::len);
        let room = room.saturating_sub(file_count * FILE_ARGUMENT_BYTES);
        let (input, output) = self.schemas(&plan, room)?;

        let (extras, is_list) = (plan.extras, plan.listing.is_some());
        let literal_arguments = plan.is_update.then(|| plan.arguments.in_body());
        let paged = plan
            .listing
            .as_ref()
            .map(|listing| listing.note(&chosen.name));
        let endpoint = Endpoint::new(Arc::clone(self), &chosen, plan, Arc::clone(&connection))?;
        notes.extend(paged.map(|note| ("paging", note)));
        let input = SchemaSource::Supplied(input);
        let mut common = HandlerSpec::new(&chosen.name, &description, input, endpoint.handler());
        common.literal_arguments = literal_arguments.unwrap_or_default();
        common.files = file_names.map(files::for_imported_tool);
        common.tags = toolsets(&chosen.route).collect();
        common
            .requires
            .extend(needs_token.then(|| TOKEN_KEY.to_owned()));
        let (api, effect) = (Arc::clone(self), chosen.effect.clone());
        common.full_input = Some(Arc::new(move || {
            // It was planned once already, so this cannot fail.
            let plan = api.plan(&chosen).map_err(|why| Problem::new("", why))?;
            (api.full_schemas).of(&api.files, &plan.arguments.inputs, plan.nulls())
        }));
        let mut spec = ToolSpec::new(common, effect);
        spec.output = output.map(SchemaSource::Supplied);
        spec.paging = extras.cursor.then(|| tool::Paging {
            strict: true,
            cursor_name: "cursor".to_owned(),
        });
        spec.pages_text = extras.cursor && !is_list;
        if !extras.limit {
            // An argument of that name is the API's own, and is passed on as it is.
            spec.limit_name.clear();
        }
        Ok((Tool(spec), connection))
    }

    fn plan(&self, chosen: &Chosen) -> Result<Plan<'_>, String> {
        let mut operation = Operation::read(&self.files, &chosen.route)?;
        let fixed = chosen.route.fixed_query();
        operation.parameters.retain(|it| {
            let is_fixed =
                it.place == Place::Query && fixed.iter().any(|(name, _)| *name == it.name);
            !is_fixed && !self.security.withholds(it)
        });
        let listing = Listing::of(&self.files, chosen, &operation);
        if let Some(listing) = &listing {
            operation.parameters.retain(|it| !listing.drives(it));
        }
        let has_body = chosen.route.method != "HEAD";
        // Each page of a text sends the request again, which a write must not.
        let may_page_text =
            has_body && chosen.effect.is_read_only() && operation.success.may_be_text(&self.files);
        let extras = Extras {
            cursor: listing.is_some() || may_page_text,
            limit: listing.is_some()
                && !operation
                    .parameters
                    .iter()
                    .any(|it| it.is(Place::Query, "limit")),
            select: has_body && operation.success.may_be_json(),
        };
        let body = operation.body.as_ref();
        Ok(Plan {
            is_update: effect::is_update(&chosen.route, operation.declared)
                || body.is_some_and(|body| body.format.is_merge_patch()),
            arguments: Arguments::of(&self.files, &operation.parameters, body, extras)?,
            operation,
            listing,
            extras,
        })
    }

    fn description(&self, chosen: &Chosen, declared: &Value) -> String {
        if let Some(own) = &chosen.description {
            return own.clone();
        }
        let text = |key: &str, most| shorten(declared[key].as_str().unwrap_or_default(), most);
        let most = (self.schema_budget / 8).clamp(250, 1_000);
        let (summary, details) = (text("summary", 200), text("description", most));
        let summary = summary.trim_end_matches('.');
        let text = match (summary, &*details) {
            ("", "") => shorten(&chosen.route.to_string(), 300),
            (_, "") => format!("{summary}."),
            _ if details.to_lowercase().starts_with(&summary.to_lowercase()) => details,
            _ => format!("{summary}. {details}"),
        };
        match declared["deprecated"] == true {
            true => format!("Deprecated. {text}"),
            false => text,
        }
    }

    /// The input and output schemas that are published, in at most `room` bytes.
    fn schemas(&self, plan: &Plan<'_>, room: usize) -> Result<(Value, Option<Value>), String> {
        let inputs = &plan.arguments.inputs;
        let input = Outliner::of_inputs(
            &self.files,
            inputs,
            plan.nulls(),
            [self.schema_budget.min(room), room],
        );
        let room = (room.checked_sub(json_bytes(&input)))
            .ok_or("its description and required arguments alone are over 16 KB")?;
        let output = (self.has_output_schemas)
            .then(|| self.output_schema(plan, self.schema_budget.min(room / 2)));
        Ok((input, output.flatten().filter(|it| json_bytes(it) <= room)))
    }

    fn output_schema(&self, plan: &Plan<'_>, budget: usize) -> Option<Value> {
        let reply = Merged::of(&self.files, &[plan.operation.success.schema?]);
        let list = match &plan.listing {
            Some(listing) => listing.schema(&self.files, plan.operation.success.schema?)?,
            None if reply.is("array") => reply,
            None => {
                let outline = Outliner::of_output(&self.files, &reply, budget);
                return (outline["type"] == "object").then_some(outline);
            }
        };
        let mut properties = json!({"items": Outliner::of_output(&self.files, &list, budget)});
        if plan.listing.is_some() {
            properties["nextCursor"] = json!({"type": "string"});
        }
        Some(json!({"type": "object", "properties": properties, "required": ["items"]}))
    }
}

fn check_method(method: &str) -> Result<(), &'static str> {
    match method {
        "TRACE" => Err("TRACE only echoes the request, with its credential"),
        "CONNECT" => Err("CONNECT opens a tunnel, which a tool cannot use"),
        _ if reqwest::Method::try_from(method).is_err() => Err("that is not an HTTP method"),
        _ => Ok(()),
    }
}
