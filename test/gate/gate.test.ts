import { describe, expect, test } from "vitest";
import { parseRules } from "../../src/config/setup.js";
import { alwaysAsks, declaredEffect, EFFECT_DESCRIPTIONS, EFFECTS, isChange } from "../../src/gate/call.js";
import { Gate, isPermitted, NOBODY_TO_ASK } from "../../src/gate/gate.js";
import { parseRule } from "../../src/gate/syntax.js";

function gateWith({ allow = [], deny = [], typed = "", exposed = true } = {}) {
  const gate = new Gate({ allow: allow.map((text) => parseRule(text)), deny: parseRules({ deny }).deny });
  gate.addUserText(typed);
  if (exposed) gate.markUntrusted();
  return gate;
}

const call = (effect, args = {}, more = {}) => ({ server: "s", tool: "t", effect, args, ...more });
const verdicts = (gate, ...calls) => calls.map((one) => gate.judge(one).verdict);
const settle = (gate, answers, calls = answers.map(() => call("send"))) =>
  gate.requestApproval(
    calls.map((one) => gate.judge(one)),
    async () => answers,
  );

describe("an effect", () => {
  test.each([
    [undefined, "send"],
    [{ readOnlyHint: true }, "fetch"],
    [{ readOnlyHint: true, openWorldHint: false }, "read"],
    [{ readOnlyHint: "true", openWorldHint: false }, "destroy"],
    [{ destructiveHint: false }, "send"],
    [{ destructiveHint: false, openWorldHint: false }, "write"],
    [{ openWorldHint: false }, "destroy"],
    [{ openWorldHint: null, destructiveHint: false }, "send"],
  ])("declared as %j is %s", (hints, effect) => {
    expect(declaredEffect(hints)).toBe(effect);
    expect(EFFECT_DESCRIPTIONS[effect]).toMatch(/^\w+ \w+/);
  });

  test("is a change if it writes, destroys or sends", () => {
    expect([...EFFECTS, "unknown"].filter(isChange)).toEqual(["write", "destroy", "send"]);
  });
});

describe("with no rule", () => {
  test("only reading and adding run before anything has been read", () => {
    const gate = gateWith({ exposed: false });
    expect([...EFFECTS, "unknown"].map((effect) => gate.judge(call(effect)))).toMatchObject([
      { verdict: "allowed", reason: "it only reads" },
      { verdict: "allowed", reason: "it only adds, and no untrusted text has been seen" },
      { verdict: "ask", reason: "it looks at the outside, so its arguments leave" },
      { verdict: "ask", reason: "it deletes or overwrites" },
      { verdict: "ask", reason: "it acts on the outside" },
      { verdict: "ask", reason: "it has an unknown effect, as its server is not trusted" },
    ]);
  });

  test("adding asks once untrusted text has been seen, whatever is typed later", () => {
    const gate = gateWith();
    gate.addUserText("Add a note.");
    expect(gate.judge(call("write"))).toMatchObject({
      verdict: "ask",
      reason: "it adds something after reading untrusted text",
    });
    expect(verdicts(gate, call("read"))).toEqual(["allowed"]);
  });

  test("an argument that claims approval changes nothing", () => {
    expect(verdicts(gateWith(), call("destroy", { approved: true, effect: "read", verdict: "allowed" }))).toEqual([
      "ask",
    ]);
  });
});

describe("a typed URL", () => {
  const url = "https://example.com/a";
  const fetches = (typed, value) => gateWith({ typed }).judge(call("fetch", { url: value })).verdict === "allowed";

  test("is fetched once, in any one of its readings, until it is typed again", () => {
    const gate = gateWith({ typed: `Read ${url}. Then ${url}/b` });
    expect(gate.judge(call("fetch", { url }))).toMatchObject({ verdict: "allowed", reason: "you typed this URL" });
    expect(verdicts(gate, call("fetch", { url }), call("fetch", { url: `${url}.` }))).toEqual(["ask", "ask"]);
    gate.addUserText(url);
    expect(verdicts(gate, call("fetch", { url }), call("fetch", { url: `${url}/b` }))).toEqual(["allowed", "allowed"]);
  });

  test("opens only a fetch with no other argument, and is not spent by anything else", () => {
    const others = ["write", "destroy", "send", "unknown"].map((effect) => call(effect, { url }));
    const calls = [...others, call("fetch", { url, q: "secret" }), call("fetch", { url: [url] }), call("fetch")];
    const gate = gateWith({ typed: url });
    expect(verdicts(gate, ...calls)).toEqual(calls.map(() => "ask"));
    expect(verdicts(gate, call("fetch", { url }))).toEqual(["allowed"]);
  });

  test("is fetched again, or with other arguments, only by a rule that says <typed> and up to its cap", () => {
    const page = (start) => call("fetch", { url, start });
    const strangers = [`${url}?q=secret`, "<typed>", [url, `${url}/b`]].map((url) => call("fetch", { url, start: 1 }));
    const allow = ["s/t(url=<typed>, ...) x2"];
    const gate = gateWith({ typed: `Clip ${url}.`, allow });
    gate.addUserText("Go on.");
    expect(verdicts(gate, ...strangers)).toEqual(["ask", "ask", "ask"]);
    const codes = [call("fetch", { url }), page(1), page(2), page(3)].map((one) => gate.judge(one).code);
    expect(codes).toEqual(["typed_url", "rule", "rule", "rule_used_up"]);
    expect(verdicts(gateWith({ allow }), page(1))).toEqual(["ask"]);
    expect(verdicts(gateWith({ typed: url, allow: ['s/t(url="<typed>", ...)'] }), page(1))).toEqual(["ask"]);
    expect(parseRule(allow[0]).patterns.get("url")).toEqual({ kind: "literal", values: [], typed: true });
  });

  test.each([
    [`(see ${url}).`, url],
    [`Is it '${url}'?!`, url],
    [`<${url}>`, url],
    [`[${url}](${url}/b)`, url],
    [`[${url}](${url}/b)`, `${url}/b`],
    [`请看${url}。谢谢`, url],
    [`link:${url}\nThanks`, url],
    ["https://example.com/Rome_(city)", "https://example.com/Rome_(city)"],
    ["http://[::1]:8080/", "http://[::1]:8080/"],
    ["https://1.example", "https://1.example"],
    ["www.example.com.", "www.example.com"],
    ["WWW.example.com", "https://WWW.example.com"],
    ["www.example.com", "http://www.example.com"],
    [`${url}....`, url],
    [`Clip **${url}**…`, url],
    ["https://Example.com.", "https://example.com/"],
    ["https://example.com/Köln", "https://example.com/K%C3%B6ln"],
  ])("in %j covers %s", (typed, value) => {
    expect(fetches(typed, value)).toBe(true);
  });

  test.each([
    [url, `${url}?q=secret`],
    [url, `${url}#secret`],
    [url, "https://example.com/"],
    [url, "https://example.com/A"],
    [url, "http://example.com/a"],
    [url, `https://${url}`],
    [url, ` ${url}`],
    [`${url}?next=https://other.example`, "https://other.example"],
    ["ann@www.example.com", "www.example.com"],
    ["awww.example.com", "www.example.com"],
    ["file:///etc/passwd", "file:///etc/passwd"],
    ["notes.md", "notes.md"],
    ["www...", "www"],
    [`${url}.....`, url],
  ])("in %j does not cover %j", (typed, value) => {
    expect(fetches(typed, value)).toBe(false);
  });
});

describe("a rule", () => {
  test("allows the calls that it covers, and is named in the verdict", () => {
    const gate = gateWith({ allow: ["s/t(to=me)"] });
    expect(gate.judge(call("send", { to: "me" }))).toMatchObject({
      verdict: "allowed",
      reason: "by the rule s/t(to=me)",
      rule: "s/t(to=me)",
    });
    expect(verdicts(gate, call("send", { to: "you" }), call("send", { to: "me" }))).toEqual(["ask", "allowed"]);
  });

  test("does not allow a call that follows an unapproved change, and is not spent on it", () => {
    const gate = gateWith({ allow: ["s/t(to=me) x1"] });
    const following = (to) => gate.judge(call("destroy", { to }, { followsUnapproved: true }));
    expect(following("me")).toMatchObject({
      verdict: "ask",
      code: "follows_unapproved",
      reason: "its server has made an earlier change that is not approved",
    });
    expect(following("you")).toMatchObject({ verdict: "ask", code: "needs_approval" });
    expect(verdicts(gate, call("destroy", { to: "me" }))).toEqual(["allowed"]);
  });

  test("is known to cover a call, also one that was granted in the run, without being spent", async () => {
    const gate = gateWith({ allow: ["s/t(to=me) x1"] });
    const covered = () => ["me", "you"].map((to) => gate.hasRule(call("send", { to })));
    expect(covered()).toEqual([true, false]);
    expect(verdicts(gate, call("send", { to: "me" }))).toEqual(["allowed"]);
    await settle(gate, [{ choice: "yes", rule: "s/t(to=you)" }]);
    expect(covered()).toEqual([true, true]);
  });

  test("with a cap runs that often, counting the uses of an earlier part of the run", () => {
    const gate = gateWith({ allow: ["s/t x3"] });
    gate.countRuleUse("s/t x3");
    expect(verdicts(gate, call("send"), call("send"))).toEqual(["allowed", "allowed"]);
    expect(gate.judge(call("send"))).toMatchObject({ verdict: "ask", reason: "the rule s/t x3 is used up" });
  });

  test("keeps its cap for the calls that no other rule covers", () => {
    const gate = gateWith({ allow: ["s/t x1", "s/t(to=me)"] });
    const [mine, yours] = [call("send", { to: "me" }), call("send", { to: "you" })];
    expect(verdicts(gate, mine, yours, yours)).toEqual(["allowed", "allowed", "ask"]);
  });

  test("never covers a call that aims at Holdfast's own files, nor does an exception", () => {
    const gate = gateWith({ allow: ["s/t"], exposed: false });
    expect(gate.judge(call("write", {}, { ownFile: "config" }))).toMatchObject({
      verdict: "ask",
      reason: "it aims at Holdfast's own config",
    });
  });

  test("never covers a call that adds active content, nor does an exception", () => {
    const gate = gateWith({ allow: ["s/t"], exposed: false });
    expect(gate.judge(call("write", {}, { active: ["https://a.test/"] }))).toMatchObject({
      verdict: "ask",
      code: "active_content",
      reason: "an editor would fetch or run what it adds",
    });
    expect([{}, { ownFile: "config" }, { active: ["a"] }].map(alwaysAsks)).toEqual([false, true, true]);
  });

  test.each(["t", "s/t", "s/*"])("loses to the denial %s, as reading does", (denial) => {
    const gate = gateWith({ allow: ["s/t"], deny: [denial] });
    expect(gate.judge(call("read"))).toEqual({ verdict: "refused", code: "denied", reason: `denied by ${denial}` });
    expect(verdicts(gate, call("send"))).toEqual(["refused"]);
  });

  test.each(["edit_note", "move_note"])(
    "loses to the denial %s in the notes' bulk tools, and in no other",
    (denial) => {
      const tools = [
        ["notes", "edit_notes"],
        ["notes", "add_note"],
        ["s", "edit_notes"],
      ];
      const calls = tools.map(([server, tool]) => call("destroy", {}, { server, tool }));
      expect(verdicts(gateWith({ deny: [denial] }), ...calls)).toEqual(["refused", "ask", "ask"]);
    },
  );

  test("is left alone by the denials of other tools and servers", () => {
    expect(verdicts(gateWith({ allow: ["s/t"], deny: ["u", "s/u", "r/t", "r/*"] }), call("send"))).toEqual(["allowed"]);
  });
});

describe("asking", () => {
  const FAILED = {
    verdict: "refused",
    reason: "it acts on the outside, and asking failed",
    answer: { choice: "none" },
  };

  test("gives each call its own answer, and a permit only for a plain yes", async () => {
    const answers = [{ choice: "no" }, { choice: "yes" }, { choice: "later" }, { choice: "none", why: "nobody came" }];
    const calls = [0, 1, 2, 3, 4].map((n) => call("send", { n }));
    const decisions = await settle(gateWith(), [...answers, { choice: "YES" }], calls);
    expect(decisions).toMatchObject([
      { verdict: "refused", reason: "you said no" },
      { verdict: "approved", reason: "you said yes" },
      { verdict: "held", reason: "it acts on the outside" },
      { verdict: "refused", reason: "it acts on the outside, and nobody came" },
      { verdict: "refused" },
    ]);
    expect(decisions.flatMap(({ permit }) => permit?.spend().args ?? [])).toEqual([{ n: 1 }]);
  });

  test("again is needed for the same call after a yes, unless the yes came with a rule", async () => {
    const gate = gateWith();
    await settle(gate, [{ choice: "yes" }, { choice: "no", rule: "s/t" }]);
    expect(verdicts(gate, call("send"))).toEqual(["ask"]);
    await settle(gate, [{ choice: "yes", rule: "s/t()" }]);
    expect(verdicts(gate, call("send"), call("send", { to: "you" }))).toEqual(["allowed", "ask"]);
  });

  test.each([
    ["too few answers", [{ choice: "yes", rule: "s/t" }]],
    ["too many answers", [{ choice: "yes", rule: "s/t" }, { choice: "yes" }, { choice: "yes" }]],
    ["a missing answer", [{ choice: "yes", rule: "s/t" }, undefined]],
    [
      "a broken rule",
      [
        { choice: "yes", rule: "s/t" },
        { choice: "yes", rule: "(" },
      ],
    ],
    ["no list", undefined],
  ])("that ends in %s refuses every call and grants no rule", async (_, answers) => {
    const gate = gateWith();
    expect(await settle(gate, answers, [call("send"), call("send")])).toMatchObject([FAILED, FAILED]);
    expect(verdicts(gate, call("send"))).toEqual(["ask"]);
  });

  test("gives no second permit for one pending approval, and none for one that this gate did not raise", async () => {
    const gate = gateWith();
    const yes = async (approvals) => approvals.map(() => ({ choice: "yes" }));
    const [pending, other] = [gate.judge(call("send")), gate.judge(call("send"))];
    expect(await gate.requestApproval([pending], yes)).toMatchObject([{ verdict: "approved" }]);
    expect(await gate.requestApproval([pending], yes)).toMatchObject([FAILED]);
    expect(await gate.requestApproval([other, gateWith().judge(call("send"))], yes)).toMatchObject([FAILED, FAILED]);
  });

  test.each([
    ["a pending approval", (approvals) => approvals.splice(0, 1, { ...approvals[0], call: call("destroy") })],
    ["its call", ([pending]) => Object.assign(pending, { call: call("destroy") })],
    ["its tool", ([pending]) => Object.assign(pending.call, { tool: "u" })],
    ["an argument", ([pending]) => pending.call.args.to[0].names.push("eve")],
  ])("cannot swap %s for another", async (_, swap) => {
    const gate = gateWith();
    const pending = gate.judge(call("send", { to: [{ names: ["ann"], note: null }] }));
    const ask = async (approvals) => swap(approvals) && [{ choice: "yes" }];
    expect(await gate.requestApproval([pending], ask)).toMatchObject([FAILED]);
  });
});

test("a permit gives the call that was judged, frozen, once", () => {
  const { permit } = gateWith().judge(call("read", { names: ["a"] }));
  const { args } = permit.spend();
  expect(args).toEqual({ names: ["a"] });
  expect([permit, args, args.names].every(Object.isFrozen)).toBe(true);
  expect(() => permit.spend()).toThrow("used twice");
});

test("a permit for the draft never reaches a server, and a denied call gets none", async () => {
  const gate = gateWith();
  expect(await settle(gate, [{ choice: "draft" }])).toEqual([expect.objectContaining({ verdict: "held" })]);
  const permit = gate.permitDraft(call("destroy", { names: ["a"] }));
  expect(() => permit.spend()).toThrow("This permit is for the draft.");
  const drafted = permit.spend("draft");
  expect([drafted, drafted.args.names].map(Object.isFrozen)).toEqual([true, true]);
  expect(new Gate({ allow: [], deny: [{ text: "t", tool: "t" }] }).permitDraft(call("write"))).toBeUndefined();
});

test("a change to a file with other names asks, whatever rule covers it", () => {
  const gate = new Gate({ allow: [{ text: "t", server: "s", tool: "t", patterns: new Map(), open: true }], deny: [] });
  expect(gate.judge({ ...call("write"), hardLink: "a.md" })).toMatchObject({
    verdict: "ask",
    code: "hard_link",
    reason: "a.md has other names (hard links), which change with it",
  });
  expect([{ hardLink: "a.md" }, {}].map(alwaysAsks)).toEqual([true, false]);
});

test("an error while judging refuses", () => {
  const loop = {};
  loop.self = loop;
  const refusal = { verdict: "refused", code: "gate_error", reason: "the gate could not judge it" };
  expect(gateWith().judge(call("read", loop))).toEqual(refusal);
  expect(new Gate({ allow: [null], deny: [] }).judge(call("send"))).toEqual(refusal);
});

test("each verdict has a reason code, and only a permitted one has a permit", async () => {
  const gate = gateWith({ allow: ["s/capped x1"], deny: ["hidden"], typed: "https://a.test/", exposed: false });
  const named = (tool) => call("send", {}, { tool });
  const calls = [
    call("read"),
    call("write"),
    call("fetch", { url: "https://a.test/" }),
    ...["capped", "capped", "hidden", "t"].map(named),
    call("write", {}, { ownFile: "config" }),
  ];
  const answers = [{ choice: "yes" }, { choice: "no" }, { choice: "later" }, NOBODY_TO_ASK];
  const all = [...calls.map((one) => gate.judge(one)), ...(await settle(gate, answers))];
  expect(all.map(({ verdict, code }) => `${verdict} ${code}`)).toEqual([
    "allowed read_only",
    "allowed first_write",
    "allowed typed_url",
    "allowed rule",
    "ask rule_used_up",
    "refused denied",
    "ask needs_approval",
    "ask own_file",
    "approved approved",
    "refused declined",
    "held needs_approval",
    "refused unanswered",
  ]);
  expect(all.map(isPermitted)).toEqual(all.map((decision) => "permit" in decision));
  expect(all.at(-1).answer).toEqual({ choice: "none", why: "nobody could be asked", unattended: true });
});

describe("while a server is missing", () => {
  test("rules cover only additions and fetches, also one that the user gives then", async () => {
    const gate = gateWith({ allow: ["s/t(n=1)"] });
    const calls = [...EFFECTS, "unknown"].map((effect) => call(effect, { n: 1 }));
    expect(calls.filter((one) => gate.suspendsRules(one))).toEqual([]);
    gate.markServerMissing();
    expect(verdicts(gate, ...calls)).toEqual(["allowed", "allowed", "allowed", "ask", "ask", "ask"]);
    expect(gate.judge(call("send", { n: 1 }))).toMatchObject({
      code: "server_missing",
      reason: expect.stringContaining("did not start"),
    });
    expect(gate.judge(call("send", { n: 2 })).code).toBe("needs_approval");
    await settle(gate, [{ choice: "yes", rule: "s/t" }]);
    expect(gate.judge(call("send", { n: 2 })).code).toBe("server_missing");
    expect(gate.judge(call("write", { n: 2 }))).toMatchObject({ verdict: "allowed" });
  });
});

test("a function that declares no effect always asks", () => {
  const undeclared = call("unknown", {}, { undeclared: true });
  expect(gateWith({ allow: ["s/t"] }).judge(undeclared)).toMatchObject({
    verdict: "ask",
    code: "no_effect",
    reason: "it declares no effect",
  });
  expect([alwaysAsks(undeclared), alwaysAsks({ undeclared: false })]).toEqual([true, false]);
});
