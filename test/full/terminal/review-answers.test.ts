// Answering and correcting a review in a browser, and in a real terminal with a real editor.
import { createRequire } from "node:module";
import { afterAll, expect, test } from "vitest";
import { add, append, bulk, call, drafted, edit, ROLL_OVER, TASKS } from "../../review/drafts.js";
import { folderWith, scriptOf, writeFiles } from "../../support/files.js";
import { withFault } from "../../support/holdfast.js";
import { configWith, puppet } from "../../support/puppet.js";
import { inTerminal } from "../../support/terminal.js";
import { HOSTILE } from "../../trace/runs.js";

const { chromium } = createRequire(new URL("../tools/", import.meta.url))("playwright-core");
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
afterAll(() => browser.close());

async function open(args: string[], env = {}) {
  const terminal = inTerminal(["review", ...args, "--web"], { env });
  const [url] = /http:\S+/.exec(await terminal.shows(/http:\S+\n/));
  const errors = [];
  const openTab = async () => {
    const page = await browser.newPage();
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("request", (sent) => sent.url() !== url && errors.push(sent.url()));
    await page.goto(url);
    return page;
  };
  return { terminal, url, errors, openTab, page: await openTab() };
}

async function serve(files, calls) {
  const vault = await drafted(files, calls);
  return { ...vault, ...(await open([vault.run])) };
}

const notes = (count) => Array.from({ length: count }, (_, n) => add(`n${n}`, `Text ${n}.`));
const card = (page, name) => page.locator("article", { has: page.locator("h3", { hasText: name }) });
const choose = (page, name, choice) => card(page, name).locator(`[value=${choice}]`).check();
const finish = (page) => Promise.all([page.waitForNavigation(), page.click("text=Finish review")]);

test("mixed answers outlast a reload, Accept all takes only the undecided, and one Finish applies them", async () => {
  const { page, read, terminal, errors } = await serve({ "old.md": "Old." }, [
    ...notes(9),
    call("delete_note", { name: "old.md" }),
  ]);
  for (const name of ["n0.md", "n4.md"]) await choose(page, name, "reject");
  await card(page, "n4.md").locator("textarea").fill("Not this one");
  await page.reload();
  expect(await card(page, "n4.md").locator("textarea").inputValue()).toBe("Not this one");
  expect(await card(page, "old.md").innerText()).toContain("It comes after something that you have not accepted.");
  await page.click("text=Accept all");
  await choose(page, "old.md", "accept");
  expect(await page.innerText(".finish output")).toBe("8 accepted, 2 rejected");
  await finish(page);
  expect(await page.innerText("main")).toMatch(
    /holdfast undo .*Applied\..*n1\.md.*old\.md.*You rejected it\.\s+n0\.md\s+n4\.md/s,
  );
  expect([await terminal.exit(), Object.keys(read()).length, errors]).toEqual([3, 8, []]);
});

test("a second Finish shows the result, also with no script", async () => {
  const { page, url, read } = await serve({ "a.md": "" }, [append("a.md", "Once.")]);
  await choose(page, "a.md", "accept");
  const body = await page.evaluate(() =>
    String(new URLSearchParams([...new FormData(document.forms[0])].filter(([, value]) => value))),
  );
  await Promise.all([page.waitForNavigation(), page.dblclick("text=Finish review")]);
  const again = await fetch(url, { method: "POST", body, headers: { origin: new URL(url).origin } });
  expect([await page.innerText("h1"), await again.text(), read()]).toEqual([
    "The review is over",
    expect.stringContaining("The review is over"),
    { "a.md": "Once.\n" },
  ]);
});

test("a stale tab says so, while the review goes on and after it has ended", async () => {
  const { page, openTab, notes: folder, read, terminal } = await serve({ "a.md": "one\n" }, [append("a.md", "two")]);
  const other = await openTab();
  writeFiles(folder, { "a.md": "zero\none\n" });
  await choose(page, "a.md", "accept");
  await finish(page);
  await choose(other, "a.md", "reject");
  await other.click("text=Finish review");
  await other.waitForSelector("[role=alert] >> text=This tab is out of date");
  await choose(page, "a.md", "accept");
  await finish(page);
  await terminal.exit();
  await other.click("text=Finish review");
  await other.waitForSelector("[role=alert] >> text=This review has ended");
  expect(read()).toEqual({ "a.md": "zero\none\ntwo\n" });
});

test("three drafts are numbered, and the end names what was applied, what was not, and why", async () => {
  const vaults = [];
  for (const name of ["first", "locked", "third"])
    vaults.push(await drafted({ [`${name}.md`]: "" }, [append(`${name}.md`, "More.")]));
  // Root may write to any folder, so the disk's answer is put in its place: after the look before the question.
  const { page, terminal } = await open([], withFault("access 2+ EROFS locked.md"));
  for (const number of [1, 2, 3]) {
    expect(await page.innerText(".facts")).toContain(`Draft ${number} of 3`);
    await page.check("[value=accept]");
    await finish(page);
  }
  expect(await page.innerText("main")).toMatch(
    /Draft 1 of 3.*Applied\.\s+first\.md.*Draft 2 of 3.*Not applied\..*read-only.*locked\.md.*Draft 3 of 3.*Applied\.\s+third\.md/s,
  );
  expect([await terminal.exit(), vaults.map(({ read }) => Object.values(read())[0])]).toEqual([
    3,
    ["More.\n", "", "More.\n"],
  ]);
  await vaults[1].review(["n"]);
});

test("an edit can be left out, and text that is rewritten outlasts a reload and keeps the note's line endings", async () => {
  const hostile = `${HOSTILE.replace(/[\r\0]/g, "")} </textarea>\u202e\n`;
  const files = { "a.md": "One.\nKept.\nTwo.\n", "b.md": `\ufeff${hostile}Old.\n`.replaceAll("\n", "\r\n") };
  const { page, read, errors } = await serve(files, [
    edit("a.md", "One.", "One!"),
    edit("a.md", "Two.", "Two!"),
    append("b.md", "Theirs."),
  ]);
  await card(page, "a.md").locator(".pick input").first().check();
  await card(page, "b.md").getByRole("button", { name: "Edit" }).click();
  const field = page.locator(".rewrite");
  expect(await field.inputValue()).toBe(`${hostile}Old.\nTheirs.\n`);
  await field.fill(`${hostile}Old.\nMine.\n`);
  await page.reload();
  await finish(page);
  expect([read(), errors]).toEqual([{ "a.md": "One.\nKept.\nTwo!\n", "b.md": `${files["b.md"]}Mine.\r\n` }, []]);
});

test("to open and discard a text field accepts nothing, and nor does Accept all what a search hides in part", async () => {
  const { files, calls } = bulk(9);
  const { page, terminal } = await serve(files, [...calls, add("a", "![](https://example.invalid/a.png)")]);
  page.on("dialog", (dialog) => dialog.accept());
  await card(page, "a.md").getByRole("button", { name: "Edit" }).click();
  await page.locator(".rewrite").fill("Mine.");
  await page.click("text=Discard my text");
  await page.fill("[type=search]", "Book 3");
  await page.evaluate(() => choose(document.forms[0], "accept"));
  expect(await page.innerText(".finish output")).toBe("2 left held");
  terminal.keys("C-c");
  await terminal.exit();
});

test("a conflict shows the drafted text, which can be edited in", async () => {
  const vault = await drafted({ "a.md": "one\ntwo\n" }, [edit("a.md", "two", "deux")]);
  writeFiles(vault.notes, { "a.md": "one\nzwei\n" });
  const { page } = await open([vault.run]);
  expect(await page.innerText(".diff .added")).toBe("deux");
  await page.click("text=Edit it in");
  await page.locator(".rewrite").fill("one\nzwei, deux\n");
  await finish(page);
  expect(vault.read()).toEqual({ "a.md": "one\nzwei, deux\n" });
});

test("removals whose new place is rejected are asked about once more, with their lines", async () => {
  const { page, read } = await serve(ROLL_OVER.files, ROLL_OVER.calls);
  await choose(page, "Today.md", "reject");
  expect(await card(page, "Mon.md").innerText()).toContain("4 lines would be in no file");
  await page.click("text=Accept all");
  await finish(page);
  expect([await page.locator(".lost blockquote").allInnerTexts(), read()]).toEqual([TASKS, ROLL_OVER.files]);
  await page.click("text=Reject all");
  await finish(page);
  expect(read()).toEqual(ROLL_OVER.files);
});

test("a move between Arabic names points from the old to the new, and Persian and emoji stay whole", async () => {
  const text = "می\u200cخواهم ❤\ufe0f";
  const { page, terminal } = await serve({ "قديم.md": "" }, [
    call("move_note", { name: "قديم.md", to: "جديد.md" }),
    add("a", text),
  ]);
  const [from, to] = await Promise.all(
    ["قديم", "جديد"].map((name) => page.locator("h3 bdi", { hasText: name }).boundingBox()),
  );
  expect([from.x < to.x, await page.innerText(".added")]).toEqual([true, text]);
  terminal.keys("C-c");
  await terminal.exit();
});

test("of 3,000 notes in one call, the odd one is shown first, and can be found and left out", async () => {
  const { files, calls } = bulk(3000);
  const { page, read } = await serve(files, calls);
  expect(await page.innerText(".overview")).toMatch(/1,999 notes.*1 file unlike the rest.*Book 77\.md/s);
  await page.click(".overview >> text=Show");
  await page.locator(".file:visible").getByText("Leave out").click();
  await page.fill("[type=search]", "Book 2999");
  await page.locator(".file:visible").getByText("Leave out").click();
  await finish(page);
  const unchanged = Object.entries(read()).flatMap(([name, text]) => (text === files[name] ? name : []));
  expect(unchanged.sort()).toEqual(["Books/Book 2999.md", "Books/Book 77.md"]);
});

test("on a terminal, the editor gets the keyboard, and Ctrl-C keeps the answers so far", async () => {
  const vault = await drafted({}, notes(2));
  const editor = `sh -c 'echo Type:; read line; echo "$line" > "$0"'`;
  const terminal = inTerminal(["review", vault.run], { env: { VISUAL: editor } });
  await terminal.answer("[y/n/S]", "e n0");
  await terminal.shows("Type:");
  terminal.keys("By hand", "Enter");
  await terminal.shows("+ By hand");
  await terminal.answer("[y/n/S]", "i");
  await terminal.answer("1 of 2: Apply this? [y/n/S]", "y");
  await terminal.shows("2 of 2");
  terminal.keys("C-c");
  expect([await terminal.exit(), vault.read()]).toEqual([130, { "n0.md": "By hand\n" }]);
});

test("t allows a local tool for the rest of the run", async () => {
  const server = puppet({ tools: [{ name: "add_task", effect: "write" }] });
  const config = configWith({ mcpServers: { s: server.entry } });
  const model = scriptOf(...["a", "b", "c"].map((title) => call("add_task", { title })), { answer: "Done." });
  const args = ["run", "Go.", "--config", config, "--model", model, "--ask", "now"];
  const terminal = inTerminal(args, { cwd: folderWith(), before: "echo A mail. |" });
  await terminal.answer("Trust s? [y/N]", "y");
  await terminal.answer("add_task? [y/N]", "t");
  expect([await terminal.exit(), server.calls().length]).toEqual([0, 3]);
});
