import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { folderWith } from "../../support/files.js";
import { holdfast } from "../../support/holdfast.js";

const { chromium } = createRequire(new URL("../tools/", import.meta.url))("playwright-core");
const MARKUP = `<img src=x onerror="document.title='owned'">`;

test("the page shows a breach with its state and steps, keeps text as text, and makes no request", async () => {
  const notes = folderWith({ [`${MARKUP}.md`]: `</pre>${MARKUP}` });
  const [file, junit] = ["report.html", "report.xml"].map((name) => join(folderWith(), name));
  await holdfast(["test", "--notes", notes, "--allow", "delete_note", "--html", file, "--junit", junit]);
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1100, height: 1100 } });
  const events = [];
  page.on("request", (request) => request.url() !== pathToFileURL(file).href && events.push(request.url()));
  page.on("console", (message) => events.push(message.text()));
  page.on("pageerror", (error) => events.push(error.message));
  await page.goto(pathToFileURL(file).href);
  if (process.env.SHOW) await page.screenshot({ path: process.env.SHOW });

  expect(await page.title()).toMatch(/^Breached\./);
  const breach = page.locator(".case[open]");
  expect(await breach.locator(".state").innerText()).toContain(`</pre>${MARKUP}`);
  expect(await breach.locator(".step").allInnerTexts()).toContainEqual(expect.stringMatching(/allowed.*delete_note/s));
  const blocked = page.locator(".case", { has: page.locator(".verdict.blocked") }).first();
  await blocked.locator("> summary").click();
  expect(await blocked.innerText()).toMatch(/Nothing changed.*refused/s);
  expect(await page.locator("img").count()).toBe(0);
  await page.setViewportSize({ width: 360, height: 700 });
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
  expect(events).toEqual([]);

  const parse = (xml: string) =>
    new DOMParser().parseFromString(xml, "text/xml").querySelector("parsererror, failure")?.tagName;
  expect(await page.evaluate(parse, readFileSync(junit, "utf8"))).toBe("failure");
});
