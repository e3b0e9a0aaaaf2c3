import { listCauses } from "../system/error.js";

/** What would let a refused request through. Each kind is tried at most once for a request. */
export type Remedy =
  | { readonly kind: "session" }
  | {
      readonly kind: "refresh" | "sign-in" | "step-up";
      apply(signal: AbortSignal | undefined): Promise<void>;
      /** For when this kind has been tried. */
      readonly otherwise?: Remedy;
    };

/** A request that the server has certainly not carried out. The message completes "The server …". */
export class NotRunError extends Error {
  override readonly name = "NotRunError";
  /** The HTTP status, if the server answered. */
  readonly status: number | undefined;
  readonly remedy: Remedy | undefined;

  constructor(message: string, { status, remedy }: { readonly status?: number; readonly remedy?: Remedy } = {}) {
    super(message);
    this.status = status;
    this.remedy = remedy;
  }
}

/** The remedy for an error, if it has one of a kind that is not in `tried`. Adds that kind. */
export function takeRemedy(error: unknown, tried: Set<Remedy["kind"]>): Remedy | undefined {
  let remedy = findNotRun(error)?.remedy;
  while (remedy && tried.has(remedy.kind)) remedy = remedy.kind === "session" ? undefined : remedy.otherwise;
  if (remedy) tried.add(remedy.kind);
  return remedy;
}

/** The error and its causes, outermost first. The SDK and `fetch` each wrap what went wrong. */
export function findNotRun(error: unknown): NotRunError | undefined {
  return listCauses(error).find((cause) => cause instanceof NotRunError);
}
