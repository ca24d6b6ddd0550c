//! Choosing the server's store.

use std::{any::Any, num::NonZeroUsize, sync::Arc};

use super::{Backend, Cipher, MemoryStore, ServerStore, Store};
use crate::{
    config::Reader,
    seal::keys::{Key, Keys},
};

const DEFAULT_MAX_BYTES: usize = 256 << 20;
const FILE_SCHEME: &str = "file:";
const INVALID_URL: &str = "MCP_STORE_URL is not valid: write redis://HOST:PORT, \
                           rediss://HOST:PORT with TLS, or file:PATH";

/// Which store a server uses.
pub(crate) enum StoreChoice {
    /// The one that `MCP_STORE_URL` names, or else memory.
    Configured,
    /// The same, with memory in place of a file. One call from the command line then neither waits
    /// for the server that has the file, nor keeps it from starting.
    ConfiguredUnlessFile,
    /// The one that `MCP_STORE_URL` names, or else a file in the user's folder for state.
    #[cfg(feature = "sign-in")]
    Durable,
    /// The builder's, with its size if that is known.
    Given(Arc<dyn Store>, Option<usize>),
}

impl StoreChoice {
    pub fn given(store: impl Store) -> Self {
        let in_memory = (&store as &dyn Any).downcast_ref();
        let max_bytes = in_memory.map(MemoryStore::max_bytes);
        Self::Given(Arc::new(store), max_bytes)
    }

    /// For a server on HTTP, where a restart must not sign people out.
    #[cfg_attr(not(feature = "sign-in"), expect(unused_variables))]
    pub fn on_http(self, reader: &Reader) -> Self {
        match self {
            #[cfg(feature = "sign-in")]
            Self::Configured if reader.is_set("MCP_SIGN_IN") => Self::Durable,
            choice => choice,
        }
    }

    /// Nothing is opened or connected until [`ServerStore::start`].
    pub fn into_store(self, reader: &mut Reader, server: &str, keys: &Keys) -> ServerStore {
        let max_bytes = reader.optional("MCP_MAX_STORE_BYTES");
        let max_bytes = max_bytes.map(NonZeroUsize::get);
        let max_bytes = match self {
            Self::Given(_, Some(size)) => max_bytes.unwrap_or(size).min(size),
            _ => max_bytes.unwrap_or(DEFAULT_MAX_BYTES),
        };
        let backend = match self {
            #[cfg(feature = "sign-in")]
            Self::Durable if reader.secret("MCP_STORE_URL").is_none() => {
                in_default_file(reader, server, max_bytes)
            }
            choice => choice.backend(reader, max_bytes),
        };
        if backend.is_some() && !reader.is_set("MCP_STATE_KEY") {
            reader.problem(
                "a store that outlives the server needs MCP_STATE_KEY, which encrypts what is in it: \
                 give every replica and every restart the same one (try `openssl rand -hex 32`)",
            );
        }
        ServerStore::new(
            backend.unwrap_or_else(|| Backend::Memory(MemoryStore::new(max_bytes))),
            max_bytes,
            server,
            cipher(&keys.state),
            keys.state.previous().map(cipher),
            reader.masker().clone(),
        )
    }

    fn backend(self, reader: &mut Reader, max_bytes: usize) -> Option<Backend> {
        if let Self::Given(store, _) = self {
            return Some(Backend::Shared(store));
        }
        let url = reader.secret("MCP_STORE_URL")?;
        let url = url.expose().trim();
        let backend = match url.split_at_checked(FILE_SCHEME.len()) {
            Some((scheme, path)) if scheme.eq_ignore_ascii_case(FILE_SCHEME) => {
                if matches!(self, Self::ConfiguredUnlessFile) {
                    return None;
                }
                in_file(path, max_bytes)
            }
            _ => on_redis(url, reader),
        };
        backend.map_err(|problem| reader.problem(problem)).ok()
    }
}

fn cipher(key: &Key) -> Cipher {
    Cipher::new(key.tag(&[b"store values 1"]), key.tag(&[b"store names 1"]))
}

/// `text` is what follows `file:`, which is a plain path or the rest of a `file:///` URL.
#[cfg(feature = "file-store")]
fn in_file(text: &str, max_bytes: usize) -> Result<Backend, String> {
    let text = text.trim_start();
    if text.is_empty() {
        // The variable's value is masked, so this message cannot show the scheme.
        let problem = "MCP_STORE_URL lacks a path: add one, such as /var/lib/notes/store.redb";
        return Err(problem.to_owned());
    }
    let path = match text.strip_prefix("//") {
        None => Some(text.into()),
        Some(path) if path.starts_with('/') => {
            let decoded = percent_encoding::percent_decode_str(path).decode_utf8();
            decoded.ok()
        }
        Some(_host_and_path) => None,
    };
    let path = path.and_then(|path| std::path::absolute(&*path).ok());
    let path = path.ok_or(
        "MCP_STORE_URL is not valid: write file:PATH, such as file:/var/lib/notes/store.redb",
    )?;
    if path.is_dir() {
        let folder = path.display();
        return Err(format!(
            "MCP_STORE_URL names the folder {folder}: add the name of a file"
        ));
    }
    if let Some(folder) = path.parent().filter(|folder| !folder.is_dir()) {
        let folder = folder.display();
        return Err(format!(
            "MCP_STORE_URL names a file in {folder}, and there is no such folder: create it"
        ));
    }
    Ok(Backend::File(crate::store::FileStore::new(path, max_bytes)))
}

/// The file's name has the public URL too, because every guard and every mock has the same name.
#[cfg(feature = "sign-in")]
fn in_default_file(reader: &mut Reader, server: &str, max_bytes: usize) -> Option<Backend> {
    let Some(folder) = state_folder(reader) else {
        reader.problem(
            "MCP_SIGN_IN needs a store, and there is no home folder to keep one in: set \
             MCP_STORE_URL to file:PATH, or to Redis if there are replicas",
        );
        return None;
    };
    let url = reader
        .optional::<String>("MCP_PUBLIC_URL")
        .unwrap_or_default();
    let place = url.split_once("://").unwrap_or_default().1;
    let name = format!("{server} {place}").to_ascii_lowercase();
    let words = name.split(|sign: char| !sign.is_ascii_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let path = folder.join(words.join("-") + ".redb");
    let shown = path.display();
    tracing::info!("Sign-ins are kept in {shown}; replicas need Redis, in MCP_STORE_URL");
    Some(Backend::File(crate::store::FileStore::new(path, max_bytes)))
}

/// Our part of the user's folder for state.
#[cfg(feature = "sign-in")]
pub(crate) fn state_folder(reader: &mut Reader) -> Option<std::path::PathBuf> {
    let mut folder = |key| {
        reader
            .optional::<std::path::PathBuf>(key)
            .filter(|path| path.is_absolute())
    };
    let folder = (folder("XDG_STATE_HOME").or_else(|| folder("LOCALAPPDATA")))
        .or_else(|| Some(folder("HOME")?.join(".local/state")));
    Some(folder?.join("mcp-runtime"))
}

#[cfg(not(feature = "file-store"))]
fn in_file(_: &str, _: usize) -> Result<Backend, String> {
    Err(lacks_feature("file-store"))
}

#[cfg(feature = "redis")]
fn on_redis(url: &str, reader: &Reader) -> Result<Backend, String> {
    let store = crate::store::RedisStore::new(url).map_err(|_| INVALID_URL)?;
    if let Some(password) = store.password() {
        reader.masker().register("MCP_STORE_URL", password);
    }
    Ok(Backend::Shared(Arc::new(store)))
}

#[cfg(not(feature = "redis"))]
fn on_redis(url: &str, _: &Reader) -> Result<Backend, String> {
    if url.contains("://") {
        return Err(lacks_feature("redis"));
    }
    Err(INVALID_URL.to_owned())
}

#[cfg(not(all(feature = "redis", feature = "file-store")))]
fn lacks_feature(feature: &str) -> String {
    format!(
        "this server was built without the `{feature}` feature of mcp-runtime; enable it, or unset MCP_STORE_URL"
    )
}
