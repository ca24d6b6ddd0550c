//! A buffer for serializing a result, which stops growing at the [ceiling](super::ceiling).

use std::io;

tokio::task_local! {
    pub(super) static CEILING: usize;
}

pub(super) struct Bounded {
    pub written: Vec<u8>,
    ceiling: usize,
}

impl Bounded {
    pub fn new() -> Self {
        Self {
            written: Vec::with_capacity(128),
            ceiling: CEILING.try_get().unwrap_or(usize::MAX),
        }
    }
}

impl io::Write for Bounded {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.written.len() + bytes.len() > self.ceiling {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.written.extend_from_slice(bytes);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
