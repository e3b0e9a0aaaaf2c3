import { randomBytes, timingSafeEqual } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout as pause } from "node:timers/promises";
import { renderReviewEnd, renderReviewPage, renderStaleTab, STALE } from "../../pages/review.js";
import type { ItemAnswer, Review, Reviewer } from "../../review/reviewer.js";
import type { ReviewSummary } from "../../review/summary.js";
import { unlessAborted } from "../../system/abort.js";
import { sha256 } from "../../system/data.js";
import { readAnswers, readProposed } from "./form.js";

const MAX_FORM_MB = 64;
/** How long the last page waits for the browser to fetch it. */
const FAREWELL_MS = 3000;
/** And how long it then stays, for a second click on Finish. */
const LINGER_MS = 1000;

const HEADERS = {
  "content-type": "text/html; charset=utf-8",
  "content-security-policy": "frame-ancestors 'none'",
  "x-frame-options": "DENY",
  "x-content-type-options": "nosniff",
  "cross-origin-resource-policy": "same-origin",
  "cross-origin-opener-policy": "same-origin",
  "cache-control": "no-store",
};

/** One round of a review, for as long as it waits for its answers. */
interface OpenForm {
  readonly review: Review;
  /** Tells a form of this round from that of a tab which was left open. */
  readonly id: string;
  answer(answers: ReadonlyMap<string, ItemAnswer>): void;
}

/** Serves a review as a page on loopback, to whoever has the secret in its link. */
export class ReviewServer {
  readonly #secret = randomBytes(24).toString("base64url");
  readonly #server = createServer(
    (request, response) => void this.#serve(request, response).catch(() => response.destroy()),
  );
  /** Says `page` when there is a new one to show, and `farewell` when the last has been sent. */
  readonly #events = new EventEmitter().setMaxListeners(0);
  #round: OpenForm | undefined;
  #page: string | undefined;
  /** A hash of each form that has been taken. The same again is a second click, and not a stale tab. */
  readonly #taken = new Set<string>();
  #isOver = false;
  #wasOpened = false;

  static async start(): Promise<ReviewServer> {
    const server = new ReviewServer();
    await once(server.#server.listen(0, "127.0.0.1"), "listening");
    return server;
  }

  get url(): string {
    return `http://${this.#host}/${this.#secret}`;
  }

  /** `place` is such as "Draft 2 of 3". */
  createReviewer(place: string | undefined): Reviewer {
    return async (review, signal) => {
      const answered = new Promise<ReadonlyMap<string, ItemAnswer>>((answer) => {
        this.#round = { review, id: randomBytes(9).toString("hex"), answer };
        this.#show(renderReviewPage(review, this.#round.id, place));
      });
      return (await unlessAborted(answered, signal)) ?? new Map();
    };
  }

  /** Shows what came of the review, and stops listening. */
  async close(summary: ReviewSummary, signal: AbortSignal): Promise<void> {
    this.#round = undefined;
    this.#isOver = true;
    const sent = once(this.#events, "farewell").then(() => pause(LINGER_MS, undefined, { ref: false }));
    this.#show(renderReviewEnd(summary));
    if (this.#wasOpened)
      await unlessAborted(Promise.race([sent, pause(FAREWELL_MS, undefined, { ref: false })]), signal);
    this.#server.close().closeAllConnections();
  }

  get #host(): string {
    return `127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  #show(page: string): void {
    this.#page = page;
    this.#events.emit("page");
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const refuse = (status: number, text: string): void =>
      void response.writeHead(status, { ...HEADERS, "content-type": "text/plain; charset=utf-8" }).end(`${text}\n`);
    const { method, headers, url = "" } = request;
    // Another site can point a name of its own at this address, or have the browser post a form here.
    const isOwnOrigin = headers.origin === `http://${this.#host}` || (headers.origin === undefined && method === "GET");
    if (headers.host !== this.#host || !isOwnOrigin) return refuse(403, "This review answers only its own page.");
    if (!timingSafeEqual(Buffer.from(sha256(url)), Buffer.from(sha256(`/${this.#secret}`)))) {
      return refuse(403, 'Open the whole link that "holdfast review --web" printed.');
    }
    // The page's script asks in a header, which no other site can set.
    const [asked, subject = "", ...numbers] = String(headers["holdfast-ask"] ?? "").split(" ");
    const stale = `${STALE} Reload it to see how things stand. Your answers are kept for what has not changed.`;
    if (method === "GET" && asked) {
      const { review, id } = this.#round ?? {};
      const found =
        asked === "text"
          ? review && readProposed(review, subject, numbers.map(Number))
          : id === subject
            ? ""
            : undefined;
      if (found === undefined) return refuse(409, stale);
      return void response
        .writeHead(200, { ...HEADERS, "content-type": "application/json" })
        .end(JSON.stringify(found));
    }
    if (method === "GET") {
      this.#wasOpened = true;
      if (this.#page === undefined) await once(this.#events, "page");
      const isLast = this.#isOver;
      response.writeHead(200, HEADERS).end(this.#page, () => isLast && this.#events.emit("farewell"));
      return;
    }
    if (method !== "POST") return refuse(405, "Only GET and POST are served.");
    if (!(Number(headers["content-length"]) <= MAX_FORM_MB * 2 ** 20))
      return refuse(413, `What you wrote is over ${MAX_FORM_MB} MB. Shorten it.`);
    const body = await text(request);
    const [form, round] = [new URLSearchParams(body), this.#round];
    if (round && form.get("round") === round.id) {
      [this.#round, this.#page] = [undefined, undefined];
      this.#taken.add(sha256(body));
      round.answer(readAnswers(form, round.review));
    } else if (!this.#taken.has(sha256(body)))
      return asked ? refuse(409, stale) : void response.writeHead(409, HEADERS).end(renderStaleTab());
    response.writeHead(303, { ...HEADERS, location: url }).end();
  }
}
