//! `MCP_SIGN_IN_ALLOW`: who may sign in, and with which scopes.

use super::identity::{Needs, Person};
use crate::auth::scopes::Implications;
use crate::config::Reader;
use crate::handler::context::Caller;

const FORMS: &str = "an entry is ada@example.com, @example.com, group:NAME, role:NAME, tenant:ID, \
    org:NAME, team:ORG/NAME or id:SUBJECT, and may end in `=` and scopes with spaces between them";

#[derive(Debug, PartialEq)]
enum Who {
    Address(String),
    /// With its `@`.
    Domain(String),
    Subject(String),
    Tenant(String),
    Group(String),
    Role(String),
    Organization(String),
    Team(String),
}

#[derive(Debug, PartialEq)]
struct Entry {
    who: Who,
    scopes: Vec<String>,
}

pub(super) struct AllowList(Vec<Entry>);

impl AllowList {
    pub fn read(implications: &Implications, reader: &mut Reader) -> Self {
        let items = reader.list("MCP_SIGN_IN_ALLOW").unwrap_or_default();
        if items.is_empty() {
            reader.problem(format!(
                "MCP_SIGN_IN needs MCP_SIGN_IN_ALLOW, because nobody gets in by default: {FORMS}"
            ));
        }
        let mut entries: Vec<Entry> = Vec::new();
        for (line, text) in items.iter().flat_map(|item| item.lines().enumerate()) {
            let text = text.trim();
            if text.is_empty() {
                continue;
            }
            let Some(mut entry) = Entry::parse(text) else {
                reader.problem(format!(
                    "MCP_SIGN_IN_ALLOW is not valid at {text:?}: {FORMS}"
                ));
                continue;
            };
            let follows_scopes =
                line == 0 && entries.last().is_some_and(|last| !last.scopes.is_empty());
            if follows_scopes && !text.contains('=') && entry.who.looks_like_a_scope() {
                reader.problem(format!(
                    "MCP_SIGN_IN_ALLOW is not clear at {text:?}: if that is a scope, put a space before it \
                     and no comma; if it is an entry, write {text}="
                ));
            }
            let holder = implications.complete(Caller::new("").with_scopes(entry.scopes));
            entry.scopes = holder.scopes().to_vec();
            entries.push(entry);
        }
        Self(entries)
    }

    /// What the person may have, or `None` if no entry lets them in.
    pub fn scopes_of(&self, person: &Person) -> Option<Vec<String>> {
        let entries = self.0.iter().filter(|entry| entry.who.includes(person));
        let mut entries = entries.peekable();
        entries.peek()?;
        Some(scopes_in(entries))
    }

    /// Every scope that somebody may have.
    pub fn scopes(&self) -> Vec<String> {
        scopes_in(self.0.iter())
    }

    pub fn needs(&self) -> Needs {
        let mut needs = Needs::default();
        for entry in &self.0 {
            match &entry.who {
                Who::Address(_) => needs.addresses = true,
                Who::Domain(_) => needs.domains = true,
                Who::Group(_) | Who::Role(_) => needs.groups = true,
                Who::Organization(name) => needs.organizations.push(name.clone()),
                Who::Team(name) => needs.teams.push(name.clone()),
                Who::Tenant(_) => needs.tenants = true,
                Who::Subject(_) => {}
            }
        }
        needs
    }
}

fn scopes_in<'a>(entries: impl Iterator<Item = &'a Entry>) -> Vec<String> {
    let mut scopes: Vec<_> = entries.flat_map(|entry| entry.scopes.clone()).collect();
    scopes.sort();
    scopes.dedup();
    scopes
}

impl Entry {
    fn parse(text: &str) -> Option<Self> {
        let (who, scopes) = text.rsplit_once('=').unwrap_or((text, ""));
        let scopes: Vec<_> = scopes.split_whitespace().map(str::to_owned).collect();
        // RFC 6749, 3.3, less the signs of a wildcard and of a list that lost its commas.
        let is_in_scope = |byte: u8| byte.is_ascii_graphic() && !b"\"\\*@;".contains(&byte);
        let are_valid = scopes.iter().all(|scope| scope.bytes().all(is_in_scope));
        let who = Who::parse(who.trim()).filter(|_| are_valid)?;
        Some(Self { who, scopes })
    }
}

impl Who {
    fn parse(text: &str) -> Option<Self> {
        let Some((kind, name)) = text.split_once(':') else {
            return Self::parse_address(&text.to_ascii_lowercase());
        };
        let name = Some(name.trim()).filter(|name| !name.is_empty() && *name != "*")?;
        let is_one_word = !name.contains(char::is_whitespace);
        let is_team = |(organization, team)| is_slug(organization) && is_slug(team);
        let lower_case = name.to_ascii_lowercase();
        match kind.trim().to_ascii_lowercase().as_str() {
            "id" if is_one_word => Some(Self::Subject(name.to_owned())),
            "tenant" if is_one_word => Some(Self::Tenant(name.to_owned())),
            "group" => Some(Self::Group(name.to_owned())),
            "role" => Some(Self::Role(name.to_owned())),
            "org" if is_slug(name) => Some(Self::Organization(lower_case)),
            "team" if name.split_once('/').is_some_and(is_team) => Some(Self::Team(lower_case)),
            _ => None,
        }
    }

    fn parse_address(text: &str) -> Option<Self> {
        let (local, domain) = text.split_once('@')?;
        let is_stray = |sign: char| sign.is_whitespace() || "*<>\";".contains(sign);
        if local.contains(is_stray) || !domain.split('.').all(is_slug) {
            return None;
        }
        Some(match local {
            "" => Self::Domain(text.to_owned()),
            _ => Self::Address(text.to_owned()),
        })
    }

    /// `org:read` and `role:admin` are usual names for scopes, and a stranger may own the organization.
    fn looks_like_a_scope(&self) -> bool {
        matches!(
            self,
            Self::Tenant(_) | Self::Group(_) | Self::Role(_) | Self::Organization(_)
        )
    }

    fn includes(&self, person: &Person) -> bool {
        let mut addresses = person.verified_addresses.iter();
        match self {
            Self::Address(listed) => addresses.any(|address| address == listed),
            Self::Domain(domain) => addresses.any(|address| address.ends_with(domain)),
            Self::Subject(subject) => person.subject == *subject,
            Self::Tenant(tenant) => person.tenant.as_ref() == Some(tenant),
            Self::Group(name) => person.has("groups", name),
            Self::Role(name) => person.has("roles", name),
            Self::Organization(name) => person.has("organizations", name),
            Self::Team(name) => person.has("teams", name),
        }
    }
}

fn is_slug(text: &str) -> bool {
    let is_in_slug = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
    !text.is_empty() && text.bytes().all(is_in_slug)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_is_read_as_people_type_it_or_refused() {
        let entry = |who, scopes: &[&str]| {
            let scopes = scopes.iter().map(ToString::to_string).collect();
            Some(Entry { who, scopes })
        };
        for (text, expected) in [
            (
                "Ada@Example.com",
                entry(Who::Address("ada@example.com".into()), &[]),
            ),
            (
                "@example.com = a:b  c",
                entry(Who::Domain("@example.com".into()), &["a:b", "c"]),
            ),
            (
                "Group: Sales Team=a",
                entry(Who::Group("Sales Team".into()), &["a"]),
            ),
            ("group:cn=sales=", entry(Who::Group("cn=sales".into()), &[])),
            ("team:Acme/Ops", entry(Who::Team("acme/ops".into()), &[])),
            ("id:auth0|Ab1", entry(Who::Subject("auth0|Ab1".into()), &[])),
        ] {
            assert_eq!(Entry::parse(text), expected, "{text}");
        }
        for text in [
            "*",
            "*@example.com",
            "@*.example.com",
            "@",
            "example.com",
            "notes:write",
            "ada@example.com notes:read",
            "ada@example.com bob@example.com",
            "ada@example.com=read bob@example.com",
            "ada@example.com=read;bob@example.com=write",
            "@example.com=*",
            "group:",
            "org:acme/ops",
            "org:..",
            "team:acme",
        ] {
            assert_eq!(Entry::parse(text), None, "{text}");
        }
    }
}
