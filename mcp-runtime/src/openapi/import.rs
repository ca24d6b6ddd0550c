//! Chooses the operations, and makes a server of their tools.

use std::sync::Arc;

use super::{
    builder::{Client, OpenApi, Rule},
    clients::{Clients, NO_BASE_URL},
    credentials,
    description::{Route, Security, word},
    names::{Pattern, tool_names},
    prose::shorten,
    schema::References,
    tool::{Api, Chosen},
};
use crate::server::Server;

/// The list of a large API shares about this many bytes among its input schemas.
const LIST_BUDGET: usize = 2_000_000;

pub(super) fn import(source: OpenApi) -> Result<Server, String> {
    let OpenApi {
        files,
        client,
        rules,
        ..
    } = source;
    let mut skipped = Vec::new();
    let chosen = choose(files.routes(&mut skipped)?, &rules)?;
    let takes_token = !matches!(client, Client::Own(_));
    let is_url_given = matches!(client, Client::At(_));
    let mut clients = Clients::new(client)?;
    let api = Arc::new(Api {
        security: Security::read(&files, clients.occupied()),
        files,
        takes_token,
        has_output_schemas: source.has_output_schemas,
        schema_budget: (LIST_BUDGET / chosen.len().max(1)).clamp(2_000, 10_000),
    });
    let mut tools = Vec::new();
    let mut connections = Vec::new();
    let mut references = References::default();
    for (chosen, rules) in chosen {
        let route = chosen.route.to_string();
        match api.tool(chosen, &mut references, &mut clients) {
            Ok((tool, connection)) => {
                tools.push(rules.iter().fold(tool, |tool, rule| match rule {
                    Rule::Adjust(change) => change(tool),
                    _ => tool,
                }));
                connections.push(connection);
            }
            Err(why) => skipped.push(format!("{route} is skipped: {why}")),
        }
    }
    if tools.is_empty() {
        return Err(match skipped.first() {
            Some(first) if first.ends_with(NO_BASE_URL) => NO_BASE_URL.to_owned(),
            Some(first) => format!("none of its operations can be used; {first}"),
            None if rules.is_empty() => "it has no operations under `paths`".to_owned(),
            None => "the patterns leave no operation".to_owned(),
        });
    }
    let server = tools.into_iter().fold(identity(&api), Server::tool);
    let server = server.with_warnings(skipped);
    if !takes_token {
        return Ok(server);
    }
    Ok(server.with_configure(Box::new(move |reader, tools| {
        credentials::configure(reader, tools, &connections, &api.security, is_url_given)
    })))
}

/// The name is short and fixed, because hosts put it before each tool's.
fn identity(api: &Api) -> Server {
    let info = &api.files.root["info"];
    let text = |key: &str, most| word(&info[key]).map(|it| shorten(&it, most));
    let mut server = Server::new("openapi", text("version", 60).unwrap_or("0".to_owned()));
    if let Some(title) = text("title", 100) {
        server = server.title(title);
    }
    server.instructions(text("description", 500).unwrap_or_default())
}

/// The operations that stay, each with the rules that match it.
fn choose(
    routes: Vec<Route>,
    rules: &[(String, Rule)],
) -> Result<Vec<(Chosen, Vec<&Rule>)>, String> {
    let names = tool_names(&routes);
    let routes: Vec<_> = routes.into_iter().zip(names).collect();
    let mut matched = vec![Vec::new(); routes.len()];
    for (text, rule) in rules {
        if let Rule::Paging(paging) = rule {
            paging.check()?;
        }
        let places = Pattern::new(text)?.among(&routes)?;
        if places.len() > 1 && matches!(rule, Rule::Name(_) | Rule::Description(_)) {
            return Err(format!(
                "{text:?} matches {} operations, but a name or a description is for one; give its id, or its method and path",
                places.len()
            ));
        }
        places.into_iter().for_each(|it| matched[it].push(rule));
    }
    let takes_all = !rules.iter().any(|(_, it)| matches!(it, Rule::Include));
    let mut kept = Vec::new();
    for ((route, name), rules) in routes.into_iter().zip(matched) {
        let mut chosen = Chosen::new(route, name);
        let (mut is_included, mut is_excluded) = (takes_all, false);
        for rule in &rules {
            match rule {
                Rule::Include => is_included = true,
                Rule::Exclude => is_excluded = true,
                Rule::Name(name) => chosen.name.clone_from(name),
                Rule::Description(text) => chosen.description = Some(text.clone()),
                Rule::Annotations(effect) => chosen.effect = effect.clone(),
                Rule::Paging(paging) => chosen.paging = Some(paging.clone()),
                Rule::Adjust(_) => {}
            }
        }
        kept.extend((is_included && !is_excluded).then_some((chosen, rules)));
    }
    Ok(kept)
}
