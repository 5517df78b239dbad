// The types of a snapshot, which crates/view/src/page makes. This file has no code.

/**
 * @template T
 * @typedef {{items: T[], total: number}} Listed The first items of a list, and its full length.
 */

/**
 * @typedef {object} Snapshot
 * @property {number} connection The web server's number for its connection to the planner.
 * @property {number} tick
 * @property {number} ticks_per_unit
 * @property {string} algorithm
 * @property {string} figure What the algorithm judges an ESI by.
 * @property {boolean} paused
 * @property {Told[]} statements Those of the last tick that had any.
 * @property {Told[]} choices The last for each CPU.
 * @property {Record<"expected" | "held" | "ready" | "running" | "blocked" | "ended", Listed<Esi>>} queues
 * @property {Chart} chart
 * @property {Listed<Token>} tokens
 * @property {Listed<Listed<{esi: number, key: string, holder: number}>>} cycles
 * @property {Listed<Listed<{waiter: string, under: string, key: string, holder: string}>>} nested
 * @property {Listed<Arrow>} arrows
 * @property {Listed<Instance>} instances
 * @property {(Told & {number: number})[]} log Newest first.
 * @property {Progress | null} [scenario]
 */

/** @typedef {{time: string | null, esi: number | null, text: string, reasons: string[]}} Told An event in words. */

/**
 * @typedef {object} Esi
 * @property {number} esi
 * @property {string} name
 * @property {string | null} status
 * @property {string | null} cause Of an abort.
 * @property {boolean} finished
 * @property {string} estimate
 * @property {string} remaining
 * @property {string} standing Its priority, level or quantum.
 * @property {number | null} cpu
 * @property {string | null} waited
 * @property {string | null} ratio
 * @property {number} tokens
 */

/**
 * @typedef {"running" | "switching" | "ready" | "blocked" | "io" | "queued" | "held"} State
 * @typedef {[from: number, to: number, state: State, about?: string | number]} Bar `about` is a key, or on a CPU an ESI.
 * @typedef {{esi: number, name: string, ending: string | null, ending_text: string | null, bars: Bar[]}} Row
 * @typedef {{since: number, now: number, ticks_per_unit: number, cpus: Bar[][], rows: Listed<Row>}} Chart
 */

/**
 * @typedef {{name: string, seconds: number | null, parked: boolean}} Party
 * @typedef {{key: string, state: string, holder: Party, queue: Listed<Party>}} Token `state` goes back with an `unblock`.
 * @typedef {{id: string, name: string, esi?: number}} Vertex
 * @typedef {{from: Vertex, to: Vertex, key: string, kind: "cycle" | "stuck" | "waits"}} Arrow
 */

/**
 * @typedef {{name: string, connected: boolean, keys: number, table: Table | null}} Instance
 * @typedef {{key: string, first: number, count: number, bytes: number}} Value
 * @typedef {{values: Value[], pointer: number | null, victims?: string[]}} Contents
 * @typedef {{title: string, from: number, to: number, stages: (Contents & {caption: string})[]}} Rearrangement
 * @typedef {object} Table
 * @property {{entries: number, entry_size: number}} layout
 * @property {string} replacement
 * @property {number} pointer
 * @property {number} free
 * @property {number} free_runs
 * @property {number} in_memory
 * @property {Value[]} values
 * @property {number} evictions
 * @property {number} compactions
 * @property {Rearrangement[]} rearrangements Newest first.
 */

/**
 * @typedef {object} Progress As in crates/launcher/src/remote.rs.
 * @property {string} title
 * @property {string[]} steps
 * @property {number} first
 * @property {number} done
 * @property {number} total
 * @property {[step: string, text: string] | null} reply
 * @property {boolean} playing
 */

export {};
