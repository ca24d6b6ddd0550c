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
        let ceiling = CEILING.try_get().unwrap_or(usize::MAX);
        Self {
            written: Vec::with_capacity(ceiling.min(512)),
            ceiling,
        }
    }

    /// The capacity never passes the ceiling, so a write that fits needs no other check.
    #[cold]
    fn grow_and_write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let needed = self.written.len() + bytes.len();
        if needed > self.ceiling {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let capacity = (self.written.capacity() * 2).clamp(needed, self.ceiling);
        self.written.reserve_exact(capacity - self.written.len());
        self.written.extend_from_slice(bytes);
        Ok(())
    }
}

impl io::Write for Bounded {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        if bytes.len() > self.written.capacity() - self.written.len() {
            return self.grow_and_write(bytes);
        }
        self.written.extend_from_slice(bytes);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
