//! Follows a path through imports and re-exports to the item that it names.

use std::collections::BTreeSet;

use super::modules::{Meaning, Module, Name};

/// An item of the crate: the module that defines it, and its name there.
pub type Definition<'a> = (usize, &'a str);

#[derive(Clone, Copy)]
enum Target<'a> {
    Module(usize),
    Item(Definition<'a>),
}

pub struct Resolver<'a> {
    modules: &'a [Module],
    /// The imports that are being followed, since one may lead back to itself.
    open_imports: Vec<&'a Name>,
}

impl<'a> Resolver<'a> {
    pub fn new(modules: &'a [Module]) -> Self {
        Self {
            modules,
            open_imports: Vec::new(),
        }
    }

    /// What `path` names in `module`. That is nothing for another crate's item or for a module, and
    /// it is several items where `cfg` chooses among them.
    pub fn definitions(&mut self, module: usize, path: &[String]) -> Vec<Definition<'a>> {
        let targets = self.path(module, path).into_iter();
        let items = targets.filter_map(|target| match target {
            Target::Item(definition) => Some(definition),
            Target::Module(_) => None,
        });
        items.collect()
    }

    /// The items that another crate can name.
    pub fn exported(&mut self) -> BTreeSet<Definition<'a>> {
        let mut items = BTreeSet::new();
        let mut seen = BTreeSet::new();
        let mut waiting = vec![Target::Module(0)];
        while let Some(target) = waiting.pop() {
            match target {
                Target::Item(definition) => drop(items.insert(definition)),
                Target::Module(module) if seen.insert(module) => {
                    let names = self.modules[module].names.iter();
                    for name in names.filter(|name| name.is_public) {
                        waiting.extend(self.follow(module, name));
                    }
                }
                Target::Module(_) => {}
            }
        }
        items
    }

    fn path(&mut self, start: usize, path: &[String]) -> Vec<Target<'a>> {
        let mut targets = vec![Target::Module(start)];
        for segment in path {
            // A function may have the name of a module, and only the module has anything inside.
            let modules = modules_among(&targets);
            if modules.is_empty() {
                break;
            }
            targets.clear();
            for module in modules {
                targets.extend(self.segment(module, segment));
            }
        }
        targets
    }

    fn segment(&mut self, module: usize, segment: &str) -> Vec<Target<'a>> {
        match segment {
            "crate" => return vec![Target::Module(0)],
            "self" => return vec![Target::Module(module)],
            "super" => return Vec::from_iter(self.modules[module].parent.map(Target::Module)),
            _ => {}
        }
        let names = &self.modules[module].names;
        let mut targets = Vec::new();
        for name in names.iter().filter(|name| name.text == segment) {
            targets.extend(self.follow(module, name));
        }
        if names.iter().any(|name| name.text == segment) {
            return targets;
        }
        for glob in names.iter().filter(|name| name.text == "*") {
            let sources = modules_among(&self.follow(module, glob));
            self.open_imports.push(glob);
            for source in sources {
                targets.extend(self.segment(source, segment));
            }
            self.open_imports.pop();
        }
        targets
    }

    fn follow(&mut self, module: usize, name: &'a Name) -> Vec<Target<'a>> {
        let is_open = |open: &&Name| std::ptr::eq(*open, name);
        match &name.meaning {
            Meaning::Item => vec![Target::Item((module, &name.text))],
            Meaning::Module(child) => vec![Target::Module(*child)],
            Meaning::Import(_) if self.open_imports.iter().any(is_open) => Vec::new(),
            Meaning::Import(path) => {
                self.open_imports.push(name);
                let targets = self.path(module, path);
                self.open_imports.pop();
                targets
            }
        }
    }
}

fn modules_among(targets: &[Target<'_>]) -> Vec<usize> {
    let modules = targets.iter().filter_map(|target| match target {
        Target::Module(module) => Some(*module),
        Target::Item(_) => None,
    });
    modules.collect()
}
