import { ProtocolError, ProtocolErrorCode, type Result, SERVER_INFO_META_KEY } from "@modelcontextprotocol/server";
import type { AskMode } from "../review/draft.js";
import { listHeldCalls } from "../review/held.js";
import type { Session } from "../session.js";
import { attempt } from "../system/error.js";
import { isObject, parseJson, stringifyJson } from "../system/json.js";
import { type Redactor, SECRET_MARK } from "../system/redact.js";
import { pluralize, truncate } from "../system/visible.js";
import type { Catalog } from "../toolbox/catalog.js";
import { wasRehearsed } from "../toolbox/held.js";
import type { ToolRequest } from "../toolbox/prepare.js";
import { withoutSecretBinaries } from "../toolbox/result.js";
import type { Toolbox, TurnOptions } from "../toolbox/toolbox.js";
import { describeReview, hasFailed, resultText } from "../trace/lines.js";
import type { TraceWriter } from "../trace/writer.js";
import type { Form } from "./exchange.js";
import { attributeToServer } from "./questions.js";

export interface RunOptions {
  readonly traceFile?: string;
  readonly ask: AskMode;
  /** Takes a sentence for the user. */
  readonly onNotice: (notice: string) => void;
}

/** The proxy's one run: every request that reaches a server goes through its toolbox and into its trace. */
export class Run {
  readonly catalog: Catalog;
  #toolbox: Toolbox | undefined;
  #underWay = 0;
  #onIdle = (): void => {};
  #closed = false;
  #hasNamedDraft = false;
  #hasNamedOlderDrafts = false;
  #failure: string | undefined;

  /** A host starts its servers at every launch, so the trace waits for a call: an empty run would hide `last`. */
  constructor(
    private readonly session: Session,
    private readonly host: string,
    private readonly options: RunOptions,
  ) {
    this.catalog = session.catalog;
    if (options.traceFile) this.#begin();
  }

  /** Why the trace could not be written, if it could not. */
  get failure(): string | undefined {
    return this.#failure;
  }

  /** The server's result as it came, less the secrets; else why there is none. A server's protocol error throws. */
  async call(request: ToolRequest, turn: TurnOptions): Promise<Result | string> {
    if (this.#closed) return "Not run: the proxy is closing.";
    const toolbox = this.#toolbox ?? this.#begin();
    this.#underWay++;
    try {
      const [outcome] = await toolbox.runTurn([request], turn);
      if (!outcome) throw new Error("A call was left without an outcome.");
      const { response } = outcome;
      const { redactor } = this.catalog;
      if (response?.kind === "result")
        return withoutSecrets(withoutSecretBinaries(unsigned(response.reply ?? response.result), redactor), redactor);
      if (response?.fault) throw passedOn(response.fault, outcome.line.server, redactor);
      return resultText(outcome.line);
    } finally {
      if (toolbox.trace.failure !== this.#failure) this.#fail(toolbox.trace);
      if (--this.#underWay === 0) this.#onIdle();
    }
  }

  /** What the host's model has yet to hear: the outcomes of reviews and, once each, a new draft and any older one. */
  takeNotice(): string | undefined {
    const reviews = this.#toolbox?.takeReviews() ?? [];
    const isOpen = (this.#toolbox?.draft.size ?? 0) > 0;
    const isNew = isOpen && (!this.#hasNamedDraft || reviews.length > 0);
    this.#hasNamedDraft = isOpen;
    if (reviews.length === 0 && !isNew && (this.#hasNamedOlderDrafts || this.options.ask !== "draft")) return undefined;
    const applied = reviews.filter(
      (line) => wasRehearsed(line, this.catalog.setup) && !hasFailed(line) && !line.corrected,
    );
    const notices = [
      ...(applied.length > 0
        ? [`The user has reviewed the draft, and ${pluralize(applied.length, "call")} of it took effect.`]
        : []),
      ...reviews
        .filter((line) => !applied.includes(line))
        .map((line) => `${describeReview([line])}\nIts arguments: ${truncate(JSON.stringify(line.args), 200)}`),
      ...(this.#hasNamedOlderDrafts ? [] : this.#describeOlderDrafts()),
      ...(isNew ? ['Changes wait in a draft. When you have finished, tell the user to run "holdfast review".'] : []),
    ];
    this.#hasNamedOlderDrafts = true;
    return notices.length > 0 ? this.catalog.redactor.text(`From Holdfast:\n${notices.join("\n")}`) : undefined;
  }

  /** Waits for the lines of the calls under way, which the caller has aborted, ends the trace and stops the servers. */
  async close(): Promise<void> {
    this.#closed = true;
    if (this.#underWay > 0) {
      await new Promise<void>((resolve) => {
        this.#onIdle = resolve;
      });
    }
    this.#toolbox?.trace.write({ stopped: "closed" });
    await this.session.close();
  }

  #begin(): Toolbox {
    const header = { task: "", model: `host:${this.host}`, kind: "proxy", exposed: true } as const;
    const { ask, traceFile } = this.options;
    this.#toolbox = this.session.startRun(header, { ask, traceFile });
    return this.#toolbox;
  }

  #describeOlderDrafts(): string[] {
    const { notes, files, configFile, home } = this.catalog.setup;
    const older = (attempt(() => listHeldCalls(undefined, home)) ?? []).filter(
      ({ held }) =>
        held.run !== this.#toolbox?.trace.run &&
        held.notes?.folder === notes?.folder &&
        held.files?.folder === files?.folder &&
        held.config === configFile,
    );
    if (older.length === 0) return [];
    return [
      `An older draft, of ${pluralize(older.length, "call")}, still waits, and you cannot see it. Tell the user to run "holdfast review".`,
    ];
  }

  #fail({ failure }: TraceWriter): void {
    this.#failure = failure;
    this.options.onNotice(`${failure} Until the proxy is restarted, only reads will run.`);
  }
}

/** The host's model is no more to be trusted with a server's secrets than the loop's. */
export function withoutSecrets<Value extends object>(value: Value, redactor: Redactor): Value {
  if (redactor.isEmpty) return value;
  const json = stringifyJson(value, (whole) => redactor.json(whole));
  return json.includes(SECRET_MARK) ? (parseJson(json) as Value) : value;
}

/** In revision 2026-07-28 or later a result names the server that gives it, which to the host is the proxy. */
function unsigned(result: Result): Result {
  if (!result._meta || !(SERVER_INFO_META_KEY in result._meta)) return result;
  const { [SERVER_INFO_META_KEY]: _, ...meta } = result._meta;
  return { ...result, _meta: Object.keys(meta).length > 0 ? meta : undefined };
}

function passedOn(fault: ProtocolError, server: string, redactor: Redactor): ProtocolError {
  const { message, data } = withoutSecrets({ message: fault.message, data: fault.data }, redactor);
  const asks = fault.code === ProtocolErrorCode.UrlElicitationRequired && isObject(data) && data.elicitations;
  if (!Array.isArray(asks)) return new ProtocolError(fault.code, message, data);
  return new ProtocolError(fault.code, message, {
    elicitations: asks.map((form: Form) => attributeToServer(server, form)),
  });
}
