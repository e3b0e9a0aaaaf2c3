import { expect, test } from "vitest";
import { HoldfastError } from "../../src/system/error.js";
import { chooseWith } from "./connect.js";

test.each([
  ["gpt-5", undefined, {}, /Unknown model "gpt-5".*openai:ID/],
  ["constructor:x", undefined, {}, /Unknown model/],
  ["ollama:", undefined, {}, /ollama:ID/],
  ["script:missing.jsonl", undefined, {}, /no such file/],
  ["anthropic:x", undefined, { OPENAI_API_KEY: "secret" }, /Set ANTHROPIC_API_KEY/],
  ["google:x", undefined, { GEMINI_API_KEY: " " }, /Set GEMINI_API_KEY/],
  ["openai:x", undefined, { OPENAI_API_KEY: "secret\nmore" }, /Copy the key again/],
  ["openai-compatible:x", undefined, {}, /--base-url/],
  ["openai-compatible:x", "localhost:8080", {}, /not an http or https address/],
  ["openai-compatible:x", "http://me:secret@127.0.0.1/v1", {}, /user name or password/],
  ["ollama:x", undefined, { OLLAMA_HOST: "me:secret@a.invalid" }, /OLLAMA_HOST is not/],
  ["ollama:x", undefined, { HOLDFAST_MODEL_TIMEOUT: "5m" }, /number of seconds/],
])("a bad choice of model gets one clear line: %s %s %j", async (spec, baseUrl, env, message) => {
  const error = await chooseWith(env, spec, baseUrl).catch((error) => error);
  expect(error).toBeInstanceOf(HoldfastError);
  expect(error.message).toMatch(message);
  expect(error.message).not.toMatch(/\n|secret/);
});

test.each([
  ["anthropic:claude-sonnet-5-6", undefined, true],
  ["ollama:qwen3:8b", undefined, false],
  ["ollama:gpt-oss:120b-cloud", undefined, true],
  ["openai-compatible:x", "http://[::1]:8080", false],
  ["openai-compatible:x", "http://127.0.0.1.example.invalid", true],
])("a model says whether notes leave the machine, and assumes no window: %s %s", async (name, url, remote) => {
  const contextTokens = undefined;
  expect(await chooseWith({ ANTHROPIC_API_KEY: "k" }, name, url)).toMatchObject({ name, remote, contextTokens });
});
