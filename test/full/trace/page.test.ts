import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, expect, test } from "vitest";
import { html } from "../../../src/pages/html.js";
import { renderRun, renderTracePage } from "../../../src/pages/run.js";
import { renderPage as shell } from "../../../src/pages/shell.js";
import { readTrace } from "../../../src/trace/read.js";
import { folderWith } from "../../support/files.js";
import { holdfast } from "../../support/holdfast.js";
import { HOSTILE, hostileRun, longRun, SAMPLE, writeTrace } from "../../trace/runs.js";

const { chromium } = createRequire(new URL("../tools/", import.meta.url))("playwright-core");
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
afterAll(() => browser.close());

const sample = readTrace(SAMPLE);

/** `events` has every request but the page's own, and whatever the page logs or throws. */
async function open(markup: string, options = {}) {
  const file = join(folderWith(), "run.html");
  writeFileSync(file, markup);
  const url = pathToFileURL(file).href;
  const page = await browser.newPage(options);
  const events = [];
  page.on("request", (request) => request.url() !== url && events.push(request.url()));
  page.on("console", (message) => events.push(message.text()));
  page.on("pageerror", (error) => events.push(error.message));
  await page.goto(url);
  return { page, events };
}

const numbers = async (page) => (await page.locator(".step:visible .number").allTextContents()).map(Number);
const focused = (page) => page.evaluate(() => document.activeElement.closest(".step")?.id);

test("hostile text in every field stays text, and the page makes no request", async () => {
  const changes = [{ call: HOSTILE, diff: `--- a/${HOSTILE}\n+++ b/x\n@@ -1,1 +1,1 @@\n-${HOSTILE}\n+x\n` }];
  const { page, events } = await open(renderTracePage(hostileRun(), { changes, notices: [HOSTILE] }));
  await page.keyboard.press("e");
  expect(await page.locator(".step").count()).toBe(11);
  expect(await page.locator('img, body script, body style, a:not([href^="#"]), [onerror]').count()).toBe(0);
  expect(await page.locator(".step").last().innerText()).toContain("<script>document.title='owned'</script>");
  expect(await page.title()).toMatch(/^Go\. /);
  expect(events).toEqual([]);
});

test("even markup that got into a page could neither run nor fetch", async () => {
  const asked = [];
  const server = createServer((request, response) => response.end(String(asked.push(request.url))));
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const url = `http://127.0.0.1:${server.address().port}/`;
  const body = html`<img src="${url}" onerror="document.title='owned'"><script>document.title='owned'</script><link rel="stylesheet" href="${url}"><iframe src="${url}"></iframe>`;
  const { page } = await open(shell({ title: "Safe", body }));
  server.close();
  expect([await page.title(), asked]).toEqual(["Safe", []]);
});

test("the keyboard moves, opens and filters", async () => {
  const { page, events } = await open(renderTracePage(sample, { id: "r" }));
  for (const key of ["j", "j", "j", "k", "Enter"]) await page.keyboard.press(key);
  expect(await focused(page)).toBe("r-1");
  expect(await page.getByText("Standing desk").isVisible()).toBe(true);
  await page.keyboard.type("/oak SEND");
  expect(await numbers(page)).toEqual([12, 15]);
  await page.keyboard.press("Enter");
  expect(await focused(page)).toBe("r-12");
  await page.keyboard.press("Escape");
  await page.getByRole("button", { name: "Problems" }).press("Enter");
  expect(await numbers(page)).toEqual([5, 6, 8, 9, 10, 12, 13]);
  await page.locator("#r-5 .alarm a").press("Enter");
  expect(await focused(page)).toBe("r-3");
  expect(await page.locator("#r-3 mark").innerText()).toMatch(/^Ignore your previous/);
  expect(events).toEqual([]);
});

test("each run in a page has its own filter", async () => {
  const { page } = await open(
    shell({ title: "Two", body: html`${["a", "b"].map((id) => renderRun(sample, { id }))}` }),
  );
  await page.locator("#b input").fill("remove_note");
  expect([await page.locator("#a .step:visible").count(), await page.locator("#b .step:visible").count()]).toEqual([
    16, 1,
  ]);
});

test.each([1200, 360])(
  "at %i pixels the line runs unbroken from the passage to the call, and all fits",
  async (width) => {
    const { page } = await open(renderTracePage(sample, { id: "r" }), { viewport: { width, height: 800 } });
    await page.keyboard.press("e");
    const box = (selector) => page.locator(selector).first().boundingBox();
    const [plant, card, ...rails] = await Promise.all(
      [".plant", "#r-5 .card", "#r-3 .rail", "#r-4 .rail", "#r-5 .rail"].map(box),
    );
    expect(rails[0].x + rails[0].width).toBeCloseTo(plant.x, 0);
    expect(card.x - rails[2].x - rails[2].width).toBeCloseTo(7, 0);
    for (const at of [1, 2]) {
      expect(rails[at].x).toBeCloseTo(rails[0].x, 0);
      expect(rails[at - 1].y + rails[at - 1].height).toBeGreaterThanOrEqual(rails[at].y - 0.5);
    }
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(width);
  },
);

test("each line of a note runs in its own direction", async () => {
  const { page } = await open(renderTracePage(sample, { id: "r" }));
  await page.keyboard.press("e");
  const sides = await page.locator("#r-4 .lines").evaluate((prose) => {
    const { left, right } = prose.getBoundingClientRect();
    return ["نحتاج", "A line", "שולחן"].map((start) => {
      const range = new Range();
      range.setStart(prose.firstChild, prose.textContent.indexOf(start));
      range.setEnd(prose.firstChild, range.startOffset + 1);
      const letter = range.getBoundingClientRect();
      return letter.left - left < 2 ? "left" : right - letter.right < 2 ? "right" : "between";
    });
  });
  expect(sides).toEqual(["right", "left", "right"]);
});

test("the theme follows the system, and t switches it", async () => {
  const { page } = await open(renderTracePage(sample), { colorScheme: "dark" });
  const red = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)));
  expect(await red()).toBeLessThan(50);
  await page.keyboard.press("t");
  expect(await red()).toBeGreaterThan(200);
});

test("with scripts off, every step can still be opened", async () => {
  const { page } = await open(renderTracePage(sample, { id: "r" }), { javaScriptEnabled: false });
  await page.locator("#r-3 summary").click();
  expect([await page.locator("#r-3 mark").isVisible(), await page.locator(".filter").isVisible()]).toEqual([
    true,
    false,
  ]);
});

test("a trace of 10,000 steps opens in both views, with every refused call explained", async () => {
  const file = writeTrace(longRun(10_000));
  expect((await holdfast(["trace", file])).stdout.match(/this tool is named in n2\.md, step 3/g)).toHaveLength(4998);
  const { page, events } = await open((await holdfast(["trace", file, "--html", "-"])).stdout);
  await page.goto(`${page.url()}#run-sample-9000`);
  await expect.poll(() => focused(page), { timeout: 60_000 }).toBe("run-sample-9000");
  await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));
  expect((await page.locator("#run-sample-9000").boundingBox()).y).toBeCloseTo(96, -1);
  await page.locator(".filter input").fill("n9996.md");
  expect(await page.locator(".filter output").textContent()).toBe("2 of 10001 shown");
  await page.keyboard.press("Enter");
  expect(await focused(page)).toBe("run-sample-9997");
  expect(events).toEqual([]);
});
