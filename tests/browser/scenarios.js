// Clusters that are worth looking at, for the tests and the screenshots.

/** Two cooks take the same two keys in opposite orders; a third ESI fills a small memory. */
export const KITCHEN = `
steps = """
start pantry
start soup
start stew
step 11
unblock stove
step 13
unblock oven
step 12
"""

[scripts]
pantry = """
GET salt
SET salt fine
GET rice
SET rice long grain, 2 kg
GET oil
SET oil olive
GET stove
STORE stove
STORE oil
GET beans
SET beans black, soaked overnight
GET sugar
SET sugar brown
STORE sugar
GET oven
STORE oven
SET rice none
GET flour
SET flour wheat, stone ground
STORE beans
GET tea
SET tea green
STORE salt
STORE tea
STORE flour
STORE rice
"""
soup = """
GET pot
GET stove
STORE stove
GET ladle
STORE ladle
STORE pot
"""
stew = """
GET ladle
GET oven
STORE oven
GET pot
STORE pot
STORE ladle
"""

[planner]
algorithm = "HRRN"
blocked_keys = ["stove", "oven"]

[coordinator]
entries = 8
entry_size = 10
`;

/** `n` philosophers who each hold one fork and wait for the next, as steps and scripts. */
export function philosophers(n, fork = (number) => `fork${number}`, name = (number) => `diner${number}`) {
  const numbers = Array.from({ length: n }, (_, index) => index + 1);
  const script = (number) =>
    [`GET ${fork(number)}`, "GET bell", "STORE bell", `GET ${fork((number % n) + 1)}`, `SET ${fork(number)} used`].join("\n");
  return {
    steps: [...numbers.map((number) => `start ${name(number)}`), "settle", "unblock bell", "settle"].join("\n"),
    scripts: numbers.map((number) => `'${name(number)}' = '''${script(number)}'''`).join("\n"),
  };
}

export const scenario = ({ steps, scripts }, settings = "") =>
  `steps = '''\n${steps}\n'''\n[scripts]\n${scripts}\n[planner]\nblocked_keys = ["bell", "stock"]\n${settings}`;

/** Fifty ESIs: a cycle of five, a queue behind it, a queue at the console, writers and jobs. */
export function crowd() {
  const table = philosophers(5);
  const many = (n, line) => Array.from({ length: n }, (_, index) => line(index + 1)).join("\n");
  const writer = (n) => many(3, (k) => `GET item${n}.${k}\nSET item${n}.${k} ${"x".repeat(4 + ((n * k * 7) % 27))}\nSTORE item${n}.${k}`);
  const steps = [
    table.steps,
    many(3, () => "start guest"),
    many(6, () => "start buyer"),
    many(10, (n) => `start writer${n}\nstep 4`),
    many(26, (n) => `job J${n} ${2 + ((n * 5) % 7)},${1 + (n % 4)},${1 + ((n * 3) % 5)}\nstep 4`),
    "step 10",
  ];
  const scripts = [table.scripts, `guest = "GET fork2"\nbuyer = "GET stock"`, many(10, (n) => `writer${n} = '''${writer(n)}'''`)];
  return scenario(
    { steps: steps.join("\n"), scripts: scripts.join("\n") },
    `algorithm = "HRRN"\n[coordinator]\nentries = 20\nentry_size = 10\n[[instance]]\nname = "Inst1"\n[[instance]]\nname = "Inst2"\nreplacement = "LRU"`,
  );
}
