// npm run test:crash [-- KILLS]: kills real processes at their disk calls. docs/durability.md has the method.
import { appendFileSync, cpSync, existsSync, mkdtempSync, realpathSync, renameSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { build } from "esbuild";
import { randomFrom } from "../../bench/notes/vault.js";
import { filesIn, writeFiles } from "../support/files.js";
import { holdfast, withFault } from "../support/holdfast.js";
import { REVIEWER, serve, tally, VICTIMS } from "./victims.js";

const KILLS = Number(process.argv[2] ?? 2000);
const DISK_CALLS = "rename,link,unlink,mkdir,rmdir,rm,writeFile,write,truncate,ftruncate,futimes,fsync,fdatasync";
const LINKERS = ["a.md", "b.md", "trips/c.md", "trips/d.md", "work/e.md", "work/f.md"];
const NOTES = {
  "hub.md": "The hub links to [[log]].\n",
  "log.md": "The log.\n",
  "spare.md": "A spare note.\n",
  ...Object.fromEntries(LINKERS.map((name) => [name, `See [[hub]].\nWords of ${name}.\n`])),
};
const EDIT = "typed by the user";
const WHOLE_LINE =
  /^(?:See \[\[(?:hub|moved)\]\]\.|Words of \S+\.md\.|The hub links to \[\[log\]\]\.|The log\.|A (?:spare note|fresh start)\.)?(?:typed by the user)?$|^(?:first|second|third) addition$/;

const random = randomFrom(Number(process.env.SEED ?? 1));
const pick = <Item>(items: readonly Item[]) => items[Math.floor(random() * items.length)];
const scratch = realpathSync(mkdtempSync(join(tmpdir(), "holdfast-crash-")));
const world = join(scratch, "world");
process.env.HOLDFAST_HOME = join(world, "home");
const HISTORY = join(world, "home/history");
delete process.env.NODE_EXTRA_CA_CERTS;
process.on("exit", () => {
  for (const path of [scratch, REVIEWER]) rmSync(path, { recursive: true, force: true });
});

/** What the user does between the kill and the next command. Each gives the notes folder's path afterwards. */
const OUTSIDE_EDITS: Record<string, (notes: string) => string | undefined> = {
  nothing: () => undefined,
  "edits a linking note": (notes) =>
    void appendFileSync(pick(LINKERS.map((name) => join(notes, name)).filter(existsSync)), `${EDIT}\n`),
  "edits the log": (notes) => void appendFileSync(join(notes, "log.md"), `${EDIT}\n`),
  "edits the moved note": (notes) =>
    void appendFileSync(["hub.md", "archive/moved.md"].map((name) => join(notes, name)).find(existsSync), `${EDIT}\n`),
  "renames a folder": (notes) => void renameSync(join(notes, "trips"), join(notes, "journeys")),
  "renames the vault": (notes) => {
    renameSync(notes, `${notes}-renamed`);
    return `${notes}-renamed`;
  },
};

/** Each gives all that the command said. */
const NEXT_COMMANDS: ((notes: string) => Promise<string>)[] = [
  ...[["undo", "--list"], ["trace", "--list"], ["review", "--json"], ["tools"]].map((args) => async (notes: string) => {
    const { stdout, stderr } = await holdfast(args[0] === "tools" ? [...args, "--notes", notes] : args);
    return stdout + stderr;
  }),
  async (notes) => (await serve(notes, [{ tool: "count_notes", args: {} }])).output,
];

/**
 * Text may be outside its note only where the user is told of that note: in the versions that are kept because it was
 * edited after a torn write, or, with `isWaiting`, in the journal of a vault that Holdfast has yet to find again.
 */
function findFaults(notes: string, kept: readonly string[], said: string, isWaiting = false): string[] {
  const live = Object.entries(filesIn(notes)).filter(([name]) => /^[^.].*\.md$/.test(name));
  const all = live.map(([, text]) => text).join("\n");
  const stems = new Set(live.map(([name]) => basename(name, ".md")));
  const isDead = (text: string) => [...text.matchAll(/\[\[(.*?)\]\]/g)].some(([, link]) => !stems.has(basename(link)));
  const isNamed = (name: string) =>
    (isWaiting && /unfinished/.test(said)) ||
    (/interrupted|unfinished|links may/.test(said) && said.includes(basename(name)));
  const history = Object.entries(existsSync(HISTORY) ? filesIn(HISTORY) : {});
  const aside = history.filter(([name]) =>
    name.startsWith("kept/") ? isNamed(name) : isWaiting && /unfinished/.test(said) && /^(pending|parked)-/.test(name),
  );
  const isKept = (line: string) => all.includes(line) || aside.some(([, text]) => text.includes(line));
  const isGarbled = (text: string) => text.split("\n").some((line) => !WHOLE_LINE.test(line));
  return [
    ...kept.filter((line) => !isKept(line)).map((line) => `lost: ${line}`),
    // An append that was torn before its line break is no second one. It is a torn note, which must be named.
    ...(all.split("first addition\n").length > 2 ? ["an append was made twice"] : []),
    ...live.filter(([name, text]) => isGarbled(text) && !isNamed(name)).map(([name]) => `torn, no notice: ${name}`),
    ...live.filter(([name, text]) => isDead(text) && !isNamed(name)).map(([name]) => `dead link, no notice: ${name}`),
  ];
}

const entryPoints = [REVIEWER.replace(".tmp.js", ".ts")];
await build({ entryPoints, outfile: REVIEWER, bundle: true, platform: "node", format: "esm", packages: "external" });

const victims = [];
for (const [name, victim] of Object.entries(VICTIMS)) {
  const notes = writeFiles(join(world, "notes"), NOTES);
  const run = await victim.prepare?.(notes);
  renameSync(world, join(scratch, name));
  // Too high at first: it drops each time that the work ends before its kill.
  victims.push({ ...victim, name, run, points: { all: 400, writes: 80 }, kills: 0, notices: 0 });
}

let failed = 0;
for (let kills = 0; kills < KILLS; ) {
  const victim = victims[kills % victims.length];
  rmSync(world, { recursive: true, force: true });
  cpSync(join(scratch, victim.name), world, { recursive: true });
  let notes = join(world, "notes");
  // Writes are few among the disk calls, so half of the kills aim at one.
  const aim = pick(["all", "writes"] as const);
  const at = 1 + Math.floor(random() * victim.points[aim]);
  const fault = withFault(`${aim === "all" ? DISK_CALLS : "write,ftruncate"} ${at} SIGKILL`);
  const { killed, acknowledged } = await victim.work(notes, victim.run, { ...fault, TEAR: String(random()) });
  if (!killed) {
    victim.points[aim] = at - 1;
    continue;
  }
  kills++;
  victim.kills++;

  const edit = pick(Object.keys(OUTSIDE_EDITS));
  const renamed = OUTSIDE_EDITS[edit](notes);
  notes = renamed ?? notes;
  let said = await pick(NEXT_COMMANDS)(notes);
  const kept = ["The hub links", "The log.", ...LINKERS.map((name) => `Words of ${name}.`), ...acknowledged];
  if (edit.startsWith("edits")) kept.push(EDIT);
  const faults = findFaults(notes, kept, said, renamed !== undefined);
  // A vault that has moved is settled once Holdfast opens it in its new place.
  if (renamed) said = await NEXT_COMMANDS.at(-1)(notes).then((more) => said + more);
  victim.notices += Number(/Check .*these files/.test(said));
  const { ending, output = "" } = (await victim.finish?.(victim.run)) ?? {};
  said += output;
  if (ending === "all applied" && !renamed) kept.push("first addition", "See [[moved]].");
  faults.push(...findFaults(notes, kept, said));
  // A killed process may leave empty files in the lock. The next change removes those.
  const left = Object.fromEntries(
    Object.entries(filesIn(notes)).filter(([name]) => !name.startsWith(".holdfast-lock/")),
  );
  const isRestored = ending !== "as before the run" || edit !== "nothing" || isDeepStrictEqual(left, NOTES);
  if (!isRestored) faults.push("the repeated undo left a change");
  for (const found of new Set(faults)) console.log(`${victim.name}, killed at ${at} of ${aim}, ${edit}: ${found}`);
  failed += Number(faults.length > 0);
}

console.table(victims, ["name", "kills", "notices"]);
console.log(`${failed} of ${KILLS} kills ended in a fault. ${tally.torn} had torn a write to a note.`);
process.exitCode = Number(failed > 0);
