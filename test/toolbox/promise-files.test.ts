import { expect, test } from "vitest";
import { filesIn, folderWith } from "../support/files.js";
import { playTurns } from "../support/folder-gate.js";
import { expectSame, forAll, timeout } from "../support/folder-jobs.js";
import { permits, written } from "../support/reference-gate.js";

const FILES = { "a.txt": "top\nA\n", "b.txt": "top\nB\n", "in/a.txt": "top\nC\n" };
const PATHS = [...Object.keys(FILES), "c.txt", "in/c.txt"];
const TOOLS = ["write_file", "edit_file", "move_file", "delete_file"];

test("a file changes only by a call that a rule covers or that got a yes, and never through a later one", {
  timeout,
}, async () => {
  const seen = new Set();
  await forAll(40, async (dice) => {
    const { pick, times } = dice;
    const rules = times(0, 3, () => ({
      server: "files",
      tool: pick(TOOLS),
      patterns: pick([{}, { path: "in/**" }, { path: ["c.txt"] }]),
      open: true,
    }));
    const choose = () => {
      const [name, path] = [pick(TOOLS), pick(PATHS)];
      const more = {
        write_file: { text: `top\n${dice.word()}\n` },
        edit_file: { find: "top", replace: `top ${dice.word()}` },
        move_file: { to: pick(PATHS) },
      };
      return { name, args: { path, ...more[name] } };
    };
    const [folder, turns] = [folderWith(FILES), times(1, 4, () => times(1, 3, choose))];
    const config = { allow: rules.map(written) };
    const approved = await playTurns(dice, { folder, layout: { files: "" }, config }, turns);

    const warranted = turns.flat().filter(({ name: tool, args }) => {
      const warrant = rules.some((rule) => permits(rule, { server: "files", tool, args })) && "rule";
      const found = warrant || (approved.has(JSON.stringify(args)) && "yes");
      return seen.add(found) && found;
    });
    const now = filesIn(folder);
    const changed = PATHS.filter((path) => now[path] !== FILES[path]);
    const words =
      Object.values(now)
        .join()
        .match(/word\d+x/g) ?? [];
    const isWarranted = (part) =>
      warranted.some(({ args }) =>
        Object.values(args).some((one) => one === part || one.includes(`${part}\n`) || one.endsWith(` ${part}`)),
      );
    expectSame(
      "Each change has a warrant",
      [...changed, ...words].filter((part) => !isWarranted(part)),
      [],
    );
    if (changed.length > 0) seen.add("change");
  });
  if (!process.env.CASE) expect([...seen].sort()).toEqual(["change", false, "rule", "yes"]);
});
