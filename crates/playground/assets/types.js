// What the engine answers (see ../src/request.rs), and what the page's parts share.

/** @import { Chart, Snapshot } from "../../web/assets/snapshot.js" */
/** @import { Run } from "../../web/assets/demo-player.js" */

/**
 * @typedef {Record<string, string>} Settings
 * @typedef {"name" | "arrival" | "priority" | "estimate" | "previous"} Column
 * @typedef {Partial<Record<Column, string>> & {bursts: string[]}} Job
 * @typedef {object} Form A scenario as the editor's fields.
 * @property {string} notes
 * @property {Job[]} jobs
 * @property {string} steps
 * @property {{name: string, text: string}[]} scripts
 * @property {Settings} planner
 * @property {Settings} coordinator
 * @property {Settings[]} instances
 *
 * @typedef {{field: string, line: number | null, message: string}} Mistake
 * @typedef {{text: string, form: Form | null, mistakes: Mistake[], warnings: Mistake[]}} Edited
 *
 * @typedef {{name: string, label: string, default: string, choices: [string, string][]}} Setting
 * @typedef {{name: string} & Record<"takes_quantum" | "needs_quantum" | "has_levels" | "boosts" | "by_priority", boolean>} Algorithm
 * @typedef {object} Catalog
 * @property {Algorithm[]} algorithms
 * @property {string[]} classic
 * @property {Setting[]} planner
 * @property {Setting[]} coordinator
 * @property {Setting[]} instance
 * @property {{name: string, title: string, hint: string}[]} examples
 * @property {number[]} job_counts
 *
 * @typedef {{heading: string, totals: string, chart: Chart, cut: string | null}} Picture
 * @typedef {object} Line A line of a run's story.
 * @property {"step" | "reply" | "event" | "note"} kind
 * @property {string} text
 * @property {string} [tone]
 * @property {string | null} [time]
 * @property {string} [who]
 * @property {string[]} [reasons]
 *
 * @typedef {{steps: number, tick: number, settled: boolean}} Stop
 * @typedef {{effect: "say", reply: string} | {effect: "edit", reply: string, text: string, steps: number}
 *   | {effect: "step", tick: number} | {effect: "settle" | "pause" | "resume"}} Effect
 *
 * @typedef {object} Answers By the name of the question.
 * @property {Catalog} catalog
 * @property {string} example
 * @property {Edited} read
 * @property {Edited} write
 * @property {Job[]} paste
 * @property {{picture: Picture, table: string[][], notes: (string | null)[], story: Line[]}} solve
 * @property {{pictures: Picture[], tables: string[][][], refusals: string[], verdict: string | null}} compare
 * @property {string} export
 * @property {{stops: Stop[], steps: string[], cut: string | null, only_jobs: boolean}} stops
 * @property {Snapshot} snapshot
 * @property {Effect} command
 * @property {string} generate
 * @property {{names: string[], units: number | null, cpus: number}} sheet
 * @property {{is_right: boolean, text: string, wrong_unit: number | null}} mark
 * @property {Run} demo
 *
 * @typedef {object} View One of the page's tabs.
 * @property {HTMLElement[]} parts On a phone, the editor goes after the first.
 * @property {(text: string) => Promise<void>} load Asks the engine about this scenario.
 * @property {() => void} render
 * @property {() => void} [leave]
 */

export {};
