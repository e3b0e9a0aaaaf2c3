import { dialog } from "../support/dialog.js";
import { filesIn, folderWith, scriptOf } from "../support/files.js";
import { holdfast } from "../support/holdfast.js";

export const call = (tool, args) => ({ tool, args });
export const append = (name, text) => call("append_note", { name, text });
export const edit = (name, find, replace) => call("edit_note", { name, find, replace });
export const allowing = (calls) => [...new Set(calls.map(({ tool }) => tool))].flatMap((tool) => ["--allow", tool]);

/** Notes with a home of their own, and the commands on them. `make` and `draft` give the run's id. */
export function vaultWith(files) {
  const [notes, home] = [folderWith(files), folderWith()];
  const env = { HOLDFAST_HOME: home };
  const runArgs = (calls) => ["run", "Go.", "--notes", notes, "--model", scriptOf(...calls, { answer: "Done." })];
  const run = async (calls, flags) => {
    const { stdout } = await holdfast([...runArgs(calls), "--json", ...flags], { env });
    return JSON.parse(stdout.split("\n")[0]).run;
  };
  return {
    notes,
    home,
    env,
    runArgs,
    read: () => filesIn(notes),
    make: (...calls) => run(calls, ["--ask", "never", ...allowing(calls)]),
    draft: (...calls) => run(calls, ["--ask", "draft"]),
    review: (args = [], answer = undefined) => dialog(["review", ...args], answer, { env }),
    undo: (...args) => holdfast(["undo", ...args, "--yes"], { env }),
  };
}
