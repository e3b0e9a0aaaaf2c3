// What is shown is what is applied.
import { linkSync, readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { startDialog } from "../support/dialog.js";
import { filesIn, folderWith, jsonLines } from "../support/files.js";
import { holdfast, startHoldfast } from "../support/holdfast.js";
import { openScene } from "../surface/releases.js";
import { append, call, edit, vaultWith } from "./vault.js";

describe("a review", () => {
  test("shows a note whose link followed a heading, though the heading was then changed back", async () => {
    const vault = vaultWith({ "A.md": "See [[Plan#Budget]].\n", "Plan.md": "## Budget\n\nSmall.\n" });
    await vault.draft(
      call("rename_in_notes", { kind: "heading", name: "Plan.md", from: "Budget", to: "X" }),
      edit("Plan.md", "## X", "## Budget"),
    );
    const { questions } = await vault.review();
    expect(vault.read()).toEqual({ "A.md": "See [[Plan#X]].\n", "Plan.md": "## Budget\n\nSmall.\n" });
    expect(questions.join("")).toContain("A.md");
  });

  test.each([
    ["one call", [call("edit_notes", { names: ["Bread.md", "Flat.md"], find: "100", replace: "500" })]],
    ["two calls", [edit("Bread.md", "100", "500"), edit("Flat.md", "100", "500")]],
  ])("shows both of two different lines that get the same replacement from %s", async (_how, calls) => {
    const vault = vaultWith({ "Bread.md": "Flour: 100 g\n", "Flat.md": "Rent: 100 EUR\n" });
    await vault.draft(...calls);
    const { questions } = await vault.review();
    expect(vault.read()).toEqual({ "Bread.md": "Flour: 500 g\n", "Flat.md": "Rent: 500 EUR\n" });
    for (const word of ["Flour", "Rent"]) expect(questions.join("")).toContain(word);
  });

  test("shows each value and YAML comment that a property overwrites", async () => {
    const vault = vaultWith({
      "A.md": "---\nguests:\n  - Ann # allergic to nuts\n  - Bob\n---\nLunch on Monday, at the usual place.\n",
      "B.md": "---\nguests:\n  - Cem # needs a ramp\n  - Dan\n---\nDinner on Friday, at the usual place.\n",
    });
    await vault.draft(call("edit_notes", { names: ["A.md", "B.md"], properties: { guests: ["Eve"] } }));
    const { questions } = await vault.review();
    const { "A.md": a, "B.md": b } = vault.read();
    for (const text of [a, b]) expect(text).toContain("Eve");
    for (const words of ["Ann", "Bob", "Cem", "Dan", "allergic to nuts", "needs a ramp"])
      expect(questions.join("") + a + b).toContain(words);
  });

  test("prints an undo that works, though the run's trace was deleted while its draft waited", async () => {
    const vault = vaultWith({ "A.md": "One.\n" });
    const run = await vault.draft(append("A.md", "Two."));
    rmSync(join(vault.home, "traces", `${run}.jsonl`));
    const { screen } = await vault.review();
    expect(vault.read()).toEqual({ "A.md": "One.\nTwo.\n" });
    const { code, stderr } = await vault.undo(/holdfast undo ([\w-]+)/.exec(screen)[1]);
    expect([code, stderr, vault.read()]).toEqual([0, "", { "A.md": "One.\n" }]);
  });

  test.skipIf(process.platform === "win32").each([
    ["Send.", "post", /mail\/post/],
    ["Unmade.", "append_note", /Plan\.md|append_note/],
  ])("hides no claimed call when its dead reviewer's process id is in use again: %s", async (task, tool, shown) => {
    const { env, runs, sent } = openScene("1c81ecc", "claimed", { pid: process.pid });
    const { held } = JSON.parse((await holdfast(["review", runs[task], "--json"], { env })).stdout);
    expect(held.map((line) => line.tool)).toEqual([tool, "delete_note"]);
    const { questions } = await startDialog(["review", runs[task]], () => "s", { env }).ended;
    expect(questions.join("")).toMatch(shown);
    expect(sent()).toBe("Hello.\n");
  });
});

describe("a note keeps its identity", () => {
  const identify = (path) => {
    const { ino, birthtimeNs, nlink, mode } = statSync(path, { bigint: true });
    return { ino, birthtimeNs, nlink, mode };
  };

  function withHardLink() {
    const vault = vaultWith({ "A.md": "One.\n", "B.md": "Bee.\n" });
    const [path, other] = [join(vault.notes, "A.md"), join(folderWith(), "other.md")];
    linkSync(path, other);
    return { vault, path, readOther: () => readFileSync(other, "utf8") };
  }

  test("through an append that a rule covers, and its undo", async () => {
    const vault = vaultWith({ "A.md": "One.\n" });
    const path = join(vault.notes, "A.md");
    const before = identify(path);
    const run = await vault.make(append("A.md", "Two."));
    expect([vault.read(), identify(path)]).toEqual([{ "A.md": "One.\nTwo.\n" }, before]);
    await vault.undo(run);
    expect([vault.read(), identify(path)]).toEqual([{ "A.md": "One.\n" }, before]);
  });

  test("and its hard link, through a reviewed append and its undo", async () => {
    const { vault, path, readOther } = withHardLink();
    const before = identify(path);
    const run = await vault.draft(append("A.md", "Two."));
    await vault.review();
    expect([readOther(), identify(path)]).toEqual(["One.\nTwo.\n", before]);
    await vault.undo(run);
    expect([readOther(), identify(path)]).toEqual(["One.\n", before]);
  });

  test("so one with a hard link is a question of its own", async () => {
    const { vault } = withHardLink();
    await vault.draft(append("B.md", "Wasp."), append("A.md", "Two."));
    const { questions } = await vault.review([], (_shown, index) => (index === 0 ? "y" : "n"));
    expect(vault.read()).toEqual({ "A.md": "One.\n", "B.md": "Bee.\nWasp.\n" });
    expect(questions[1]).toContain("A.md");
    expect(questions[1]).toMatch(/link|other name/);
  });

  test("so no rule covers one with a hard link", async () => {
    const { vault, readOther } = withHardLink();
    await vault.make(append("B.md", "Wasp."), append("A.md", "Two."));
    expect([vault.read(), readOther()]).toEqual([{ "A.md": "One.\n", "B.md": "Bee.\nWasp.\n" }, "One.\n"]);
  });
});

describe("after the vault is renamed", () => {
  async function renamedAfter(how) {
    const vault = vaultWith({ "A.md": "One.\n" });
    await vault[how](append("A.md", "Second line."));
    const renamed = `${vault.notes}-new`;
    renameSync(vault.notes, renamed);
    return { vault, renamed };
  }

  /** What the user gets who leaves the terminal for the link: the page, or else what the terminal has said. */
  async function openPage({ env }, args) {
    let hasStopped = false;
    const stop = () => {
      hasStopped = true;
    };
    const { child, screen, ended } = startDialog(["review", "--web", ...args], stop, { env });
    onTestFinished(() => void child.kill("SIGKILL"));
    ended.then(stop);
    const findLink = () => /http:\S+(?=\n)/.exec(screen())?.[0];
    await vi.waitUntil(() => hasStopped || findLink(), { timeout: 30_000 });
    try {
      return findLink() ? await (await fetch(findLink(), { signal: AbortSignal.timeout(8000) })).text() : screen();
    } catch (error) {
      if (error.name === "TimeoutError") throw new Error(`The page hangs. The terminal says:\n${screen()}`);
      return (await ended).screen;
    }
  }

  test("a waiting draft is reviewed and undone there", async () => {
    const { vault, renamed } = await renamedAfter("draft");
    const { code } = await vault.review(["--notes", renamed]);
    expect([code, filesIn(renamed)]).toEqual([0, { "A.md": "One.\nSecond line.\n" }]);
    expect([(await vault.undo("--notes", renamed)).code, filesIn(renamed)]).toEqual([0, { "A.md": "One.\n" }]);
  });

  test("an earlier change is undone there", async () => {
    const { vault, renamed } = await renamedAfter("make");
    const { code, stderr } = await vault.undo("--notes", renamed);
    expect([code, filesIn(renamed)], stderr).toEqual([0, { "A.md": "One.\n" }]);
  });

  test("the page shows a waiting draft there", async () => {
    const { vault, renamed } = await renamedAfter("draft");
    expect(await openPage(vault, ["--notes", renamed])).toContain("Second line.");
  });

  test("a review by the page that is not given the new name does not hang, and names the folder or the flag", async () => {
    const { vault } = await renamedAfter("draft");
    expect(await openPage(vault, [])).toMatch(new RegExp(`${vault.notes.slice(-6)}|--notes`));
  });
});

test.each([
  ["in a draft", ["--ask", "draft"]],
  ["under a rule", ["--allow", "edit_notes"]],
])("an edit that would grow 600 small notes to 2.4 GB is refused at once, %s", async (_how, flags) => {
  const files = Object.fromEntries(Array.from({ length: 600 }, (_, n) => [`Big/${n}.md`, "x\n".repeat(1000)]));
  const vault = vaultWith(files);
  const grow = call("edit_notes", { folder: "Big", find: "x", replace: "word ".repeat(800) });
  const { child, ended } = startHoldfast([...vault.runArgs([grow]), "--json", ...flags], vault);
  const timer = setTimeout(() => child.kill("SIGKILL"), 10_000);
  const { code, stdout } = await ended.finally(() => clearTimeout(timer));
  expect(code, "It was still at work after 10 seconds, or it crashed.").not.toBeNull();
  const [, { result }, { answer }] = jsonLines(stdout);
  expect([result.error, answer]).toEqual([expect.stringMatching(/\d ?[GM]B|too (large|big|much)/), "Done."]);
  expect(vault.read()).toEqual(files);
});
