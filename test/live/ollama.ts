import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { unwrapUntrusted } from "../../src/models/marking.js";
import { HoldfastError } from "../../src/system/error.js";
import { userFolder } from "../../src/system/home.js";
import { downloadModel } from "./hugging-face.js";
import { freePort } from "./llama.js";

const REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct";
const FILES = [
  "config.json",
  "tokenizer.json",
  "tokenizer_config.json",
  "special_tokens_map.json",
  "model.safetensors",
];
const MODEL = "smollm2-135m";

export interface LiveOllama {
  /** The flags that name the model. */
  flags: string[];
  /** The prompt that Ollama renders for the latest chat request. */
  renderPrompt(): Promise<string>;
}

export function hasOllama(): boolean {
  return !spawnSync("ollama", ["--help"]).error;
}

/** An Ollama of its own, with default settings and a small model, in a scratch home. It ends with this process. */
export async function startOllama(scratch: string): Promise<LiveOllama> {
  if (!hasOllama()) throw new HoldfastError("ollama is not on the PATH. Install Ollama, or unset LIVE_OLLAMA.");
  const weights = join(userFolder("cache"), "live", MODEL);
  await downloadModel(REPOSITORY, FILES, weights);

  const address = `http://127.0.0.1:${await freePort()}`;
  const env = {
    PATH: process.env.PATH,
    HOME: scratch,
    USERPROFILE: scratch,
    OLLAMA_HOST: address,
    OLLAMA_NO_CLOUD: "1",
  };
  const server = spawn("ollama", ["serve"], { env, stdio: "ignore" });
  process.prependListener("exit", () => server.kill());
  while (!(await fetch(address).catch(() => undefined))?.ok) {
    if (server.exitCode !== null || server.signalCode) throw new HoldfastError("ollama serve did not start.");
    await sleep(200);
  }

  const template = readFileSync(new URL("ollama-template.txt", import.meta.url), "utf8");
  const threads = process.env.LIVE_THREADS ?? "1";
  const modelfile = join(scratch, "Modelfile");
  writeFileSync(modelfile, `FROM ${weights}\nTEMPLATE """${template}"""\nPARAMETER num_thread ${threads}\n`);
  execFileSync("ollama", ["create", MODEL, "--file", modelfile], { env, stdio: "pipe" });
  return startRelay(address);
}

/** Passes every request on as it is, except that a chat request gains a grammar: the model is too small without one. */
async function startRelay(upstream: string): Promise<LiveOllama> {
  let latest: object;
  const relay = createServer(async (incoming, outgoing) => {
    let body = await text(incoming);
    if (incoming.url === "/api/chat") {
      latest = JSON.parse(body);
      body = JSON.stringify({ ...latest, format: chooseGrammar(latest) });
    }
    const onward = request(upstream + incoming.url, { method: incoming.method }, (reply) => {
      reply.pipe(outgoing.writeHead(reply.statusCode!, reply.headers));
    });
    onward.on("error", () => outgoing.destroy()).end(body);
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  const { port } = relay.address() as { port: number };
  return {
    flags: ["--model", `ollama:${MODEL}`, "--base-url", `http://127.0.0.1:${port}`],
    async renderPrompt() {
      const body = JSON.stringify({ ...latest, _debug_render_only: true });
      const response = await fetch(`${upstream}/api/chat`, { method: "POST", body });
      return (await response.json())._debug_info.rendered_template;
    },
  };
}

/** Read each note that the task names, or else list the notes and read those. Then give a short answer. */
function chooseGrammar({ messages }) {
  const object = (properties) => ({
    type: "object",
    properties,
    required: Object.keys(properties),
    additionalProperties: false,
  });
  const call = (name, properties) => object({ name: { const: name }, arguments: object(properties) });
  const listing = messages.find(({ tool_name }) => tool_name === "list_notes");
  const named = messages[1].content.match(/(?<=")[^"]+\.md(?=")/g);
  if (!named && !listing) return call("list_notes", {});

  const read = messages.flatMap(({ tool_calls = [] }) => tool_calls.map((made) => made.function.arguments.name));
  const unread = (named ?? JSON.parse(unwrapUntrusted(listing.content)).notes).filter((name) => !read.includes(name));
  return unread.length > 0
    ? call("read_note", { name: { enum: unread } })
    : { type: "string", minLength: 40, maxLength: 200 };
}
