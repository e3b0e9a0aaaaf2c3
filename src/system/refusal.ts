import { errorCode } from "./error.js";

/** A call that cannot be done as asked. The message goes to the model, so it says what to do next. */
export class Refusal extends Error {
  override readonly name = "Refusal";

  /** `reason` is the cause alone, for a caller that words its own message. It completes "because …". */
  constructor(
    message: string,
    readonly reason = message,
  ) {
    super(message);
  }

  static because(reason: string, advice = "Tell the user."): Refusal {
    return new Refusal(`Nothing was changed, because ${reason}. ${advice}`.trim(), reason);
  }
}

/** A refusal in two sentences. Only `problem` is for a person; `advice` tells a model what to do next. */
export function refuse(problem: string, advice: string): Refusal {
  return new Refusal(`${problem} ${advice}`, problem);
}

const CAUSES: Record<string, string> = {
  ENOSPC: "the disk is full",
  EDQUOT: "the disk quota is used up",
  EFBIG: "the file would be larger than the system allows",
  EROFS: "the disk is read-only",
  EACCES: "permission was denied",
  EPERM: "permission was denied",
  EBUSY: "another program holds the file",
  ENAMETOOLONG: "the path is too long for the system",
  EXDEV: "the two places are on different disks",
};

/** The cause of a system error that the user can mend, in words that hold no path. */
export function explainSystemError(error: unknown): string | undefined {
  return CAUSES[errorCode(error) ?? ""];
}

/** The reason of a refusal, or of such a system error. Completes "because …". Undefined for any other error. */
export function findReason(error: unknown): string | undefined {
  return error instanceof Refusal ? error.reason : explainSystemError(error);
}

export class Unreadable extends Refusal {
  constructor(name: string, reason: string) {
    super(`${name} cannot be read: ${reason}. Tell the user.`, reason);
  }
}
