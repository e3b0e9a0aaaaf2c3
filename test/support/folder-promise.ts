// The promise of a draft, for any folder. The oracle knows the disk, what the review showed, and a twin of the folder
// on which each call is really made.

import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { Disk } from "../../src/changes/tree.js";
import { applyUndo, planUndo } from "../../src/changes/undo.js";
import { readConfig } from "../../src/config/config.js";
import { resolveSetup } from "../../src/config/setup.js";
import { createFilesPlanner } from "../../src/files/planner.js";
import { openSession } from "../../src/session.js";
import { sha256 } from "../../src/system/data.js";
import { notesAt } from "../notes/connect.js";
import {
  chooseCode,
  chooseFilesCalls,
  choosePaths,
  type Dice,
  editOutside,
  expectSame,
  newFolder,
  runCode,
  toProgram,
} from "./folder-jobs.js";
import { configWith, folderServer, stateOf } from "./folders.js";
import { reviewed } from "./review.js";

/** Each server's folder, from the top one. */
export interface Layout {
  readonly files?: string;
  readonly server?: string;
  readonly notes?: string;
}

const { signal } = new AbortController();
/** A draft refuses these, and a disk does not. */
const LIMITS = /would have the name of a file|cannot turn from a file into a folder|has taken the place of a/;
const LIST_ALL = `const visit = (at) => fs.readdirSync(at).filter((name) => name !== ".trash").flatMap((name) => {
  const [path, stats] = [at + "/" + name, fs.lstatSync(at + "/" + name)];
  if (stats.isDirectory()) return [name + "/", ...visit(path).map((line) => name + "/" + line)];
  return name + (stats.isFile() ? stats.mode.toString(8) + fs.readFileSync(path, "latin1") : fs.readlinkSync(path));
});`;

const select = (state, keeps) => Object.fromEntries(Object.entries(state).filter(([name]) => keeps(name)));
const live = (state) => select(state, (name) => !name.includes(".trash/"));
const withoutFolders = (state) => select(state, (name) => !name.endsWith("/"));
const withFolderModes = (folder) =>
  Object.fromEntries(
    Object.entries(stateOf(folder)).map(([name, value]) => [
      name,
      name.endsWith("/") ? `folder ${fs.statSync(join(folder, name)).mode.toString(8)}` : value,
    ]),
  );
const isRelated = (one, other) => `${one}/`.startsWith(`${other}/`) || `${other}/`.startsWith(`${one}/`);
const namesOf = (views) => views.flatMap(({ name, from }) => [name, from ?? name]).map((n) => n.replace(/\/$/, ""));

export async function openFolder(folder: string, { files, server, notes }: Layout, more = {}, effects?: object) {
  const entry = server === undefined ? undefined : folderServer(join(folder, server));
  const config = configWith({
    files: files === undefined ? undefined : join(folder, files),
    notes: notes === undefined ? undefined : join(folder, notes),
    mcpServers: entry && { s: { ...entry, effects: effects ?? entry.effects } },
    ...more,
  });
  const notices = [];
  const onNotice = (notice) => notices.push(notice);
  return { session: await openSession(resolveSetup({ config: readConfig(config) }), { onNotice }), notices };
}

export async function checkDraft(dice: Dice, layout: Layout) {
  const [folder, twin] = [newFolder(), newFolder()];
  dice.log.push(layout);
  const { run, isLikeTwin } = await draftJob(dice, layout, folder, twin);

  const edits = editSome(dice, folder);
  const [before, exactlyBefore] = [stateOf(folder), withFolderModes(folder)];
  const [share, answers] = [dice.pick([1, 1, 0.6]), new Map()];
  const outcomes = await reviewed(run, (item) => {
    const choice = dice.chance(share) ? "accept" : dice.pick(["reject", "skip"]);
    dice.log.push([
      choice,
      item.conflict ?? item.changes.map(({ kind, from = "", name }) => `${kind} ${from} ${name}`),
    ]);
    answers.set(item.calls[0].id, { item, choice });
    return choice;
  });
  const shown = [...answers.values()];
  const accepted = shown.flatMap(({ item, choice }) => (choice === "accept" && !item.conflict ? [item.changes] : []));
  const after = stateOf(folder);
  dice.log.push([...new Set(outcomes)]);
  checkShown(accepted.flat(), live(before), live(after));
  checkKept("the review", edits, after);
  if (isLikeTwin && edits.length === 0 && accepted.length === shown.length) {
    const wanted = live(stateOf(twin));
    // A folder that only held a drafted file for a while need not be made.
    const counts = (name) => !name.endsWith("/") || name in after;
    expectSame("Accepting all is making the calls", live(after), select(wanted, counts));
  }
  if (edits.length === 0 && isLikeTwin) {
    const conflicts = shown.flatMap(({ item }) => item.conflict ?? []).filter((why) => !/would trade names/.test(why));
    expectSame("Only an edit makes a conflict", conflicts, []);
  }
  await checkUndo(dice, { run, folder, before: exactlyBefore, units: accepted.map(namesOf) });
  for (const path of [folder, twin]) fs.rmSync(path, { recursive: true });
}

async function draftJob(dice: Dice, layout: Layout, folder: string, twin: string) {
  const { session } = await openFolder(folder, layout);
  const real = await openTwin(twin, layout);
  let [untouched, isLikeTwin] = [withFolderModes(folder), true];
  try {
    const toolbox = session.startRun({ task: "Tidy up.", model: "random" }, { ask: "draft" });
    const play = async (requests) => {
      const sent = requests.map(({ name, args, code }) => ({ name, args: args ?? { code: toProgram(code) } }));
      for (const [index, { line, response }] of (await toolbox.runTurn(sent, { signal })).entries()) {
        const { name, args, code, isRead } = requests[index];
        const answer = toAnswer(response?.result) ?? line.result.error;
        if (!isRead) dice.log.push([name, code ?? args, answer]);
        if (!isLikeTwin || LIMITS.test(JSON.stringify(answer))) continue;
        const wanted = await real.call(requests[index]);
        const isSame = typeof wanted === "string" && line.result.error?.includes(wanted);
        if (!isSame) expectSame(`${name} answers as on the disk`, spread(answer), spread(wanted));
      }
    };
    for (const _ of dice.times(1, 4, () => {})) {
      await play(dice.times(1, 2, () => chooseCalls(dice, layout, twin)).flat());
      if (dice.chance(0.7)) await play(listReads(dice, layout, twin));
      expectSame("The folder is untouched", withFolderModes(folder), untouched);
      if (!dice.chance(0.05)) continue;
      editOutside(dice, folder, stateOf(folder));
      [untouched, isLikeTwin] = [withFolderModes(folder), false];
    }
    return { run: toolbox.trace.run, isLikeTwin };
  } finally {
    await session.close();
  }
}

function stateIn(folder: string, part: string) {
  return fs.existsSync(join(folder, part)) ? stateOf(join(folder, part)) : {};
}

function chooseCalls(dice: Dice, layout: Layout, twin: string) {
  const server = dice.pick(Object.keys(layout));
  const state = stateIn(twin, layout[server]);
  // The folder of another server stays where it is.
  const inner = Object.values(layout).filter((part) => part && part !== layout[server]);
  const isSafe = (call) => !inner.some((part) => JSON.stringify(call).replaceAll("\\", "").includes(`"${part}"`));
  if (server === "files") return chooseFilesCalls(dice, state).filter(isSafe);
  if (server === "server")
    return chooseCode(dice, state)
      .map((code) => ({ name: dice.pick(["change", "add"]), code }))
      .filter(isSafe);
  const [name, to] = [0, 1].map(() => dice.pick(["n.md", "n.md", "d/n.md", "s/n.md", "m.md"]));
  return dice.pick([
    { name: "append_note", args: { name, text: dice.word() } },
    { name: "move_note", args: { name, to } },
    { name: "delete_note", args: { name } },
  ]);
}

function listReads(dice: Dice, { files, server }: Layout, twin: string) {
  const ofFiles = () => [
    { name: "list_files", args: {} },
    { name: "search_files", args: { query: "word" } },
    { name: "read_file", args: { path: choosePaths(dice, stateIn(twin, files)).file() } },
  ];
  const look = { name: "look", args: { code: `${LIST_ALL} return visit(".")` } };
  return [...(files === undefined ? [] : ofFiles()), ...(server === undefined ? [] : [look])].map((request) => ({
    ...request,
    isRead: true,
  }));
}

function toAnswer(result) {
  if (!result?.structuredContent) return result?.content[0].text;
  const { draft, notice, version, ...rest } = result.structuredContent;
  return rest;
}

/** So that a failure names only what differs. */
function spread(answer) {
  const list = answer?.files ?? answer?.matches ?? (/^\["/.test(answer) && JSON.parse(answer));
  if (!Array.isArray(list)) return { answer };
  return Object.fromEntries(list.map((one) => [JSON.stringify(one), "there"]));
}

/** Makes calls for real. The files server says whether a call works, and plain `fs` then does it. */
async function openTwin(twin: string, { files, server, notes }: Layout) {
  const scope = { files: { folder: join(twin, files ?? "") } };
  const planner = createFilesPlanner(scope, new Disk(scope.files.folder));
  const client = notes === undefined ? undefined : await notesAt(join(twin, notes));
  const at = (path) => join(scope.files.folder, path);
  const makeWay = (path) => fs.mkdirSync(dirname(at(path)), { recursive: true });
  const tools = {
    write_file: ({ path, text }) => [makeWay(path), fs.writeFileSync(at(path), text)],
    edit_file: ({ path, find, replace }) =>
      fs.writeFileSync(at(path), fs.readFileSync(at(path), "utf8").replace(find, replace)),
    move_file: ({ path, to }) => [makeWay(to), fs.renameSync(at(path), at(to))],
    delete_file: ({ path }) => fs.rmSync(at(path), { recursive: true }),
  };
  const call = async ({ name, args, code }) => {
    if (code) return runCode(code, join(twin, server));
    if (name === "look")
      return JSON.stringify(new Function("fs", "at", `${LIST_ALL} return visit(at)`)(fs, join(twin, server)));
    if (name.endsWith("_note")) return toAnswer(await client.raw(name, args));
    if (!tools[name]) return toAnswer(await planner.read(name, args));
    const plan = planner.plan({ server: "files", tool: name, args, time: 0 }, undefined);
    if (typeof plan === "string") return plan;
    tools[name](args);
    return toAnswer({ structuredContent: plan.result });
  };
  return { call };
}

function editSome(dice: Dice, folder: string) {
  const edits = dice.chance(0.4) ? dice.times(1, 3, () => editOutside(dice, folder, stateOf(folder))) : [];
  return edits.filter(({ paths }) => paths.length > 0);
}

function checkKept(by: string, edits, state) {
  const all = Object.values(live(state)).join();
  const lost = edits.flatMap(({ word }) => (word && !all.includes(word) ? word : []));
  expectSame(`No outside edit is lost by ${by}`, lost, []);
}

/** Does to the older state just what the review said, which must give the newer one. */
function checkShown(views, before, after) {
  const wanted = withoutFolders(before);
  const files = views.filter(({ noun }) => noun !== "folder");
  for (const { kind, name, from = name } of files) if (kind !== "add") delete wanted[from];
  for (const view of files.filter(({ kind }) => kind !== "delete"))
    wanted[view.name] = replay(
      view,
      view.kind === "add" ? undefined : before[view.from ?? view.name],
      after[view.name],
    );
  expectSame("The review shows all that changes", withoutFolders(after), wanted);
  const folders = Object.keys({ ...before, ...after }).filter(
    (name) => name.endsWith("/") && before[name] !== after[name],
  );
  const unnamed = folders.filter((name) => !namesOf(views).some((one) => `${one}/`.startsWith(name)));
  expectSame("The review names each folder that comes or goes", unnamed, []);
}

/** What a file must be, if it was `old`. What the review does not spell out comes from `now`. */
function replay({ hunks, remark = "", isWhole }, old: string | undefined, now = "") {
  const split = (value = "") => /^(link to|\d*) ?(.*)$/s.exec(value).slice(1);
  const [[oldMode, oldText], [mode, text]] = [split(old), split(now)];
  const [, from = oldMode, to = oldMode || mode] = /mode (\d+) → (\d+)/.exec(remark) ?? [];
  if (from !== oldMode) return `of mode ${from} before`;
  if (hunks.length === 0) return `${to} ${oldText}`;
  const added = hunks.flatMap((hunk) => hunk.added).join();
  if (isWhole && to === "link to") return added.includes(text) ? now : `a link to ${added}`;
  if (isWhole)
    return added.includes(sha256(Buffer.from(text, "latin1")).slice(0, 12)) || !text ? `${to} ${text}` : added;
  // Bytes that are no text are shown decoded.
  if (/[\x80-\xff]/.test(oldText + text)) return `${to} ${text}`;
  const lines = oldText.match(/[^\n]*\n|[^\n]+/g) ?? [];
  for (const { line, removed, added: put } of hunks.toReversed())
    if (lines.splice(line - 1, removed.length, ...put.map(withEnding)).join("") !== removed.map(withEnding).join(""))
      return `shown to lose ${removed}`;
  return `${to} ${lines.join("")}`;
}

const withEnding = (line: string) => (line.endsWith("\n") ? line : `${line}\n`);

/** `units` are the paths that changed together. An edit to one of them may keep them all as they are. */
async function checkUndo(dice: Dice, { run, folder, before, units }) {
  const edits = editSome(dice, folder);
  const changed = withFolderModes(folder);
  const inodes = Object.fromEntries(Object.keys(changed).map((name) => [name, fs.lstatSync(join(folder, name)).ino]));
  const { leftAlone } = await applyUndo(planUndo(run), `undo-${run}`);
  dice.log.push({ leftAlone: leftAlone.map(({ name, reason }) => `${name}: ${reason}`) });
  const undone = withFolderModes(folder);
  checkKept("undo", edits, undone);
  const touched = edits.flatMap(({ paths }) => paths);
  const isTouched = (name) => touched.some((path) => isRelated(name, path));
  for (const _ of units)
    for (const unit of units) if (unit.some(isTouched)) touched.push(...unit.filter((name) => !touched.includes(name)));
  const isFree = (name) => !isTouched(name.replace(/\/$/, "")) && (edits.length === 0 || !name.includes(".trash/"));
  expectSame("Undo restores all that was not edited since", select(undone, isFree), select(before, isFree));
  if (edits.length === 0) expectSame("Undo leaves nothing alone", leftAlone, []);
  for (const {
    kind,
    paths: [name],
  } of edits.length === 1 ? edits : []) {
    const stays = kind === "locks" && units.every((unit) => !unit.includes(name) || new Set(unit).size === 1);
    const isRewritten =
      units.flat().includes(name) &&
      fs.existsSync(join(folder, name)) &&
      fs.lstatSync(join(folder, name)).ino === inodes[name];
    if (stays && isRewritten)
      expectSame("Undo keeps a mode that the user has set since", [undone[name].slice(0, 3)], ["640"]);
  }
  await applyUndo(planUndo(`undo-${run}`), `redo-${run}`);
  const exact = edits.length === 0 ? (state) => state : withoutFolders;
  expectSame("Undoing the undo gives the change again", exact(withFolderModes(folder)), exact(changed));
}

/** Each call is applied by a yes, so that one undo takes back many changes. */
export async function checkUndoOfMany(dice: Dice, layout: Layout) {
  const folder = newFolder();
  const before = withFolderModes(folder);
  const { session } = await openFolder(folder, layout);
  const approver = async (questions) => questions.map(() => ({ choice: "yes" }));
  const toolbox = session.startRun({ task: "Tidy up.", model: "random" }, { ask: "now", approver });
  const units = [];
  try {
    for (const _ of dice.times(2, 8, () => {})) {
      for (const { name, args, code } of [chooseCalls(dice, layout, folder)].flat()) {
        const old = stateOf(folder);
        const [{ line }] = await toolbox.runTurn([{ name, args: args ?? { code: toProgram(code) } }], { signal });
        dice.log.push([name, code ?? args, line.result]);
        const now = stateOf(folder);
        units.push(listDiffering(old, now));
      }
    }
  } finally {
    await session.close();
  }
  await checkUndo(dice, { run: toolbox.trace.run, folder, before, units });
  fs.rmSync(folder, { recursive: true });
}

function listDiffering(old, now) {
  return Object.keys({ ...old, ...now }).flatMap((name) => (old[name] === now[name] ? [] : name.replace(/\/$/, "")));
}

/** With no sandbox each call changes the folder at once. */
export async function checkRecord(dice: Dice) {
  const folder = newFolder();
  const before = withFolderModes(folder);
  const modes = () => select(withFolderModes(folder), (name) => name.endsWith("/"));
  const { session, notices } = await openFolder(folder, { server: "" }, { allow: ["change"] });
  const toolbox = session.startRun({ task: "Tidy up.", model: "random" }, { ask: "never" });
  let hasNewMode = false;
  const units = [];
  try {
    for (const _ of dice.times(1, 4, () => {})) {
      for (const code of chooseCode(dice, stateOf(folder))) {
        const [old, oldModes] = [stateOf(folder), modes()];
        const [{ line }] = await toolbox.runTurn([{ name: "change", args: { code: toProgram(code) } }], { signal });
        // The mode of a folder that stays is in no change.
        hasNewMode ||= Object.entries(modes()).some(([name, mode]) => (oldModes[name] ?? mode) !== mode);
        dice.log.push([code, line.result]);
        const now = stateOf(folder);
        const names = Object.keys({ ...old, ...now }).filter((name) => old[name] !== now[name]);
        const words = (state) =>
          new Set(
            Object.values(state)
              .filter((value) => !value.includes("\0"))
              .join()
              .match(/\w+(?=\n)/g),
          );
        const [had, has] = [words(old), words(now)];
        const binary = Object.values({ ...old })
          .concat(Object.values(now))
          .filter((value) => value.includes("\0"))
          .join();
        const differing = [...had, ...has].filter((word) => had.has(word) !== has.has(word) && !binary.includes(word));
        const unshown = [...names.filter((name) => !name.endsWith("/")), ...differing].filter(
          (one) => !line.diff?.includes(one),
        );
        expectSame("The diff shows all that a call changed", unshown, []);
        units.push(listDiffering(old, now));
      }
    }
  } finally {
    await session.close();
  }
  expectSame("All can be undone", notices.slice(1), []);
  if (!hasNewMode) await checkUndo(dice, { run: toolbox.trace.run, folder, before, units });
  fs.rmSync(folder, { recursive: true });
}
