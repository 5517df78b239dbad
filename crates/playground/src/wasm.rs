//! The two functions that `assets/worker.js` calls. Text crosses in one buffer of this module's memory.
//!
//! With only text to pass, this is less code and a shorter build than wasm-bindgen.
#![expect(unsafe_code, reason = "`no_mangle` is sound, since no other symbol has these names")]

use std::cell::RefCell;

thread_local! {
    static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Gives the buffer this length, and returns its address.
#[unsafe(no_mangle)]
extern "C" fn playground_buffer(length: usize) -> *mut u8 {
    BUFFER.with_borrow_mut(|buffer| {
        buffer.resize(length, 0);
        buffer.as_mut_ptr()
    })
}

/// Replaces the request in the buffer with its answer, and returns the answer's length.
#[unsafe(no_mangle)]
extern "C" fn playground_answer() -> usize {
    BUFFER.with_borrow_mut(|buffer| {
        *buffer = crate::answer(&String::from_utf8_lossy(buffer)).into_bytes();
        buffer.len()
    })
}
