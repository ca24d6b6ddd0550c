//! Two rules that keep a crate easy to follow: a private type has its methods in few files, and no
//! files import each other in a circle.

mod modules;
mod resolve;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
    path::Path,
};

use self::{
    modules::Module,
    resolve::{Definition, Resolver},
};

const MAX_FILES_OF_A_TYPE: usize = 3;

/// For each file, the files that it imports from, with the names that it takes from each.
type Imports<'a> = BTreeMap<&'a Path, BTreeMap<&'a Path, BTreeSet<&'a str>>>;

/// What breaks the rules in a crate. `source_of` reads a file, by its path below `src`.
pub fn faults(source_of: &dyn Fn(&Path) -> Option<String>) -> Vec<String> {
    let modules = modules::read(source_of);
    [scattered_types(&modules), circles(&imports(&modules))].concat()
}

fn scattered_types(modules: &[Module]) -> Vec<String> {
    let mut resolver = Resolver::new(modules);
    let mut files_of: BTreeMap<Definition<'_>, BTreeSet<&Path>> = BTreeMap::new();
    for (index, module) in modules.iter().enumerate() {
        for path in &module.inherent_impls {
            for definition in resolver.definitions(index, path) {
                files_of.entry(definition).or_default().insert(&module.file);
            }
        }
    }
    let exported = resolver.exported();
    files_of
        .into_iter()
        .filter(|(definition, _)| !exported.contains(definition))
        .filter(|(_, files)| files.len() > MAX_FILES_OF_A_TYPE)
        .map(|((_, name), files)| format!("{name} has methods in {} files: {files:?}", files.len()))
        .collect()
}

fn imports(modules: &[Module]) -> Imports<'_> {
    let mut resolver = Resolver::new(modules);
    let mut imports = Imports::new();
    for (index, module) in modules.iter().enumerate() {
        let sources = imports.entry(&module.file).or_default();
        for path in &module.used_paths {
            if matches!(&path[..], [word] if module.variables.contains(word)) {
                continue;
            }
            for (owner, name) in resolver.definitions(index, path) {
                let source = &modules[owner].file;
                if *source != module.file {
                    sources.entry(source).or_default().insert(name);
                }
            }
        }
    }
    imports
}

/// One fault for each group of files that all reach each other, with the imports among them.
fn circles(imports: &Imports<'_>) -> Vec<String> {
    let reached: BTreeMap<_, _> = imports
        .keys()
        .map(|&file| (file, reached_from(file, imports)))
        .collect();
    let group_of = |file: &Path| -> BTreeSet<&Path> {
        let others = reached[file].iter().copied();
        others
            .filter(|other| reached[other].contains(file))
            .collect()
    };
    let mut groups: BTreeSet<_> = imports.keys().map(|file| group_of(file)).collect();
    groups.retain(|group| !group.is_empty());

    let describe = |group: &BTreeSet<&Path>| {
        let mut fault = format!("{} files import each other in a circle:", group.len());
        for file in group {
            let sources = imports[file].iter();
            for (source, names) in sources.filter(|(source, _)| group.contains(*source)) {
                let names = Vec::from_iter(names.iter().copied()).join(", ");
                write!(
                    fault,
                    "\n  {} -> {}: {names}",
                    file.display(),
                    source.display()
                )
                .unwrap();
            }
        }
        fault
    };
    groups.iter().map(describe).collect()
}

fn reached_from<'a>(start: &'a Path, imports: &Imports<'a>) -> BTreeSet<&'a Path> {
    let mut reached = BTreeSet::new();
    let mut waiting = vec![start];
    while let Some(file) = waiting.pop() {
        let sources = imports[file].keys().copied();
        waiting.extend(sources.filter(|&source| reached.insert(source)));
    }
    reached
}
