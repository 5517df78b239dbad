// Runs the engine off the page's thread, so that no run can freeze the page. The first message has
// the compiled engine, and each later one a request. See ../src/wasm.rs.

/** @typedef {{memory: WebAssembly.Memory, playground_buffer(length: number): number, playground_answer(): number}} Exports */

/** @type {Exports} */
let engine;

/** @param {number} length */
function buffer(length) {
  // The call may grow the memory, so it must come before the memory is looked at.
  const address = engine.playground_buffer(length) >>> 0;
  return new Uint8Array(engine.memory.buffer, address, length);
}

addEventListener("message", ({ data }) => {
  if (data instanceof WebAssembly.Module) {
    engine = /** @type {Exports} */ (new WebAssembly.Instance(data).exports);
    return;
  }
  const request = new TextEncoder().encode(data);
  buffer(request.length).set(request);
  postMessage(new TextDecoder().decode(buffer(engine.playground_answer())));
});
