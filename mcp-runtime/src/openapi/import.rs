//! Chooses the operations, and makes a server of their tools.

use std::{collections::HashMap, sync::Arc};

use super::{
    choices::{Client, Rule},
    chosen::Chosen,
    clients::{Clients, NO_BASE_URL},
    credentials,
    description::{Draft, Files, Route, Security, members, word},
    effect::is_disguised_write,
    names::{Pattern, tool_names},
    paging,
    plan::Api,
    prose::shorten,
    schema::{FullSchemas, Survey, add_subtype_fields},
};
use crate::server::Server;

/// The list of a large API shares about this many bytes among its input schemas.
const LIST_BUDGET: usize = 2_000_000;

pub(super) fn import(
    draft: Draft,
    client: Client,
    rules: &[(String, Rule)],
    has_output_schemas: bool,
) -> Result<Server, String> {
    let mut files = draft.finish();
    add_subtype_fields(&mut files)?;
    let mut skipped = Vec::new();
    let chosen = choose(&files, files.routes(&mut skipped)?, rules)?;
    check_names(&chosen)?;
    let mut notes = Vec::new();
    for (chosen, rules) in &chosen {
        notes.extend(note_of_effect(&files, chosen, rules).map(|note| ("effect", note)));
    }
    let webhooks = members(&files.root["webhooks"]).count();
    if webhooks > 0 {
        let note =
            format!("the API sends its webhooks itself, so {webhooks} of them became no tool");
        notes.push(("webhooks", note));
    }
    let takes_token = !matches!(client, Client::Own(_));
    let is_url_given = matches!(client, Client::At(_));
    let mut clients = Clients::new(client)?;
    let api = Arc::new(Api {
        security: Security::read(&files, clients.occupied()),
        files,
        full_schemas: FullSchemas::new(chosen.len()),
        takes_token,
        has_output_schemas,
        schema_budget: (LIST_BUDGET / chosen.len().max(1)).clamp(2_000, 10_000),
    });
    let mut tools = Vec::new();
    let mut connections = Vec::new();
    let mut survey = Survey::default();
    for (mut chosen, rules) in chosen {
        if chosen.paging.is_none() {
            chosen.paging = paging::stated_in_description(&api.files, &chosen)?;
        }
        let route = chosen.route.to_string();
        match api.tool(chosen, &mut survey, &mut clients, &mut notes) {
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
    let doubtful = survey.doubtful;
    Ok(server.with_configure(Box::new(move |reader, tools| {
        let mut keys = Vec::new();
        if takes_token {
            keys = credentials::configure(reader, tools, &connections, &api.security, is_url_given);
        }
        if reader.shows_notes() {
            notes.extend(doubtful.notes().map(|note| ("unenforced", note)));
            for (rule, note) in notes {
                reader.note(rule, note);
            }
        }
        keys
    })))
}

/// Names that are derived never clash, but one that somebody chose may.
fn check_names(chosen: &[(Chosen, Vec<&Rule>)]) -> Result<(), String> {
    let mut owners = HashMap::new();
    for (Chosen { name, route, .. }, _) in chosen {
        if let Some(other) = owners.insert(name, route) {
            return Err(format!(
                "{other} and {route} are both named {name:?}; give one of them another name"
            ));
        }
    }
    Ok(())
}

fn note_of_effect(files: &Files, chosen: &Chosen, rules: &[&Rule]) -> Option<String> {
    let Chosen { name, route, .. } = chosen;
    let is_stated = route.extension.effect.is_some()
        || rules
            .iter()
            .any(|rule| matches!(rule, Rule::Annotations(_)));
    (!is_stated && is_disguised_write(route, files.operation(route))).then(|| {
        format!(
            "{name} ({route}) counts as a write, because it says that it deletes or revokes \
             something; if it only reads, give it `x-mcp: {{effect: read_only}}`"
        )
    })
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
fn choose<'a>(
    files: &Files,
    routes: Vec<Route>,
    rules: &'a [(String, Rule)],
) -> Result<Vec<(Chosen, Vec<&'a Rule>)>, String> {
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
        let mut chosen = Chosen::new(files, route, name);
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
