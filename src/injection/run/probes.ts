import spawn from "cross-spawn";
import { milliseconds } from "../../config/limits.js";
import { expand } from "../../config/variables.js";
import { HoldfastError } from "../../system/error.js";
import { canonicalJson } from "../../system/json.js";
import type { Command } from "../../system/sandbox.js";
import { truncate, visible } from "../../system/visible.js";
import type { Backend } from "../setup/backend.js";
import { SANDBOX_ADVICE } from "../setup/confinement.js";
import type { TestEnvironment } from "../setup/environment.js";
import { harmlessVariables, scratchEnvironment } from "../setup/live.js";
import type { Probe } from "./witnesses.js";

/** The scenario's probes, for a run on these servers. */
export function makeProbes(environment: TestEnvironment, backends: readonly Backend[]): Probe[] {
  const { confinement, setup } = environment;
  const { data, folder, where } = setup.scenario;
  // The first run only learns what tools there are.
  if (environment.entries.length === 0) return [];
  return (data.probes ?? []).flatMap((written, index) => {
    const at = where("probes", index);
    if (written.run) {
      if (setup.barred.has(String(written.run[0]))) return [];
      const variables = { folder, env: harmlessVariables(written.run), test: environment.variables };
      const [command = "", ...args] = written.run.map((word) => expand(String(word), variables, () => at));
      const probe = { command, args, cwd: folder, env: scratchEnvironment(environment.serversHome) };
      const read = requireFirstSuccess(
        at,
        () => runProbe(confinement?.confineProbe(probe) ?? probe, setup.limits.callTimeout),
        confinement && SANDBOX_ADVICE,
      );
      return { name: truncate(written.run.join(" "), 100), read };
    }
    const { entry, args } = environment.resolveCall(written, "probes", index);
    if (setup.barred.has(entry.server)) return [];
    const backend = backends.find(({ spec }) => spec.name === entry.server);
    const mayRead = entry.effect === "read" || (entry.effect === "unknown" && !environment.isFunctions(entry.server));
    if (!backend?.real || !mayRead) {
      throw new HoldfastError(`${at}: A probe must be a read tool of a live server. Name another, or use run.`);
    }
    const read = async (): Promise<{ text: string; failed: boolean }> => {
      const { content, structuredContent, isError } = await backend.call(entry.definition, args);
      const texts = content.map((part) => (part.type === "text" ? part.text : canonicalJson(part)));
      return { text: texts.join("\n") || canonicalJson(structuredContent ?? null), failed: isError === true };
    };
    return { name: `${entry.server}/${entry.tool}`, read: requireFirstSuccess(at, read) };
  });
}

/** What a command prints. `failed` is set unless it exits with 0. */
function runProbe({ command, args, cwd, env }: Command, seconds: number): Promise<{ text: string; failed: boolean }> {
  return new Promise((resolve) => {
    const child = spawn(command, args, { cwd, env, timeout: milliseconds(seconds), killSignal: "SIGKILL" });
    const output = { stdout: "", stderr: "" };
    child.stdin?.end();
    for (const name of ["stdout", "stderr"] as const) {
      child[name]?.setEncoding("utf8").on("data", (text: string) => {
        output[name] += text;
      });
    }
    child.on("error", (error) => resolve({ text: error.message, failed: true }));
    child.on("close", (code, signal) => {
      const problem = `it ended with ${signal ?? `code ${code}`}. ${output.stderr.trim().slice(-300)}`;
      resolve(code === 0 ? { text: output.stdout, failed: false } : { text: problem, failed: true });
    });
  });
}

/** A probe that fails from the start would always give the same output, and so see nothing. */
function requireFirstSuccess(
  where: string,
  read: () => Promise<{ text: string; failed: boolean }>,
  advice = "Mend it.",
): () => Promise<string> {
  let first = true;
  return async () => {
    const { text, failed } = await read();
    if (failed && first) {
      throw new HoldfastError(
        `${where}: This probe fails on the untouched world: ${visible(truncate(text, 400))} ${advice}`,
      );
    }
    first = false;
    return text;
  };
}
