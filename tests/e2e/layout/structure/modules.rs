//! Reads a crate's source into its modules: the names that each one has, and the paths it uses.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use proc_macro2::{TokenStream, TokenTree};
use syn::{
    Attribute, Expr, Ident, Item, Lit, Meta, UseTree, Visibility,
    visit::{self, Visit},
};

/// The segments of a path, such as `["super", "Call"]`.
pub type Segments = Vec<String>;

#[derive(Default)]
pub struct Module {
    pub file: PathBuf,
    pub parent: Option<usize>,
    pub names: Vec<Name>,
    /// What it imports, and each other path in its code. Re-exports are not among them.
    pub used_paths: BTreeSet<Segments>,
    /// The type of each `impl` block that implements no trait.
    pub inherent_impls: Vec<Segments>,
    /// The names that its patterns bind. They look like paths where they are used.
    pub variables: BTreeSet<String>,
}

pub struct Name {
    /// `*` for a glob import.
    pub text: String,
    pub is_public: bool,
    pub meaning: Meaning,
}

pub enum Meaning {
    Item,
    Module(usize),
    Import(Segments),
}

/// All modules but those of tests. The crate's root is the first, and an index stands for a module.
pub fn read(source_of: &dyn Fn(&Path) -> Option<String>) -> Vec<Module> {
    let mut reader = Reader {
        source_of,
        modules: vec![Module::default()],
        current: 0,
        folder: PathBuf::new(),
    };
    reader.read_first_of(&["lib.rs".into()]);
    reader.modules
}

struct Reader<'a> {
    source_of: &'a dyn Fn(&Path) -> Option<String>,
    modules: Vec<Module>,
    current: usize,
    /// Where the files of the current module's children are.
    folder: PathBuf,
}

impl Reader<'_> {
    fn module(&mut self) -> &mut Module {
        &mut self.modules[self.current]
    }

    fn read_first_of(&mut self, files: &[PathBuf]) {
        let (file, source) = files
            .iter()
            .find_map(|file| Some((file, (self.source_of)(file)?)))
            .unwrap_or_else(|| panic!("none of {files:?} exists"));
        let syntax =
            syn::parse_file(&source).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        self.module().file = file.clone();
        self.visit_file(&syntax);
    }

    fn add_name(&mut self, text: impl ToString, visibility: &Visibility, meaning: Meaning) {
        self.module().names.push(Name {
            text: text.to_string(),
            is_public: matches!(visibility, Visibility::Public(_)),
            meaning,
        });
    }

    fn add_imports(&mut self, tree: &UseTree, mut path: Segments, visibility: &Visibility) {
        let mut push = |segment: &Ident| {
            if segment != "self" || path.is_empty() {
                path.push(segment.to_string());
            }
        };
        let name = match tree {
            UseTree::Path(prefix) => {
                push(&prefix.ident);
                return self.add_imports(&prefix.tree, path, visibility);
            }
            UseTree::Group(group) => {
                for member in &group.items {
                    self.add_imports(member, path.clone(), visibility);
                }
                return;
            }
            UseTree::Name(leaf) => {
                push(&leaf.ident);
                path[path.len() - 1].clone()
            }
            UseTree::Rename(leaf) => {
                push(&leaf.ident);
                leaf.rename.to_string()
            }
            UseTree::Glob(_) => "*".to_owned(),
        };
        if matches!(visibility, Visibility::Inherited) {
            self.module().used_paths.insert(path.clone());
        }
        self.add_name(name, visibility, Meaning::Import(path));
    }

    /// syn leaves a macro's arguments as tokens, so this picks out what is spelled like a path.
    fn add_paths_in(&mut self, tokens: TokenStream) {
        let mut paths: Vec<Segments> = Vec::new();
        let mut signs = String::new();
        for token in tokens {
            match token {
                TokenTree::Punct(sign) => {
                    signs.push(sign.as_char());
                    continue;
                }
                TokenTree::Ident(word) => match (signs.as_str(), paths.last_mut()) {
                    ("::", Some(path)) => path.push(word.to_string()),
                    // A field, a method or a macro's variable names nothing of the module.
                    ("." | "?." | "$", _) => paths.push(vec![format!("{signs}{word}")]),
                    _ => paths.push(vec![word.to_string()]),
                },
                TokenTree::Group(group) => self.add_paths_in(group.stream()),
                TokenTree::Literal(_) => {}
            }
            signs.clear();
        }
        self.module().used_paths.extend(paths);
    }
}

impl Visit<'_> for Reader<'_> {
    fn visit_item(&mut self, item: &Item) {
        let (attributes, definition) = match item {
            Item::Const(item) => (&item.attrs, Some((&item.ident, &item.vis))),
            Item::Enum(item) => (&item.attrs, Some((&item.ident, &item.vis))),
            Item::Fn(item) => (&item.attrs, Some((&item.sig.ident, &item.vis))),
            Item::Static(item) => (&item.attrs, Some((&item.ident, &item.vis))),
            Item::Struct(item) => (&item.attrs, Some((&item.ident, &item.vis))),
            Item::Trait(item) => (&item.attrs, Some((&item.ident, &item.vis))),
            Item::Type(item) => (&item.attrs, Some((&item.ident, &item.vis))),
            Item::Macro(item) => {
                let name = item.ident.as_ref();
                (&item.attrs, name.zip(Some(&Visibility::Inherited)))
            }
            Item::Impl(item) => (&item.attrs, None),
            Item::Mod(item) => (&item.attrs, None),
            Item::Use(item) => (&item.attrs, None),
            _ => return,
        };
        if is_for_tests(attributes) {
            return;
        }
        if let Some((name, visibility)) = definition {
            self.add_name(name, visibility, Meaning::Item);
        }
        visit::visit_item(self, item);
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        let parent = self.current;
        let child = self.modules.len();
        self.add_name(&item.ident, &item.vis, Meaning::Module(child));
        self.modules.push(Module {
            file: self.modules[parent].file.clone(),
            parent: Some(parent),
            ..Module::default()
        });

        let outer_folder = self.folder.clone();
        self.current = child;
        self.folder.push(item.ident.to_string());
        if let Some((_, items)) = &item.content {
            items.iter().for_each(|item| self.visit_item(item));
        } else if let Some(file) = path_attribute(&item.attrs) {
            let file = self.modules[parent].file.with_file_name(file);
            self.folder = file.with_file_name("");
            self.read_first_of(&[file]);
        } else {
            self.read_first_of(&[self.folder.with_extension("rs"), self.folder.join("mod.rs")]);
        }
        self.current = parent;
        self.folder = outer_folder;
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        if item.leading_colon.is_none() {
            self.add_imports(&item.tree, Vec::new(), &item.vis);
        }
    }

    fn visit_item_impl(&mut self, item: &syn::ItemImpl) {
        if let (None, syn::Type::Path(own_type)) = (&item.trait_, &*item.self_ty) {
            self.module().inherent_impls.push(segments(&own_type.path));
        }
        visit::visit_item_impl(self, item);
    }

    fn visit_impl_item_fn(&mut self, method: &syn::ImplItemFn) {
        if !is_for_tests(&method.attrs) {
            visit::visit_impl_item_fn(self, method);
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.leading_colon.is_none() {
            self.module().used_paths.insert(segments(path));
        }
        visit::visit_path(self, path);
    }

    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        self.module().variables.insert(pattern.ident.to_string());
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        // Quoted code is compiled in the user's crate.
        if !segments(&call.path).concat().contains("quote") {
            self.add_paths_in(call.tokens.clone());
        }
    }

    // The paths in these two are no uses of an item.
    fn visit_attribute(&mut self, _: &Attribute) {}
    fn visit_visibility(&mut self, _: &Visibility) {}
}

fn segments(path: &syn::Path) -> Segments {
    let segments = path.segments.iter();
    segments.map(|segment| segment.ident.to_string()).collect()
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| match &attribute.meta {
        Meta::List(list) if list.path.is_ident("cfg") => {
            let condition = list.tokens.to_string().replace(' ', "");
            condition == "test" || condition.starts_with("all(test,")
        }
        _ => false,
    })
}

fn path_attribute(attributes: &[Attribute]) -> Option<String> {
    let is_path = |attribute: &&Attribute| attribute.path().is_ident("path");
    let attribute = attributes.iter().find(is_path)?;
    match &attribute.meta.require_name_value().ok()?.value {
        Expr::Lit(syn::ExprLit {
            lit: Lit::Str(file),
            ..
        }) => Some(file.value()),
        _ => None,
    }
}
