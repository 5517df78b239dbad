//! The socket between `lock` and its guardian, which gets its end as standard input.
//!
//! First it carries `lock`'s real standard input. After that the guardian calls with one byte to
//! see whether `lock` is awake, and `lock` sends one byte for each [`Note`]. Its closing is how
//! either learns that the other is dead.

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use tokio::io::AsyncReadExt;

const AWAKE: u8 = 0;
const TYPED: u8 = 0x80;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Note {
    Awake,
    /// A `typed` signal came from the terminal, which sends it to the command as well.
    Signal {
        number: i32,
        typed: bool,
    },
}

/// `lock`'s end, and the guardian's with standard input waiting in it.
pub fn pair() -> io::Result<(UnixStream, UnixStream)> {
    let (ours, theirs) = UnixStream::pair()?;
    let (stdin, mut space) =
        (io::stdin(), [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
    let descriptors = [stdin.as_fd()];
    let mut enclosed = SendAncillaryBuffer::new(&mut space);
    enclosed.push(SendAncillaryMessage::ScmRights(&descriptors));
    sendmsg(&ours, &[IoSlice::new(&[AWAKE])], &mut enclosed, SendFlags::empty())?;
    Ok((ours, theirs))
}

/// A guardian that is gone needs no note.
pub fn tell(mut tether: &UnixStream, note: Note) {
    let _ = tether.write_all(&[match note {
        Note::Awake => AWAKE,
        Note::Signal { number, typed } => number as u8 | if typed { TYPED } else { 0 },
    }]);
}

/// Returns when the guardian has ended.
pub fn answer_calls(mut tether: &UnixStream) {
    while tether.read_exact(&mut [0]).is_ok() {
        tell(tether, Note::Awake);
    }
}

/// The guardian's end.
pub struct Tether(tokio::net::UnixStream);

impl Tether {
    /// Also returns `lock`'s standard input.
    pub fn take() -> io::Result<(Self, OwnedFd)> {
        let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut enclosed = RecvAncillaryBuffer::new(&mut space);
        recvmsg(&socket, &mut [IoSliceMut::new(&mut [0])], &mut enclosed, RecvFlags::empty())?;
        let stdin = enclosed.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
            _ => None,
        });
        // The copy, unlike the original, is closed on `exec`.
        let stdin = stdin.ok_or(io::ErrorKind::InvalidData)?.try_clone()?;
        socket.set_nonblocking(true)?;
        Ok((Self(tokio::net::UnixStream::from_std(socket)?), stdin))
    }

    /// Asks for a [`Note::Awake`].
    pub fn call(&self) {
        let _ = rustix::io::write(&self.0, &[AWAKE]);
    }

    /// `None` once `lock` is dead.
    pub async fn next(&mut self) -> Option<Note> {
        Some(match self.0.read_u8().await.ok()? {
            AWAKE => Note::Awake,
            byte => Note::Signal { number: (byte & !TYPED).into(), typed: byte & TYPED != 0 },
        })
    }
}
