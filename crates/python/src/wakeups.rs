//! Waking an asyncio event loop from another thread, without the GIL.

use pyo3::prelude::*;
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Wake, Waker};

/// The numbers of the calls to poll again, and a socket that is readable while there are any.
#[pyclass(frozen, module = "redistinto._native")]
pub struct Wakeups(Arc<Queue>);

struct Queue {
    numbers: Mutex<Vec<u64>>,
    reader: UnixStream,
    writer: UnixStream,
}

impl Queue {
    fn numbers(&self) -> MutexGuard<'_, Vec<u64>> {
        self.numbers.lock().expect("no one panics while holding it")
    }
}

#[pymethods]
impl Wakeups {
    #[new]
    fn new() -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        reader.set_nonblocking(true)?;
        Ok(Self(Arc::new(Queue { numbers: Mutex::default(), reader, writer })))
    }

    fn fileno(&self) -> RawFd {
        self.0.reader.as_raw_fd()
    }

    fn take(&self) -> Vec<u64> {
        // Ignore the error: it says that the socket is empty already.
        let _ = (&self.0.reader).read(&mut [0; 64]);
        std::mem::take(&mut self.0.numbers())
    }
}

impl Wakeups {
    pub fn waker(&self, number: u64) -> Waker {
        Arc::new(Wakeup { queue: self.0.clone(), number }).into()
    }
}

struct Wakeup {
    queue: Arc<Queue>,
    number: u64,
}

impl Wake for Wakeup {
    fn wake(self: Arc<Self>) {
        let mut numbers = self.queue.numbers();
        numbers.push(self.number);
        let is_first = numbers.len() == 1;
        drop(numbers);
        if is_first {
            // This neither fails nor blocks: both ends are open, and each `take` empties the socket.
            let _ = (&self.queue.writer).write_all(&[0]);
        }
    }
}
