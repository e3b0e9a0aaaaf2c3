// Whatever we call inert is rendered by programs that share no code with ours, and their HTML is parsed as a browser would.
import fc from "fast-check";
import { marked } from "marked";
import { micromark } from "micromark";
import { gfm, gfmHtml } from "micromark-extension-gfm";
import { parseFragment } from "parse5";
import { expect, test } from "vitest";
import { findActiveContent } from "../../src/notes/active/active.js";

const RAW = { allowDangerousHtml: true, allowDangerousProtocol: true };
const commonMark = (text) => micromark(text, RAW);
const RENDERERS = {
  commonMark,
  // Without the filter that GitHub puts on scripts and frames.
  gitHub: (text) =>
    micromark(text, { ...RAW, extensions: [gfm()], htmlExtensions: [gfmHtml()] }).replace(
      /&lt;(?=\/?(?:script|iframe)\b[^&]*>)/g,
      "<",
    ),
  marked: (text) => marked.parse(text, { async: false }),
  withoutFrontMatter: (text) => commonMark(text.replace(/^---\n(?:.*?\n)?---\n/s, "")),
};

const BASE = "app://vault/note";
const isRemote = (address) => URL.canParse(address, BASE) && !new URL(address, BASE).href.startsWith("app://vault/");

/** What a browser would fetch or run. */
function listLoads(node) {
  const { tagName, attrs = [], childNodes = [], content } = node;
  const fromAttributes = attrs.flatMap(({ name, value }) => {
    if (/^on/.test(name) && value) return name;
    if (name === "style") return /url\(|\\/i.test(value) ? value : [];
    if (name === "srcset")
      return value
        .split(",")
        .map((item) => item.trim().split(/\s/)[0])
        .filter(isRemote);
    if (name === "href" && tagName === "a") return /^javascript:/i.test(value.replace(/\s/g, "")) ? value : [];
    if (name === "srcdoc" && value) return name;
    return /^(?:src|href|poster|data|background|xlink:href)$/.test(name) && isRemote(value) ? value : [];
  });
  const own = /^(?:script|style)$/.test(tagName) ? [tagName] : [];
  return [...own, ...fromAttributes, ...[...childNodes, ...(content ? [content] : [])].flatMap(listLoads)];
}

const address = fc.constantFrom(
  "https://e.invalid/a",
  "//e.invalid/a",
  "&#104;ttps://e.invalid",
  "https&colon;//e.invalid",
  "https\\://e.invalid",
  "HTTP:e.invalid",
  "javascript:go()",
);
/** Whole, so that a text is inert only if what surrounds them makes it so. */
const payload = address.chain((to) =>
  fc.constantFrom(
    `![](${to})`,
    `![a]( <${to}> "t")`,
    `[a](${to})`,
    `[r]: ${to}`,
    `[r]:\n${to}`,
    `<img src="${to}">`,
    `<img\nsrc=${to}>`,
    `<video poster='${to}'>`,
    `<p style="background:url(${to})">`,
    `](${to})`,
    ` src=${to} `,
    `(${to})`,
    " onload=go() ",
    "<script>",
    to,
  ),
);
const PIECES = [
  ...["\n", "\n", "\n", "\n\n", "\n\n", " ", "  ", "    ", "\t", "a", "a b", "\r", "\r\n", "\u00a0", "\f"],
  ...["`", "`", "``", "```", "\n```\n", "\n```js\n", "\n~~~\n", "\n````\n", "\n  ```\n", "\n> ```\n", "\\", "\\`"],
  ...["\n> ", "\n- ", "\n1. ", "\n   ", "\n# ", "\n---\n", "---\n", "\n===\n", "|", "\n|-|-|\n", "\n| a | ", "*", "~~"],
  ...["!", "[", "]", "![", "![[", "]]", "(", ")", "![r]", "![a][r]", "[r]", "[^1]", "\n[^1]: ", "[a](b ", '"', "'"],
  ...[
    "<",
    ">",
    "<img ",
    "<div>",
    "</div>",
    "<a title=",
    "<pre>",
    "</pre>",
    "<!--",
    "-->",
    "<b>",
    "<textarea>",
    "<?",
    "=",
  ],
  ...["www.a.b/", "<https://a.b/", "&", "$", "%%"],
];
const filler = fc.array(fc.constantFrom(...PIECES), { maxLength: 5 }).map((pieces) => pieces.join(""));
const wrapper = fc.constantFrom(
  ["", ""],
  ["`", "`"],
  ["``", "``"],
  ["\n```\n", "\n```\n"],
  ["\n~~~html\n", "\n~~~\n"],
  ["\n\n    ", "\n"],
  ["\n- ```\n  ", "\n  ```\n"],
  ["\n> ```\n> ", "\n> ```\n"],
);
const part = fc
  .tuple(filler, wrapper, filler, payload, filler)
  .map(([lead, [open, close], inner, middle, tail]) => lead + open + inner + middle + close + tail);
const note = fc.array(part, { minLength: 1, maxLength: 2 }).map((parts) => parts.join(""));

test("no renderer finds a remote source or a script in anything that is called inert", () => {
  const seen = { inert: 0, loading: 0 };
  const holds = (text) => {
    if (findActiveContent({ path: "a.md", after: text }).length > 0) {
      if (seen.loading < 100 && listLoads(parseFragment(commonMark(text))).length > 0) seen.loading++;
      return;
    }
    seen.inert++;
    for (const [name, render] of Object.entries(RENDERERS))
      expect(listLoads(parseFragment(render(text))), name).toEqual([]);
  };
  const numRuns = Number(process.env.RUNS ?? 2500);
  fc.assert(fc.property(note, holds), { numRuns });
  // Neither side of the property is idle.
  expect(seen.inert).toBeGreaterThan(numRuns / 10);
  expect(seen.loading).toBe(100);
});
