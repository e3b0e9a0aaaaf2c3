import { chmodSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { brotliDecompressSync, inflateRawSync, unzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { dialog } from "../support/dialog.js";
import { filesIn, folderWith, scriptOf, writeFiles } from "../support/files.js";
import { holdfast } from "../support/holdfast.js";
import { append, call, edit, vaultWith } from "./vault.js";

describe("an undo merges", () => {
  test("so an edit goes, and a stamp that a plugin has since changed stays", async () => {
    const note = (stamp, month) => `---\nupdated: ${stamp}\n---\n# Plan\n\nOne.\nTwo.\nThree.\n\nShip in ${month}.\n`;
    const vault = vaultWith({ "Plan.md": note("09:00", "May") });
    const run = await vault.make(edit("Plan.md", "May", "June"));
    expect(vault.read()).toEqual({ "Plan.md": note("09:00", "June") });
    writeFiles(vault.notes, { "Plan.md": note("09:05", "June") });
    const { code } = await vault.undo(run);
    expect([code, vault.read()]).toEqual([0, { "Plan.md": note("09:05", "May") }]);
  });

  test.each(["make", "draft"])(
    "and keeps the new note that holds the only copy of a sentence which it cannot put back, and says so: %s",
    async (how) => {
      const sentence = "The spare key is with Ann.";
      const vault = vaultWith({ "A.md": `# House\n\nThe boiler is new.\n${sentence}\nThe roof leaks.\n` });
      const run = await vault[how](call("add_note", { title: "B", body: sentence }), edit("A.md", sentence, "See B."));
      if (how === "draft") await vault.review();
      writeFiles(vault.notes, { "A.md": "# House\n\nThe boiler is new.\nFor keys, look at B.\nThe roof leaks.\n" });
      const before = vault.read();
      expect(before["B.md"]).toContain(sentence);
      const { code, stdout } = await vault.undo(run);
      expect([code, vault.read()]).toEqual([3, before]);
      for (const words of ["A.md", "B.md", "only"]) expect(stdout).toContain(words);
    },
  );

  test("and keeps the note that took the text of a deleted one whose name is taken", async () => {
    const line = "- call the plumber before March\n";
    const vault = vaultWith({ "Inbox.md": line });
    const run = await vault.make(
      call("add_note", { title: "Boiler", body: line }),
      call("delete_note", { name: "Inbox.md" }),
    );
    writeFiles(vault.notes, { "Inbox.md": "- something else\n" });
    const before = vault.read();
    const { code, stdout } = await vault.undo(run);
    expect([code, vault.read()]).toEqual([3, before]);
    expect(stdout).toMatch(/Boiler\.md: it holds the only copy/);
  });

  test("and says which note is gone, and how to go on", async () => {
    const vault = vaultWith({ "A.md": "One.\n", "B.md": "One.\n" });
    const run = await vault.make(append("A.md", "Two."), append("B.md", "Two."));
    renameSync(join(vault.notes, "A.md"), join(vault.notes, "C.md"));
    const { stdout } = await vault.undo();
    expect(stdout).toContain("A.md: it has been moved or removed since");
    expect(stdout).toContain(`To try the rest again: holdfast undo ${run}`);
  });

  test("and keeps the links that followed a move which stays, but no other edit of that item", async () => {
    const vault = vaultWith({ "A.md": "#red\n", "B.md": "[a](A.md)\n", "C.md": "#red\n" });
    const run = await vault.draft(
      call("rename_in_notes", { kind: "tag", from: "red", to: "green" }),
      call("move_note", { name: "A.md", to: "My café.md" }),
    );
    await vault.review();
    writeFiles(vault.notes, { "A.md": "Mine.\n" });
    const before = vault.read();
    expect([before["B.md"], before["C.md"]]).toEqual([expect.stringContaining("My%20"), "#green\n"]);
    const { code } = await vault.undo(run);
    expect([code, vault.read()]).toEqual([3, { ...before, "C.md": "#red\n" }]);
  });

  const book = (n, status) => `---\nstatus: ${status}\n---\n# Book ${n}\n\nA good one.\n`;
  const books = (status) =>
    Object.fromEntries(Array.from({ length: 50 }, (_, n) => [`Books/${n}.md`, book(n, status)]));

  test.each([
    ["and that one too if it merges", `${book(7, "read")}Mine.\n`, `${book(7, "open")}Mine.\n`, 0],
    ["and names that one if it does not merge", book(7, "lent"), book(7, "lent"), 3],
  ])("so of 50 bulk-edited notes, one edited since, it takes back 49, %s", async (_what, edited, wanted, exit) => {
    const vault = vaultWith(books("open"));
    const run = await vault.make(call("edit_notes", { folder: "Books", properties: { status: "read" } }));
    expect(vault.read()).toEqual(books("read"));
    writeFiles(vault.notes, { "Books/7.md": edited });
    const { code, stdout } = await vault.undo(run);
    expect([code, vault.read()]).toEqual([exit, { ...books("open"), "Books/7.md": wanted }]);
    if (exit) expect(stdout).toContain("Books/7.md");
  });
});

describe("a bare undo goes to the latest change that still stands", () => {
  const FILES = { "A.md": "One.\n", "B.md": "Ship in May.\n" };
  const OVERWRITTEN = { "B.md": "Ship in July.\n" };

  test("past a run that changed nothing", async () => {
    const vault = vaultWith(FILES);
    await vault.make(append("A.md", "Two."));
    await vault.make(call("read_note", { name: "A.md" }));
    expect(vault.read()["A.md"]).toBe("One.\nTwo.\n");
    expect([(await vault.undo()).code, vault.read()]).toEqual([0, FILES]);
  });

  test("past a run that cannot be undone", async () => {
    const vault = vaultWith(FILES);
    await vault.make(append("A.md", "Two."));
    await vault.make(edit("B.md", "May", "June"));
    expect(vault.read()).toEqual({ "A.md": "One.\nTwo.\n", "B.md": "Ship in June.\n" });
    writeFiles(vault.notes, OVERWRITTEN);
    await vault.undo();
    expect(vault.read()).toEqual({ ...FILES, ...OVERWRITTEN });
  });

  test("in a chat, past a turn that changed nothing and one that cannot be undone", async () => {
    const vault = vaultWith(FILES);
    const done = { answer: "Done." };
    const model = scriptOf(append("A.md", "Two."), done, edit("B.md", "May", "June"), done, done);
    const lines = ["Add.", "Edit.", "Thanks.", "/undo"];
    let beforeUndo;
    const answer = (shown) => {
      if (!/(^|\n)> $/.test(shown)) return "y";
      if (lines[0] === "/undo") {
        beforeUndo = vault.read();
        writeFiles(vault.notes, OVERWRITTEN);
      }
      return lines.shift() ?? "/exit";
    };
    await dialog(["chat", "--notes", vault.notes, "--model", model, "--ask", "now"], answer, vault);
    expect(beforeUndo).toEqual({ "A.md": "One.\nTwo.\n", "B.md": "Ship in June.\n" });
    expect(vault.read()).toEqual({ ...FILES, ...OVERWRITTEN });
  });

  test("so step 2 and then step 1 are both taken back", async () => {
    const vault = vaultWith(FILES);
    await vault.make(append("A.md", "Two."), edit("B.md", "May", "June"));
    expect([(await vault.undo("--step", "2")).code, vault.read()]).toEqual([0, { ...FILES, "A.md": "One.\nTwo.\n" }]);
    expect([(await vault.undo("--step", "1")).code, vault.read()]).toEqual([0, FILES]);
  });
});

describe("undo --prune", () => {
  const SECRET = "The combination of the safe is 31-41-59.";
  const prune = (vault, age) => dialog(["undo", "--prune", age], undefined, vault);

  /** The files that hold the text: as it is, compressed, or in base64 at any offset. */
  function findCopies(folder, text) {
    const encoded = [0, 1, 2].map((skipped) => Buffer.from(text.slice(skipped)).toString("base64").slice(0, -4));
    const holds = (bytes) =>
      [(same) => same, unzipSync, inflateRawSync, brotliDecompressSync].some((unpack) => {
        try {
          return [text, ...encoded].some((form) => unpack(bytes).includes(form));
        } catch {
          return false;
        }
      });
    return Object.entries(filesIn(folder, "latin1")).flatMap(([name, bytes]) =>
      holds(Buffer.from(bytes, "latin1")) ? name : [],
    );
  }

  test.each(["make", "draft"])("leaves no copy of a deleted note's text under the home: %s", async (how) => {
    const vault = vaultWith({ "Safe.md": "# Safe\n" });
    for (const step of [append("Safe.md", SECRET), call("delete_note", { name: "Safe.md" })]) {
      await vault[how](step);
      if (how === "draft") await vault.review();
    }
    expect(vault.read()).toEqual({ ".trash/Safe.md": `# Safe\n${SECRET}\n` });
    rmSync(join(vault.notes, ".trash"), { recursive: true });
    expect((await holdfast(["trace", "--prune", "0h"], vault)).code).toBe(0);
    const { code, screen } = await prune(vault, "0h");
    expect([code, findCopies(vault.home, SECRET), vault.read()], screen).toEqual([0, [], {}]);
  });

  test("keeps what is younger than the age", async () => {
    const vault = vaultWith({ "A.md": "One.\n" });
    const run = await vault.make(edit("A.md", "One", "Two"));
    const { code, screen } = await prune(vault, "30d");
    expect([code, vault.read()], screen).toEqual([0, { "A.md": "Two.\n" }]);
    expect([(await vault.undo(run)).code, vault.read()]).toEqual([0, { "A.md": "One.\n" }]);
  });

  test("keeps what a waiting draft needs", async () => {
    const vault = vaultWith({ "A.md": "One.\n" });
    await vault.make(append("A.md", "Two."));
    await vault.draft(append("A.md", "Three."));
    const { code, screen } = await prune(vault, "0h");
    expect(code, screen).toBe(0);
    expect([(await vault.review()).code, vault.read()]).toEqual([0, { "A.md": "One.\nTwo.\nThree.\n" }]);
  });
});

test("an undo, its redo and a second undo do not depend on the clock", async () => {
  const clock = `const Real = Date;
    const now = () => Real.now() - 3_600_000;
    globalThis.Date = new Proxy(Real, {
      construct: (_, args) => new Real(...(args.length > 0 ? args : [now()])),
      get: (_, key) => (key === "now" ? now : Real[key]),
    });`;
  const setBack = {
    NODE_OPTIONS: `--require ${JSON.stringify(join(folderWith({ "clock.cjs": clock }), "clock.cjs"))}`,
  };
  const vault = vaultWith({ "A.md": "One.\n" });
  const undo = async (run, env) => {
    const { stdout } = await holdfast(["undo", run, "--yes", "--json"], { env: { ...vault.env, ...env } });
    return JSON.parse(stdout).undo;
  };
  const run = await vault.make(append("A.md", "Two."));
  await undo(await undo(run), setBack);
  expect(vault.read()).toEqual({ "A.md": "One.\nTwo.\n" });
  await undo(run, setBack);
  expect(vault.read()).toEqual({ "A.md": "One.\n" });
});

test("undo --notes changes no other folder that is still there", async () => {
  const vault = vaultWith({ "A.md": "One.\n" });
  await vault.make(append("A.md", "Two."));
  const other = folderWith({ "B.md": "One.\n" });
  const model = scriptOf(append("B.md", "Two."), { answer: "Done." });
  await holdfast(["run", "Go.", "--notes", other, "--model", model, "--allow", "append_note"], { env: vault.env });
  const named = await vault.undo("last", "--notes", vault.notes);
  expect([named.code, named.stderr]).toEqual([2, expect.stringContaining("which is still there")]);
  await vault.undo("--notes", vault.notes);
  expect([vault.read(), filesIn(other)]).toEqual([{ "A.md": "One.\n" }, { "B.md": "One.\nTwo.\n" }]);
});

describe.skipIf(process.platform === "win32")("a private folder", () => {
  const start = () => {
    const vault = vaultWith({ "Private/a.md": "A.\n", "Private/Team/b.md": "B.\n" });
    chmodSync(join(vault.notes, "Private"), 0o700);
    chmodSync(join(vault.notes, "Private/Team"), 0o770);
    return { ...vault, modes: (...names) => names.map((name) => statSync(join(vault.notes, name)).mode & 0o777) };
  };

  test.each(["make", "draft"])("keeps its mode through a rename and its undo: %s", async (how) => {
    const vault = start();
    const run = await vault[how](call("rename_in_notes", { kind: "folder", from: "Private", to: "Old/Diary" }));
    if (how === "draft") await vault.review();
    expect(vault.modes("Old/Diary", "Old/Diary/Team")).toEqual([0o700, 0o770]);
    await vault.undo(run);
    expect(vault.modes("Private", "Private/Team")).toEqual([0o700, 0o770]);
  });

  test("gets its mode back when its notes return from a folder that was there before", async () => {
    const vault = start();
    writeFiles(vault.notes, { "Open/c.md": "C.\n" });
    const run = await vault.make(call("rename_in_notes", { kind: "folder", from: "Private", to: "Open" }));
    expect(Object.keys(vault.read())).toContain("Open/a.md");
    await vault.undo(run);
    expect(vault.modes("Private")).toEqual([0o700]);
  });

  test("is private in the trash too", async () => {
    const vault = start();
    await vault.make(call("delete_note", { name: "Private/a.md" }));
    expect(vault.modes(".trash/Private")).toEqual([0o700]);
  });
});
