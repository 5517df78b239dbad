// Where the token demonstration is in its run, and the actions that move it.

/**
 * These four are `Plan`, `Run`, `Step` and `Message` in crates/exercise/src/demo/model.rs.
 * @typedef {{processes: number, seed: number, limited: boolean, toggles: [number, number][]}} Plan
 * @typedef {{order: number[], max_hold_s: number, steps: Step[]}} Run
 * @typedef {object} Step
 * @property {string} caption
 * @property {Message | null} message
 * @property {("idle" | "waiting" | "working" | "hanging" | "revoked" | "done" | "lost")[]} states
 * @property {number | null} holder
 * @property {number[]} queue
 * @property {number | null} deadline_s
 * @typedef {["request" | "grant" | "release" | "revoke", number]} Message
 */

export class Player {
  /** @type {Plan} */
  plan = { processes: 5, seed: 0, limited: true, toggles: [] };
  /** @type {Run} It has no steps until the first `reset`. */
  run = { order: [], max_hold_s: 0, steps: [] };
  /** The step that is shown. */
  at = 0;

  /** @param {(plan: Plan) => Run | Promise<Run>} compute */
  constructor(compute) {
    this.compute = compute;
  }

  get ended() {
    return this.at >= this.run.steps.length - 1;
  }

  /** @param {number} id */
  hangs(id) {
    return this.plan.toggles.filter((toggle) => toggle[1] === id).length % 2 === 1;
  }

  /** Changes the plan, and stays at the same second if the new run lasts that long. @param {Partial<Plan>} change */
  async replan(change) {
    const plan = { ...this.plan, ...change };
    this.run = await this.compute(plan);
    this.plan = plan;
    this.at = Math.min(this.at, this.run.steps.length - 1);
    const { at } = this;
    if (plan.toggles.some(([after]) => after > at)) {
      await this.replan({ toggles: plan.toggles.map(([after, id]) => [Math.min(after, at), id]) });
    }
  }

  /** @param {number} id */
  toggleHang(id) {
    return this.replan({ toggles: [...this.plan.toggles, [this.at, id]] });
  }

  /** Starts over. Whoever was to hang still is. */
  async restart(seed = this.plan.seed, processes = this.plan.processes) {
    const hanging = this.run.order.filter((id) => id <= processes && this.hangs(id));
    await this.replan({ seed, processes, toggles: hanging.map((id) => [0, id]) });
    this.at = 0;
  }

  /** Starts over with another order of requests. */
  async reset(processes = this.plan.processes) {
    const before = String(this.run.order);
    // Three processes have only six orders, and the same one again would look like a fault.
    do await this.restart(crypto.getRandomValues(new Uint32Array(1))[0], processes);
    while (String(this.run.order) === before);
  }
}
