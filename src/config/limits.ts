export interface Limits {
  /** Calls and the answer, for one task or chat message. */
  readonly maxSteps: number;
  /** Input and output tokens as the provider reports them, for one task or chat message. */
  readonly maxTokens: number;
  /** Seconds, for one task or chat message. */
  readonly maxTime: number;
  /** How often the model may make the same failing call, with no call between that works. */
  readonly maxRepeats: number;
  /** Characters of one result that reach the model. */
  readonly maxResult: number;
  /** Seconds for a server to start and list its tools. */
  readonly startTimeout: number;
  /** Seconds for a server to answer a call. */
  readonly callTimeout: number;
  /** The model's context window: the size that Ollama is asked for, and for other models the size to keep within. */
  readonly contextTokens?: number;
}

export const DEFAULT_LIMITS: Limits = {
  maxSteps: 1000,
  maxTokens: 20_000_000,
  maxTime: 3600,
  maxRepeats: 3,
  maxResult: 100_000,
  startTimeout: 30,
  callTimeout: 120,
};

export const LIMIT_NAMES = [...Object.keys(DEFAULT_LIMITS), "contextTokens"] as readonly (keyof Limits)[];

type Timeouts = Partial<Pick<Limits, "startTimeout" | "callTimeout">>;

/** A server with the timeouts of the flags, where there are any, in place of its own. */
export function overrideTimeouts<Server extends Timeouts>(server: Server, flags: Timeouts = {}): Server {
  const { startTimeout = server.startTimeout, callTimeout = server.callTimeout } = flags;
  return { ...server, startTimeout, callTimeout };
}

/** The flag that sets a limit: `--max-steps`. */
export function limitFlag(limit: keyof Limits): string {
  return `--${limit.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}

/** Seconds as a timer takes them. Past 24 days a timer would fire at once. */
export function milliseconds(seconds: number): number {
  return Math.min(Math.ceil(seconds * 1000), 2 ** 31 - 1);
}

/** The limits among a command's flags or a program's options. */
export function pickLimits(given: Partial<Limits>): Partial<Limits> {
  return Object.fromEntries(LIMIT_NAMES.map((name) => [name, given[name]]));
}
