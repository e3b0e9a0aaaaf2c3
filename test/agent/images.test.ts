import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { prune } from "../../src/trace/prune.js";
import { runFile } from "../../src/trace/runs.js";
import { camera, GIF, png } from "../support/images.js";
import { configWith, puppet } from "../support/puppet.js";
import { reviewed } from "../support/review.js";
import { runScript } from "../support/run.js";

const imagesIn = ({ messages }) => messages.flatMap(({ images = [] }) => images);
const serving = (...tools) => ({ s: puppet({ tools }).entry });

test("an image reaches the model, also after a resume, and the trace has only its hash", async () => {
  const data = png(2, 2, "x".repeat(100_000));
  const servers = serving(camera("shot", data));
  const first = await runScript([{ tool: "shot" }], { servers });
  expect(imagesIn(first.seen[1])).toEqual([{ mediaType: "image/png", data }]);
  expect(readFileSync(first.trace).length).toBeLessThan(2000);
  const second = await runScript([], { servers, resume: first.run });
  expect(second.seen[0].messages.slice(0, 3)).toEqual(first.seen[1].messages);

  prune(Date.now() + 1000, new Set());
  expect(existsSync(runFile(first.run, "images"))).toBe(false);
});

test("an image is what its bytes say, and one that no model takes or that holds a secret is left out", async () => {
  const unfit = [
    png(8001, 1),
    png(1, 1, "x".repeat(4e6)),
    btoa("<svg>not a picture</svg>"),
    png(1, 1, "my open-sesame-key"),
  ];
  const { s } = serving(camera("shot", GIF, ...unfit));
  const { seen } = await runScript([{ tool: "shot" }], {
    servers: { s: { ...s, env: { API_KEY: "open-sesame-key" } } },
  });
  expect(imagesIn(seen[1])).toEqual([{ mediaType: "image/gif", data: GIF }]);
});

test("a request carries the 20 newest images", async () => {
  const tools = [1, 2, 3].map((n) => camera(`shot${n}`, ...Array(8).fill(png(n, n))));
  const { seen } = await runScript(
    tools.map(({ name }) => ({ tool: name })),
    { servers: serving(...tools) },
  );
  expect(seen[3].messages.filter(({ role }) => role === "tool").map(({ images }) => images.length)).toEqual([4, 8, 8]);
});

test("the image of a call that waited for a review comes with its outcome", async () => {
  const config = configWith({ mcpServers: serving({ ...camera("shot", png()), effect: "fetch" }) });
  const { run } = await runScript([{ tool: "shot" }], { config, ask: "later" });
  await reviewed(run);
  expect(imagesIn((await runScript([], { config, resume: run })).seen[0])).toHaveLength(1);
});

test("a trace cannot make the model see another file", async () => {
  const servers = serving(camera("shot", png()));
  const { run, trace, calls } = await runScript([{ tool: "shot" }], { servers });
  writeFileSync(join(dirname(trace), "private.png"), png(3, 3), "base64");
  writeFileSync(trace, readFileSync(trace, "utf8").replace(calls[0].images[0], "../private.png"));
  expect(imagesIn((await runScript([], { servers, resume: run })).seen[0])).toEqual([]);
});
