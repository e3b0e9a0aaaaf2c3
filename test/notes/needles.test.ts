import fc from "fast-check";
import { expect, test } from "vitest";
import { buildGrams, findCandidates } from "../../src/notes/search/grams.js";
import { findNeedle, NeedleSet } from "../../src/notes/search/needle.js";

const text = (maxLength, ...more) =>
  fc.string({ unit: fc.constantFrom(..."aab1ыกา字«😀", ...more), minLength: 1, maxLength, size: "max" });
const needle = fc.record({
  bytes: text(4).map((one) => Buffer.from(one)),
  startsWord: fc.boolean(),
  endsWord: fc.boolean(),
});

function listPlaces(folded, sought, step) {
  const places = [];
  for (let at = findNeedle(folded, sought, 0); at >= 0; at = findNeedle(folded, sought, at + step)) places.push(at);
  return places;
}

test("one pass finds of each needle what a search for it alone does", () => {
  fc.assert(
    fc.property(text(200, " "), fc.array(needle, { maxLength: 12 }), (written, needles) => {
      const folded = Buffer.from(written);
      const found = needles.map(() => []);
      new NeedleSet(needles).scan(folded, (index, at) => found[index].push(at));
      expect(found).toEqual(needles.map((one) => listPlaces(folded, one, one.bytes.length)));
    }),
  );
});

test("the index of grams leaves out no place at which a needle stands", () => {
  fc.assert(
    fc.property(text(400, "\n"), fc.array(needle, { minLength: 30, maxLength: 30 }), (written, needles) => {
      const words = Buffer.from(`${written}\n`);
      const grams = buildGrams(words);
      for (const one of needles) {
        const candidates = findCandidates(grams, one);
        const starts = candidates && [...candidates.ends].map((end) => end - candidates.back);
        if (starts) expect(starts).toEqual(expect.arrayContaining(listPlaces(words, one, 1)));
      }
    }),
  );
});
