//! The path to a value, worked out only for the few that are reported.

use crate::json::{Kind, Node, pointer};
use crate::schema::member_path;

#[derive(Clone, Copy)]
pub(super) enum Notation {
    /// `rows[0].id`
    Dotted,
    /// `/rows/0/id`
    Pointer,
}

pub(super) struct Paths<'a> {
    root: Node<'a>,
    notation: Notation,
    /// The way to the last value. The next is mostly near it, perhaps far into a long list.
    trail: Vec<Step<'a>>,
}

#[derive(Clone, Copy)]
struct Step<'a> {
    /// Among all the keys and values of its parent.
    position: usize,
    /// The node before `child`, which in an object is its key.
    before: Node<'a>,
    child: Node<'a>,
}

impl<'a> Paths<'a> {
    pub fn new(root: Node<'a>, notation: Notation) -> Self {
        Self {
            root,
            notation,
            trail: Vec::new(),
        }
    }

    pub fn of(&mut self, value: Node<'a>) -> String {
        let (mut path, mut parent, mut level) = (String::new(), self.root, 0);
        while parent.index() != value.index() {
            let last = self.trail.get(level).copied().filter(|last| {
                last.child.index() > parent.index() && last.child.index() <= value.index()
            });
            let mut step = last.unwrap_or(Step {
                position: 0,
                before: parent,
                child: parent.after(1),
            });
            while !step.child.holds(value) {
                step = Step {
                    position: step.position + 1,
                    before: step.child,
                    child: step.child.after(step.child.size()),
                };
            }
            path = match (parent.kind(), self.notation) {
                (Kind::Object, _) => self.member(&path, step.before.name()),
                (_, Notation::Dotted) => format!("{path}[{}]", step.position),
                (_, Notation::Pointer) => format!("{path}/{}", step.position),
            };
            if last.is_none_or(|last| last.position != step.position) {
                self.trail.truncate(level);
                self.trail.push(step);
            }
            (parent, level) = (step.child, level + 1);
        }
        path
    }

    pub fn member(&self, parent: &str, key: &str) -> String {
        match self.notation {
            Notation::Dotted => member_path(parent, key),
            Notation::Pointer => pointer::child(parent, key),
        }
    }
}
