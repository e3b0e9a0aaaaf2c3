// Damages small files at random. RUNS and SEED vary the cases.
import fc from "fast-check";
import { strFromU8, unzipSync } from "fflate";
import { expect, test } from "vitest";
import type { Kind } from "../../src/attachments/kinds.js";
import { LIMITS, OverLimit } from "../../src/attachments/readers/limits.js";
import { extractText } from "../../src/attachments/readers/read.js";
import { NoText } from "../../src/attachments/readers/result.js";
import { docx, odfParts, officeParts, pptx, wordText, xlsx, xml, zip } from "../support/documents.js";

const RUNS = Number(process.env.RUNS ?? 150);
const timeout = process.env.RUNS ? 0 : undefined;
/** A case takes about a millisecond. */
const MAX_CPU_MS = 3_000;

const ARCHIVES = [
  docx("a & b\nc"),
  pptx("a", "b"),
  xlsx({ A: [["a", 1]] }),
  zip(
    officeParts(
      xml("w:document", `<w:tr><w:tc><w:tcPr><w:gridSpan w:val="2"/></w:tcPr>${wordText("a")}</w:tc></w:tr>`),
    ),
  ),
  zip(
    officeParts(
      xml("workbook", '<sheet name="A" r:id="r0"/>'),
      ["worksheet", xml("worksheet", '<row><c r="B1" s="0"><v>45292.5</v></c><c t="s"><v>0</v></c></row>')],
      ["sharedStrings", xml("sst", "<si><t>a</t></si>")],
      [
        "styles",
        xml(
          "styleSheet",
          '<numFmts><numFmt numFmtId="9" formatCode="d h"/></numFmts><cellXfs><xf numFmtId="9"/></cellXfs>',
        ),
      ],
    ),
  ),
  zip(
    odfParts(
      "spreadsheet",
      `<table:table><table:table-row table:number-rows-repeated="2"><table:table-cell table:number-columns-repeated="2">
      <text:p>a<text:s text:c="2"/>b</text:p></table:table-cell></table:table-row></table:table>`,
    ),
  ),
];

const CANVAS = JSON.stringify({
  nodes: [
    { id: "a", type: "group", label: "g", x: 0, y: 0, width: 9, height: 9 },
    { id: "b", type: "text", text: "t", x: 1, y: 1, width: 1, height: 1 },
  ],
  edges: [{ fromNode: "a", toNode: "b", label: "l" }],
});

const SYNTAX = [
  ..."<>/\"'&;:=[]{}\\%_ \n\0-9a",
  "<!--",
  "<![CDATA[",
  "<?",
  "&#",
  "../",
  "1e99",
  "null",
  "\xff\xff\xff\xff",
];

/** Replaces a token with syntax, or with a stretch of the text, and maybe so often that slow code would show. */
const edits = fc.array(
  fc.record({
    at: fc.noBias(fc.nat()),
    drop: fc.nat(2),
    insert: fc.oneof(fc.constantFrom(...SYNTAX), fc.integer({ min: 1, max: 12 })),
    times: fc.constantFrom(0, 1, 1, 1, 1, 2, 9, Number(process.env.RUNS ? 50_000 : 2_000)),
  }),
  { minLength: 1, maxLength: 3 },
);

function damage(text: string, list: typeof edits extends fc.Arbitrary<infer Value> ? Value : never): string {
  const tokens = text.match(/ xmlns[^ >]*|<[^<> ]*>|\w+|./gs) ?? [];
  for (const { at, drop, insert, times } of list) {
    const start = at % tokens.length;
    const piece = typeof insert === "string" ? insert : tokens.slice(start, start + insert).join("");
    tokens.splice(start, drop, piece.slice(0, 100).repeat(times));
  }
  return tokens.join("");
}

async function expectAnswer(kind: Kind, bytes: Buffer): Promise<void> {
  const start = process.cpuUsage();
  await extractText(kind, bytes, LIMITS).catch((error) => {
    if (!(error instanceof NoText || error instanceof OverLimit)) throw error;
  });
  expect(process.cpuUsage(start).user / 1000).toBeLessThan(MAX_CPU_MS);
}

test("any damage to a part, an archive or a canvas soon gives text or a named refusal", { timeout }, async () => {
  const property = fc.asyncProperty(fc.constantFrom(...ARCHIVES), fc.nat(), edits, async (archive, choice, list) => {
    const parts = unzipSync(archive);
    const [name, part] = Object.entries(parts)[choice % Object.keys(parts).length]!;
    await expectAnswer("docx", zip({ ...parts, [name]: damage(strFromU8(part), list) }, 0));
    await expectAnswer("canvas", Buffer.from(damage(CANVAS, list)));
    const overwritten = Buffer.from(archive);
    for (const { at, insert } of list) overwritten.write(String(insert), at % archive.length, "latin1");
    await expectAnswer("docx", overwritten);
  });
  await fc.assert(property, { numRuns: RUNS });
});
