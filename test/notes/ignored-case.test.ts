// These run where the temporary folder ignores case, as on macOS and Windows. On Linux, set TMPDIR to such a disk.
import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { filesIn, folderWith } from "../support/files.js";
import { notesWith } from "./connect.js";

const FILES = { "Trips/rome.md": "[home](../index.md)", "index.md": "[[rome]] [r](Trips/rome.md)" };

function skipUnlessCaseIsIgnored({ skip }) {
  skip(!existsSync(join(folderWith({ a: "" }), "A")), `${tmpdir()} tells capitals from small letters`);
}

test("links follow a note that is moved under another spelling of its name", async (context) => {
  skipUnlessCaseIsIgnored(context);
  const { call, folder } = await notesWith(FILES);
  expect(await call("read_note", { name: "trips/ROME.md" })).toMatchObject({
    name: "Trips/rome.md",
    backlinks: ["index.md"],
  });
  expect(await call("move_note", { name: "trips/ROME.md", to: "TRIPS/italy.md" })).toEqual({
    name: "Trips/italy.md",
    relinked: 1,
  });
  expect(filesIn(folder)).toEqual({
    "Trips/italy.md": "[home](../index.md)",
    "index.md": "[[italy]] [r](Trips/italy.md)",
  });
});

test("a move that changes only the case renames the note, and leaves its folder's spelling", async (context) => {
  skipUnlessCaseIsIgnored(context);
  const { call, folder } = await notesWith(FILES);
  expect((await call("move_note", { name: "Trips/rome.md", to: "trips/Rome.md" })).name).toBe("Trips/Rome.md");
  expect(filesIn(folder)).toEqual({
    "Trips/Rome.md": "[home](../index.md)",
    "index.md": "[[Rome]] [r](Trips/Rome.md)",
  });
});
