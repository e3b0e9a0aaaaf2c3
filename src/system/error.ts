/** Misuse or bad config. The message names the cause and the next step, and is all that a user sees. */
export class HoldfastError extends Error {
  override readonly name = "HoldfastError";
}

export function errorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The code of a system error, such as `ENOENT`. */
export function errorCode(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

/** The result, or undefined if the action throws. For where the cause makes no difference to the caller. */
export function attempt<Result>(action: () => Result): Result | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

/** The error, and what caused it. A library may throw any object. */
export function listCauses(error: unknown, depth = 8): (Error & Record<string, unknown>)[] {
  return error instanceof Object && depth > 0 ? [error as never, ...listCauses((error as Error).cause, depth - 1)] : [];
}
