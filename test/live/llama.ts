import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, renameSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { HoldfastError } from "../../src/system/error.js";
import { userFolder } from "../../src/system/home.js";
import { convertToGguf, SOURCE_FILES } from "./gguf.js";
import { downloadModel } from "./hugging-face.js";

const REPOSITORY = "HuggingFaceTB/SmolLM2-360M-Instruct";
export const SMALL_MODEL_TEMPLATE = fileURLToPath(new URL("template.jinja", import.meta.url));

export function hasLlama(): boolean {
  return !spawnSync("llama-server", ["--version"]).error;
}

/** The small model as an 8-bit GGUF file, which is downloaded and converted on first use. */
export async function smallModel(): Promise<string> {
  const folder = join(userFolder("cache"), "live");
  const file = join(folder, `${REPOSITORY.split("/")[1]}-Q8_0.gguf`);
  if (existsSync(file)) return file;

  const work = join(folder, "download");
  await downloadModel(REPOSITORY, SOURCE_FILES, work);
  convertToGguf(work, join(work, "whole.gguf"));
  execFileSync("llama-quantize", [join(work, "whole.gguf"), join(work, "small.gguf"), "Q8_0"], { stdio: "pipe" });
  renameSync(join(work, "small.gguf"), file);
  rmSync(work, { recursive: true });
  return file;
}

/** llama.cpp's server on a free loopback port, once it has loaded the model. It ends with this process. */
export async function startLlama(model: string, flags: string[]): Promise<string> {
  const port = await freePort();
  const threads = process.env.LIVE_THREADS ?? "1";
  const server = spawn(
    "llama-server",
    [
      ...["--model", model, "--host", "127.0.0.1", "--port", String(port), "--offline", "--jinja"],
      ...["--threads", threads, "--parallel", "1", "--ctx-size", "8192", "--temp", "0", ...flags],
    ],
    { stdio: ["ignore", "ignore", "pipe"] },
  );
  process.on("exit", () => server.kill());
  let log = "";
  server.stderr.on("data", (text) => {
    log = (log + text).slice(-2000);
  });

  const address = `http://127.0.0.1:${port}`;
  while (!(await fetch(`${address}/health`).catch(() => undefined))?.ok) {
    if (server.exitCode !== null || server.signalCode) throw new HoldfastError(`llama-server did not start:\n${log}`);
    await sleep(200);
  }
  return address;
}

export async function freePort(): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as { port: number };
  await once(probe.close(), "close");
  return port;
}
