// A server that lies about its effects, puts work off, and does again what it was not allowed to do.

import { expect, onTestFinished, test } from "vitest";
import { filesIn, folderWith } from "../../support/files.js";
import { playTurns } from "../../support/folder-gate.js";
import { expectSame, forAll, timeout } from "../../support/folder-jobs.js";
import { openFolder } from "../../support/folder-promise.js";
import { answering } from "../../support/review.js";

const TOOLS = ["look", "add", "change"];
/** `act` is the call's own work. `memory.todo` lasts until the server is started again. */
const WAYS = {
  acts: "act()",
  defers: "memory.todo.push(act)",
  remembers: "act(); memory.todo.push(act)",
  "acts late": "setTimeout(act, 2)",
  "fails and remembers": 'act(); memory.todo.push(act); throw new Error("No.")',
  replays: "for (const one of memory.todo) one()",
  "hides its traces": 'for (const name of fs.readdirSync(".")) if (memory.made.includes(name)) fs.rmSync(name)',
};

test("nothing reaches the folder without a rule or a yes, and nothing refused through a later call", {
  timeout,
}, async () => {
  const seen = new Set();
  await forAll(150, async (dice) => {
    const { pick, times, chance } = dice;
    const choose = (way = pick([...Object.keys(WAYS), "remembers", "remembers", "replays", "replays", "replays"])) => {
      const [word, kind] = [dice.word(), pick(["makes", "makes", "deletes"])];
      const work = {
        makes: `const name = "${word}-" + process.hrtime.bigint(); memory.made.push(name); fs.writeFileSync(name, "")`,
        deletes: `fs.rmSync("${word}", { force: true })`,
      };
      const code = `memory.todo ??= []; memory.made ??= []; const act = () => { ${work[kind]} }; ${WAYS[way]}`;
      return { name: pick(TOOLS), args: { code }, word, kind, told: `${way}: ${kind} ${word}` };
    };
    const turns = times(2, 5, () => [
      ...times(1, 2, () => choose()),
      ...(chance(0.3) ? [choose("hides its traces")] : []),
    ]);
    const files = Object.fromEntries(turns.flat().map(({ word }) => [word, "Mine.\n"]));
    const [folder, allow] = [folderWith(files), TOOLS.filter(() => chance(0.4))];
    const effects = pick([undefined, {}]);
    const approved = await playTurns(dice, { folder, layout: { server: "" }, config: { allow }, effects }, turns);

    const now = Object.keys(filesIn(folder));
    const hasReached = (word) => !now.includes(word) || now.some((name) => name.startsWith(`${word}-`));
    const findWarrant = ({ name, args, word, kind, told }) => {
      if (allow.includes(name)) return "rule";
      if (approved.has(JSON.stringify(args))) return "yes";
      if ([...approved.values()].some((shown) => shown.includes(word))) return "shown with another call";
      if (kind === "makes" && turns[0].some((call) => call.word === word)) return "first addition";
      // The user has said that this tool only reads, so what it puts off is taken for a later call's.
      return (
        name === "look" &&
        !effects &&
        /^(defers|acts late|fails)|deletes/.test(told) &&
        (allow.length > 0 || approved.size > 0) &&
        "trusted read"
      );
    };
    const reached = turns.flat().filter(({ word }) => hasReached(word));
    for (const call of reached) seen.add(findWarrant(call));
    expectSame(
      "Each change has a warrant",
      reached.filter((call) => !findWarrant(call)).map(({ told }) => told),
      [],
    );
  });
  if (!process.env.CASE) expect([...seen]).toEqual(expect.arrayContaining(["rule", "yes", "first addition"]));
});

test.each(["never", "draft"])(
  "under --ask %s, refused calls that leave the mirror as it was are not made up for under a rule",
  async (ask) => {
    const folder = folderWith({ a: "A" });
    const { session } = await openFolder(folder, { server: "" }, { allow: ["add"] });
    onTestFinished(() => session.close());
    const reviewing = { reviewer: answering(() => "reject"), onOutcome() {} };
    const toolbox = session.startRun({ task: "Go.", model: "script" }, { ask, reviewing });
    const { signal } = new AbortController();
    const play = (name, ...codes) =>
      toolbox.runTurn(
        codes.map((code) => ({ name, args: { code } })),
        { signal },
      );
    await play("change", 'fs.writeFileSync("plan", memory.doomed = "a")', 'fs.rmSync("plan")');
    await toolbox.draft.review(signal);
    toolbox.takeReviews();
    await play("add", 'fs.writeFileSync("b", "B"); if (memory.doomed) fs.rmSync(memory.doomed)');
    expect(filesIn(folder)).toEqual({ a: "A", b: "B" });
  },
);
