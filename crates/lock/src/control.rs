//! The control sockets, which join `lock` and the watchdog to the guardian. Each end learns of the
//! other's death when its socket closes.

use crate::{Exit, signals};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::Signal;
use nix::sys::signalfd::SignalFd;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use tokio::io::{AsyncReadExt, unix::AsyncFd};

#[derive(Clone, Copy, Debug)]
enum Message {
    /// From the guardian, it asks for every signal received so far. It is sent back after them.
    Flush,
    /// To the guardian: this signal was received, from the process `sender` (0 for the kernel).
    Signal { number: u8, sender: u32 },
    /// From the guardian: there is no command to pass signals to any more.
    Unblock,
    /// From the guardian: its last message, which says how `lock` must exit.
    Exit(Exit),
}

/// A kind, a signal's number or an exit code, and a process id.
type Frame = [u8; 6];

impl Message {
    fn encode(self) -> Frame {
        let (kind, number, pid) = match self {
            Self::Flush => (0, 0, 0),
            Self::Signal { number, sender } => (1, number, sender),
            Self::Exit(Exit::Code(code)) => (2, code, 0),
            Self::Exit(Exit::Signal(number)) => (3, number, 0),
            Self::Unblock => (4, 0, 0),
        };
        let [a, b, c, d] = pid.to_ne_bytes();
        [kind, number, a, b, c, d]
    }

    fn decode([kind, number, pid @ ..]: Frame) -> Self {
        match kind {
            0 => Self::Flush,
            1 => Self::Signal { number, sender: u32::from_ne_bytes(pid) },
            2 => Self::Exit(Exit::Code(number)),
            3 => Self::Exit(Exit::Signal(number)),
            _ => Self::Unblock,
        }
    }
}

/// The work of `lock` and of the watchdog: reports this process's signals until the guardian ends.
/// Returns how to exit, or `None` if the guardian was killed.
pub fn report_signals(mut socket: UnixStream) -> io::Result<Option<Exit>> {
    let forwarded = signals::forwarded();
    let signals = signals::receive(forwarded)?;
    loop {
        let mut ready =
            [socket.as_fd(), signals.as_fd()].map(|fd| PollFd::new(fd, PollFlags::POLLIN));
        match poll(&mut ready, PollTimeout::NONE) {
            Err(Errno::EINTR) => continue,
            other => other?,
        };
        let mut message = None;
        if ready[0].any() == Some(true) {
            let mut frame = Frame::default();
            let Ok(()) = socket.read_exact(&mut frame) else { return Ok(None) };
            message = Some(Message::decode(frame));
        }
        // Ignore errors in writing: they mean that the guardian has ended, as the next read shows.
        while let Some(info) = signals.read_signal()? {
            let signal = Message::Signal { number: info.ssi_signo as u8, sender: info.ssi_pid };
            let _ = socket.write_all(&signal.encode());
        }
        match message {
            Some(Message::Flush) => _ = socket.write_all(&Message::Flush.encode()),
            Some(Message::Unblock) => forwarded.thread_unblock()?,
            Some(Message::Exit(exit)) => return Ok(Some(exit)),
            Some(Message::Signal { .. }) | None => {}
        }
    }
}

/// One of the three processes around the command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Lock,
    Watchdog,
    Guardian,
}

#[derive(Clone, Copy, Debug)]
pub enum Event {
    Signal {
        signal: Signal,
        receiver: Role,
        sender: u32,
    },
    /// Every signal that was received before [`Events::flush`] has now been reported.
    Flushed,
    ChildChanged,
    Killed(Role),
}

/// The guardian's ends of both sockets, and its own signals.
pub struct Events {
    lock: tokio::net::UnixStream,
    watchdog: tokio::net::UnixStream,
    signals: AsyncFd<SignalFd>,
    unanswered_flushes: usize,
}

impl Events {
    pub fn new(lock: UnixStream, watchdog: UnixStream, signals: SignalFd) -> io::Result<Self> {
        let register = |socket: UnixStream| {
            socket.set_nonblocking(true)?;
            tokio::net::UnixStream::from_std(socket)
        };
        Ok(Self {
            lock: register(lock)?,
            watchdog: register(watchdog)?,
            // It is deprecated because it accepts a descriptor that is not owned. This one is.
            #[allow(deprecated)]
            signals: AsyncFd::new(signals)?,
            unanswered_flushes: 0,
        })
    }

    /// Asks for an [`Event::Flushed`], which comes once `lock` and the watchdog have both answered.
    pub fn flush(&mut self) {
        self.unanswered_flushes += 2;
        self.send(Message::Flush);
    }

    pub fn is_flushing(&self) -> bool {
        self.unanswered_flushes > 0
    }

    pub fn unblock_signals(&self) {
        self.send(Message::Unblock);
    }

    pub fn send_exit(&self, exit: Exit) {
        self.send(Message::Exit(exit));
    }

    fn send(&self, message: Message) {
        for socket in [&self.watchdog, &self.lock] {
            // Ignore the error: that process has been killed, which `next` reports.
            let _ = rustix::io::write(socket, &message.encode());
        }
    }

    /// Cancelling it loses no event.
    pub async fn next(&mut self) -> Event {
        loop {
            let (role, message) = tokio::select! {
                biased;
                message = receive(&mut self.lock) => (Role::Lock, message),
                message = receive(&mut self.watchdog) => (Role::Watchdog, message),
                message = own_signal(&self.signals) => (Role::Guardian, message),
            };
            match message {
                Some(Message::Signal { number, sender }) => match i32::from(number).try_into() {
                    Ok(Signal::SIGCHLD) => return Event::ChildChanged,
                    Ok(signal) => return Event::Signal { signal, receiver: role, sender },
                    Err(_) => unreachable!("only named signals are received"),
                },
                Some(Message::Flush) => {
                    self.unanswered_flushes -= 1;
                    if !self.is_flushing() {
                        return Event::Flushed;
                    }
                }
                Some(Message::Unblock | Message::Exit(_)) | None => return Event::Killed(role),
            }
        }
    }
}

async fn receive(socket: &mut tokio::net::UnixStream) -> Option<Message> {
    // A local socket never splits a write this small, so one read yields a whole frame.
    let mut frame = Frame::default();
    (socket.read(&mut frame).await.ok()? == frame.len()).then(|| Message::decode(frame))
}

async fn own_signal(signals: &AsyncFd<SignalFd>) -> Option<Message> {
    let read = |fd: &SignalFd| fd.read_signal()?.ok_or(io::ErrorKind::WouldBlock.into());
    let info = signals.async_io(tokio::io::Interest::READABLE, read).await.ok()?;
    Some(Message::Signal { number: info.ssi_signo as u8, sender: info.ssi_pid })
}
