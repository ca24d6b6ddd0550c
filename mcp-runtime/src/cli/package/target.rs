//! The system and processor that a binary is for, as its own headers say.

use std::{env::consts, error::Error, fmt};

use object::{
    Architecture, Endianness, FileKind, Object, elf, macho,
    read::{
        elf::{ElfFile64, ProgramHeader},
        macho::{LoadCommandVariant, MachOFile64},
    },
};

use super::manylinux;

type Outcome<T> = Result<T, Box<dyn Error>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Target {
    pub system: System,
    pub cpu: Cpu,
}

/// Of the kinds of Linux, those that run on more machines come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum System {
    /// It needs no library, so it runs beside glibc and musl alike.
    StaticLinux,
    /// It needs glibc 2.`minor` or later.
    GlibcLinux {
        minor: u32,
    },
    MuslLinux,
    /// It needs this version or a later one.
    MacOs {
        major: u16,
        minor: u8,
    },
    Windows,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cpu {
    X64,
    Arm64,
}

impl Cpu {
    pub fn node_name(self) -> &'static str {
        match self {
            Self::X64 => "x64",
            Self::Arm64 => "arm64",
        }
    }

    /// Rust and Linux agree on these.
    pub fn linux_name(self) -> &'static str {
        match self {
            Self::X64 => "x86_64",
            Self::Arm64 => "aarch64",
        }
    }
}

impl System {
    /// MCPB uses Node's names too.
    pub fn node_name(self) -> &'static str {
        match self {
            Self::StaticLinux | Self::GlibcLinux { .. } | Self::MuslLinux => "linux",
            Self::MacOs { .. } => "darwin",
            Self::Windows => "win32",
        }
    }
}

/// The target's part in the names of packages. No two binaries may share it.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let library = match self.system {
            System::GlibcLinux { .. } => "-gnu",
            System::MuslLinux => "-musl",
            System::StaticLinux | System::MacOs { .. } | System::Windows => "",
        };
        write!(
            f,
            "{}-{}{library}",
            self.system.node_name(),
            self.cpu.node_name()
        )
    }
}

impl Target {
    pub fn of(bytes: &[u8]) -> Outcome<Self> {
        match FileKind::parse(bytes) {
            Ok(FileKind::Elf64 | FileKind::MachO64 | FileKind::Pe64) => {}
            Ok(FileKind::MachOFat32 | FileKind::MachOFat64) => {
                return Err("it is a universal binary; give one binary for each processor".into());
            }
            _ => return Err("it is not a 64-bit program for Linux, macOS or Windows".into()),
        }
        let file = object::File::parse(bytes)?;
        let cpu = match file.architecture() {
            Architecture::X86_64 => Cpu::X64,
            Architecture::Aarch64 if file.is_little_endian() => Cpu::Arm64,
            other => return Err(format!("it is for {other:?}, and not x86-64 or ARM64").into()),
        };
        let system = match &file {
            object::File::Elf64(elf) => linux(elf)?,
            object::File::MachO64(mach) => mac_os(mach)?,
            _ => System::Windows,
        };
        Ok(Self { system, cpu })
    }

    /// Whether it is worth trying to start it on this machine.
    pub fn is_native(self) -> bool {
        let system = match self.system {
            System::StaticLinux | System::GlibcLinux { .. } | System::MuslLinux => "linux",
            System::MacOs { .. } => "macos",
            System::Windows => "windows",
        };
        system == consts::OS && self.cpu.linux_name() == consts::ARCH
    }

    pub fn file_name(self, program: &str) -> String {
        match self.system {
            System::Windows => format!("{program}.exe"),
            _ => program.to_owned(),
        }
    }
}

fn linux(file: &ElfFile64<'_, Endianness>) -> Outcome<System> {
    let abi = file.elf_header().e_ident.os_abi;
    if abi != elf::ELFOSABI_NONE && abi != elf::ELFOSABI_GNU {
        return Err("it is for another Unix than Linux".into());
    }
    let mut loader = None;
    for segment in file.elf_program_headers() {
        loader = loader.or(segment.interpreter(file.endian(), file.data())?);
    }
    let libraries = libraries(file)?;
    let loader = loader.map(String::from_utf8_lossy);
    match loader.as_deref() {
        None if libraries.is_empty() => Ok(System::StaticLinux),
        None => Err("it is a library, and not a program".into()),
        Some("/lib64/ld-linux-x86-64.so.2" | "/lib/ld-linux-aarch64.so.1") => {
            refuse_missing(&libraries, manylinux::has_library)?;
            let minor = manylinux::oldest_glibc(&symbol_versions(file)?)?;
            Ok(System::GlibcLinux { minor })
        }
        Some("/lib/ld-musl-x86_64.so.1" | "/lib/ld-musl-aarch64.so.1") => {
            refuse_missing(&libraries, |name| {
                name == "libc.so" || name.starts_with("libc.musl-")
            })?;
            Ok(System::MuslLinux)
        }
        Some(other) => Err(format!(
            "it needs the loader {other}, which a usual Linux lacks; build it for a musl target"
        )
        .into()),
    }
}

/// The versions of symbols that the loader will insist on, such as `GLIBC_2.34`.
fn symbol_versions(file: &ElfFile64<'_, Endianness>) -> Outcome<Vec<String>> {
    let endian = file.endian();
    let sections = file.elf_section_table();
    let Some((mut libraries, link)) = sections.gnu_verneed(endian, file.data())? else {
        return Err("it does not say which glibc it needs; its section headers may be gone".into());
    };
    let strings = sections.strings(endian, file.data(), link)?;
    let mut names = Vec::new();
    while let Some((_, mut versions)) = libraries.next()? {
        while let Some(version) = versions.next()? {
            names.push(String::from_utf8_lossy(version.name(endian, strings)?).into_owned());
        }
    }
    Ok(names)
}

fn mac_os(file: &MachOFile64<'_, Endianness>) -> Outcome<System> {
    refuse_missing(&libraries(file)?, |path| {
        path.starts_with("/usr/lib/") || path.starts_with("/System/Library/")
    })?;
    let endian = file.endian();
    let mut commands = file.macho_load_commands()?;
    while let Some(command) = commands.next()? {
        let oldest = match command.variant()? {
            LoadCommandVariant::BuildVersion(build, ..)
                if build.platform.get(endian) == macho::PLATFORM_MACOS =>
            {
                build.minos.get(endian)
            }
            LoadCommandVariant::VersionMin(minimum)
                if command.cmd() == macho::LC_VERSION_MIN_MACOSX =>
            {
                minimum.version.get(endian)
            }
            _ => continue,
        };
        return Ok(System::MacOs {
            major: oldest.major(),
            minor: oldest.minor(),
        });
    }
    Err("it is for another of Apple's systems than macOS".into())
}

fn libraries<'a>(file: &impl Object<'a>) -> Outcome<Vec<String>> {
    let libraries = file.import_libraries()?;
    libraries
        .map(|library| Ok(String::from_utf8_lossy(library?.name()).into_owned()))
        .collect()
}

/// A package holds only the binary, so all that it loads must come with the system.
fn refuse_missing(libraries: &[String], is_everywhere: fn(&str) -> bool) -> Outcome<()> {
    match libraries.iter().find(|library| !is_everywhere(library)) {
        None => Ok(()),
        Some(library) => Err(format!(
            "it needs {library}, which its users may not have; link that statically, as a crate's \
             `vendored` or `bundled` feature does"
        )
        .into()),
    }
}
