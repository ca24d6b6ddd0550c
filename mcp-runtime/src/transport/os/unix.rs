//! Signals, descriptors and limits on Unix.

use std::io;

use tokio::signal::unix::{SignalKind, signal};

#[cfg(feature = "stdio")]
pub(in crate::transport) use descriptors::claim_stdio;

/// Listens from now on, and resolves to the name of the first signal.
pub(in crate::transport) fn stop_signal() -> io::Result<impl Future<Output = &'static str>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut hang_up = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => "SIGTERM",
            _ = interrupt.recv() => "SIGINT",
            _ = hang_up.recv() => "SIGHUP",
        }
    })
}

/// Lets a restarted server take its port back at once, and makes room for many connections.
#[cfg(feature = "http")]
pub(in crate::transport) fn prepare_to_listen(socket: &tokio::net::TcpSocket) -> io::Result<()> {
    use rustix::process::{Resource, getrlimit, setrlimit};

    // The usual soft limit, 1024, would be reached before the default cap on calls.
    const OPEN_FILES: u64 = 10_240;
    let mut limit = getrlimit(Resource::Nofile);
    if limit.current.is_some_and(|current| current < OPEN_FILES) {
        limit.current = Some(
            limit
                .maximum
                .map_or(OPEN_FILES, |most| most.min(OPEN_FILES)),
        );
        if let Err(error) = setrlimit(Resource::Nofile, limit) {
            tracing::debug!("The limit on open files stays as it is: {error}");
        }
    }
    socket.set_reuseaddr(true)
}

#[cfg(feature = "stdio")]
mod descriptors {
    use std::fs::File;
    use std::io;
    use std::os::fd::{AsFd, OwnedFd};

    use rustix::fs::{FileType, OFlags, fcntl_getfl, fcntl_setfl, fstat};
    use tokio::net::{UnixStream, unix::pipe};

    use crate::mask::Masker;
    use crate::transport::os::printing;
    use crate::transport::os::streams::{Input, Output, read_on_thread};

    /// Puts the streams' flags back when dropped, since a shell may go on to use them.
    pub(in crate::transport) struct Claim(Vec<(OwnedFd, OFlags)>);

    /// Takes stdin and stdout for the protocol alone.
    ///
    /// They move to descriptors that no child inherits. From then on, descriptor 0 is empty and
    /// descriptor 1 is stderr, for this process and for its children.
    pub(in crate::transport) fn claim_stdio(masker: Masker) -> io::Result<(Input, Output, Claim)> {
        let stdin = io::stdin().as_fd().try_clone_to_owned()?;
        let stdout = io::stdout().as_fd().try_clone_to_owned()?;

        let mut claim = Claim(Vec::new());
        let input: Input = match claim.make_pollable(&stdin)? {
            Some(Pollable::Pipe) => Box::new(pipe::Receiver::from_owned_fd(stdin)?),
            Some(Pollable::Socket) => Box::new(UnixStream::from_std(stdin.into())?),
            None => read_on_thread(File::from(stdin))?,
        };
        let output: Output = match claim.make_pollable(&stdout)? {
            Some(Pollable::Pipe) => Box::new(pipe::Sender::from_owned_fd(stdout)?),
            Some(Pollable::Socket) => Box::new(UnixStream::from_std(stdout.into())?),
            None => Box::new(tokio::fs::File::from_std(stdout.into())),
        };

        // A file or a terminal takes what it is given. Only a host can leave stderr unread.
        let stderr = FileType::from_raw_mode(fstat(io::stderr())?.st_mode);
        if matches!(stderr, FileType::Fifo | FileType::Socket) {
            let stderr = io::stderr().as_fd().try_clone_to_owned()?;
            rustix::stdio::dup2_stderr(printing::buffer(stderr.into(), masker)?)?;
            linger_on_abort();
        }
        rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
        rustix::stdio::dup2_stdout(io::stderr())?;
        Ok((input, output, claim))
    }

    /// Rust prints why it aborts, as on a stack overflow. That line needs time to be passed on.
    fn linger_on_abort() {
        extern "C" fn linger(signal: libc::c_int) {
            // SAFETY: a signal handler may call all of these.
            unsafe {
                // The process must die even if the thread that empties the pipe is this one.
                libc::alarm(5);
                printing::finish();
                libc::signal(signal, libc::SIG_DFL);
                libc::raise(signal);
            }
        }
        // SAFETY: all zeroes is a valid `sigaction`, and the first call only fills it in. A handler
        // that the program installed is left in place.
        unsafe {
            let mut current: libc::sigaction = std::mem::zeroed();
            libc::sigaction(libc::SIGABRT, std::ptr::null(), &raw mut current);
            if current.sa_sigaction == libc::SIG_DFL {
                libc::signal(libc::SIGABRT, linger as *const () as libc::sighandler_t);
            }
        }
    }

    enum Pollable {
        Pipe,
        Socket,
    }

    impl Claim {
        fn make_pollable(&mut self, stream: &OwnedFd) -> io::Result<Option<Pollable>> {
            let (status, stderr) = (fstat(stream)?, fstat(io::stderr())?);
            // After `2>&1` stderr would stop blocking too, and then `eprintln!` can panic.
            if (status.st_dev, status.st_ino) == (stderr.st_dev, stderr.st_ino) {
                return Ok(None);
            }
            let pollable = match FileType::from_raw_mode(status.st_mode) {
                FileType::Fifo => Pollable::Pipe,
                FileType::Socket => Pollable::Socket,
                _ => return Ok(None),
            };
            let flags = fcntl_getfl(stream)?;
            if !flags.contains(OFlags::NONBLOCK) {
                self.0.push((stream.try_clone()?, flags));
                fcntl_setfl(stream, flags | OFlags::NONBLOCK)?;
            }
            Ok(Some(pollable))
        }
    }

    impl Drop for Claim {
        fn drop(&mut self) {
            for (stream, flags) in &self.0 {
                let _ = fcntl_setfl(stream, *flags);
            }
        }
    }
}
