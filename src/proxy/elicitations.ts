import { randomBytes } from "node:crypto";
import {
  CLIENT_CAPABILITIES_META_KEY,
  type InputRequest,
  type InputRequiredResult,
  inputResponse,
  ProtocolError,
  ProtocolErrorCode,
  type RequestId,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { digest } from "../system/json.js";
import type { Exchange, Form, HostReply } from "./exchange.js";
import { hasRoots, readElicitation } from "./stdio.js";

// A host of revision 2026-07-28 or later cannot be sent a request. Its call is answered with the question, and it makes the call
// again with the user's reply. Meanwhile the work waits here, under a random key that is good for one try.

const KEY = "answer";
const MAX_PENDING = 1000;
const MAX_EXPIRED = 100;
const NOT_ASKED =
  "Not run: this answer belongs to no open question about exactly this call. It was never asked for, was used " +
  "before, or came too late. Make the call afresh.";

interface Elicitation {
  readonly request: InputRequest;
  readonly answer: (reply: HostReply, roots?: readonly unknown[]) => void;
}

interface Pending {
  readonly work: SuspendableCall;
  readonly asked: Elicitation;
  /** The digest of the call that the question is about. */
  readonly call: string;
  readonly request: RequestId;
  readonly timer: NodeJS.Timeout;
}

export interface HostRequest {
  readonly method: string;
  readonly params: Readonly<Record<string, unknown>>;
}

export class PendingElicitations {
  readonly #pending = new Map<string, Pending>();
  /** The latest questions that timed out. An answer to one approves nothing, and is told what became of its call. */
  readonly #expired = new Map<string, Pending>();

  /** `timeout` is the milliseconds for which a question stays open. */
  constructor(private readonly timeout: number) {}

  /** Starts the work of a new call, or goes on with that of a call which comes back with an answer. */
  async serve<Result>(
    request: HostRequest,
    context: ServerContext,
    start: (exchange: Exchange) => Promise<Result>,
  ): Promise<Result | InputRequiredResult> {
    const state = context.mcpReq.requestState<string>();
    const work = state === undefined ? new SuspendableCall(context, start) : this.#resume(state, request, context);
    for (let asked = await work.next(context); asked; asked = await work.next(context)) {
      if (this.#pending.size < MAX_PENDING) return this.#suspend(work, asked, request, context);
      asked.answer({ action: "unasked" });
    }
    return work.result as Promise<Result>;
  }

  /** Withdraws the question that answered a request, or with no id every question. */
  withdraw(request?: unknown): void {
    for (const [key, pending] of this.#pending) {
      if (request === undefined || pending.request === request) this.#drop(key);
    }
  }

  #suspend(
    work: SuspendableCall,
    asked: Elicitation,
    request: HostRequest,
    { mcpReq }: ServerContext,
  ): InputRequiredResult {
    const key = randomBytes(24).toString("base64url");
    const timer = setTimeout(() => this.#expire(key), this.timeout);
    this.#pending.set(key, { work, asked, call: digestRequest(request), request: mcpReq.id, timer });
    return { resultType: "input_required", inputRequests: { [KEY]: asked.request }, requestState: key };
  }

  #resume(key: string, request: HostRequest, context: ServerContext): SuspendableCall {
    const [pending, expired] = [this.#pending.get(key), this.#expired.get(key)];
    this.#expired.delete(key);
    if (expired?.call === digestRequest(request)) return expired.work;
    if (pending?.call !== digestRequest(request)) {
      this.#drop(key);
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, NOT_ASKED);
    }
    this.#take(key);
    const reply = inputResponse(context.mcpReq.inputResponses, KEY);
    pending.asked.answer(
      reply.kind === "elicit" ? ({ action: reply.action, content: reply.content } as HostReply) : { action: "cancel" },
      reply.kind === "roots" ? reply.roots : undefined,
    );
    return pending.work;
  }

  #drop(key: string): void {
    const pending = this.#take(key);
    pending?.asked.answer({ action: "cancel" });
    pending?.work.abandon(true);
  }

  #expire(key: string): void {
    const pending = this.#take(key) as Pending;
    pending.asked.answer({ action: "late" });
    pending.work.abandon(false);
    this.#expired.set(key, pending);
    for (const oldest of [...this.#expired.keys()].slice(0, -MAX_EXPIRED)) this.#expired.delete(oldest);
  }

  #take(key: string): Pending | undefined {
    const pending = this.#pending.get(key);
    this.#pending.delete(key);
    clearTimeout(pending?.timer);
    return pending;
  }
}

/** A call's work, which outlives the request that began it. */
class SuspendableCall implements Exchange {
  readonly elicitation: Exchange["elicitation"];
  readonly listRoots: Exchange["listRoots"];
  readonly result: Promise<unknown>;
  context: ServerContext | undefined;
  readonly #controller = new AbortController();
  readonly #waiting: Elicitation[] = [];
  #over = false;
  #wake = (): void => {};

  constructor(context: ServerContext, start: (exchange: Exchange) => Promise<unknown>) {
    const envelope: Record<string, unknown> = context.mcpReq.envelope ?? {};
    this.elicitation = readElicitation(envelope[CLIENT_CAPABILITIES_META_KEY]);
    if (hasRoots(envelope[CLIENT_CAPABILITIES_META_KEY])) {
      this.listRoots = () =>
        new Promise((resolve) => this.#ask({ method: "roots/list" }, (_, roots) => resolve(roots)));
    }
    this.context = context;
    this.result = start(this);
    const end = (): void => this.abandon(false);
    this.result.then(end, end);
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  elicit(form: Form): Promise<HostReply> {
    return new Promise((resolve) => this.#ask({ method: "elicitation/create", params: form }, resolve));
  }

  #ask(request: InputRequest, answer: Elicitation["answer"]): void {
    if (this.#over) answer({ action: "cancel" });
    else this.#waiting.push({ request, answer });
    this.#wake();
  }

  /** Runs under the host's request until the next question, or with none to its end. */
  async next(context: ServerContext): Promise<Elicitation | undefined> {
    const { signal } = context.mcpReq;
    const cancel = (): void => this.abandon(true);
    this.context = context;
    signal.addEventListener("abort", cancel);
    if (signal.aborted) cancel();
    if (!this.#over && this.#waiting.length === 0) {
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
    signal.removeEventListener("abort", cancel);
    this.context = undefined;
    return this.#waiting.shift();
  }

  /** Says that no more questions can be put. */
  abandon(abort: boolean): void {
    this.#over = true;
    if (abort) this.#controller.abort();
    for (const { answer } of this.#waiting.splice(0)) answer({ action: "cancel" });
    this.#wake();
  }
}

function digestRequest({ method, params }: HostRequest): string {
  return digest([method, { ...params, _meta: undefined }]);
}
