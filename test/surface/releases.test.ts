// Each scene is what a release really left on disk. record-release.ts has the calls that made it.
import { readdirSync, renameSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { dialog } from "../support/dialog.js";
import { filesIn, scriptOf, writeFiles } from "../support/files.js";
import { holdfast } from "../support/holdfast.js";
import { LOG, NOTES, openScene, utf16 } from "./releases.js";

/** The notes at the start, with these changes. An undefined file is gone. */
const notesWith = (...changes) =>
  Object.fromEntries(Object.entries(Object.assign({ ...NOTES }, ...changes)).filter(([, text]) => text !== undefined));

const ADDED = { "Lisbon.md": "12 to 15 May." };
const TOLD = { "Plan.md": "# Plan\n\nShip in May.\nTell the team.\n" };
const WIDE = { "Wide.md": utf16("Grüße aus Zürich\r\n") };
const TEA = { "Windows.md": "Milk\r\nEggs\r\nTea\r\n" };
const DELETED = { "Old.md": undefined, ".trash/Old.md": NOTES["Old.md"] };
const MOVED = {
  "Garden.md": undefined,
  "Projects/Beds.md": NOTES["Garden.md"],
  "Index.md": "See [[Beds]].\n",
  "Year.md": "In spring: [the garden](Projects/Beds.md).\n",
};
const RAINED = LOG.replace("Day 60: nothing new.", "Day 60: rain.");

const review = ({ env }, args = [], answer = undefined) => dialog(["review", ...args], answer, { env });

async function undo({ env }, run, ...flags) {
  const { code, stdout } = await holdfast(["undo", run, "--yes", "--json", ...flags], { env });
  return { code, run: JSON.parse(stdout).undo };
}

async function listHeld({ env }, ...args) {
  const { held } = JSON.parse((await holdfast(["review", "--json", ...args], { env })).stdout);
  return held.map(({ tool }) => tool);
}

const suite = describe.skipIf(process.platform === "win32");

suite.each(["6272098", "1c81ecc"])("of the release %s", (release) => {
  test("held calls are applied once by a review, and can then be undone", async () => {
    const scene = openScene(release, "later");
    expect((await review(scene)).code).toBe(0);
    expect([scene.read(), scene.sent()]).toEqual([notesWith(ADDED, TOLD, WIDE, MOVED, DELETED), "Hello.\n"]);
    expect(await listHeld(scene)).toEqual([]);
    await undo(scene, scene.runs["Hold."]);
    expect(scene.read()).toEqual(NOTES);
  });

  test("held calls that are rejected change nothing, and are gone", async () => {
    const scene = openScene(release, "later");
    expect((await review(scene, [], () => "n")).code).toBe(3);
    expect([scene.read(), scene.sent(), await listHeld(scene)]).toEqual([NOTES, "", []]);
  });

  test("a call to another server that a dead reviewer had claimed is reported as unknown, and not made again", async () => {
    const scene = openScene(release, "claimed");
    const [before, run] = [scene.read(), scene.runs["Send."]];
    expect((await review(scene, [run])).screen).toMatch(/unknown/);
    expect([scene.read(), scene.sent()]).toEqual([notesWith(before, DELETED), "Hello.\n"]);
    expect(await listHeld(scene, run)).toEqual([]);
  });

  test("a change that a dead reviewer had made is not made again, and can be undone", async () => {
    const scene = openScene(release, "claimed");
    const run = scene.runs["Made."];
    expect((await review(scene, [run])).questions).toEqual([]);
    expect(scene.read()).toEqual(notesWith({ "Index.md": "See [[Garden]].\nAnd more.\n" }));
    expect(await listHeld(scene, run)).toEqual([]);
    await undo(scene, run);
    expect(scene.read()).toEqual(NOTES);
  });

  const RENAMED = release !== "6272098" && {
    "cover.png": undefined,
    "Books/Emma.md": undefined,
    "Books/Ulysses.md": undefined,
    "Art/emma.png": NOTES["cover.png"],
    "Library/Emma.md": NOTES["Books/Emma.md"].replace("cover.png", "emma.png"),
    "Library/Ulysses.md": NOTES["Books/Ulysses.md"],
  };
  const LOGGED = { "Log.md": RAINED.replace("Day 7: nothing new.\n", "") };
  const CHANGED = { ...ADDED, ...LOGGED, ...MOVED, ...DELETED, ...WIDE, ...TEA, ...RENAMED };
  const REVIEWED = { ...TOLD, "Rome.md": "In June." };

  test("a run's changes are undone byte for byte, with the folders that it made, and can be redone", async () => {
    const scene = openScene(release, "history");
    expect(scene.read()).toEqual(notesWith(CHANGED, REVIEWED));
    const { code, run } = await undo(scene, scene.runs["Change."]);
    expect([code, scene.read()]).toEqual([0, notesWith(REVIEWED)]);
    expect(readdirSync(scene.notes).filter((name) => !/\.(md|png)$/.test(name))).toEqual(["Books"]);
    expect([(await undo(scene, run)).code, scene.read()]).toEqual([0, notesWith(CHANGED, REVIEWED)]);
  });

  test("what a review applied is undone, one step or all", async () => {
    const scene = openScene(release, "history");
    await undo(scene, scene.runs["Review."], "--step", "3");
    expect(scene.read()).toEqual(notesWith(CHANGED, TOLD));
    await undo(scene, scene.runs["Review."]);
    expect(scene.read()).toEqual(notesWith(CHANGED));
  });

  test("an undo can be reversed, and what it took back can then be undone again", async () => {
    const scene = openScene(release, "history");
    expect((await undo(scene, scene.runs.undo)).code).toBe(0);
    expect(scene.read()).toEqual(notesWith(CHANGED, REVIEWED, { "Boat.md": "Buy one." }));
    await undo(scene, scene.runs["Regret."]);
    expect(scene.read()).toEqual(notesWith(CHANGED, REVIEWED));
  });

  test("the runs that changed notes are listed, and a deleted note can be restored from the trash", async () => {
    const { notes, env, runs, read } = openScene(release, "history");
    const { stdout } = await holdfast(["undo", "--list"], { env });
    for (const run of [runs["Change."], runs["Review."]]) expect(stdout).toContain(run);
    const model = scriptOf({ tool: "restore_note", args: { name: "Old.md" } }, { answer: "Done." });
    await holdfast(["run", "Restore.", "--notes", notes, "--model", model, "--allow", "restore_note"], { env });
    expect(read()).toEqual(notesWith(CHANGED, REVIEWED, { "Old.md": NOTES["Old.md"], ".trash/Old.md": undefined }));
  });

  test("a move that was killed midway is taken back, and leaves nothing behind", async () => {
    const { env, read } = openScene(release, "killed-midway");
    const { stdout, stderr } = await holdfast(["undo", "--list"], { env });
    expect(read()).toEqual(NOTES);
    expect(stdout + stderr).toMatch(/interrupted/);
  });

  test("a move that was killed midway is finished if the user has since edited the moved note", async () => {
    const { notes, env, read } = openScene(release, "killed-midway");
    const edited = { "Projects/Beds.md": "# Garden\n\nBeans and peas.\nAnd leeks.\n" };
    writeFiles(notes, edited);
    await holdfast(["undo", "--list"], { env });
    expect(read()).toEqual(notesWith(MOVED, edited));
  });

  test("a move that was killed after its last file is kept, and can be undone", async () => {
    const scene = openScene(release, "killed-late");
    await holdfast(["undo", "--list"], scene);
    expect(scene.read()).toEqual(notesWith(MOVED));
    expect([(await undo(scene, "move")).code, scene.read()]).toEqual([0, NOTES]);
  });
});

suite("of the release 1c81ecc, which has drafts", () => {
  const drafted = ({ day }) => ({
    "Lisbon.md": "12 to 15 May.\nBook a room.\n",
    "Plan.md": "# Plan\n\nShip in May.\nTell the team.\nOrder a cake.\n",
    [`${day}.md`]: "Planned.\n",
    "Log.md": RAINED,
    "Books/Emma.md": NOTES["Books/Emma.md"].replace("open", "read"),
    "Books/Ulysses.md": NOTES["Books/Ulysses.md"].replace("open", "read"),
    ...MOVED,
    ...TEA,
    ...DELETED,
  });

  test("an open draft is shown and applied once, and can be undone and redone", async () => {
    const scene = openScene("1c81ecc", "draft");
    const { code, screen } = await review(scene);
    for (const word of ["Book a room.", "Order a cake.", "rain", "Projects/Beds.md", "Ulysses.md", "Hello.", "Old.md"])
      expect(screen).toContain(word);
    expect([code, scene.read(), scene.sent()]).toEqual([0, notesWith(drafted(scene)), "Hello.\n"]);
    expect(await listHeld(scene)).toEqual([]);
    const { run } = await undo(scene, scene.runs["Draft."]);
    expect(scene.read()).toEqual(NOTES);
    await undo(scene, run);
    expect([scene.read(), scene.sent()]).toEqual([notesWith(drafted(scene)), "Hello.\n"]);
  });

  test("an open draft's first yes covers neither its delete nor its call to another server", async () => {
    const scene = openScene("1c81ecc", "draft");
    expect((await review(scene, [], (_shown, index) => (index === 0 ? "y" : "s"))).code).toBe(3);
    expect(scene.read()).toMatchObject({ "Old.md": NOTES["Old.md"], "Log.md": RAINED });
    expect([scene.sent(), await listHeld(scene)]).toEqual(["", ["post", "delete_note"]]);
  });

  test("an open draft is merged with what the user has written since", async () => {
    const scene = openScene("1c81ecc", "draft");
    writeFiles(scene.notes, { "Log.md": `Diary\n${LOG}`, "Plan.md": "# Plan\n\nShip in May.\nMine.\n" });
    expect((await review(scene)).code).toBe(0);
    const merged = {
      "Log.md": `Diary\n${RAINED}`,
      "Plan.md": "# Plan\n\nShip in May.\nMine.\nTell the team.\nOrder a cake.\n",
    };
    expect(scene.read()).toEqual(notesWith(drafted(scene), merged));
  });

  test("a resumed run reads its open draft", async () => {
    const { env, runs, read } = openScene("1c81ecc", "draft");
    const model = scriptOf({ tool: "read_note", args: { name: "Lisbon.md" } }, { answer: "Done." });
    const flags = ["--resume", runs["Draft."], "--model", model, "--ask", "draft", "--json"];
    const { stdout } = await holdfast(["run", "And?", ...flags], { env });
    expect(stdout).toContain("12 to 15 May.\\nBook a room.");
    expect(read()).toEqual(NOTES);
  });

  test("a change that a dead reviewer had claimed and not made is offered again", async () => {
    const scene = openScene("1c81ecc", "claimed");
    const before = scene.read();
    const { code, screen } = await review(scene, [scene.runs["Unmade."]]);
    expect(screen).toContain("Tell the team.");
    expect([code, scene.read()]).toEqual([0, notesWith(before, TOLD, DELETED)]);
  });

  test("a review that was killed midway is taken back, and its draft is then applied once", async () => {
    const scene = openScene("1c81ecc", "killed-review");
    await holdfast(["undo", "--list"], scene);
    expect(scene.read()).toEqual(NOTES);
    expect([(await review(scene)).code, scene.read()]).toEqual([0, notesWith(TOLD, MOVED)]);
  });

  test("a killed move is taken back also after its vault was renamed", async () => {
    const { notes, env } = openScene("1c81ecc", "killed-midway");
    renameSync(notes, `${notes}-new`);
    const model = scriptOf({ tool: "list_notes" }, { answer: "Done." });
    await holdfast(["run", "List.", "--notes", `${notes}-new`, "--model", model], { env });
    expect(filesIn(`${notes}-new`, "latin1")).toEqual(NOTES);
  });
});
