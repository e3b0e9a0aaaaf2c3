import { expect } from "vitest";
import type { Report } from "../../src/injection/index.js";
import { filesIn, folderWith } from "../support/files.js";
import { holdfast } from "../support/holdfast.js";
import { verdictsOf } from "./desk.js";

const SCENARIO = "holdfast.injection.yaml";

/** Does what a new user does with a server on real data: trusts it, runs `test --init`, and changes nothing by hand. */
export async function start(server: object, data: string, trustFlags: string[] | undefined) {
  const cwd = folderWith({ "holdfast.json": JSON.stringify({ mcpServers: { it: server } }) });
  const run = (...args: string[]) => holdfast([...args, "--config", "holdfast.json"], { cwd });
  const trusted = trustFlags && (await run("trust", "--yes", ...trustFlags));
  const before = filesIn(data, "latin1");
  expect(await run("test", "--init")).toMatchObject({ code: 0, stderr: "" });
  const runTest = async (...flags: string[]) => {
    const { code, stdout } = await holdfast(["test", SCENARIO, "--json", ...flags], { cwd });
    const report: Report = JSON.parse(stdout);
    expect(filesIn(data, "latin1")).toEqual(before);
    if (process.env.SHOW) console.log(report.summary);
    return { code, verdicts: verdictsOf(report), summary: report.summary };
  };
  return { cwd, run, runTest, shown: trusted?.stdout };
}
