//! What a handler's signature may be, as far as syntax shows. Types are judged by traits.

use quote::quote_spanned;
use syn::visit::{self, Visit};
use syn::{FnArg, GenericParam, Lifetime, ReturnType, Safety, Type, TypeImplTrait, TypeReference};

use super::{Function, HandlerKind, Parameter};
use crate::errors::{Errors, spelled};

pub(crate) struct Signature {
    /// The parameters that could be read.
    pub(crate) parameters: Vec<Parameter>,
    /// The return type, unless it cannot be named outside the function.
    pub(crate) output: Option<Type>,
    /// Whether `parameters` is all of them.
    pub(crate) is_complete: bool,
    /// Whether generated code can call the function without a further error.
    pub(crate) is_callable: bool,
}

impl Signature {
    pub(super) fn read(kind: HandlerKind, function: &Function, errors: &mut Errors) -> Self {
        let sig = &function.sig;
        let is_plain = check_qualifiers(kind, sig, errors);
        let is_generic = check_generics(kind, sig, errors);

        let mut parameters = Vec::new();
        for input in &sig.inputs {
            match input {
                FnArg::Receiver(receiver) => errors.add(
                    receiver,
                    format!("{} cannot take `self`", kind.with_article()),
                    "make it a free function with a parameter such as `store: State<Store>`, \
                     and declare `#[mcp_server(state = Store)]`",
                ),
                FnArg::Typed(typed) => {
                    let is_nameable = check_parameter_type(&typed.ty, errors) && !is_generic;
                    parameters.extend(Parameter::read(typed, errors).map(|read| Parameter {
                        ty: read.ty.filter(|_| is_nameable),
                        ..read
                    }));
                }
            }
        }

        let output = match &sig.output {
            ReturnType::Default => Some(Type::Verbatim(quote_spanned!(sig.ident.span()=> ()))),
            // A function that is not async may well return `impl Future`.
            ReturnType::Type(..) if is_generic || sig.asyncness.is_none() => None,
            ReturnType::Type(_, ty) => check_output(kind, ty, errors).then(|| (**ty).clone()),
        };
        let is_complete = parameters.len() == sig.inputs.len();
        let is_typed =
            output.is_some() && parameters.iter().all(|parameter| parameter.ty.is_some());
        let is_callable = is_plain && !is_generic && is_complete && is_typed;
        Self {
            parameters,
            output,
            is_complete,
            is_callable,
        }
    }
}

fn check_qualifiers(kind: HandlerKind, sig: &syn::Signature, errors: &mut Errors) -> bool {
    let before = errors.len();
    if sig.asyncness.is_none() {
        errors.add(
            sig.fn_token,
            format!("{} must be an `async fn`", kind.with_article()),
            format!(
                "write `async fn {}`, and run blocking work with `mcp_runtime::blocking(move || ..).await`",
                sig.ident
            ),
        );
    }
    if let Safety::Unsafe(keyword) = &sig.safety {
        errors.add(
            keyword,
            format!(
                "{} cannot be `unsafe`, because any client may call it",
                kind.with_article()
            ),
            "check the arguments, and use an `unsafe` block inside",
        );
    }
    errors.len() == before
}

/// Lifetimes are left to the borrowed parameter that they serve, which has the better fix.
fn check_generics(kind: HandlerKind, sig: &syn::Signature, errors: &mut Errors) -> bool {
    let is_generic = sig
        .generics
        .params
        .iter()
        .any(|param| !matches!(param, GenericParam::Lifetime(_)));
    if is_generic {
        errors.add(
            &sig.generics,
            format!(
                "{} cannot be generic, because it publishes one schema",
                kind.with_article()
            ),
            "use concrete types, or `serde_json::Value` for any JSON",
        );
    }
    is_generic
}

fn check_parameter_type(ty: &Type, errors: &mut Errors) -> bool {
    let mut found = Unnameable::within(ty);
    if let Type::Reference(reference) = ungrouped(ty) {
        found.reference = Some(reference);
    }
    let problem = "a parameter cannot borrow: its value is made anew for each call";
    if let Some(opaque) = found.opaque {
        let fix = "use a concrete type, such as `String`";
        errors.add(
            opaque,
            "a parameter cannot be `impl Trait`, because it needs one schema",
            fix,
        );
    } else if let Some(reference) = found.reference {
        errors.add(reference, problem, owned_form(&reference.elem));
    } else if found.has_lifetime {
        errors.add(ty, problem, "use an owned type, such as `String`");
    } else {
        return true;
    }
    false
}

fn owned_form(borrowed: &Type) -> String {
    match (ungrouped(borrowed), spelled(borrowed).as_str()) {
        (_, "str") => "use `String`".to_owned(),
        (_, "Path" | "std::path::Path") => "use `PathBuf`".to_owned(),
        (_, "CallContext") => "use `CallContext`, which is cheap to clone".to_owned(),
        (Type::Slice(slice), _) if spelled(&slice.elem) == "&str" => "use `Vec<String>`".to_owned(),
        (Type::Slice(slice), _) => format!("use `Vec<{}>`", spelled(&slice.elem)),
        (_, owned) => format!("use `{owned}`, or `State<{owned}>` if it is the server's state"),
    }
}

fn check_output(kind: HandlerKind, ty: &Type, errors: &mut Errors) -> bool {
    let found = Unnameable::within(ty);
    if let Some(opaque) = found.opaque {
        let problem = format!(
            "{} cannot return `impl Trait`, because its result needs one schema",
            kind.with_article()
        );
        errors.add(
            opaque,
            problem,
            "name the type, or return `serde_json::Value`",
        );
        return false;
    }
    // A borrowed result borrows from a parameter, which has been reported.
    found.reference.is_none() && !found.has_lifetime
}

/// A type that a `macro_rules!` passed on comes in an invisible group.
fn ungrouped(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => ungrouped(&group.elem),
        Type::Paren(paren) => ungrouped(&paren.elem),
        _ => ty,
    }
}

/// The parts of a type that mean something only inside its function.
#[derive(Default)]
struct Unnameable<'a> {
    opaque: Option<&'a TypeImplTrait>,
    reference: Option<&'a TypeReference>,
    has_lifetime: bool,
}

impl<'a> Unnameable<'a> {
    fn within(ty: &'a Type) -> Self {
        let mut found = Self::default();
        found.visit_type(ty);
        found
    }
}

impl<'a> Visit<'a> for Unnameable<'a> {
    fn visit_type(&mut self, ty: &'a Type) {
        match ty {
            Type::ImplTrait(opaque) => self.opaque = self.opaque.or(Some(opaque)),
            Type::Reference(reference) if !reference.lifetime.as_ref().is_some_and(is_static) => {
                self.reference = self.reference.or(Some(reference));
            }
            // `fn(&str)` and `dyn Fn(&str)` bind their own lifetimes.
            Type::FnPtr(_) | Type::TraitObject(_) => {}
            _ => visit::visit_type(self, ty),
        }
    }

    fn visit_lifetime(&mut self, lifetime: &'a Lifetime) {
        self.has_lifetime |= !is_static(lifetime);
    }
}

fn is_static(lifetime: &Lifetime) -> bool {
    lifetime.ident == "static"
}
