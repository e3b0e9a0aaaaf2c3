import { expect, test } from "vitest";
import { decode } from "../../src/system/text-file.js";

test("UTF-8 that is cut at any byte, at either end, loses only that letter", () => {
  const whole = "Grüße é 字 😀 Noël";
  const bytes = Buffer.from(whole);
  const intact = (part) => decode(part).replaceAll("\ufffd", "");
  for (let at = 4; at < bytes.length - 3; at++) {
    const [head, tail] = [bytes.subarray(0, at), bytes.subarray(at)];
    expect(whole.startsWith(intact(head))).toBe(true);
    expect(whole.endsWith(intact(tail))).toBe(true);
    expect(intact(Buffer.concat([head, Buffer.from("\nmore é")]))).toBe(`${intact(head)}\nmore é`);
  }
});

test.each([
  ["caf\xe9", "café"],
  ["\x84Gru\xdf\x93 f\xfcr 5 \x80", "„Gruß“ für 5 €"],
  ["un \xab\xa0\xe9t\xe9\xa0\xbb", "un «\u00a0été\u00a0»"],
])("Windows-1252 is not taken for UTF-8 that was cut: %j", (bytes, text) => {
  expect(decode(Buffer.from(bytes, "latin1"))).toBe(text);
});
