//! The body of a module's `server()`.

use super::{Spec, Summary};
use crate::{
    handler::tool::ResourceSpec,
    server::{Crate, Definition, Server},
};

pub fn server<C, S>(
    name: &str,
    version: &str,
    home: Option<(&'static str, &'static str)>,
    instructions: &str,
    roster: &[Summary],
    skill_files: Vec<ResourceSpec>,
) -> Server<C, S> {
    let mut definition = Definition {
        name: name.to_owned(),
        version: version.to_owned(),
        home: home.map(|(name, version)| Crate { name, version }),
        instructions: (!instructions.is_empty()).then(|| instructions.to_owned()),
        ..Definition::default()
    };
    for summary in roster {
        match (summary.describe)(summary) {
            Spec::Tool(tool) => definition.tools.push(tool),
            Spec::Resource(resource) => definition.resources.push(resource),
            Spec::Prompt(prompt) => definition.prompts.push(prompt),
            Spec::Extension(handler) => definition.for_extensions.push(handler),
        }
    }
    definition.resources.extend(skill_files);
    Server::from_definition(definition)
}
