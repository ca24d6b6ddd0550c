//! The binaries that were given, and whether they are builds of one version of one server.

use std::{
    fs::{self, File},
    hint::black_box,
    io::Read,
    path::{Path, PathBuf},
};

use memchr::memmem;

use super::target::Target;
use crate::server::stamp::CAN_BE_PACKAGED;

const MAX_BYTES: u64 = 1 << 30;
const SEPARATOR: u8 = 1;

pub(super) struct Binary {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    pub target: Target,
    stamps: Vec<Stamp>,
}

/// What one `#[mcp_server]` left in a binary. `server/stamp.rs` has the format.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Stamp {
    crate_name: String,
    pub crate_version: String,
    own_version: String,
    module: String,
}

impl Stamp {
    fn all_in(bytes: &[u8]) -> Vec<Self> {
        // As one constant, the start would look like a stamp in this command's own binary.
        let separator = [black_box(SEPARATOR)];
        let start = [&separator[..], black_box(b"mcp-runtime/1"), &separator].concat();
        let places = memmem::find_iter(bytes, &start);
        places
            .filter_map(|place| Self::parse(&bytes[place + start.len()..]))
            .collect()
    }

    fn parse(bytes: &[u8]) -> Option<Self> {
        const MAX_STAMP_BYTES: usize = 2048;
        let fields = bytes[..bytes.len().min(MAX_STAMP_BYTES)].split(|byte| *byte == SEPARATOR);
        let mut fields = fields.map(|field| String::from_utf8(field.to_vec()).ok());
        let stamp = Self {
            crate_name: fields.next()??,
            crate_version: fields.next()??,
            own_version: fields.next()??,
            module: fields.next()??,
        };
        // Other data may happen to begin as a stamp does.
        let is_in_path = |sign: char| sign.is_alphanumeric() || matches!(sign, '_' | ':' | '#');
        (!stamp.module.is_empty() && stamp.module.chars().all(is_in_path)).then_some(stamp)
    }

    fn version(&self) -> String {
        match self.own_version.as_str() {
            "" => self.crate_version.clone(),
            own => format!("{} (with version = {own})", self.crate_version),
        }
    }
}

impl Binary {
    fn read(path: &Path) -> Result<Self, Box<dyn std::error::Error>> {
        if !fs::metadata(path)?.is_file() {
            return Err("it is not a file".into());
        }
        let mut bytes = Vec::new();
        File::open(path)?
            .take(MAX_BYTES + 1)
            .read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err("it is over 1 GiB; give a release build".into());
        }
        if memmem::find(&bytes, CAN_BE_PACKAGED.as_bytes()).is_none() {
            return Err(
                "it is not the binary of a server that calls `.run()` of mcp-runtime, in a version \
                 that has `package` and with the feature `stdio`"
                    .into(),
            );
        }
        Ok(Self {
            path: path.to_owned(),
            target: Target::of(&bytes)?,
            stamps: Stamp::all_in(&bytes),
            bytes,
        })
    }

    pub fn is_the_command(&self) -> bool {
        self.has_stamps()
            && self
                .stamps
                .iter()
                .all(|stamp| stamp.module == "mcp_runtime::cli")
    }

    pub fn stamp_of(&self, crate_name: &str) -> Option<&Stamp> {
        self.stamps
            .iter()
            .find(|stamp| stamp.crate_name == crate_name)
    }

    pub fn has_stamps(&self) -> bool {
        !self.stamps.is_empty()
    }

    fn modules(&self) -> String {
        let modules = self
            .stamps
            .iter()
            .map(|stamp| format!("`{}`", stamp.module));
        match Vec::from_iter(modules).join(", ") {
            none if none.is_empty() => "no `#[mcp_server]`".to_owned(),
            modules => modules,
        }
    }

    /// Two builds of a server may differ in the modules that `cfg` leaves out, but not in all.
    fn check_beside(&self, other: &Self) -> Result<(), String> {
        let [first, second] = [self, other].map(|binary| binary.path.display());
        let mut shares_a_module = self.stamps.is_empty() && other.stamps.is_empty();
        for stamp in &self.stamps {
            let is_same =
                |twin: &&Stamp| twin.crate_name == stamp.crate_name && twin.module == stamp.module;
            let Some(twin) = other.stamps.iter().find(is_same) else {
                continue;
            };
            if !other.stamps.contains(stamp) {
                return Err(format!(
                    "{first} has version {} of {}, and {second} has version {}; build them all \
                     from the same source",
                    stamp.version(),
                    stamp.crate_name,
                    twin.version()
                ));
            }
            shares_a_module = true;
        }
        if !shares_a_module {
            return Err(format!(
                "{first} and {second} are different servers: one has {}, and the other has {}; \
                 package each by itself",
                self.modules(),
                other.modules()
            ));
        }
        if self.target.to_string() == other.target.to_string() {
            return Err(format!(
                "{first} and {second} are both for {}; give one binary for each target",
                self.target
            ));
        }
        Ok(())
    }
}

/// They come in the order of their targets, so that the order of the arguments changes nothing.
pub(super) fn read_all<'a>(
    paths: impl Iterator<Item = &'a PathBuf>,
) -> Result<Vec<Binary>, String> {
    let mut binaries: Vec<Binary> = Vec::new();
    for path in paths {
        let binary = Binary::read(path)
            .map_err(|problem| format!("cannot package {}: {problem}", path.display()))?;
        for earlier in &binaries {
            earlier.check_beside(&binary)?;
        }
        binaries.push(binary);
    }
    binaries.sort_by_key(|binary| binary.target);
    Ok(binaries)
}
