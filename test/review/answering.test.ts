// What the user can do in a review on the terminal.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { encodeLike } from "../../src/review/corrections.js";
import { listHeldCalls } from "../../src/review/held.js";
import { dialog, startDialog } from "../support/dialog.js";
import { writeFiles } from "../support/files.js";
import { holdfast, withFault } from "../support/holdfast.js";
import { configWith, puppet } from "../support/puppet.js";
import { runScript } from "../support/run.js";
import { add, append, call, drafted, edit, editorThat, flat, ROLL_OVER, TASKS } from "./drafts.js";

const notes = (count) => Array.from({ length: count }, (_, n) => add(`n${n}`, `Text ${n}.`));

describe("a reminder", () => {
  test("stands only at an item that links to the rejected one, or deletes", async () => {
    const calls = [...notes(30), add("linking", "[[n0]]"), call("delete_note", { name: "old.md" })];
    const vault = await drafted({ "old.md": "Old." }, calls);
    const { questions } = await vault.review(["i", "n", "a", "y", "y"]);
    expect(questions.map((screen) => /! It (links to|comes after)/.exec(screen)?.[1])).toEqual([
      ...[undefined, undefined, undefined],
      ...["links to", "comes after"],
    ]);
    expect(Object.keys(vault.read())).toHaveLength(31);
  });

  test("asks once more, with the lines, if accepted removals would leave them in no file", async () => {
    const vault = await drafted(ROLL_OVER.files, ROLL_OVER.calls);
    const { questions } = await vault.review(["i", "y", "y", "n", "n"]);
    expect([questions.length, questions[4].match(/(?<=│ )- .*/g), vault.read()]).toEqual([5, TASKS, ROLL_OVER.files]);
  });

  test("that has shown those lines is not followed by another question", async () => {
    const vault = await drafted(ROLL_OVER.files, ROLL_OVER.calls.toReversed());
    const { questions } = await vault.review(["i", "n", "y", "y"]);
    expect([questions.length, questions[2].match(/(?<=│ )- .*/g)]).toEqual([4, TASKS.slice(4)]);
    expect(JSON.stringify(vault.read())).not.toContain("Chore");
  });

  test("is given even if a rule covers the removals", async () => {
    const vault = await drafted(ROLL_OVER.files, ROLL_OVER.calls.toReversed(), { allow: ["edit_note"] });
    const { questions } = await vault.review(["n", "n"]);
    expect([questions.length, vault.read()]).toEqual([2, ROLL_OVER.files]);
  });

  test("is given at a removal that a rule covers, if its new place was rejected in an earlier review", async () => {
    const vault = await drafted(ROLL_OVER.files, ROLL_OVER.calls.toReversed(), { allow: ["edit_note"] });
    await vault.review(["n", "s"]);
    const { questions } = await vault.review(["n"]);
    expect([questions.length, vault.read()]).toEqual([1, ROLL_OVER.files]);
  });

  test("is given at a removal that a rule covers, if its line is taken out of the new place by hand", async () => {
    const vault = await drafted(ROLL_OVER.files, ROLL_OVER.calls.toReversed(), { allow: ["edit_note"] });
    await vault.review(["e Today", "y", "s"], editorThat('text.replace(/.*7\\n/, "")'));
    expect(Object.values(vault.read()).map((text) => text.match(/Chore/g)?.length)).toEqual([undefined, 6, 3]);
  });

  test("is given if a moved line is taken out by hand", async () => {
    const vault = await drafted(ROLL_OVER.files, ROLL_OVER.calls);
    const { questions } = await vault.review(["i", "y", "y", "e", "y", "s"], editorThat('text.replace(/.*7\\n/, "")'));
    expect([questions[5].match(/(?<=│ )- .*/g), vault.read()["Tue.md"]]).toEqual([
      [TASKS[6]],
      ROLL_OVER.files["Tue.md"],
    ]);
  });
});

describe("a correction", () => {
  const THREE = { "a.md": "One.\nKept.\nTwo.\nKept too.\nThree.\n" };
  const edits = [edit("a.md", "One.", "One!"), edit("a.md", "Two.", "Two!"), edit("a.md", "Three.", "Three!")];

  test("takes some edits of a note, the model is told what stands, and undo takes that back", async () => {
    const vault = await drafted(THREE, edits);
    await vault.review(["p", "n", "b", "y", "n", "a", "y"]);
    expect(vault.read()).toEqual({ "a.md": "One!\nKept.\nTwo.\nKept too.\nThree!\n" });
    const { seen } = await runScript([], { notes: vault.notes, resume: vault.run, task: "And?" });
    const told = seen[0].messages.find(({ text }) => text.includes("was corrected")).text;
    expect([told.includes("+One!"), told.includes("Two!")]).toEqual([true, false]);
    await holdfast(["undo", vault.run, "--yes"]);
    expect(vault.read()).toEqual(THREE);
  });

  test("is applied as it was saved, and a hostile name reaches no shell", async () => {
    const vault = await drafted({ "$(exit 1) `x`;'.md": "One.\n" }, [append("$(exit 1) `x`;'.md", "Two.")]);
    await vault.review(["e", "y"], editorThat('text + "  mine\\r\\nno end"'));
    expect(Object.values(vault.read())).toEqual(["One.\nTwo.\n  mine\r\nno end"]);
  });

  test("that leaves out a move leaves its links as they were", async () => {
    const files = { "U.md": "old\n", "M.md": "old\n", "L.md": "[[U]]\n" };
    const both = call("edit_notes", { names: ["Garden.md", "M.md"], find: "old", replace: "older" });
    const vault = await drafted(files, [call("move_note", { name: "U.md", to: "Garden.md" }), both]);
    await vault.review(["x Garden", "y"]);
    expect(vault.read()).toEqual({ ...files, "M.md": "older\n" });
  });

  test("is not taken from an editor that fails", async () => {
    const vault = await drafted(THREE, edits);
    const { questions } = await vault.review(["e", "s"], editorThat("process.exit(1)"));
    expect([questions[1], vault.read()]).toEqual([expect.stringContaining("Nothing was taken over"), THREE]);
  });

  test("never overwrites what was typed in the note meanwhile, and its text is kept", async () => {
    const vault = await drafted(THREE, edits);
    const typed = { "a.md": `Typed.\n${THREE["a.md"]}` };
    const typeAndAccept = () => writeFiles(vault.notes, typed) && "y";
    const { screen, questions } = await vault.review(["e", typeAndAccept, "s"], editorThat('"All mine.\\n"'));
    expect(questions[2]).toContain("Your text for a.md is not in this version.");
    const [, kept] = /not applied. It is kept in (.*)/.exec(screen);
    expect([vault.read(), readFileSync(kept, "utf8")]).toEqual([typed, "All mine.\n"]);
  });

  test("that brings out a remote image gets the question for that", async () => {
    const files = {
      "a.md": "One.\n![](https://example.invalid/a.png)\nTwo.\n".replace("![", "```\n![").replace("Two.", "```\nTwo."),
    };
    const vault = await drafted(files, [append("a.md", "Three."), add("b", "")]);
    const { questions } = await vault.review(["e a", "y", "s"], editorThat('text.replaceAll("```", "")'));
    expect([questions[2].includes("example.invalid"), vault.read()["a.md"]]).toEqual([true, files["a.md"]]);
  });

  test("edits in the drafted text of a conflict, which is shown", async () => {
    const vault = await drafted({ "a.md": "one\ntwo\n" }, [edit("a.md", "two", "deux")]);
    writeFiles(vault.notes, { "a.md": "one\nzwei\n" });
    const { questions } = await vault.review(["e", "y"], editorThat('text.replace("zwei\\n", "zwei, ")'));
    expect([questions[0], vault.read()]).toEqual([expect.stringContaining("+ deux"), { "a.md": "one\nzwei, deux\n" }]);
    expect(listHeldCalls(vault.run)).toEqual([]);
  });

  test("cannot write a note that has since been made read-only", async () => {
    const config = configWith({});
    const vault = await drafted({ "a.md": "one\n" }, [append("a.md", "two")], { config });
    writeFiles(config.replace(/holdfast.json$/, ""), {
      "holdfast.json": JSON.stringify({ notes: { folder: vault.notes, readOnly: true } }),
    });
    const { screen } = await vault.review(["y", "e", "y"], editorThat('"mine"'));
    expect([screen, vault.read()]).toEqual([expect.stringContaining("no text here to edit"), { "a.md": "one\n" }]);
  });

  test.each([
    ["a\r\nb\n", "utf8", "a\nb\nc\n", Buffer.from("a\r\nb\nc\r\n")],
    ["\ufeffa\n", "utf16le", "é\r\n", Buffer.from("\ufeffé\n", "utf16le")],
    ["é\n", "latin1", "è\n", Buffer.from("è\n", "latin1")],
    ["é\n", "latin1", "é中\n", Buffer.from("é中\n")],
  ])("from a text field keeps the form of %j in %s", (old, encoding, typed, bytes) => {
    expect(encodeLike(typed, Buffer.from(old, encoding))).toEqual(bytes);
  });
});

test("b goes back to an earlier question, and the new answer counts", async () => {
  const vault = await drafted({}, notes(3));
  await vault.review(["i", "y", "n", "b", "b", "n", "y", "y"]);
  expect(Object.keys(vault.read())).toEqual(["n1.md", "n2.md"]);
});

test.each(["The blue one, please", "yes, but shorter", "a week from now", "e is the better one", "好"])(
  "%j is offered as a comment",
  async (words) => {
    const vault = await drafted({}, notes(1));
    await vault.review([words, ""]);
    const { seen } = await runScript([], { notes: vault.notes, resume: vault.run, task: "And?" });
    expect([JSON.stringify(seen[0].messages).includes(`They say: ${words}`), vault.read()]).toEqual([true, {}]);
  },
);

test.skipIf(process.platform === "win32")("the answers before a Ctrl-C stand, and the rest stays held", async () => {
  const vault = await drafted({}, notes(8));
  const answers = ["i", "y", "y", "n", "y", "y"];
  const { child, ended } = startDialog(
    ["review", vault.run],
    (_, index) => answers[index] ?? void child.stdin.write("\x03"),
  );
  const { code } = await ended;
  expect([code, Object.keys(vault.read()), listHeldCalls(vault.run).length]).toEqual([
    130,
    ["n0.md", "n1.md", "n3.md", "n4.md"],
    3,
  ]);
});

describe("calls to another server", () => {
  const serve = (tools) => {
    const server = puppet({ tools });
    return { server, config: configWith({ mcpServers: { s: server.entry } }) };
  };
  const hold = async (config, calls) => (await runScript([calls], { config, ask: "later", input: "A mail." })).run;

  test("that all got a yes take one more question if one of them fails", async () => {
    const { server, config } = serve([
      { name: "post", effect: "send" },
      { name: "bad", effect: "send", act: "reject" },
    ]);
    const run = await hold(
      config,
      Array.from({ length: 33 }, (_, n) => call(n === 4 ? "bad" : "post", { n })),
    );
    const { questions } = await dialog(["review", run, "--config", config], (_, index) => (index === 0 ? "all" : "y"));
    expect([questions.length, server.calls().length]).toEqual([3, 33]);
    expect(flat(questions[2])).toMatch(/s\/bad, which failed.*Go on with these 28 calls/);
  });

  test.skipIf(process.platform === "win32")("that got a yes before a Ctrl-C are made", async () => {
    const { server, config } = serve([{ name: "post", effect: "send" }]);
    const run = await hold(
      config,
      [1, 2, 3].map((n) => call("post", { n })),
    );
    const answer = (_, index) => (index < 2 ? "y" : void child.stdin.write("\x03"));
    const { child, ended } = startDialog(["review", run, "--config", config], answer);
    expect([(await ended).code, server.calls().length, listHeldCalls(run).length]).toEqual([130, 2, 1]);
  });

  test("show text as lines, and their list cuts no path", async () => {
    const { config } = serve([{ name: "save", effect: "write" }]);
    const [source, destination] = ["from", "to"].map((end) => `/home/me/${"a-long-folder/".repeat(9)}${end}.pdf`);
    const calls = [
      call("save", { text: "One\n\tTwo\n", edits: [{ old: "a\nb" }] }),
      call("save", { source, destination }),
    ];
    const [screen] = (await dialog(["review", await hold(config, calls), "--config", config], () => "s")).questions;
    expect(screen).toContain("  text:\n    │ One\n    │ \\tTwo\n  edits[0].old:\n    │ a\n    │ b\n");
    expect(screen.replace(/\s/g, "")).toContain(`destination="${destination}"`);
  });

  test.each([
    ["write", 1],
    ["send", 3],
  ])("with the effect %s take %i questions if the answer is t, for this tool", async (effect, count) => {
    const { server, config } = serve([{ name: "add_task", effect }]);
    const { run } = await runScript([["a", "b"].map((title) => call("add_task", { title }))], {
      config,
      ask: "later",
      input: "A mail.",
    });
    const { questions } = await dialog(["review", run, "--config", config], (_, index) => (index === 0 ? "t" : "y"));
    expect([questions.length, server.calls().length]).toEqual([count, 2]);
  });
});

describe("a note that cannot be written", () => {
  const FILES = { "locked.md": "old\n", "free.md": "old\n" };
  const LOCKED = withFault("access 1+ EACCES locked.md");

  test("is named before the yes, and holds up no other item", async () => {
    const vault = await drafted(FILES, [edit("locked.md", "old", "new"), edit("free.md", "old", "new")]);
    const { questions } = await vault.review(["y", "s"], LOCKED);
    expect(vault.read()).toEqual({ ...FILES, "free.md": "new\n" });
    expect(flat(questions[1])).toContain("locked.md cannot be written: permission was denied");
  });

  test("can be left out of a change to many", async () => {
    const vault = await drafted(FILES, [
      call("edit_notes", { names: Object.keys(FILES), find: "old", replace: "new" }),
    ]);
    await vault.review(["x locked.md", "y"], LOCKED);
    expect(vault.read()).toEqual({ ...FILES, "free.md": "new\n" });
  });
});
