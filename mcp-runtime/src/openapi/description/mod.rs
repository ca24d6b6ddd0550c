//! What a description says, in one form for OpenAPI 3 and Swagger 2.0.

mod body;
mod document;
mod draft;
mod extension;
mod files;
mod media_type;
mod operation;
mod overlay;
mod parameter;
mod route;
mod scheme;
mod security;
mod server;
mod slot;
mod values;

pub(super) use body::{Body, BodyFormat, BodyKind};
pub(super) use draft::Draft;
use extension::Extension;
pub(super) use files::Files;
pub(super) use media_type::{essence, is_json, is_text};
pub(super) use operation::Operation;
pub(super) use parameter::{Encoding, Parameter, Place, Style};
pub(super) use route::Route;
pub(super) use scheme::Scheme;
pub(super) use security::{Access, Security};
pub(super) use server::ServerUrl;
pub(super) use slot::Slot;
use values::is_true;
pub(super) use values::{check_keys, entries, members, word};
