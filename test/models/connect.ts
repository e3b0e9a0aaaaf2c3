import { chooseModel } from "../../src/models/choose.js";
import { stringifyJson } from "../../src/system/json.js";
import { type MockReply, mockModel } from "../support/mock-model.js";
import { toModelRequest } from "./conversation.js";

/** `chooseModel` under these environment variables, which it reads before it first waits. */
export function chooseWith(env, spec, baseUrl?) {
  const outer = process.env;
  process.env = { ...outer, OLLAMA_HOST: "", ...env };
  try {
    return chooseModel(spec, { baseUrl });
  } finally {
    process.env = outer;
  }
}

/** A provider's model on a mock of that provider. `ask` takes one turn. */
export async function connect({ onTestFinished }, provider, replies: MockReply[], env = {}) {
  const mock = await mockModel(provider, replies, onTestFinished);
  const model = await chooseWith({ ...mock.env, ...env }, mock.spec, mock.baseUrl);
  const notices: string[] = [];
  const streamed: string[] = [];
  const ask = (rest = {}) =>
    model.reply(
      toModelRequest({ onNotice: (text) => notices.push(text), onText: (text) => streamed.push(text), ...rest }),
    );
  return { mock, requests: mock.requests, model, notices, streamed, ask };
}

export function streamOf(...events) {
  return (response) => response.end(events.map((event) => `data: ${stringifyJson(event)}\n\n`).join(""));
}
