// Random jobs on a folder, for the property tests. RUNS and SEED vary the cases, and CASE repeats one.

import * as fs from "node:fs";
import { join, posix } from "node:path";
import { inspect } from "node:util";
import { randomFrom } from "../../bench/notes/vault.js";
import { sha256 } from "../../src/system/data.js";
import { folderWith } from "./files.js";
import { PICTURE } from "./folders.js";

/** The choices of one case, and what happened in it. */
export class Dice {
  readonly log: unknown[] = [];
  readonly #random: () => number;
  #words = 0;

  constructor(seed: string) {
    this.#random = randomFrom(Number.parseInt(sha256(seed).slice(0, 8), 16));
  }

  chance = (share: number) => this.#random() < share;
  pick = <Item>(items: readonly Item[]) => items[Math.floor(this.#random() * items.length)];
  times = <Item>(least: number, most: number, make: () => Item) =>
    Array.from({ length: least + Math.floor(this.#random() * (most - least + 1)) }, make);
  /** No two are the same, so that each can be traced. */
  word = (stem = "word") => `${stem}${++this.#words}x`;
}

/** No limit fits every number of cases. */
export const timeout = process.env.RUNS ? 0 : undefined;

/** Runs every case, and reports the shortest of those that fail. */
export async function forAll(runs: number, holds: (dice: Dice) => Promise<void>) {
  const { RUNS = runs, SEED = 1, CASE, HOLDFAST_HOME } = process.env;
  const seeds = CASE ? [CASE] : Array.from({ length: Number(RUNS) }, (_, index) => `${SEED}.${index}`);
  const failures = [];
  for (const seed of seeds) {
    const dice = new Dice(seed);
    // The history and the held calls would else grow with each case.
    process.env.HOLDFAST_HOME = folderWith();
    await holds(dice).catch(({ message }) => {
      const steps = dice.log.map((step) =>
        inspect(step, { depth: 5, breakLength: Number.POSITIVE_INFINITY, compact: true }),
      );
      failures.push(`CASE=${seed}: ${message}\n  ${steps.join("\n  ")}`);
    });
  }
  process.env.HOLDFAST_HOME = HOLDFAST_HOME;
  const shortest = failures.sort((a, b) => a.length - b.length).slice(0, 5);
  if (failures.length > 0)
    throw new Error(`${failures.length} of ${seeds.length} cases failed.\n${shortest.join("\n")}`);
}

/** Fails with the entries that differ. */
export function expectSame(promise: string, found: object, wanted: object) {
  const names = [...new Set([...Object.keys(found), ...Object.keys(wanted)])];
  const wrong = names.filter((name) => JSON.stringify(found[name]) !== JSON.stringify(wanted[name]));
  const told = wrong.map((name) => `${name} is ${JSON.stringify(found[name])}, not ${JSON.stringify(wanted[name])}`);
  if (wrong.length > 0) throw new Error(`${promise}: ${told.join("; ")}`);
}

export function newFolder() {
  const texts = ["a.txt", "b.txt", "n.md", "d/a.txt", "d/n.md", "d/s/b.txt", "e/b.txt"].map((name) => {
    const word = name.replace(/\W/g, "");
    return [name, `top${word}\nmiddle${word}\nend${word}\n`];
  });
  const folder = folderWith({ ...Object.fromEntries(texts), "p.bin": PICTURE, "d/p.bin": PICTURE, "z.txt": "" });
  for (const name of ["f", "d/f"]) fs.mkdirSync(join(folder, name));
  for (const [name, mode] of Object.entries({ "b.txt": 0o600, "d/p.bin": 0o755, e: 0o700, "d/f": 0o750 }))
    fs.chmodSync(join(folder, name), mode);
  fs.symlinkSync("a.txt", join(folder, "d/l"));
  fs.symlinkSync("b.txt", join(folder, "l"));
  return folder;
}

const FILES = ["a.txt", "b.txt", "c.txt", "n.md", "p.bin", "l"];
const FOLDERS = ["d", "e", "f", "g", "s"];

/** Chooses paths in a folder with this `stateOf`: mostly those that make a call work, and now and then any. */
export function choosePaths({ pick, chance }: Dice, state: Record<string, string>) {
  const names = Object.keys(state).filter((name) => !name.includes(".trash"));
  const folders = names.filter((name) => name.endsWith("/"));
  const fresh = (pool: string[]) =>
    pick(["", "", pick(folders) ?? "", `${pick(FOLDERS)}/`]) + pick(chance(0.04) ? [...FILES, ...FOLDERS] : pool);
  const file = () => (chance(0.9) && pick(names.filter((name) => !name.endsWith("/")))) || fresh(FILES);
  const folder = () => (chance(0.9) && pick(folders)?.slice(0, -1)) || fresh(FOLDERS);
  return { file, folder, newFile: () => fresh(FILES), newFolder: () => fresh(FOLDERS) };
}

/** One or more calls of the files server. */
export function chooseFilesCalls(dice: Dice, state: Record<string, string>) {
  const { file, folder, newFile, newFolder: fresh } = choosePaths(dice, state);
  const move = (path, to) => ({ name: "move_file", args: { path, to } });
  const write = (path) => ({ name: "write_file", args: { path, text: `${dice.word()}\n${dice.word()}\n` } });
  const remove = (path) => ({ name: "delete_file", args: { path } });
  const swap = (one, other) => [move(one, "spare"), move(other, one), move("spare", other)];
  const edit = (path) => {
    const find = dice.pick(state[path]?.match(/[a-z]\w{4,}/g) ?? ["middle"]);
    return { name: "edit_file", args: { path, find, replace: dice.word() } };
  };
  const replace = (path) => [
    dice.pick([remove(path), move(path, newFile())]),
    dice.pick([write(path), move(file(), path)]),
  ];
  return [
    dice.pick([
      () => write(file()),
      () => write(newFile()),
      () => edit(file()),
      () => edit(file()),
      () => move(file(), newFile()),
      () => move(file(), newFile()),
      () => move(folder(), fresh()),
      () => remove(file()),
      () => remove(folder()),
      () => replace(file()),
      () => (dice.chance(0.7) ? swap(file(), file()) : swap(folder(), folder())),
    ])(),
  ].flat();
}

/** Code for folder-server.cjs, which `runCode` runs too. */
export function chooseCode(dice: Dice, state: Record<string, string>): string[] {
  const { file, folder, newFile, newFolder: fresh } = choosePaths(dice, state);
  const at = (path) => `at+"${path}"`;
  const text = () => JSON.stringify(`${dice.word()}\n`);
  const rename = (from, to) => `fs.renameSync(${at(from)},${at(to)})`;
  const mkdir = (path) => `fs.mkdirSync(${at(path)},{recursive:true})`;
  const inFolder = (path, step) => [...(path.includes("/") ? [mkdir(posix.dirname(path))] : []), step(path)];
  const swap = (one, other) => [rename(one, "spare"), rename(other, one), rename("spare", other)];
  const write = (path) => `fs.writeFileSync(${at(path)},${text()})`;
  const steps = () =>
    dice.pick([
      () => write(file()),
      () => inFolder(newFile(), write),
      () => `fs.appendFileSync(${at(file())},${text()})`,
      () => `fs.writeFileSync(${at(dice.pick(["p.bin", newFile()]))},Buffer.from("\\0\\xff"+${text()},"latin1"))`,
      () => [write("spare"), rename("spare", file())],
      () => inFolder(newFile(), (path) => rename(file(), path)),
      () => rename(file(), file()),
      () => rename(folder(), fresh()),
      () => `fs.unlinkSync(${at(file())})`,
      () => `fs.rmSync(${at(folder())},{recursive:true})`,
      () => mkdir(fresh()),
      () => `fs.chmodSync(${at(file())},0o${dice.pick([600, 644, 755])})`,
      () => `fs.symlinkSync("${dice.pick(["a.txt", "b.txt"])}",${at(newFile())})`,
      () => (dice.chance(0.7) ? swap(file(), file()) : swap(folder(), folder())),
    ])();
  const all = dice.times(1, 2, steps).flat();
  return dice.chance(0.3) ? all : [all.join(";")];
}

/** No step fails the call, since all that a failed call did is wiped. It answers with each step's error. */
export function toProgram(code: string, at = "") {
  const steps = code.split(";").map((step) => `() => {${step}}`);
  return `const at = ${JSON.stringify(at)};
    return [${steps}].map((step) => { try { step(); return "ok"; } catch (error) { return error.code; } }).join();`;
}

export function runCode(code: string, folder: string) {
  return new Function("fs", toProgram(code, `${folder}/`))(fs);
}

/** What the user does meanwhile. Gives the paths that it touched, and the word that it typed, if any. */
export function editOutside(dice: Dice, folder: string, state: Record<string, string>) {
  const paths = choosePaths(dice, state);
  const isText = (name) => /^\d+ [^\0]*$/.test(state[name] ?? "");
  const [path, fresh, word] = [paths.file(), paths.newFile(), dice.word("mine")];
  const isFree = !state[fresh] && !state[`${fresh}/`] && (!fresh.includes("/") || state[`${posix.dirname(fresh)}/`]);
  const [file, other] = [join(folder, path), join(folder, fresh)];
  const edits = {
    appends: () => isText(path) && !fs.appendFileSync(file, `${word}\n`) && { paths: [path], word },
    prepends: () =>
      isText(path) && !fs.writeFileSync(file, `${word}\n${fs.readFileSync(file)}`) && { paths: [path], word },
    creates: () => isFree && !fs.writeFileSync(other, `${word}\n`) && { paths: [fresh], word },
    locks: () => isText(path) && !fs.chmodSync(file, 0o640) && { paths: [path] },
    removes: () => state[path] && !/mine/.test(state[path]) && !fs.rmSync(file) && { paths: [path] },
    renames: () => state[path] && isFree && !fs.renameSync(file, other) && { paths: [path, fresh] },
  };
  const kind = dice.pick(["appends", ...Object.keys(edits)]);
  const done = edits[kind]();
  if (done) dice.log.push({ user: kind, ...done });
  return { kind, paths: [], ...done };
}
