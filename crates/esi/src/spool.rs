//! A script that comes down a pipe is copied to a temporary file before it runs. Otherwise the
//! whole cluster would wait on the pipe's writer.

use redistinto_protocol::lang::tr;
use std::fs::File;
use std::io::{self, Read, Seek};

/// A pipe or a device may never end, and must not fill the disk.
const LIMIT_BYTES: u64 = 256 << 20;

/// All of `stream`, in a nameless file that is ready to be read.
pub fn spool(stream: impl Read) -> io::Result<File> {
    let mut copy = tempfile::tempfile()?;
    if io::copy(&mut stream.take(LIMIT_BYTES + 1), &mut copy)? > LIMIT_BYTES {
        return Err(io::Error::other(tr!(
            "it is over the limit of {} MiB for a pipe or a device. Save it to a file, which may have any length",
            "supera el límite de {} MiB para un pipe o un dispositivo. Guárdelo en un archivo, que puede tener cualquier tamaño",
            LIMIT_BYTES >> 20
        )));
    }
    copy.rewind()?;
    Ok(copy)
}
