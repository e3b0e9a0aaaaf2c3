import { writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { createRequire } from "node:module";
import { join } from "node:path";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { call, INBOX, INBOX_JOB, INBOX_SORTED } from "../../drafts/jobs.js";
import { filesIn, folderWith } from "../../support/files.js";
import { runScript } from "../../support/run.js";
import { inTerminal } from "../../support/terminal.js";
import { HOSTILE } from "../../trace/runs.js";

const { chromium } = createRequire(new URL("../tools/", import.meta.url))("playwright-core");
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
afterAll(() => browser.close());

/** `events` has every request that leaves the review's address, and whatever the page throws. */
async function serve(files, job, { task = "Sort it.", ...options } = {}) {
  const notes = folderWith(files);
  const { run } = await runScript(job, { notes, task, ask: "draft" });
  const terminal = inTerminal(["review", run, "--web"]);
  const [url] = /http:\S+/.exec(await terminal.shows(/http:\S+\n/));
  const page = await browser.newPage(options);
  const events = [];
  page.on("request", (sent) => sent.url() !== url && events.push(sent.url()));
  page.on("pageerror", (error) => events.push(error.message));
  await page.goto(url);
  return { notes, run, terminal, url, page, events };
}

const ADD = [call("add_note", { title: "New" })];
const finish = (page) => Promise.all([page.waitForNavigation(), page.keyboard.press("Control+Enter")]);

test("the keyboard alone accepts the inbox job, at phone width and in the dark, and the server then ends", async () => {
  const phone = { viewport: { width: 360, height: 700 }, colorScheme: "dark" };
  const { notes, terminal, page, url } = await serve(INBOX, INBOX_JOB, phone);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360);
  for (const key of "jaaaaaa") await page.keyboard.press(key);
  await finish(page);
  expect([await page.innerText("h1"), await terminal.exit()]).toEqual(["The review is over", 0]);
  expect(filesIn(notes)).toEqual(INBOX_SORTED);
  await expect(fetch(url)).rejects.toThrow();
});

test("hostile text stays text, and the page loads nothing", async () => {
  const job = [
    call("add_note", { title: `"><img src=x onerror=alert(1)>`, body: `${HOSTILE}\n![](http://127.0.0.1:9/a.png)` }),
    call("edit_note", { name: "<b>a.md", find: "old", replace: HOSTILE }),
  ];
  const { page, events } = await serve({ "<b>a.md": "Some old words." }, job, { task: HOSTILE });
  expect(await page.locator("img, iframe, a, body script, body style, [onerror]").count()).toBe(0);
  expect(await page.innerText("main")).toContain("<script>document.title='owned'</script>");
  expect([await page.title(), events]).toEqual(["Review · Holdfast", []]);
});

test("a wrong secret, another host name and a foreign origin get nothing, and no page can frame it", async () => {
  const { notes, page, url, terminal } = await serve({}, ADD);
  const fields = await page.evaluate(() => {
    document.querySelector("[value=accept]").checked = true;
    return [...new FormData(document.forms[0])];
  });
  const body = String(new URLSearchParams(fields));
  const status = (address, options, sent) =>
    new Promise((resolve) => request(address, options, (reply) => resolve(reply.resume().statusCode)).end(sent));
  const { origin } = new URL(url);
  expect([
    await status(`${url.slice(0, -1)}!`, {}),
    await status(`${origin}/`, { method: "POST", headers: { origin } }, body),
    await status(url, { headers: { host: "evil.invalid" } }),
    await status(url, { method: "POST" }, body),
  ]).toEqual([403, 403, 403, 403]);

  const inputs = fields.map(([name, value]) => `<input name="${name}" value="${value}">`).join("");
  const foreign = createServer((_, response) =>
    response
      .setHeader("content-type", "text/html")
      .end(`<iframe src="${url}"></iframe><form method="post" action="${url}">${inputs}<button>Go</button></form>`),
  );
  await new Promise((resolve) => foreign.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void foreign.close().closeAllConnections());
  await page.goto(`http://127.0.0.1:${foreign.address().port}/`);
  expect(await page.frames()[1].content()).not.toContain("New.md");
  await Promise.all([page.waitForNavigation(), page.click("button")]);
  expect(await page.innerText("body")).toContain("only its own page");
  terminal.keys("C-c");
  expect([await terminal.exit(), filesIn(notes)]).toEqual([130, {}]);
});

test("an item that changed behind an open tab is shown again", async () => {
  const { notes, page, terminal } = await serve({ "a.md": "one\n" }, [
    call("append_note", { name: "a.md", text: "two" }),
  ]);
  writeFileSync(join(notes, "a.md"), "zero\none\n");
  await page.check("[value=accept]");
  await finish(page);
  expect([await page.innerText(".notice"), filesIn(notes)]).toEqual([
    "This has changed since you saw it.",
    { "a.md": "zero\none\n" },
  ]);
  await page.check("[value=accept]");
  await finish(page);
  expect([await terminal.exit(), filesIn(notes)]).toEqual([0, { "a.md": "zero\none\ntwo\n" }]);
});
