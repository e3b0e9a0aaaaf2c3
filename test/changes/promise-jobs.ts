// Random vaults, drafts and outside edits for promise.test.ts. Like its oracle, they use no code of src/.

import { mkdirSync, readdirSync, readFileSync, readlinkSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { writeFiles } from "../support/files.js";

const NOTES = ["a.md", "b.md", "sub/c.md", "sub/d.md", "Café.md"];
const NAMES = [...NOTES, "e.md", "new/a.md", "new/e.md"];
const LINES = [
  ...["", "", "Same again.", "Same again.", "- [ ] water", "- [ ] water", "## Plan", "## Plan", "  indented #red"],
  ...[
    "See [[a]] and [[b]].",
    "See [[c]], [[e]].",
    "See [[a#Plan]].",
    "[c](sub/c.md) and [up](../a.md)",
    "![[pic.png]]",
  ],
  ...["Flour: 100 g", "Rent: 100 EUR", "Crème brûlée & <thé>", "a [-b-] {+c+}", "???"],
];
const FRONT_MATTER = [
  [],
  [],
  ["---", "tags: [red]", "---"],
  ["---", "status: open # for now", "tags:", "  - red", "---"],
];
const LINK = "link to ";

export const ENCODINGS = {
  "UTF-8": (text) => Buffer.from(text),
  BOM: (text) => Buffer.from(`\ufeff${text}`),
  "UTF-16LE": (text) => Buffer.from(`\ufeff${text}`, "utf16le"),
  "UTF-16BE": (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
  "Windows-1252": (text) => Buffer.from(text, "latin1"),
};

/** `bytes` is a string of Latin-1, as in a snapshot. */
export function findEncoding(bytes) {
  const marks = { "\xff\xfe": "UTF-16LE", "\xfe\xff": "UTF-16BE", "\xef\xbb": "BOM" };
  return marks[bytes.slice(0, 2)] ?? (/[\xe0-\xff](?![\x80-\xbf])/.test(bytes) ? "Windows-1252" : "UTF-8");
}

/** The lines, each with its ending. A symbolic link has one: the path that it holds. */
export function readLines(bytes = "") {
  const label = findEncoding(bytes).replace("BOM", "UTF-8");
  const text = new TextDecoder(label).decode(Buffer.from(bytes.replace(LINK, ""), "latin1"));
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

export const isLive = (path) => !path.startsWith(".trash/");

/** The bytes of every file, by its path. */
export function snapshot(root, folder = "") {
  const entries = readdirSync(join(root, folder), { withFileTypes: true }).flatMap((entry) => {
    const path = folder + entry.name;
    if (entry.isDirectory()) return Object.entries(snapshot(root, `${path}/`));
    const file = join(root, path);
    return [[path, entry.isSymbolicLink() ? LINK + readlinkSync(file, "latin1") : readFileSync(file, "latin1")]];
  });
  return Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1)));
}

const at = (list, index) => list[index % list.length];
const dice = fc.noBias(fc.nat(9999));
const oneOf = (values) => fc.noBias(fc.constantFrom(...values));
const listOf = (item, minLength, maxLength) => fc.array(item, { minLength, maxLength, size: "max" });

const note = fc.record({
  front: oneOf(FRONT_MATTER),
  // Null stands for a sentence that no other line repeats.
  lines: listOf(fc.option(oneOf(LINES), { freq: 3 }), 0, 9),
  encoding: oneOf(["UTF-8", ...Object.keys(ENCODINGS)]),
  ending: oneOf(["\n", "\n", "\r\n"]),
  isOpen: oneOf([false, false, true]),
});

export function makeVault(root, { notes, hasLink }) {
  const files = notes.map(({ front, lines, encoding, ending, isOpen }, index) => {
    const body = lines.map((line, row) => line ?? `Only n${index}r${row} says thé${index}${row}.`);
    const text = [...front, ...body].map((line) => line + ending).join("");
    return [NOTES[index], ENCODINGS[encoding](isOpen ? text.slice(0, -ending.length) : text)];
  });
  writeFiles(root, { ...Object.fromEntries(files), "pic.png": Buffer.from("\x89PNG\r\n\0\xff", "latin1") });
  if (hasLink && process.platform !== "win32") symlinkSync("a.md", join(root, "alias.md"));
}

const call = (tool, args) => ({ tool, args });
const move = (name, to) => call("move_note", { name, to });
const add = (name, body) =>
  call("add_note", { title: name.replace(/.*\/|\.md$/g, ""), folder: dirname(name).replace(".", ""), body });
const edit = (name, find, replace) => call("edit_note", { name, find, replace });
const rename = (kind, from, to, name = undefined) => call("rename_in_notes", { kind, from, to, ...(name && { name }) });
const PROPERTIES = [{ status: "done" }, { tags: ["blue"] }, { tags: null }];

/** What a model does in one go. `mark` is a word that nothing else holds. */
const DEEDS = {
  add: ({ free, mark }) => [add(free, `New ${mark}, see [[a]].\n\nSame again.`)],
  append: ({ name, mark, pick }) => [call("append_note", { name, text: pick([mark, `\n${mark} é`, "Same again."]) })],
  underHeading: ({ holding, mark }) => [call("append_note", { name: holding("## Plan"), text: mark, section: "Plan" })],
  throughLink: ({ mark }) => [call("append_note", { name: "alias.md", text: mark })],
  reword: ({ name, line, mark, pick }) => [
    edit(name, line, pick([`${line} ${mark}`, mark, `${mark}\n${line}`, line.replace(" ", "\n"), `${line}\n\n`])),
  ],
  cut: ({ name, line, pick }) => [edit(name, pick([line, `${line}\n`, `\n${line}`]), "")],
  carry: ({ name, other, free, line, pick }) => [
    pick([add(free, line), call("append_note", { name: other, text: line })]),
    edit(name, line, pick(["", "Gone elsewhere."])),
  ],
  section: ({ holding, other, free, pick }) => [
    call("move_section", { name: holding("## Plan"), section: "Plan", to: pick([other, free]) }),
  ],
  merge: ({ name, other }) => [call("move_section", { name, to: other })],
  rewrite: ({ name, holding, mark, pick }) => [
    call("edit_note", {
      ...pick([{ name }, { name: holding("## Plan"), section: "Plan" }]),
      text: `${mark}\nSame again.`,
    }),
  ],
  property: ({ name, pick }) => [call("edit_note", { name, properties: pick(PROPERTIES) })],
  eachProperty: ({ names }) => names.map((name) => call("edit_note", { name, properties: { status: "done" } })),
  eachPrice: ({ names }) => names.map((name) => edit(name, "100", "500")),
  bulk: ({ names, pick }) => [
    call(
      "edit_notes",
      pick([
        { names, properties: pick(PROPERTIES) },
        { query: "100", find: "100", replace: "500" },
      ]),
    ),
  ],
  tick: ({ holding }) => [call("set_task", { name: holding("- [ ] water"), text: "water", done: true })],
  move: ({ name, free }) => [move(name, free)],
  swap: ({ name, other, free }) => [move(name, free), move(other, name), move(free, other)],
  moveAndReuse: ({ name, other, free, mark, pick }) => [move(name, free), pick([add(name, mark), move(other, name)])],
  tag: () => [rename("tag", "red", "green")],
  key: () => [rename("property", "status", "state")],
  heading: ({ holding }) => [rename("heading", "Plan", "Aim", holding("## Plan"))],
  headingAndBack: ({ holding }) => [
    rename("heading", "Plan", "Aim", holding("## Plan")),
    edit(holding("## Plan"), "## Aim", "## Plan"),
  ],
  folder: ({ pick }) => [rename("folder", "sub", pick(["new", "sub/deep"]))],
  attachment: () => [rename("attachment", "pic.png", "art/photo.png")],
  delete: ({ name }) => [call("delete_note", { name })],
  deleteAndReuse: ({ name, mark }) => [call("delete_note", { name }), add(name, mark)],
  deleteAndRestore: ({ name }) => [call("delete_note", { name }), call("restore_note", { name })],
  restore: () => [call("restore_note", { name: "old.md" })],
};

/** The calls, aimed at the notes as the calls before them would leave them, so that most succeed. */
export function makeCalls(deeds, files) {
  const notes = new Map(NOTES.map((name) => [name, readLines(files[name]).map((line) => line.trim())]));
  return deeds.flatMap(([deed, a, b, c], index) => {
    const names = [...notes.keys()];
    if (names.length < 2) return [];
    const name = at(names, a);
    const once = notes.get(name).filter((line, _, all) => line && all.indexOf(line) === all.lastIndexOf(line));
    const calls = DEEDS[deed]({
      names,
      name,
      other: at(names.toSpliced(names.indexOf(name), 1), b),
      free: at([...NAMES.filter((one) => !notes.has(one)), `spare${index}.md`], c),
      line: at(once, b) ?? "Same again.",
      mark: `drafted${index}x`,
      pick: (values) => at(values, c),
      holding: (line) => names.find((one) => notes.get(one).includes(line)) ?? name,
    });
    for (const { tool, args } of calls) {
      if (tool === "add_note") notes.set(`${args.folder && `${args.folder}/`}${args.title}.md`, args.body.split("\n"));
      if (tool === "move_note") notes.set(args.to, notes.get(args.name));
      if (tool === "move_section" && !notes.has(args.to)) notes.set(args.to, ["## Plan"]);
      if (tool === "restore_note") notes.set(args.name, []);
      if (tool === "move_note" || tool === "delete_note") notes.delete(args.name);
    }
    return calls;
  });
}

const LINE_EDITS = {
  edit: (lines, row, mark) => lines.toSpliced(row, 1, (lines[row] ?? "").replace(/(?=\r?\n|$)/, ` ${mark}`)),
  overtype: (lines, row, mark, ending) => lines.toSpliced(row, 1, mark + ending),
  insert: (lines, row, mark, ending) => lines.toSpliced(row, 0, mark + ending),
  append: (lines, _row, mark, ending) => [...lines, /[^\n]$/.test(lines.at(-1) ?? "") ? ending : "", mark, ending],
  link: (lines, row, mark, ending) => lines.toSpliced(row, 0, `${mark} [[a]] [[b]] [[c]] [[e]] #red${ending}`),
  delete: (lines, row) => lines.toSpliced(row, 1),
};

/** Does what the user's editor would. `likely` names the notes to prefer. Gives the paths that it has touched. */
export function editOutside(root, [kind, a, b], mark, likely) {
  const files = snapshot(root);
  const all = Object.keys(files).filter(
    (path) => isLive(path) && path.endsWith(".md") && !files[path].startsWith(LINK),
  );
  const name = at(
    [
      ...all,
      ...Array(3)
        .fill(all.filter((path) => likely.includes(path)))
        .flat(),
    ],
    a,
  );
  const free = at([...[...NAMES, ...likely].filter((path) => !(path in files)), `${mark}.md`], b);
  if (kind === "add" || !name) {
    writeFiles(root, { [free]: `${mark} [[a]]\n` });
    return [free];
  }
  if (kind === "rename") {
    mkdirSync(dirname(join(root, free)), { recursive: true });
    renameSync(join(root, name), join(root, free));
    return [name, free];
  }
  if (kind === "remove") rmSync(join(root, name));
  else {
    const lines = readLines(files[name]);
    const edited = LINE_EDITS[kind](lines, b % (lines.length || 1), mark, lines[0]?.endsWith("\r\n") ? "\r\n" : "\n");
    writeFiles(root, { [name]: ENCODINGS[findEncoding(files[name])](edited.join("")) });
  }
  return [name];
}

export const OUTSIDE_EDITS = [...Object.keys(LINE_EDITS), "add", "remove", "rename"];
const outside = (freq) =>
  fc.noBias(fc.option(listOf(fc.tuple(oneOf(OUTSIDE_EDITS), dice, dice), 1, 3), { freq, nil: [] }));
const seldom = fc.tuple(dice, outside(9)).map(([roll, edits]) => (roll % 3 === 2 ? edits : []));
const answers = listOf(oneOf([...Array(5).fill("accept"), "reject", "skip", "skip"]), 5, 5);

/** For each item in turn: what the user corrects in it, and two dice for the file and the edit. */
const corrections = listOf(
  fc.tuple(oneOf([...Array(4).fill("nothing"), "file", "edit", "edit", "text"]), dice, dice),
  5,
  5,
);

export const jobs = fc.record({
  vault: fc.record({ notes: listOf(note, NOTES.length, NOTES.length), hasLink: oneOf([false, false, true]) }),
  deeds: listOf(fc.tuple(oneOf([...Object.keys(DEEDS), "carry", "carry", "reword", "move"]), dice, dice, dice), 1, 7),
  ask: oneOf(["draft", "later"]),
  perTurn: oneOf([1, 3, 99]),
  reviews: listOf(fc.record({ before: seldom, during: seldom, answers, isOneByOne: fc.boolean(), corrections }), 2, 3),
  beforeUndo: outside(3),
  undoesRedo: fc.boolean(),
});
