import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { docx } from "../../test/support/documents.js";
import { generateVault } from "../notes/vault.js";

export interface Call {
  readonly label: string;
  readonly tool: string;
  readonly args: object;
}

/** Writes so many notes and as many other files. Gives calls to every tool that a model has for them. */
export function makeJobs(notes: string, files: string, count: number): { onNotes: Call[]; onFiles: Call[] } {
  generateVault(notes, count);
  const name = (note: number): string => `language ${note % 10}/topic ${Math.floor(note / 10) % 40}/note ${note}.md`;
  const text = readFileSync(join(notes, name(10)), "utf8");
  const [, heading = "", paragraph = ""] = /^## (.*)\n\n(.*)/m.exec(text) ?? [];
  const words = paragraph.split(/\W+/);
  const word = words.toSorted((a, b) => b.length - a.length)[0];
  writeFileSync(join(notes, "report.docx"), docx(text.repeat(20)));
  writeFileSync(join(notes, "list.md"), "## One\n\n- [ ] Pay\n\n## Two\n\nText #old\n");
  for (let file = 0; file < count; file++) {
    mkdirSync(join(files, `part ${file % 50}`), { recursive: true });
    writeFileSync(join(files, `part ${file % 50}`, `${file}.txt`), `File ${file}.\n${text}`);
  }
  const call = (tool: string, args: object, detail?: string): Call => ({
    label: `\`${tool}\`${detail ? `, ${detail}` : ""}`,
    tool,
    args,
  });
  return {
    onNotes: [
      call("search_notes", { query: word }, "as the first call"),
      call("search_notes", { query: heading }, "a word"),
      call("search_notes", { query: words.slice(0, 8).join(" "), match: "any" }, "a question"),
      call("search_notes", { where: { created: { ">": "2026-01-20" } }, sort_by: "created" }, "a property"),
      call("read_note", { name: name(10) }),
      call("read_notes", { folder: "language 3" }),
      call("read_attachment", { name: "report.docx" }),
      call("list_notes", {}),
      call("count_notes", {}),
      call("describe_notes", {}),
      call("list_tags", {}),
      call("list_tasks", {}),
      call("list_tasks", { status: "all" }, "again"),
      call("list_links", { kind: "in", name: name(10) }, "to a note"),
      call("list_links", { kind: "broken" }, "broken"),
      call("list_links", { kind: "orphans" }, "orphans"),
      call("add_note", { title: "Idea", body: "See [[list]]." }, "as the first change"),
      call("append_note", { name: "list.md", text: "More." }),
      call("edit_note", { name: "list.md", find: "Text", replace: "Words" }),
      call("set_task", { name: "list.md", text: "Pay", done: true }),
      call("move_section", { name: "list.md", section: "Two", to: "Idea.md" }),
      call("move_note", { name: name(10), to: "moved.md" }),
      call("rename_in_notes", { kind: "tag", from: "old", to: "new" }),
      call("edit_notes", { folder: "language 4", properties: { checked: true } }, "a tenth of the notes"),
      call("delete_note", { name: name(11) }),
      call("restore_note", { name: name(11) }),
    ],
    onFiles: [
      call("list_files", {}),
      call("search_files", { query: `File ${count - 1}.` }),
      call("read_file", { path: "part 1/1.txt" }),
      call("write_file", { path: "new.txt", text: "New.\n" }),
      call("edit_file", { path: "part 1/1.txt", find: "File 1.", replace: "The first." }),
      call("move_file", { path: "part 2", to: "archive/part 2" }, "a fiftieth of the files"),
      call("delete_file", { path: "part 3" }, "as many"),
    ],
  };
}
