//! Gives imported tools the operator's credentials, when the server starts.
//!
//! Tools are made before the environment is read. Which scheme each one uses, which variables it
//! needs and which of its headers are fixed all depend on the environment, so they are settled here.

mod choice;
mod report;
mod variables;

use std::{
    collections::{BTreeSet, HashSet},
    sync::{Arc, OnceLock},
};

use serde_json::Value;

pub(super) use self::variables::TOKEN_KEY;
use self::{
    choice::Choice,
    report::{report, tally},
    variables::{Variables, is_secret},
};
use super::description::{Access, Scheme, Security};
use crate::{
    config::{ConfigKey, Reader},
    handler::tool::{SchemaSource, ToolSpec},
    upstream::{Placement, Upstream},
};

/// How one tool reaches the API.
pub(super) struct Connection {
    anonymous: Upstream,
    access: Access,
    /// Each argument that goes into a header, after that header's name.
    header_arguments: Vec<(String, String)>,
    /// The client with its credentials, from start-up on.
    configured: OnceLock<Upstream>,
}

impl Connection {
    pub fn new(client: Upstream, access: Access, header_arguments: Vec<(String, String)>) -> Self {
        Self {
            anonymous: client,
            access,
            header_arguments,
            configured: OnceLock::new(),
        }
    }

    pub fn client(&self) -> &Upstream {
        self.configured.get().unwrap_or(&self.anonymous)
    }

    fn configure(&self, tool: &mut ToolSpec, choice: &Choice<'_>, variables: &Variables) {
        self.configured
            .get_or_init(|| with_credentials(self.anonymous.clone(), choice, variables));
        let requires = &mut tool.common.requires;
        if self.access.is_required && requires.iter().any(|key| key == TOKEN_KEY) {
            requires.retain(|key| key != TOKEN_KEY);
            requires.extend(choice.sent.iter().map(|sent| sent.variable.key.clone()));
            requires.extend_from_slice(&choice.missing);
        }
        for (header, argument) in &self.header_arguments {
            if variables.header(header).is_some() {
                withdraw_argument(tool, argument);
            }
        }
    }

    fn origin(&self) -> String {
        self.anonymous.base_url().origin().ascii_serialization()
    }

    /// The base URL without its query, which may be private.
    fn address(&self) -> String {
        self.anonymous.base_url()[..url::Position::AfterPath].to_owned()
    }
}

/// Reads the variables and fits `tools` to them. The first tools are those of `connections`, in the
/// same order. It returns each key that matters, and whether that is set.
pub(super) fn configure(
    reader: &mut Reader,
    tools: &mut Vec<ToolSpec>,
    connections: &[Arc<Connection>],
    security: &Security,
    is_url_given: bool,
) -> Vec<(&'static ConfigKey, bool)> {
    let variables = read_variables(reader, connections, security);
    let mut choices = Vec::new();
    let mut exposed = Vec::new();
    let mut destinations = BTreeSet::new();
    for (index, (connection, tool)) in connections.iter().zip(&mut *tools).enumerate() {
        let choice = Choice::of(&connection.access, &variables);
        let has_secret = !choice.sent.is_empty() || !variables.headers.is_empty();
        if has_secret && !is_url_given && connection.anonymous.is_in_the_clear() {
            exposed.push(index);
            continue;
        }
        connection.configure(tool, &choice, &variables);
        let tokens = choice.sent.iter().map(|sent| &sent.variable.key);
        let headers = variables.headers.iter().map(|(_, header)| &header.key);
        for key in tokens.chain(headers).filter(|key| is_secret(key)) {
            destinations.insert((key.clone(), connection.origin()));
        }
        choices.push((choice, !connection.access.is_required));
    }
    refuse_sharing(reader, destinations);
    for &index in exposed.iter().rev() {
        let tool = tools.remove(index).common.name;
        let why = format!(
            "a credential would travel unencrypted to {}; give an https URL with `--base-url`, \
             or give that URL there to allow it",
            connections[index].address()
        );
        match choices.iter().all(|(choice, _)| choice.sent.is_empty()) {
            true => reader.problem(why),
            false => reader.warn(format!("{tool} is skipped: {why}")),
        }
    }
    for (address, count) in tally(connections.iter().map(|connection| connection.address())) {
        let total = connections.len();
        let note = format!("{address} serves {count} of {total} operations");
        reader.note("base-url", note);
    }
    if !choices.is_empty() {
        report(reader, &variables, &choices);
    }
    keys(&variables, &choices)
}

/// The imports of a program read one environment, so one API could get another's credential.
/// Each of `destinations` is a variable, and an origin to which this import sends it.
fn refuse_sharing(reader: &mut Reader, destinations: BTreeSet<(String, String)>) {
    let destinations: Vec<_> = (destinations.into_iter())
        .map(|(key, origin)| (reader.id_of(&key), origin))
        .collect();
    for destination in &destinations {
        let (variable @ (key, _), origin) = destination;
        let earlier = (reader.destinations.iter()).find(|(earlier, _)| earlier == variable);
        if let Some((_, other)) = earlier
            && !reader.destinations.contains(destination)
        {
            let problem = format!(
                "two imports would send {key} to different APIs, {other} and {origin}; give one of \
                 them a client with its own credential, by `.upstream(..)`"
            );
            reader.problem(problem);
        }
    }
    reader.destinations.extend(destinations);
}

fn read_variables(
    reader: &mut Reader,
    connections: &[Arc<Connection>],
    security: &Security,
) -> Variables {
    let mut schemes: Vec<&Scheme> = security.schemes().collect();
    let mut headers: Vec<_> = schemes
        .iter()
        .filter_map(|scheme| scheme.header())
        .collect();
    let mut names: HashSet<_> = schemes.iter().map(|scheme| &scheme.name).collect();
    for connection in connections {
        // A requirement may name a scheme that the description forgot to declare.
        for scheme in connection.access.requirements.iter().flatten() {
            if !scheme.name.is_empty() && names.insert(&scheme.name) {
                schemes.push(scheme);
            }
        }
        let arguments = connection.header_arguments.iter();
        headers.extend(arguments.map(|(header, _)| header.as_str()));
    }
    headers.sort_unstable();
    headers.dedup();
    Variables::read(reader, &schemes, &headers)
}

fn with_credentials(mut client: Upstream, choice: &Choice<'_>, variables: &Variables) -> Upstream {
    for (name, header) in &variables.headers {
        client = client.header(name, header.secret.expose());
    }
    for sent in &choice.sent {
        if let Some(placement) = sent.placement() {
            client = client.configured(placement, &sent.variable.key, Some(&sent.value()));
        }
    }
    // Nothing is sent for it, but the error for a 401 then says which variable to set.
    match choice.missing.first() {
        Some(key) => client.configured(Placement::Bearer, key, None),
        None => client,
    }
}

fn keys(variables: &Variables, choices: &[(Choice<'_>, bool)]) -> Vec<(&'static ConfigKey, bool)> {
    let set: Vec<_> = variables.all().map(|variable| &*variable.key).collect();
    let missing = choices.iter().flat_map(|(choice, _)| &choice.missing);
    let mut names: Vec<_> = missing.map(String::as_str).chain([TOKEN_KEY]).collect();
    names.extend(&set);
    names.sort_unstable();
    names.dedup();
    let key = |name: &str| {
        // A server holds its keys for as long as it runs, and it starts only once.
        let key: &'static ConfigKey = Box::leak(Box::new(ConfigKey {
            name: name.to_owned().leak(),
            description: "The API's token or key, or `user:password` for basic authentication.",
            secret: true,
            required: false,
            default: None,
            parsed_as: None,
        }));
        (key, set.contains(&name))
    };
    names.into_iter().map(key).collect()
}

/// Takes an argument out of both the published and the enforced schema.
fn withdraw_argument(tool: &mut ToolSpec, argument: &str) {
    if let SchemaSource::Supplied(published) = &mut tool.common.input {
        remove_property(published, argument);
    }
    if let Some(full) = tool.common.full_input.take() {
        let argument = argument.to_owned();
        tool.common.full_input = Some(Arc::new(move || {
            let (mut schema, definitions) = full()?;
            remove_property(&mut schema, &argument);
            Ok((schema, definitions))
        }));
    }
}

fn remove_property(schema: &mut Value, name: &str) {
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.shift_remove(name);
    }
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|other| other != name);
    }
}
