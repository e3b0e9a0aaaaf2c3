import { once } from "node:events";
import { describe, test } from "vitest";
import { MOCK_KEY, mockModel, respond } from "../support/mock-model.js";
import { connect, streamOf } from "./connect.js";

const DONE = { text: "Done." };
const HALF = { text: "Deleting it.", calls: [{ name: "delete_note", args: { name: "a.md" } }] };
const failed = (expect, message) => ({ kind: "failed", message: expect.stringMatching(message) });

describe.concurrent.for(["anthropic", "openai", "google", "ollama", "openai-compatible"])("%s", (provider) => {
  test("429 and 500 are tried again, with a notice each", async ({ expect, onTestFinished }) => {
    const { ask, notices } = await connect({ onTestFinished }, provider, [{ status: 429 }, { status: 500 }, DONE]);
    expect(await ask()).toMatchObject(DONE);
    expect(notices).toEqual([expect.stringMatching(/429.*again in 0 s/), expect.stringContaining("500")]);
  });

  test.for(["cut", "reset"])(
    "no call of a stream that is %s is acted on",
    async (fault, { expect, onTestFinished }) => {
      const { ask, notices } = await connect({ onTestFinished }, provider, [{ ...HALF, fault }, DONE]);
      expect(await ask()).toMatchObject({ ...DONE, calls: [] });
      expect(notices).toEqual([expect.stringMatching(/cut off|lost its connection/)]);
    },
  );

  test("a silent server is given up on, and the error names the setting", async ({ expect, onTestFinished }) => {
    const env = { HOLDFAST_MODEL_TIMEOUT: "0.2" };
    const { ask } = await connect({ onTestFinished }, provider, ["hang", { ...HALF, fault: "stall" }], env);
    expect(await ask()).toEqual(failed(expect, /nothing for 0.2 s.*HOLDFAST_MODEL_TIMEOUT/));
  });

  test("a reply without end is stopped, and its connection closed", async ({ expect, onTestFinished }) => {
    let closed: Promise<unknown> | undefined;
    const flood = (response) => {
      closed = once(response, "close");
      respond(provider, "flood", response, 1);
    };
    const { ask } = await connect({ onTestFinished }, provider, [flood]);
    expect(await ask()).toEqual(failed(expect, /more than 2,000,000 characters/));
    await closed;
  });

  test("an abort ends a stream at once", async ({ expect, onTestFinished }) => {
    const { ask, requests } = await connect({ onTestFinished }, provider, [DONE, { ...HALF, fault: "stall" }]);
    await ask();
    const stop = new AbortController();
    expect(await ask({ signal: stop.signal, onText: () => stop.abort() })).toEqual(failed(expect, /interrupted/));
    expect(requests).toHaveLength(2);
  });

  test.for([400, 401, 403, 404, 500])(
    "the key is in no message about a %i",
    async (status, { expect, onTestFinished }) => {
      const message = `Bad\n\x1b[2J${"x".repeat(580)} ${MOCK_KEY}`;
      const { ask, notices, requests } = await connect({ onTestFinished }, provider, [{ status, message }]);
      const reply = await ask();
      expect(reply).toEqual(
        failed(expect, status === 401 ? /refused the key. Check \w+_API_KEY/ : `answered ${status}`),
      );
      for (const leak of [MOCK_KEY.slice(0, 7), "\n", "\x1b"])
        expect([reply.message, ...notices].join()).not.toContain(leak);
      expect(requests).toHaveLength(status === 500 ? 5 : 1);
    },
  );

  test("a redirect is not followed", async ({ expect, onTestFinished }) => {
    const other = await mockModel(provider, [DONE], onTestFinished);
    const { ask } = await connect({ onTestFinished }, provider, [
      { status: 307, headers: { location: other.baseUrl } },
    ]);
    expect(await ask()).toEqual(failed(expect, /redirects/));
    expect(other.requests).toEqual([]);
  });
});

describe.concurrent("how a turn ends", () => {
  test.for([
    ["google", "UNEXPECTED_TOOL_CALL"],
    ["google", "OTHER"],
    ["openai-compatible", "abort"],
    ["openai", "server_shutdown"],
    ["anthropic", "pause_turn"],
    ["ollama", "unload"],
  ])(
    "%s: a turn that ends with %s is tried again, and none of it counts",
    async ([provider, reason], { expect, onTestFinished }) => {
      const { ask, notices } = await connect({ onTestFinished }, provider, [{ ...HALF, reason }, DONE]);
      expect(await ask()).toMatchObject({ ...DONE, calls: [] });
      expect(notices).toEqual([expect.stringContaining(reason)]);
    },
  );

  test("so is one whose abnormal reason a gateway reports beside stop", async ({ expect, onTestFinished }) => {
    const choice = { delta: {}, finish_reason: "stop", native_finish_reason: "MALFORMED_FUNCTION_CALL" };
    const { ask } = await connect({ onTestFinished }, "openai-compatible", [streamOf({ choices: [choice] }), DONE]);
    expect(await ask()).toMatchObject(DONE);
  });

  test.for(["eos", "end_turn", "STOP"])("%s is a normal ending", async (reason, { expect, onTestFinished }) => {
    const { ask } = await connect({ onTestFinished }, "openai-compatible", [{ ...DONE, reason }]);
    expect(await ask()).toMatchObject(DONE);
  });

  test.for(["anthropic", "openai", "ollama"])(
    "%s: thinking that uses all the output names that limit",
    async (provider, { expect, onTestFinished }) => {
      const { ask } = await connect({ onTestFinished }, provider, [{ signature: "c2ln", tooLong: true }]);
      expect(await ask()).toEqual(failed(expect, /output limit of 7 tokens/));
    },
  );
});

describe.concurrent("what an error says", () => {
  const refusal = (status, body) => (response) => response.writeHead(status).end(JSON.stringify(body));
  const LM_STUDIO =
    "Trying to keep the first 9000 tokens when context the overflows. However, the model is loaded with";

  test.for([
    [
      "a request above the rate limit",
      { status: 429, message: "Request too large for a-model on tokens per min (TPM)" },
    ],
    [
      "the same in figures",
      { status: 429, message: "Rate limit on tokens per minute: Limit 6000, Used 0, Requested 7000" },
    ],
    ["LM Studio's 400", refusal(400, { error: LM_STUDIO })],
    ["LM Studio's error in a stream", streamOf({ error: { message: LM_STUDIO } })],
    ["LM Studio's bare string", streamOf({ error: "Cannot truncate prompt with n_keep (9000) >= n_ctx (4096)" })],
  ])("%s is an overflow, and is not sent again", async ([, reply], { expect, onTestFinished }) => {
    const { ask, requests } = await connect({ onTestFinished }, "openai-compatible", [reply]);
    expect([await ask(), requests.length]).toEqual([{ kind: "overflow" }, 1]);
  });

  const raw = JSON.stringify({ error: { message: `Function call is missing a thought_signature ${MOCK_KEY}` } });
  const error = { code: 400, message: "Provider returned error", metadata: { provider_name: "Google", raw } };
  test.for([
    ["a response", refusal(400, { error })],
    ["a stream", streamOf({ error, choices: [{ delta: {}, finish_reason: "error" }] })],
  ])("a gateway's inner error in %s is shown, without the key", async ([, reply], { expect, onTestFinished }) => {
    const { ask } = await connect({ onTestFinished }, "openai-compatible", [reply]);
    expect(await ask()).toEqual(
      failed(expect, /400: .*Google: Function call is missing a thought_signature \[secret]/),
    );
  });

  test.for([
    ["Please try again in 21s. Visit", "21"],
    ["Please try again in 1m3.5s.", "63.5"],
    ["Please try again in 800ms.", "0.8"],
    ["Please retry after 20 seconds.", "20"],
  ])(
    "a wait that a stream names only in words is honoured: %s",
    async ([words, seconds], { expect, onTestFinished }) => {
      const message = `Rate limit reached on tokens per min (TPM): Limit 30000, Used 29000, Requested 2000. ${words}`;
      const event = {
        type: "error",
        sequence_number: 1,
        error: { type: "tokens", code: "rate_limit_exceeded", message },
      };
      const { ask } = await connect({ onTestFinished }, "openai", [streamOf(event)]);
      const stop = new AbortController();
      await ask({ signal: stop.signal, onNotice: (text) => stop.abort(text) });
      expect(stop.signal.reason).toContain(`Asking again in ${seconds} s.`);
    },
  );
});

describe.concurrent("a limit on the account", () => {
  const refusal = (error, status = 429) => {
    return (response) => response.writeHead(status).end(JSON.stringify({ type: "error", error }));
  };
  const METRIC = "generativelanguage.googleapis.com/generate_content_free_tier_requests";
  const gemini = (limit, period) =>
    refusal({
      code: 429,
      status: "RESOURCE_EXHAUSTED",
      message: [
        `You exceeded your current quota, please check your plan and billing details. ${"See the docs. ".repeat(50)}`,
        ...Array(2).fill(`* Quota exceeded for metric: ${METRIC}, limit: ${limit}, model: pro`),
        "Please retry in 1ms.",
      ].join("\n"),
      details: [{ violations: [{ quotaId: `GenerateRequestsPer${period}PerProjectPerModel-FreeTier` }] }],
    });
  const CAP = { type: "rate_limit_error", message: "No.", details: { error_code: "enforced_spend_limit_reached" } };
  const OWN_CAP = { type: "invalid_request_error", message: "You have reached your specified API usage limits." };
  const openai = (code) => refusal({ type: "insufficient_quota", code, message: "No." });
  const saying = (message) => refusal({ code: 429, status: "RESOURCE_EXHAUSTED", message });

  test.for([
    ["google", /no quota on this key's plan: Quota exceeded for \w+, limit: 0, model: pro\. Use/, gemini(0, "Minute")],
    ["google", /used up its daily quota: .*limit: 20, model: pro\. .*--resume/, gemini(20, "Day")],
    ["google", /spending limit/, saying("Your project has exceeded its monthly spending cap.")],
    ["google", /no credit/, saying("Your prepayment credits are depleted.")],
    ["anthropic", /spending limit: No\. Raise/, refusal(CAP)],
    ["anthropic", /spending limit: You have/, refusal(OWN_CAP, 400)],
    ["openai", /no credit/, openai("insufficient_quota")],
    ["openai", /spending limit/, openai("project_spend_limit_exceeded")],
    ["openai", /no quota/, saying("Request too large on tokens per min (TPM): Limit 0, Requested 50.")],
    ["openai-compatible", /daily quota/, saying("Rate limit exceeded: free-models-per-day")],
    ["openai-compatible", /daily quota/, streamOf({ error: { code: 429, message: "free-models-per-day" } })],
    ["ollama", /used up its quota: .*weekly/, refusal("you have reached your weekly usage limit")],
  ])("%s stops at once if no wait can mend it: %s", async ([provider, message, reply], { expect, onTestFinished }) => {
    const { ask, requests } = await connect({ onTestFinished }, provider, [reply, DONE]);
    expect([await ask(), requests.length]).toEqual([failed(expect, message), 1]);
  });

  test.for([
    ["google", gemini(10, "Minute")],
    ["openai", saying("Limit 3, Used 3, Requested 1. Try again in 1ms. Add a payment method on the billing page.")],
    ["openai-compatible", saying("Rate limit on tokens per day (TPD): Limit 9000, Used 8999. Try again in 1ms.")],
  ])("%s asks again if a short wait can", async ([provider, reply], { expect, onTestFinished }) => {
    const { ask } = await connect({ onTestFinished }, provider, [reply, DONE]);
    expect(await ask()).toMatchObject(DONE);
  });
});

describe.concurrent("waiting", () => {
  const inBody = (response) =>
    response
      .writeHead(429)
      .end('{"error":{"code":429,"message":"Slow","status":"X","details":[{"retryDelay": "37s"}]}}');

  test.for([
    [{ status: 429, headers: { "retry-after": "90" } }, /again in 90 s/],
    [{ status: 429, headers: { "retry-after": "9", "retry-after-ms": "8500" } }, /again in 8.5 s/],
    [{ status: 503, headers: { "retry-after": "Mon, 01 Jan 2001 00:00:00 GMT" } }, /again in 0 s/],
    [{ status: 529, headers: { "retry-after": "soon" } }, /again in 0\.[56] s/],
    [inBody, /again in 37 s/],
  ])(
    "the provider's wait is honoured, and an abort ends it: %j",
    async ([reply, notice], { expect, onTestFinished }) => {
      const { ask, requests } = await connect({ onTestFinished }, "google", [reply]);
      const stop = new AbortController();
      await ask({ signal: stop.signal, onNotice: (text) => stop.abort(text) });
      expect(stop.signal.reason).toMatch(notice);
      expect(requests).toHaveLength(1);
    },
  );

  test("the next try comes no sooner than was asked", async ({ expect, onTestFinished }) => {
    const { ask, mock } = await connect({ onTestFinished }, "openai", [
      { status: 429, headers: { "retry-after": "1" } },
      DONE,
    ]);
    const times: number[] = [];
    mock.server.on("request", () => times.push(performance.now()));
    await ask();
    expect(times[1] - times[0]).toBeGreaterThan(900);
  });

  test.for([
    [{ status: 429, headers: { "retry-after": "3600" } }, /asks to wait 60 minutes/],
    [{ status: 500, message: "tools param requires --jinja flag" }, /--jinja flag\. Restart the server/],
    [(response) => response.writeHead(200, { "content-type": "text/html" }).end("<p>"), /Check --base-url/],
    [(response) => response.writeHead(400).end('{"detail":"No such thing"}'), /400.*No such thing/],
    [streamOf({ choices: [{ delta: {}, finish_reason: "content_filter" }] }), /declined/],
  ])("what waiting cannot mend fails at once: %j", async ([reply, message], { expect, onTestFinished }) => {
    const { ask, requests } = await connect({ onTestFinished }, "openai-compatible", [reply]);
    expect(await ask()).toEqual(failed(expect, message));
    expect(requests).toHaveLength(1);
  });

  test("a server that does not run is named, with the next step", async ({ expect, onTestFinished }) => {
    const { ask, mock } = await connect({ onTestFinished }, "ollama", [DONE]);
    await once(mock.server.close(), "close");
    expect(await ask()).toEqual(failed(expect, /cannot be reached at 127.0.0.1:\d+ \(ECONNREFUSED\). Start Ollama/));
  });

  test.for([
    ["anthropic", { type: "error", error: { type: "overloaded_error", message: "Overloaded" } }, DONE],
    ["openai-compatible", "not an event", DONE],
    ["openai-compatible", { error: { message: "Context size has been exceeded.", code: 500 } }, { kind: "overflow" }],
    [
      "openai",
      { type: "error", sequence_number: 1, error: { type: "x", code: "context_length_exceeded", message: "No." } },
      { kind: "overflow" },
    ],
  ])(
    "an error inside a stream counts like any other: %s %j",
    async ([provider, event, reply], { expect, onTestFinished }) => {
      const { ask } = await connect({ onTestFinished }, provider, [streamOf(event), DONE]);
      expect(await ask()).toMatchObject(reply);
    },
  );
});
