import { onTestFinished } from "vitest";
import { Conversation } from "../../src/agent/conversation.js";
import { resolveSetup } from "../../src/config/setup.js";
import { openSession } from "../../src/session.js";

/** A conversation as a terminal has one, where `options` can stand for the user. `lines` gets its trace. */
export async function openConversation(setup, options) {
  const session = await openSession(resolveSetup(setup));
  onTestFinished(() => session.close());
  const lines = [];
  const conversation = new Conversation(session, { ask: "never", onLine: (line) => lines.push(line), ...options });
  return { conversation, lines };
}
