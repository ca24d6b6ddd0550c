//! The smallest files that are programs for other systems, as far as their headers go.

fn with(mut bytes: Vec<u8>, fields: &[(usize, u32)]) -> Vec<u8> {
    for (place, value) in fields {
        bytes[*place..place + 4].copy_from_slice(&value.to_le_bytes());
    }
    bytes
}

pub const ELF_ARM64: u32 = 183;
pub const ELF_RISC_V: u32 = 243;
pub const MACH_X64: u32 = 0x0100_0007;
pub const MACH_ARM64: u32 = 0x0100_000c;

/// With no loader, so it is static.
pub fn linux(machine: u32) -> Vec<u8> {
    let start = [(0, 0x464c_457f), (4, 0x0001_0102)];
    let executable = [(16, 2 | machine << 16), (20, 1), (52, 64)];
    with(vec![0; 64], &[&start[..], &executable].concat())
}

/// With one load command, `LC_BUILD_VERSION`.
pub fn mac_os(cpu: u32, major: u32, minor: u32) -> Vec<u8> {
    let header = [(0, 0xfeed_facf), (4, cpu), (12, 2), (16, 1), (20, 24)];
    let command = [
        (32, 0x32),
        (36, 24),
        (40, 1),
        (44, major << 16 | minor << 8),
    ];
    with(vec![0; 56], &[&header[..], &command].concat())
}

/// For x86-64, with no sections.
pub fn windows() -> Vec<u8> {
    let dos = [(0, 0x5a4d), (60, 64)];
    let nt = [(64, 0x4550), (68, 0x8664), (84, 112 | 2 << 16), (88, 0x20b)];
    with(vec![0; 200], &[&dos[..], &nt].concat())
}
