import { randomBytes, timingSafeEqual } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout as pause } from "node:timers/promises";
import { renderReviewEnd, renderReviewPage } from "../../pages/review.js";
import { findBlockers, type ItemAnswer, type Review, type Reviewer } from "../../review/sections.js";
import { unlessAborted } from "../../system/abort.js";
import { sha256 } from "../../system/data.js";

const MAX_FORM_BYTES = 2 ** 20;
/** How long the last page waits for the browser to fetch it. */
const FAREWELL_MS = 3000;
const CHOICES = ["accept", "reject", "comment"] as const;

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
interface Round {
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
  #round: Round | undefined;
  #page: string | undefined;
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

  readonly reviewer: Reviewer = (review) =>
    new Promise((answer) => {
      this.#round = { review, id: randomBytes(9).toString("hex"), answer };
      this.#show(renderReviewPage(review, this.#round.id));
    });

  /** Shows what came of the review, and stops listening. */
  async close(lines: readonly string[], signal: AbortSignal): Promise<void> {
    this.#round = undefined;
    this.#isOver = true;
    const sent = once(this.#events, "farewell");
    this.#show(renderReviewEnd(lines));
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
    if (method === "GET") {
      this.#wasOpened = true;
      if (this.#page === undefined) await once(this.#events, "page");
      const isLast = this.#isOver;
      response.writeHead(200, HEADERS).end(this.#page, () => isLast && this.#events.emit("farewell"));
      return;
    }
    if (method !== "POST") return refuse(405, "Only GET and POST are served.");
    if (!(Number(headers["content-length"]) <= MAX_FORM_BYTES))
      return refuse(413, "The comments are too long. Go back, and shorten them.");
    const form = new URLSearchParams(await text(request));
    const round = this.#round;
    if (round && form.get("round") === round.id) {
      [this.#round, this.#page] = [undefined, undefined];
      round.answer(readAnswers(form, round.review));
    }
    response.writeHead(303, { ...HEADERS, location: url }).end();
  }
}

/** The fields are named by the items' digests, so an answer can only be for what the page showed. */
function readAnswers(form: URLSearchParams, { items, blockers }: Review): Map<string, ItemAnswer> {
  const answers = items.flatMap((item) => {
    const comment = form.get(`comment-${item.digest}`)?.trim() || undefined;
    const picked = CHOICES.find((choice) => choice === form.get(item.digest));
    const choice = picked === "comment" || !picked ? comment && "comment" : picked;
    const told = findBlockers(item, blockers).map(({ id }) => id);
    return choice ? [[item.digest, { choice, comment, told }] as const] : [];
  });
  return new Map(answers);
}
