//! Console events and standard handles on Windows.

use std::io;

use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close, ctrl_shutdown};

#[cfg(feature = "stdio")]
pub(in crate::transport) use handles::claim_stdio;

/// Listens from now on, and resolves to the name of the first event.
pub(in crate::transport) fn stop_signal() -> io::Result<impl Future<Output = &'static str>> {
    let (mut interrupt, mut control_break) = (ctrl_c()?, ctrl_break()?);
    let (mut close, mut shutdown) = (ctrl_close()?, ctrl_shutdown()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => "Ctrl-C",
            _ = control_break.recv() => "Ctrl-Break",
            _ = close.recv() => "CTRL_CLOSE_EVENT",
            _ = shutdown.recv() => "CTRL_SHUTDOWN_EVENT",
        }
    })
}

/// Windows frees a port at once. There `SO_REUSEADDR` would let another program take it over.
#[cfg(feature = "http")]
pub(in crate::transport) fn prepare_to_listen(_: &tokio::net::TcpSocket) -> io::Result<()> {
    Ok(())
}

#[cfg(feature = "stdio")]
mod handles {
    use std::fs::File;
    use std::io::{self, IsTerminal};
    use std::os::windows::io::{AsHandle, AsRawHandle, IntoRawHandle};

    use windows_sys::Win32::System::Console::{
        STD_ERROR_HANDLE, STD_HANDLE, STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, SetStdHandle,
    };

    use crate::mask::Masker;
    use crate::transport::os::printing;
    use crate::transport::os::streams::{Input, Output, read_on_thread};

    /// Windows has no flags on the streams to put back.
    pub(in crate::transport) struct Claim;

    /// Takes stdin and stdout for the protocol alone.
    ///
    /// They move to handles that no child inherits. From then on, standard input is empty and
    /// standard output is stderr, for this process, its C libraries and its children.
    pub(in crate::transport) fn claim_stdio(masker: Masker) -> io::Result<(Input, Output, Claim)> {
        // A thread that is using a standard handle must not see it closed.
        let _locks = (io::stdout().lock(), io::stderr().lock());
        let (stdin, stdout) = (private_copy(io::stdin())?, private_copy(io::stdout())?);
        let printed = match private_copy(io::stderr()) {
            Ok(console) if console.is_terminal() => console,
            Ok(stderr) if !stderr.as_raw_handle().is_null() => {
                private_copy(printing::buffer(stderr, masker)?)?
            }
            // A program without a console may have been given no stderr.
            _ => File::options().write(true).open("NUL")?,
        };
        replace(0, STD_INPUT_HANDLE, File::open("NUL")?)?;
        replace(1, STD_OUTPUT_HANDLE, printed.try_clone()?)?;
        replace(2, STD_ERROR_HANDLE, printed)?;
        let output = Box::new(tokio::fs::File::from_std(stdout));
        Ok((read_on_thread(stdin)?, output, Claim))
    }

    fn private_copy(stream: impl AsHandle) -> io::Result<File> {
        stream.as_handle().try_clone_to_owned().map(File::from)
    }

    /// The C runtime keeps its own copy of each standard handle, as a descriptor. Replacing that one
    /// also closes the old handle, which every child would inherit.
    fn replace(descriptor: libc::c_int, name: STD_HANDLE, stream: File) -> io::Result<()> {
        // SAFETY: the handle is owned, and passes to `opened`, which is closed once it is copied.
        // The standard handle is then the copy, which `descriptor` keeps open for good.
        let is_replaced = unsafe {
            let opened = libc::open_osfhandle(stream.into_raw_handle() as libc::intptr_t, 0);
            opened >= 0
                && libc::dup2(opened, descriptor) == 0
                && (opened == descriptor || libc::close(opened) == 0)
                && SetStdHandle(name, libc::get_osfhandle(descriptor) as _) != 0
        };
        is_replaced
            .then_some(())
            .ok_or_else(io::Error::last_os_error)
    }
}
