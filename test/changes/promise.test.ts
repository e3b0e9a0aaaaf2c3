// The oracle knows only the bytes on the disk and the text of the review. RUNS and SEED vary the cases,
// and SHRINK=1 seeks the smallest one that fails.

import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { inspect } from "node:util";
import fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { applyUndo, planUndo } from "../../src/changes/undo.js";
import { sectionLines } from "../../src/cli/review/view.js";
import { editLines } from "../../src/cli/terminal/diff.js";
import { resolveSetup } from "../../src/config/setup.js";
import { renderReviewPage } from "../../src/pages/review.js";
import { listSections } from "../../src/review/sections.js";
import { openSession } from "../../src/session.js";
import { asDeletedByUs, folderWith, writeFiles } from "../support/files.js";
import { reviewed } from "../support/review.js";
import {
  ENCODINGS,
  editOutside,
  findEncoding,
  isLive,
  jobs,
  makeCalls,
  makeVault,
  OUTSIDE_EDITS,
  readLines,
  snapshot,
} from "./promise-jobs.js";
import { readPage, readTerminal } from "./promise-screens.js";

const DEFAULT_RUNS = 120;
const numRuns = Number(process.env.RUNS ?? DEFAULT_RUNS);
const WIDE = { columns: 10_000, paint: new Proxy({}, { get: () => String }) };

const WHOLE = { ...WIDE, whole: true };

const counts = {};
const reach = (...cases) => {
  for (const name of cases) counts[name] = (counts[name] ?? 0) + 1;
};

const namesOf = ({ from, to }) => [...new Set([from, to])].filter(Boolean);
const pathsOf = (files) => files.map(({ verb, from, to }) => `${verb} ${from} ${to}`).sort();
const live = (files) => Object.fromEntries(Object.entries(files).filter(([path]) => isLive(path)));
const trash = (files) => Object.entries(files).flatMap(([path, bytes]) => (isLive(path) ? [] : [bytes]));
const linesIn = (files) => Object.values(files).flatMap((bytes) => readLines(bytes).map((line) => line.trimEnd()));
const wordsOf = (text) => ` ${text} `.replace(/[^\p{L}\p{N}]+/gu, " ");
const wordsIn = (files, pattern) => linesIn(files).join("\n").match(pattern) ?? [];

/** Whether taking out just these lines and putting in just those, each in its order, can turn one text into the other. */
function turnsInto(old, now, { removed, added }) {
  const tried = new Set();
  // A last line gains or loses its ending with the lines after it.
  const stays = (a, b) =>
    a === b || [a, b].some((line, _, both) => both.includes(line.replace(/\r?\n$/, "")) && /\n/.test(line));
  const from = (i, j, r, a) => {
    if (tried.has(`${i} ${j} ${r}`)) return false;
    tried.add(`${i} ${j} ${r}`);
    if (i === old.length && j === now.length) return r === removed.length && a === added.length;
    return (
      (i < old.length && old[i].trimEnd() === removed[r]?.trimEnd() && from(i + 1, j, r + 1, a)) ||
      (j < now.length && now[j].trimEnd() === added[a]?.trimEnd() && from(i, j + 1, r, a + 1)) ||
      (i < old.length && j < now.length && stays(old[i], now[j]) && from(i + 1, j + 1, r, a))
    );
  };
  return from(0, 0, 0, 0);
}

/** The folder has changed by what was shown of the accepted items: by all of that, and by nothing else. */
function expectAsShown(before, after, shown, where) {
  const [rest, wanted, trashed] = [live(before), {}, trash(before)];
  for (const { from } of shown) delete rest[from];
  for (const file of shown) {
    const { verb, from, to, removed, added } = file;
    const [old, now] = [before[from], after[to]];
    const what = `${where} says ${JSON.stringify(file)}`;
    if (from) expect(old, what).toBeDefined();
    if (to) expect([to in rest, typeof now], what).toEqual([false, "string"]);
    if (to) wanted[to] = now;
    if (verb === "delete") trashed.push(old);
    if (verb === "restore")
      trashed.splice(
        trashed.findIndex((bytes) => readLines(bytes)[0] === "Binned.\n"),
        1,
      );
    if (file.written !== undefined) expect(now, what).toBe(file.written);
    else if (from && to && removed.length + added.length === 0) expect(now, what).toBe(old);
    else expect(turnsInto(readLines(old), readLines(now), file), what).toBe(true);
  }
  expect(live(after), `a file that ${where} does not name stays as it is`).toEqual({ ...rest, ...wanted });
  expect(trash(after).sort(), "the trash holds each deleted note as it was").toEqual(trashed.sort());
}

/** One vault, and what its user knows of it. */
class Story {
  log = [];
  /** Each file that a review has changed: where it is, every name that it has had, and what it was at first. */
  changed = [];
  /** The paths that the user has touched since the first change, and the lines that they have ever taken out. */
  touched = new Set();
  removedByUser = new Set();
  /** The folder before the first change, and after the last. */
  first;
  last;
  #marks = 0;

  constructor(root) {
    this.root = root;
  }

  look(label) {
    const files = snapshot(this.root);
    this.log.push(
      label,
      Object.fromEntries(
        Object.entries(files).map(([path, bytes]) => [path, `${findEncoding(bytes)}: ${readLines(bytes).join("")}`]),
      ),
    );
    return files;
  }

  edit(edits, when, likely) {
    for (const edit of edits) {
      const before = snapshot(this.root);
      const paths = editOutside(this.root, edit, `typed${this.#marks++}x`, likely);
      const left = linesIn({ file: snapshot(this.root)[paths.at(-1)] });
      for (const line of linesIn({ file: before[paths[0]] })) if (!left.includes(line)) this.removedByUser.add(line);
      if (this.first) for (const path of paths) this.touched.add(path);
      this.log.push(`The user: ${edit[0]} ${paths.join(" to ")}`);
      reach(`outside: ${edit[0]}`, `an edit ${when}`);
    }
  }

  record(before, after, shown) {
    if (shown.length === 0) return;
    this.first ??= before;
    this.last = after;
    const files = shown.map(({ from }) => {
      const known = from && this.changed.find(({ path }) => path === from);
      return known || { names: [], origin: from, bytes: before[from] };
    });
    for (const [index, file] of files.entries()) {
      if (!this.changed.includes(file)) this.changed.push(file);
      file.path = shown[index].to;
      file.names.push(...namesOf(shown[index]));
    }
  }
}

/** One correction of the item, and what must then happen, from its files as they were shown and nothing else. */
function chooseCorrection(item, shown, [how, a, b], before) {
  const { changes, conflict, leftOut } = item;
  const fits = ({ hunks, kind, proposed }) =>
    how === "text"
      ? proposed
      : !conflict && (how === "file" ? changes.length > 1 : kind === "edit" && hunks.length > 1);
  const candidates = how === "nothing" || leftOut ? [] : changes.filter(fits);
  const view = candidates[a % candidates.length];
  if (!view) return undefined;
  const { name, kind } = view;
  const file = shown.find(({ from, to }) => (kind === "delete" ? !to && from === name : to === name));
  const others = shown.filter((other) => other !== file);
  const result = (correction, files) => ({ corrections: new Map([[changes.indexOf(view), correction]]), files });
  const isMove = ({ from, to }) => from && to && from !== to;
  const follow = ({ shape }) => shape === "relinked" && isMove(file) && !others.some(isMove);
  if (how === "file")
    return result(
      { leave: "all" },
      others.filter((other) => !follow(other)),
    );
  if (how === "edit") {
    const left = b % view.hunks.length;
    const taken = view.listEdits().flatMap((edit, index) => (index === left ? [] : editLines([edit], WHOLE)));
    return result({ leave: [left] }, [...others, ...readTerminal([`  edit ${name}`, ...taken])]);
  }
  const encoding = findEncoding(view.proposed.toString("latin1"));
  const content = Buffer.from(
    ENCODINGS[encoding](`By hand ${b}.\n${readLines(view.proposed.toString("latin1")).join("")}`),
  );
  const written = content.toString("latin1");
  if (!conflict) return result({ content }, [...others, { ...file, written }]);
  const from = name in before ? name : undefined;
  return result({ content }, [{ verb: from ? "edit" : "new", shape: "edited in", from, to: name, written }]);
}

/** What the terminal and the page say of each item, by its digest. A section takes one answer, or each item does. */
function readReview(review, { answers, isOneByOne, corrections: wishes }, round, before) {
  const page = readPage(renderReviewPage(review, "1"));
  const draw = (section, whole) => sectionLines(section, review.blockers, { ...WIDE, whole });
  let asked = round;
  const read = listSections(review).flatMap((section) => {
    const [brief, whole] = [false, true].map((isWhole) => readTerminal(draw(section, isWhole)));
    expect(pathsOf(brief), "the first view names all that the full view does").toEqual(pathsOf(whole));
    asked++;
    return section.items.map((item) => {
      const lines = draw({ ...section, items: [item] }, true);
      const own = readTerminal(lines);
      const together = whole.filter((file) => pathsOf(own).includes(pathsOf([file])[0]));
      const answer = answers[(isOneByOne ? asked++ : asked) % answers.length];
      const wish = wishes[(asked + item.calls[0].order) % wishes.length];
      const corrected = answer === "accept" && section.kind !== "by_rule" && chooseCorrection(item, own, wish, before);
      const choice = section.kind === "conflict" && answer === "accept" && !corrected ? "skip" : answer;
      const { own: card, outer } = page.get(item.digest);
      const views = { "the terminal": together, "one by one": own, "the page": outer, "its own card": card };
      if (!corrected) return [item.digest, { calls: item.calls, choice, views, lines }];
      // The terminal shows the corrected item before its question, and the page does not.
      const { corrections, files } = corrected;
      const now = review.correct(new Map([[item.digest, corrections]])).find(({ digest }) => digest === item.digest);
      for (const where of Object.keys(views)) views[where] = files;
      if (!now.conflict) views["one by one"] = readTerminal(draw({ ...section, items: [now] }, true));
      reach(`corrected: ${item.conflict ? "a conflict" : wish[0]}`);
      return [item.digest, { calls: item.calls, choice, views, lines: [...lines, inspect(corrections)], corrections }];
    });
  });
  return new Map(read);
}

async function checkReview(story, run, plan, likely) {
  story.edit(plan.before, "before a review", likely);
  let before = story.look("Before a review:");
  /** By call: the last that the user saw of its item, and their answer. */
  const latest = new Map();
  const rounds = new Map();
  await reviewed(run, (item, review) => {
    if (!rounds.has(review)) {
      expect(snapshot(story.root), "nothing changes while the user is asked").toEqual(before);
      rounds.set(review, readReview(review, plan, rounds.size, before));
      if (rounds.size === 1 && plan.during.length > 0) {
        story.edit(plan.during, "while asked", likely);
        before = story.look("While asked:");
      }
    }
    const seen = rounds.get(review).get(item.digest);
    for (const { id } of item.calls) latest.set(id, seen);
    story.log.push(`Round ${rounds.size}, ${seen.choice}:\n${seen.lines.join("\n")}`);
    reach(seen.choice, ...(seen.lines.join().match(/Conflict|changed since you saw|cancel each other/) ?? []));
    return { choice: seen.choice, corrections: seen.corrections };
  });
  const after = story.look("After it:");
  const answered = [...new Set(latest.values())];
  const accepted = answered.filter(({ choice }) => choice === "accept");
  for (const where of Object.keys(answered[0]?.views ?? { nothing: [] }))
    expectAsShown(
      before,
      after,
      accepted.flatMap(({ views }) => views[where]),
      where,
    );
  const marksOf = (items) => JSON.stringify(items.flatMap(({ calls }) => calls.map(({ question }) => question.args)));
  const known = wordsIn(before, /drafted\d+x/g);
  for (const mark of wordsIn(after, /drafted\d+x/g).filter((one) => !known.includes(one)))
    expect(marksOf(accepted), "nothing of a rejected or skipped item is written").toContain(mark);

  const shown = accepted.flatMap(({ views }) => views["the terminal"]);
  if (story.first && shown.length > 0) reach("changes by two reviews");
  if (accepted.length > 0 && accepted.length < answered.length) reach("a partial answer");
  story.record(before, after, shown);
  reach(...accepted.flatMap(({ calls }) => calls.map(({ question }) => question.tool)));
  for (const { shape, from, to } of shown) {
    reach(`shown: ${shape}`);
    if (from !== to && shown.some((other) => other.from === to && to))
      reach(shown.some((other) => other.from === to && other.to === from) ? "names swapped" : "a name reused");
    if (to?.endsWith(".png")) reach("an attachment");
    if (from !== to) continue;
    const text = readLines(before[from]).join("");
    reach(findEncoding(before[from]), text.includes("\r\n") ? "CRLF" : "LF");
    if (/[^\n]$/.test(text)) reach("no last line break");
    if ("alias.md" in before && from === "a.md") reach("the target of a symbolic link");
  }
}

/** Whether a file that the user has not touched has to stay for the reason that is given. */
function isTrueReason(reason, file, { before, after, left }) {
  const [, source] = /^it holds the only copy of text that cannot be put back in (.*)$/.exec(reason) ?? [];
  const [, moved] = /^its links may follow the move to (.*), which stays$/.exec(reason) ?? [];
  if (source) return left.has(source) && file.names.some((name) => name in after);
  if (moved)
    return (
      left.has(moved) &&
      file.names.some((name) => /\[\[|\]\(|^link to/.test(readLines(before[name]).join("")) || name === "alias.md")
    );
  const [, partner] = /^it traded names with (.*), which stays$/.exec(reason) ?? [];
  if (partner) return left.has(partner);
  const [, taken] = /^another file is now named (.*)$/.exec(reason) ?? [];
  return file.names.includes(taken) && taken in after;
}

async function checkUndo(story, run, { beforeUndo, undoesRedo }) {
  const { changed, first, touched, removedByUser } = story;
  const undo = async (target, id) => (await applyUndo(planUndo(target), `${id}-${run}`)).leftAlone;
  const names = changed.flatMap((file) => file.names);
  story.edit(beforeUndo, "before the undo", names);
  const before = story.look("Before the undo:");
  const leftAlone = await undo(run, "undo");
  const after = story.look("After the undo:");
  story.log.push(leftAlone);
  if (touched.size === 0) {
    expect([leftAlone, after], "an undo restores all").toEqual([[], first]);
    expect([await undo(`undo-${run}`, "redo"), snapshot(story.root)], "a redo restores all").toEqual([[], before]);
    const again = await undo(undoesRedo ? `redo-${run}` : run, "again");
    expect([again, snapshot(story.root)], "a second undo restores all").toEqual([[], first]);
    return reach("undo, redo and undo");
  }

  const left = new Map(
    leftAlone.map(({ name, reason }) => [name, reason.replace(/, so its links may still name .*/, "")]),
  );
  for (const path of Object.keys(live({ ...before, ...after })))
    if (!names.includes(path)) expect(after[path], `${path} was not changed by the run`).toBe(before[path]);
  for (const file of changed) {
    const reasons = file.names.flatMap((name) => left.get(name) ?? []);
    if (file.names.some((name) => touched.has(name))) {
      reach(reasons.length > 0 ? "edited since, and left" : "edited since, and merged");
      continue;
    }
    reach("not edited since");
    const isReused = (name) => changed.some((other) => other !== file && other.names.includes(name));
    const isGone = (name) => name === file.origin || !(name in after) || isReused(name);
    if (after[file.origin] === file.bytes && file.names.every(isGone) && (file.origin || reasons.length === 0))
      continue;
    const reason = reasons.find((one) => isTrueReason(one, file, { before, after, left }));
    const sharesName = reasons.length > 0 && file.names.some(isReused);
    expect(reason || sharesName, `${file.names} is restored, or named with a true reason`).toBeTruthy();
    reach(
      "not edited since, and left",
      `left: ${reason?.match(/only copy|links may follow|another file|traded/) ?? "with a file of its name"}`,
    );
  }

  const [had, has] = [linesIn(live(before)), linesIn(live(after))];
  expect(wordsIn(live(after), /typed\d+x/g), "no typed word is lost").toEqual(
    expect.arrayContaining(wordsIn(live(before), /typed\d+x/g)),
  );
  for (const line of had.filter((one) => /typed\d+x/.test(one) && !linesIn(story.last).includes(one)))
    expect(has, "a line that was typed since stays as it is").toContain(line);
  for (const [path, bytes] of Object.entries(live(first))) {
    const lost = linesIn({ bytes }).filter((line) => line && !has.includes(line) && !removedByUser.has(line));
    const isNamed =
      left.has(path) || changed.some((file) => file.names.includes(path) && file.names.some((name) => left.has(name)));
    for (const line of lost) {
      expect(isNamed, `"${line}" of ${path} is in no file, and its note is named`).toBe(true);
      expect(
        had.includes(line) && !wordsOf(linesIn(after).join("\n")).includes(wordsOf(line)),
        `the undo took the last "${line}"`,
      ).toBe(false);
    }
  }
}

async function draft(session, calls, { ask, perTurn }) {
  // In a run that is exposed, `later` holds a first addition too.
  const toolbox = session.startRun({ task: "Go.", model: "none", exposed: true }, { ask });
  for (let at = 0; at < calls.length; at += perTurn) {
    const turn = calls.slice(at, at + perTurn).map(({ tool, args }) => ({ name: tool, args }));
    await toolbox.runTurn(turn, { signal: new AbortController().signal });
    reach(ask, turn.length > 1 ? "several calls a turn" : "one call a turn");
  }
  toolbox.close();
  return toolbox.trace.run;
}

/** All cases use one folder and one session, since starting the notes' server would take most of their time. */
async function holds(session, root, job) {
  const home = folderWith();
  vi.stubEnv("HOLDFAST_HOME", home);
  makeVault(root, job.vault);
  asDeletedByUs(writeFiles(root, { ".trash/old.md": "Binned.\nSee [[a]].\n" }), ["old.md"]);
  const story = new Story(root);
  try {
    const start = story.look("At first:");
    const calls = makeCalls(job.deeds, start);
    story.log.push(calls.map((call) => JSON.stringify(call)).join("\n"));
    const run = await draft(session, calls, job);
    expect(snapshot(root), "a draft changes nothing").toEqual(start);
    const likely = calls.flatMap(({ args }) => args.name ?? []);
    for (const plan of job.reviews) await checkReview(story, run, plan, likely);
    if (story.first) await checkUndo(story, run, job);
  } catch (error) {
    const told = story.log.map((entry) =>
      typeof entry === "string" ? entry : inspect(entry, { breakLength: Infinity, compact: false }),
    );
    error.message += `\n\n${told.join("\n")}`;
    throw error;
  } finally {
    for (const path of [home, ...readdirSync(root).map((name) => join(root, name))]) rmSync(path, { recursive: true });
  }
}

const CASES = [
  ...["add_note", "append_note", "restore_note", "edit_note", "edit_notes", "set_task", "move_note"],
  ...["move_section", "rename_in_notes", "delete_note", "draft", "later", "one call a turn", "several calls a turn"],
  ...[...Object.keys(ENCODINGS), "LF", "CRLF", "no last line break", "an attachment", "names swapped", "a name reused"],
  ...(process.platform === "win32" ? [] : ["the target of a symbolic link"]),
  ...["new", "edit", "move", "delete", "restore", "relinked", "same edit", "folder"].map((shape) => `shown: ${shape}`),
  ...["accept", "reject", "skip", "a partial answer", "changes by two reviews", "Conflict", "changed since you saw"],
  ...["file", "edit", "text", "a conflict"].map((what) => `corrected: ${what}`),
  ...OUTSIDE_EDITS.map((kind) => `outside: ${kind}`),
  ...["before a review", "while asked", "before the undo"].map((when) => `an edit ${when}`),
  ...["undo, redo and undo", "edited since, and merged", "edited since, and left", "left: only copy"],
];

afterEach(() => vi.unstubAllEnvs());

test(
  "a review applies exactly what it showed of the accepted items, and an undo takes that back and loses nothing",
  async () => {
    const root = folderWith();
    const session = await openSession(resolveSetup({ notes: root }));
    const property = fc.asyncProperty(jobs, (job) => holds(session, root, job));
    await fc.assert(property, { numRuns, endOnFailure: !process.env.SHRINK }).finally(session.close);
    if (process.env.RUNS) console.log(counts);
    if (numRuns < DEFAULT_RUNS) return;
    expect(CASES.filter((name) => !counts[name])).toEqual([]);
    expect(counts["not edited since, and left"] / counts["not edited since"]).toBeLessThan(0.15);
  },
  Math.max(numRuns * 2000, 600_000),
);
