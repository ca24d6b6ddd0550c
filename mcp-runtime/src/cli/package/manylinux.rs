//! What every Linux with a given glibc has. The figures are those of auditwheel's policies.

/// Rust needs glibc 2.17, and so does the oldest policy for ARM64.
const OLDEST: u32 = 17;

const LIBRARIES: [&str; 13] = [
    "ld-linux-aarch64.so.1",
    "ld-linux-x86-64.so.2",
    "libanl.so.1",
    "libc.so.6",
    "libdl.so.2",
    "libgcc_s.so.1",
    "libm.so.6",
    "libpthread.so.0",
    "libresolv.so.2",
    "librt.so.1",
    "libstdc++.so.6",
    "libutil.so.1",
    "libz.so.1",
];

/// A family of symbols, a version of it, and the first glibc 2.x that always comes with that.
const COMPANIONS: [(&str, &[u32], u32); 21] = [
    ("GCC", &[4, 8, 0], 17),
    ("GCC", &[7, 0, 0], 27),
    ("GCC", &[11, 0], 34),
    ("GCC", &[12, 0, 0], 35),
    ("GCC", &[14, 0, 0], 39),
    ("CXXABI", &[1, 3, 7], 17),
    ("CXXABI", &[1, 3, 10], 24),
    ("CXXABI", &[1, 3, 11], 27),
    ("CXXABI", &[1, 3, 12], 31),
    ("CXXABI", &[1, 3, 13], 34),
    ("CXXABI", &[1, 3, 15], 39),
    ("GLIBCXX", &[3, 4, 19], 17),
    ("GLIBCXX", &[3, 4, 22], 24),
    ("GLIBCXX", &[3, 4, 24], 27),
    ("GLIBCXX", &[3, 4, 28], 31),
    ("GLIBCXX", &[3, 4, 29], 34),
    ("GLIBCXX", &[3, 4, 30], 35),
    ("GLIBCXX", &[3, 4, 33], 39),
    ("ZLIB", &[1, 2, 5, 2], 17),
    ("ZLIB", &[1, 2, 9], 27),
    ("ZLIB", &[1, 2, 12], 37),
];

pub(super) fn has_library(name: &str) -> bool {
    LIBRARIES.contains(&name)
}

/// The `x` of the oldest glibc 2.x whose systems have all these versions of symbols.
pub(super) fn oldest_glibc(versions: &[String]) -> Result<u32, String> {
    versions.iter().try_fold(OLDEST, |oldest, version| {
        let needed = glibc_with(version).ok_or_else(|| {
            format!(
                "it needs symbols of {version}, which no known manylinux tag promises; build it \
                 on an older system, or for a musl target"
            )
        })?;
        Ok(oldest.max(needed))
    })
}

fn glibc_with(version: &str) -> Option<u32> {
    if version == "GLIBC_ABI_DT_RELR" {
        return Some(36);
    }
    let (family, numbers) = version.split_once('_')?;
    let numbers = numbers.split('.').map(|number| number.parse().ok());
    let numbers: Vec<u32> = numbers.collect::<Option<_>>()?;
    if let ("GLIBC", [2, minor, ..]) = (family, &*numbers) {
        return Some(*minor);
    }
    let mut rows = COMPANIONS.iter();
    let row = rows.find(|(known, newest, _)| *known == family && *numbers <= **newest);
    row.map(|(.., minor)| *minor)
}

#[cfg(test)]
mod tests {
    use super::oldest_glibc;

    #[test]
    fn the_newest_need_decides() {
        let oldest = |names: &str| oldest_glibc(&Vec::from_iter(names.split(' ').map(Into::into)));
        assert_eq!(oldest("GLIBC_2.2.5 GLIBC_2.9 GCC_3.0"), Ok(17));
        assert_eq!(oldest("GLIBC_2.34 GLIBC_2.4 GCC_4.2.0"), Ok(34));
        assert_eq!(oldest("GLIBC_2.28 GLIBC_ABI_DT_RELR"), Ok(36));
        assert_eq!(oldest("GLIBC_2.17 GLIBCXX_3.4.26"), Ok(31));
        for unknown in ["GLIBC_PRIVATE", "GLIBCXX_3.4.99", "OPENSSL_3.0.0"] {
            assert!(oldest(unknown).unwrap_err().contains(unknown));
        }
    }
}
