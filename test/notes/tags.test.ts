import fc from "fast-check";
import { expect, test } from "vitest";
import { readMetadata, readTags } from "../../src/notes/markdown/metadata.js";

test("list_tags finds the same tags with an index and without", () => {
  const piece = fc.constantFrom(
    "---\n",
    "Tags: a\n",
    '"t\\x61g": b\n',
    "x: 1\n",
    "#",
    "c",
    " ",
    "\n",
    "`",
    "%%",
    "[[",
    "]]",
    "(",
    ")",
  );
  const text = fc.array(piece, { maxLength: 14, size: "max" }).map((pieces) => pieces.join(""));
  fc.assert(
    fc.property(fc.constantFrom("", "---\n"), text, (start, rest) => {
      expect(readTags("a.md", start + rest)).toEqual(readMetadata("a.md", start + rest).tags);
    }),
    { numRuns: 3000 },
  );
});
