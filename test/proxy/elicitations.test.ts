import fc from "fast-check";
import { expect, test } from "vitest";
import { PendingElicitations } from "../../src/proxy/elicitations.js";
import { attributeToServer } from "../../src/proxy/questions.js";

const YES = { action: "accept", content: { approve: true } };
const place = fc.nat(3);
const move = fc.oneof(
  fc.record({ kind: fc.constant("call"), args: place }),
  fc.record({ kind: fc.constant("answer"), question: place, args: place }),
  fc.record({ kind: fc.constant("cancel"), question: place }),
);

test("whatever a host sends, a yes counts only as the first reply to a question about that very call", async () => {
  const holds = fc.asyncProperty(fc.array(move, { maxLength: 30, size: "max" }), async (moves) => {
    const elicitations = new PendingElicitations(60_000);
    const questions = [];
    const [approved, expected] = [[], []];
    const send = (id, args, state?) => {
      const { signal } = new AbortController();
      const mcpReq = { id, signal, requestState: () => state, inputResponses: { answer: YES } };
      return elicitations.serve({ method: "tools/call", params: { args } }, { mcpReq }, async (exchange) => {
        if ((await exchange.elicit({ message: "?" })).action === "accept") approved.push(id);
      });
    };
    for (const [id, { kind, args, question }] of moves.entries()) {
      const asked = questions.at(-1 - question);
      if (kind === "call") questions.push({ id, args, open: true, key: (await send(id, args)).requestState });
      else if (kind === "cancel") elicitations.withdraw(asked?.id ?? "none");
      else await send(id, args, asked?.key ?? "made-up").catch(() => {});
      if (kind === "answer" && asked?.open && asked.args === args) expected.push(asked.id);
      if (kind !== "call" && asked) asked.open = false;
    }
    elicitations.withdraw();
    expect(approved).toEqual(expected);
  });
  await fc.assert(holds);
});

test("nothing that a server writes in its question can leave the block under its name", () => {
  const piece = fc.oneof(fc.string({ unit: "binary" }), fc.constantFrom("\n", "\r", "\u2028", "\x85", "\x1b[2J"));
  const holds = fc.property(fc.array(piece), (pieces) => {
    const { message } = attributeToServer("desk", { message: pieces.join("") });
    expect(message).toMatch(
      /^The server desk asks this, not Holdfast\.[ -~]+\n(?:\n {4}[^\p{Cc}\p{Cf}\p{Zl}\p{Zp}]*)+$/u,
    );
  });
  fc.assert(holds);
});
