//! Keeping a forked child away from its parent's connection.

/// A value that only the process which made it can use or drop.
///
/// A forked child shares its parent's socket, so dropping a guard there would release the parent's
/// lock. The child may also have inherited a mutex in its locked state.
pub struct ProcessLocal<T> {
    owner: u32,
    value: Option<T>,
}

impl<T> ProcessLocal<T> {
    pub fn new(value: T) -> Self {
        Self { owner: std::process::id(), value: Some(value) }
    }

    /// `None` in a forked child.
    pub fn get(&self) -> Option<&T> {
        self.value.as_ref().filter(|_| self.owner == std::process::id())
    }
}

impl<T> Drop for ProcessLocal<T> {
    fn drop(&mut self) {
        if self.get().is_none() {
            std::mem::forget(self.value.take());
        }
    }
}
