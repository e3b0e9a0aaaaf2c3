// The plans of the tools that change a file's text.

import { applySplices } from "../notes/markdown/lines.js";
import { listReplacements, replaceOnce } from "../notes/markdown/replace-passage.js";
import { type Refusal, refuse } from "../system/refusal.js";
import { pluralize, quoted } from "../system/visible.js";
import type { Plan } from "../workspace/planner.js";
import type { Args } from "./definitions.js";
import type { FilesFolder } from "./folder.js";
import { encodeText, openText, type TextFile } from "./text.js";

export function planWrite(folder: FilesFolder, { path: asked, text }: Args<"write_file">): Plan {
  if (asked.endsWith("/")) throw refuse(`${quoted(asked)} is the path of a folder.`, "Add the file's name.");
  const { path, kind } = folder.locate(asked);
  if (kind === "hidden") throw refuseHidden(asked);
  if (kind === "absent") {
    const after = { path, kind: "file", content: encodeText(folder, path, text) } as const;
    return { files: [{ after }], summary: `Creates ${path}.`, result: { path, created: true }, overwrites: true };
  }
  const file = openText(folder, { path, kind });
  // The file's own byte order mark stays, and so do its line endings, if it has any.
  const given = text.replace(/^\ufeff+/, "");
  const now = /[\r\n]/.test(file.text) ? applySplices(file.text, listReplacements(file.text, file.text, given)) : given;
  const plan = rewrite(folder, file, now, `Replaces the text of ${file.path}.`);
  return { ...plan, result: { ...plan.result, created: false }, overwrites: true };
}

export function planEdit(folder: FilesFolder, { path, find, replace }: Args<"edit_file">): Plan {
  if (find === "") throw refuse("find is empty.", "Give the text to replace, or call write_file.");
  const file = openText(folder, folder.find(path));
  const summary = `Edits ${file.path}: replaces ${pluralize(find.length, "character")}.`;
  return rewrite(folder, file, replaceOnce(file.text, find, replace, "file"), summary);
}

function rewrite(folder: FilesFolder, { path, bytes, notice }: TextFile, text: string, summary: string): Plan {
  const content = encodeText(folder, path, text, bytes);
  const result = { path, ...(notice && { notice }) };
  if (content.equals(bytes)) return { files: [], summary: `Leaves ${path} as it is.`, result };
  const before = { path, kind: "file", content: bytes } as const;
  return {
    files: [{ before, after: { ...before, content } }],
    summary: notice ? `${summary} ${notice}` : summary,
    result,
  };
}

/** The same whether or not something is there. */
export function refuseHidden(asked: string): Refusal {
  return refuse(`No file can be put at ${quoted(asked)}: that path is out of reach.`, "Choose another.");
}
