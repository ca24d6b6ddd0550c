//! Which declared name an unknown key stands for.

use super::state::{Place, Rewriter};
use crate::json::Node;
use crate::schema::forms::Forms;
use crate::schema::member_path;
use crate::schema::rules::{Rules, Spellings, TooMuchWork};

/// Each is compared with all the keys of its object.
const MAX_NEAR_MISSES: usize = 128;

impl<'a> Rewriter<'a> {
    /// Whether an argument is dropped without a word.
    pub fn is_ignored(&self, name: &str, declared: &Forms<'a>, place: &Place<'_>) -> bool {
        let takes_nothing = || {
            let root = &self.rules[Rules::ROOT].members;
            root.others
                .is_some_and(|others| self.rules[others].admits_nothing)
                && root.patterns.is_empty()
                && declared
                    .iter()
                    .all(|rule| rule.members.properties.is_empty())
        };
        matches!(place, Place::Root)
            && !declared.declare_key(name)
            && (self.leniency.ignored.iter().any(|ignored| ignored == name)
                || (self.leniency.read_only && takes_nothing()))
    }

    /// The keys that get another name, in their order.
    pub fn renamed<'v>(
        &mut self,
        object: Node<'v>,
        declared: &Forms<'a>,
        place: &Place<'_>,
    ) -> Result<Vec<(Node<'v>, &'a str)>, TooMuchWork> {
        let (mut renamed, mut near_misses) = (Vec::new(), 0);
        for (key, _) in object.members() {
            self.budget.spend(declared.ids().len())?;
            if declared.declare_key(key.name()) || self.is_ignored(key.name(), declared, place) {
                continue;
            }
            let mut names = self.names_like(key.name(), declared);
            near_misses += usize::from(!names.is_empty());
            if names.is_empty() || near_misses > MAX_NEAR_MISSES {
                continue;
            }
            self.budget.spend(object.members().count() / 8)?;
            // Where other keys are allowed, one is renamed only to fill a required name.
            let is_refused = declared.refuse_key(key.name(), &mut self.budget)?;
            names.retain(|name| {
                object.get(name).is_none() && (is_refused || declared.require(name))
            });
            match names[..] {
                [] => {}
                [name] => renamed.push((key, name)),
                _ => self.doubt(&Place::Member(place, key.name()), || {
                    format!("It could mean `{}`", names.join("` or `"))
                }),
            }
        }
        Ok(self.without_rivals(&renamed, place))
    }

    fn names_like(&self, key: &str, declared: &Forms<'a>) -> Vec<&'a str> {
        let mut aliases = self.aliases.iter();
        if let Some(alias) = aliases.find(|it| it.key == key && it.object == declared.ids()) {
            return vec![&alias.name];
        }
        let spellings = declared.iter().map(|rule| &rule.members.spellings);
        Spellings::matching_any(spellings, key)
    }

    /// If two keys stand for one name, neither gets it.
    fn without_rivals<'v>(
        &mut self,
        renamed: &[(Node<'v>, &'a str)],
        place: &Place<'_>,
    ) -> Vec<(Node<'v>, &'a str)> {
        let mut alone = Vec::new();
        for &(key, name) in renamed {
            let mut others = renamed
                .iter()
                .filter(|(other, _)| other.index() != key.index());
            match others.find(|(_, other)| *other == name) {
                None => alone.push((key, name)),
                Some((rival, _)) => self.doubt(&Place::Member(place, key.name()), || {
                    let rival = member_path("", rival.name());
                    format!("Both it and `{rival}` could mean `{name}`: send one of them")
                }),
            }
        }
        alone
    }
}
