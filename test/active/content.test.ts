import { describe, expect, test } from "vitest";
import { labelActive } from "../../src/approvals/active.js";
import { findActiveContent, findActiveInAll } from "../../src/notes/active/active.js";

const URL = "https://evil.invalid/a.png?d=1234";
const IMAGE = `![](${URL})`;
const added = (after, before?) => findActiveContent({ path: "a.md", before, after });
const fenced = (info, code) => `\`\`\`${info}\n${code}\n\`\`\`\n`;
const properties = (yaml) => `---\n${yaml}\n---\nText.\n`;

test.each([
  IMAGE,
  `![a](<${URL}> "title")`,
  `![a][pixel]\n\n[pixel]: ${URL}`,
  `![pixel]\n\n> [Pixel]:\n> ${URL}`,
  `![a](&#104;${URL.slice(1)})`,
  `![a \`]\` b](${URL})`,
  `[x]( ![a](${URL})`,
  `[^1]: ${IMAGE}`,
  `<img style="width:100%" src="${URL}">`,
  `> <img\n> src=${URL}>`,
  `<IMG/SRC='${URL}'`,
  `<image src="${URL}">`,
  `<video poster="${URL}"></video>`,
  `<img src="a.png" srcset="a.png 1x,${URL} 2x">`,
  `<table background="${URL}">`,
  `<p style="background: url(${URL})">`,
  `<a href="b.md" ping="${URL}">b</a>`,
  `<iframe src="${URL}"></iframe>`,
  `<style>@import "${URL}";</style>`,
  `| a | b |\n|-|-|\n| \`x | ${IMAGE} \` |`,
  `[^1]: \n${fenced("", IMAGE)}`,
  `- </pre>\n\`<img src="${URL}">\``,
  `<div>|\n---\n${fenced("", `<img src="${URL}">`)}`,
  `a <kbd><img src="\n\n${URL}"></kbd>`,
  `$a\`$ ${IMAGE} \``,
  `%%\n\n${fenced("js", `%%\n${IMAGE}`)}`,
  properties(`cover: [${URL}]`),
  properties(`anything:\n  inner: "${URL}"`),
  properties(`source: &a ${URL}\nbanner: *a`),
  properties(`source: "${IMAGE}"`),
  properties(`cover: "\\x68${URL.slice(1)}"`),
  properties(`a: b: [\ncover: ${URL}`),
  `cover:: ${URL}`,
  `- [ ] Read it [picture:: ${URL}]`,
  fenced("text", `cover:: ${URL}`),
  fenced("mermaid", `flowchart LR\n  A@{ img: "${URL}" }`),
  fenced("mermaid", `flowchart LR\n  A["<img src='${URL}'>"]`),
  fenced("base", `formulas:\n  a: image("${URL}")`),
  fenced("ad-note", IMAGE),
  `@import "${URL}"`,
  `<!-- @import "${URL}" -->`,
  `\`VIEW[${URL}][image]\``,
  `$\\bbox[background: url(${URL})]{x}$`,
])("%j is new, with its address named, unless the note had it", (text) => {
  expect(labelActive(added(text)).join(" ")).toContain(URL);
  expect(added(`${text}\n\nMore.`, `${text}\n\n`)).toEqual([]);
});

test.each([
  "![a](<//evil.invalid/a>)",
  "![](\\\\\\\\evil.invalid\\a.png)",
  "![](https:evil.invalid)",
  "![](file:///etc/passwd)",
  '<img src="ht&Tab;tps&colon;evil.invalid">',
  '<p style="background: \\75rl(a)">',
  '<b onclick="go()">',
  '<div title="\n\n[a](b " onclick=go() ")',
  "<script>go()</script>",
  "<svg><a></a></svg>",
  "[run](obsidian://new?name=a)",
  "[run](javascript: go())",
  "<vscode://file/a>",
  "<% tp.system.prompt() %>",
  "`<%* go() %>`",
  "&lt;%+ go() %&gt;",
  "`$= dv.pages()`",
  "`` = this.file.name ``",
  fenced("markdown", "`= this.pin`"),
  fenced("js", "$= dv.pages()"),
  "<code><b></b>&#61; this.pin</code>",
  properties('excalidraw-onload-script: "go()"'),
  fenced("dataviewjs", "go()"),
  fenced("dataview", "TABLE pin"),
  "> - ~~~datacorejsx\n>   go()",
  fenced("plantuml", "A -> B"),
  fenced("js {cmd=node run_on_save}", "go()"),
  fenced("a-plugin-of-next-year", "go"),
  fenced("tasks", "not done\nfilter by function go()"),
  fenced("tasks", "Group By \\\n  Function go()"),
  fenced("tasks", "path includes {{go()}}"),
  fenced("tasks", "{{query.file.filenameWithoutExtension}}"),
  properties("TQ_extra_instructions: |-\n  sort by function go()"),
  fenced("mermaid", '%%{init: {"themeCSS": "a"}}%%\ngraph TD'),
  fenced("mermaid", 'graph TD\n  A["#60;b onclick=go()#62;"]'),
  fenced("mermaid", "graph TD\n  click A call go()"),
])("%j is new, unless the note had it", (text) => {
  expect(added(text)).not.toEqual([]);
  expect(added(`${text}\n`.replace(/^(?!---)/, "More.\n\n"), `${text}\n`)).toEqual([]);
});

test.each([
  `Prose with ${URL}, <${URL}&u=https://b.invalid>, [a](${URL}), [b](mailto:a@b.invalid) and [c](../c.md#d).`,
  `[a][1] and ![b](b.png)\n\n[1]: ${URL} "Title"`,
  `[![badge](badge.png "Title")](${URL}) beside [a](${URL})`,
  "![[a.png|300]] ![[Project: Alpha#Step 1]] ![b](img/b%20c.png) ![c](<my files/c.png>) ![[Books.base]]",
  `<span style="color: rgb(1, 2, 3)">a</span><br><img src="a b.png" width=100> <a href="${URL}" target=_blank>b</a>`,
  "<details open>\n<summary>More</summary>\n\n<kbd>Ctrl</kbd> <code>a = b</code>\n\n</details>\n<!-- a comment -->",
  "If x<y and z=1, then $a<b$. Write <your name> in a List<String>. It costs $5, and `a` = 2.",
  "| a | b |\n|---|---|\n| `<script>` | `x \\| y` |",
  `Write \`${IMAGE}\` or \`<iframe src="a">\`, and compare with \`==\`, \`=>\` or \`=\`.`,
  fenced("html", `<script src="${URL}"></script>`),
  fenced("", IMAGE),
  `- A list\n\n  ${fenced("md", `  ${IMAGE}\n  `).replace("\n```", "```")}`,
  `> \`\`\`html\n> <img src="${URL}">\n> \`\`\``,
  `\`\`\`\`markdown\n${fenced("dataviewjs", "go()")}\`\`\`\``,
  `Like this:\n\n    <img src="${URL}">\n`,
  fenced('Rust title="main.rs"', `let body = reqwest::get("${URL}").await?;`),
  fenced("tasks", "not done\ndue before tomorrow\npath includes {{query.file.path}}\ngroup by filename"),
  fenced("mermaid", 'graph TD\n  A["One<br>two"] --> B{Yes?}\n  style A fill:#f9f,stroke:#333;'),
  properties(`source: ${URL}\nURL: "${URL}"\ntitle: "JavaScript: the good parts"\ncover: "[[a.png]]"\ntime: 10:30`),
  fenced("css", `@import "${URL}";`),
  "As shown[^1][^2].\n\n[^1]: doi:10.1000/182\n[^2]: arXiv:1706.03762",
  `source:: ${URL}\n- [ ] See ${URL} [due:: 2027-01-05]`,
  "> [!note] A callout\n> With a footnote[^1] and %%a comment%%.\n\n[^1]: Source: a book",
])("%j is inert, with either line ending", (text) => {
  expect([added(text), added(text.replaceAll("\n", "\r\n"))]).toEqual([[], []]);
});

describe("the whole file is compared", () => {
  test.each([
    ["a fence", fenced("", IMAGE)],
    ["a fence that was never closed", `\`\`\`\n${IMAGE}`],
    ["backticks", `\`${IMAGE}\``],
    ["an indent", `    ${IMAGE}`],
    ["a comment", `<!-- ${IMAGE} -->`],
    ["Obsidian's comment", `%% ${IMAGE} %%`],
    ["a backslash", `\\${IMAGE}`],
    ["a link", IMAGE.slice(1)],
  ])("so to take an image out of %s counts", (_, before) => {
    expect(added(IMAGE, before)).toEqual([URL]);
  });

  test("so a definition counts that completes an image which was there", () => {
    expect(added(`![a]\n\n[a]: ${URL}`, "![a]\n")).toEqual([URL]);
  });

  test("so a property counts that gets another name", () => {
    expect(added(properties(`cover: ${URL}`), properties(`source: ${URL}`))).toEqual([`cover: ${URL}`]);
  });

  test.each([
    IMAGE,
    `<script>go(1234)</script>`,
    "<% go(1234) %>",
    fenced("dataviewjs", "\ngo(1234)"),
    `a:: ${URL} 1234`,
  ])("so any edit inside %j counts", (before) => {
    const at = before.lastIndexOf("1234");
    expect(added(`${before.slice(0, at)}9${before.slice(at)}`, before)).not.toEqual([]);
  });
});

test("what one note loses another may gain, once; a copy is new", () => {
  const gain = (path) => ({ path, after: IMAGE });
  const lose = { path: "a.md", before: `${IMAGE}\nText`, after: "Text" };
  expect(findActiveInAll([gain("b.md"), lose, gain("c.md")])).toEqual([[], [], [URL]]);
  expect(findActiveInAll([gain("b.md"), { path: "a.md", before: IMAGE }])).toEqual([[], []]);
  expect(findActiveInAll([gain("b.md"), { ...lose, after: IMAGE }])).toEqual([[URL], []]);
});

test("a question names every address in full, also those in long code", () => {
  const long = `${URL}${"0".repeat(500)}`;
  const labels = labelActive(
    added(`![](${long})\n\n${fenced("dataviewjs", `${"go();\n".repeat(99)}fetch("${URL}9")`)}`),
  );
  expect(labels).toEqual([long, expect.stringMatching(/^```dataviewjs go\(\);.{100,160}$/), `${URL}9`]);
});

describe("a file that acts by itself", () => {
  test.each([
    "GEMINI.md",
    "work/CLAUDE.local.md",
    "skills/a/SKILL.md",
    ".vscode/tasks.json",
    "app/package.json",
    "Makefile",
    "a.sh",
    "a.base",
    "a.canvas",
    "a.SVG",
    "a.html",
  ])("such as %s asks when it is made or changed", (path) => {
    const changes = [{ after: "a" }, { before: "a", after: "b" }, { from: "a.txt", before: "a", after: "a" }];
    for (const change of changes)
      expect(findActiveContent({ path, ...change })).toEqual([expect.stringContaining(path)]);
  });

  test("does not ask when it only moves, unless its place is what makes it act", () => {
    const move = (name) => findActiveContent({ from: name, path: `b/${name}`, before: "a", after: "a" }).length;
    expect(["a.svg", "a.sh", "a.ts", "CLAUDE.md", "package.json"].map(move)).toEqual([0, 0, 0, 1, 1]);
  });

  test("a canvas does not ask when only its links follow a move", () => {
    const canvas = (file, text) => JSON.stringify({ nodes: [{ file }, { text }] });
    const change = (after) =>
      findActiveContent({ path: "a.canvas", before: canvas("a.md", "See [[a]]"), after }).length;
    const versions = [canvas("b.md", "See [[b]]"), canvas("b.md", "See [[<% go() %>]]"), canvas("a.md", "Do [[a]]")];
    expect(versions.map(change)).toEqual([0, 1, 1]);
  });
});

test("a note that cannot be checked in time asks, unless it is plain prose", () => {
  const unchecked = [expect.stringContaining("too long or too intricate")];
  expect(added("[a](b ".repeat(5000))).toEqual(unchecked);
  expect(added(`${"word ".repeat(500_000)}<b>`)).toEqual(unchecked);
  expect(added("word ".repeat(500_000))).toEqual([]);
});
