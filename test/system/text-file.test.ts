import { join } from "node:path";
import { expect, test } from "vitest";
import { decode, readLines, readTextFile } from "../../src/system/text-file.js";
import { folderWith } from "../support/files.js";

const fileWith = (bytes) => join(folderWith({ file: bytes }), "file");

test("a letter that is cut short spoils only its own line", () => {
  const bytes = Buffer.concat([Buffer.from("Grüße\n字").subarray(0, -1), Buffer.from("\r\nNoël")]);
  expect(readLines(fileWith(bytes), "trace", 1)).toEqual(["Grüße", expect.any(String), "Noël"]);
});

test("UTF-16 with no byte order mark is refused by name", () => {
  for (const bytes of [Buffer.from("{}", "utf16le"), Buffer.from("{}", "utf16le").swap16()]) {
    expect(() => readTextFile(fileWith(bytes), "config")).toThrow(/UTF-16 with no byte order mark\. Save it as UTF-8/);
  }
});

test.each([
  ["caf\xe9", "café"],
  ["\x84Gru\xdf\x93 f\xfcr 5 \x80", "„Gruß“ für 5 €"],
  ["un \xab\xa0\xe9t\xe9\xa0\xbb", "un «\u00a0été\u00a0»"],
])("what is not Unicode is read as Windows-1252: %j", (bytes, text) => {
  expect(decode(Buffer.from(bytes, "latin1"))).toBe(text);
});
