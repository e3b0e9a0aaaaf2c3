import type { Json } from "../system/json.js";
import { type Call, EFFECT_DESCRIPTIONS } from "./call.js";
import { covers, type Denial, findDenial, type Rule } from "./rule.js";
import { parseRule } from "./syntax.js";

/** Where a permitted call may go: to its server, or into the run's draft, which changes nothing outside Holdfast. */
type Target = "server" | "draft";

/** The right to make one call, once. Only this file can make one, and a server is reached with nothing else. */
class Permit {
  #call: Call | undefined;

  constructor(
    call: Call,
    readonly target: Target = "server",
  ) {
    this.#call = call;
    Object.freeze(this);
  }

  spend(target: Target = "server"): Call {
    const call = this.#call;
    if (!call) throw new Error("A permit was used twice.");
    if (target !== this.target) throw new Error(`This permit is for the ${this.target}.`);
    this.#call = undefined;
    return call;
  }
}

export type { Permit };

export type Verdict = "allowed" | "approved" | "held" | "refused";

/** Why a call got its verdict, for programs. The `reason` beside it says the same to people. */
export type ReasonCode =
  // It may run.
  | "read_only"
  // An addition, before the run has seen any untrusted text.
  | "first_write"
  | "typed_url"
  | "rule"
  | "approved"
  // It needs approval, and is held.
  | "needs_approval"
  | "own_file"
  | "active_content"
  | "hard_link"
  | "no_effect"
  | "rule_used_up"
  | "follows_unapproved"
  | "server_missing"
  // It is allowed, and is held behind changes that are not.
  | "waiting"
  // It needed approval, and got none.
  | "declined"
  | "unanswered"
  // No approval can let it run.
  | "denied"
  | "gate_error";

interface Reason {
  readonly code: ReasonCode;
  readonly reason: string;
}

export interface Permitted extends Reason {
  readonly verdict: "allowed" | "approved";
  /** The rule that allowed the call. */
  readonly rule?: string;
  readonly permit: Permit;
}

export interface Stopped extends Reason {
  readonly verdict: "held" | "refused";
  /** What came of asking, if approval was needed. */
  readonly answer?: Answer;
}

export type Decision = Permitted | Stopped;

export function isPermitted(decision: Decision | PendingApproval): decision is Permitted {
  return decision.verdict === "allowed" || decision.verdict === "approved";
}

/** A call that needs the user's approval, and why. */
export interface PendingApproval extends Reason {
  readonly verdict: "ask";
  readonly call: Call;
}

export type Answer =
  /** `rule` also covers the calls still to come in this run. */
  | { readonly choice: "yes"; readonly rule?: string }
  /** `comment` is the user's message to the model. */
  | { readonly choice: "no"; readonly comment?: string }
  /** The call goes into the draft. With `draft`, so do the run's later changes. */
  | { readonly choice: "later" }
  | { readonly choice: "draft" }
  /** Nobody gave an answer: `why` completes "This needs approval, and …". */
  | { readonly choice: "none"; readonly why: string; readonly unattended?: true };

export const NOBODY_TO_ASK: Answer = { choice: "none", why: "nobody could be asked", unattended: true };

/** The rules in force. The gate reads them at each verdict, as servers come and go. */
export interface Policy {
  readonly allow: readonly Rule[];
  readonly deny: readonly Denial[];
}

/** One run's gate. Nothing that a model or a tool says is an input, except the call that is judged. */
export class Gate {
  readonly #policy: Policy;
  readonly #granted = new Set<Rule>();
  readonly #uses = new Map<string, number>();
  /** The pending approvals that this gate has made, until they are put to the user. */
  readonly #open = new WeakSet<PendingApproval>();
  /** The readings of each URL that the user typed, and those of the URLs that still have their one fetch. */
  readonly #typed = new Set<string>();
  #urls: string[][] = [];
  #untrusted = false;
  #missesServer = false;

  constructor(policy: Policy) {
    this.#policy = policy;
  }

  /** Takes text that the user typed. */
  addUserText(typed: string): void {
    const urls = findUrls(typed);
    this.#urls = this.#urls.concat(urls);
    for (const url of urls.flat()) this.#typed.add(url);
  }

  /** Records that the model has seen untrusted text. That holds for the rest of the run. */
  markUntrusted(): void {
    this.#untrusted = true;
  }

  /** Records that a server did not start. The rules were written for a model that sees all, and this one does not. */
  markServerMissing(): void {
    this.#missesServer = true;
  }

  /** Whether every rule is set aside for this call, also one that the user has given at a prompt. */
  suspendsRules({ effect }: Call): boolean {
    return this.#missesServer && effect !== "write" && effect !== "fetch";
  }

  /** Counts a use of a rule against its cap. */
  countRuleUse(rule: string): void {
    this.#uses.set(rule, (this.#uses.get(rule) ?? 0) + 1);
  }

  /** Freezes the call's arguments, so that what was judged is what is sent. */
  judge(call: Call): Decision | PendingApproval {
    try {
      freeze(call.args);
      return this.#judge(Object.freeze(call));
    } catch {
      return { verdict: "refused", code: "gate_error", reason: "the gate could not judge it" };
    }
  }

  /** Puts the calls to the user together. Anything but a plain yes for a call, an error too, is not a yes. */
  async requestApproval(
    approvals: readonly PendingApproval[],
    ask: (approvals: readonly PendingApproval[]) => Promise<readonly Answer[]>,
  ): Promise<Decision[]> {
    const asked = Object.freeze([...approvals]);
    const failed = (): Decision[] => asked.map((pending) => decide(pending, { choice: "none", why: "asking failed" }));
    try {
      // A pending approval that is made up, or was answered before, would get round a denial or give a second permit.
      if (!asked.every((pending) => this.#open.delete(pending))) return failed();
      const answers = await ask(asked);
      if (answers.length !== asked.length) return failed();
      const decisions = asked.map((pending, index) => decide(pending, answers[index] as Answer));
      const rules = answers.map((answer) => answer.choice === "yes" && answer.rule && parseRule(answer.rule));
      for (const rule of rules) if (rule) this.#granted.add(rule);
      return decisions;
    } catch {
      return failed();
    }
  }

  /** A permit that reaches only the draft, where a call changes and sends nothing. So only a denied call gets none. */
  permitDraft(call: Call): Permit | undefined {
    freeze(call.args);
    return findDenial(this.#policy.deny, call) ? undefined : new Permit(Object.freeze(call), "draft");
  }

  /** Whether any rule covers the call. It spends none. */
  hasRule(call: Call): boolean {
    return this.#listCovering(call).length > 0;
  }

  #listCovering(call: Call): Rule[] {
    return [...this.#policy.allow, ...this.#granted].filter((rule) => covers(rule, call, this.#typed));
  }

  #judge(call: Call): Decision | PendingApproval {
    const denial = findDenial(this.#policy.deny, call);
    if (denial) return { verdict: "refused", code: "denied", reason: `denied by ${denial.text}` };
    if (call.effect === "read") return allow(call, "read_only", "it only reads");
    if (call.ownFile) return this.#ask(call, "own_file", `it aims at Holdfast's own ${call.ownFile}`);
    if (call.active) return this.#ask(call, "active_content", "an editor would fetch or run what it adds");
    if (call.hardLink)
      return this.#ask(call, "hard_link", `${call.hardLink} has other names (hard links), which change with it`);
    if (call.undeclared) return this.#ask(call, "no_effect", "it declares no effect");
    if (call.effect === "write" && !this.#untrusted) {
      return allow(call, "first_write", "it only adds, and no untrusted text has been seen");
    }
    if (call.effect === "fetch" && this.#takeUrl(call)) return allow(call, "typed_url", "you typed this URL");

    const covering = this.#listCovering(call);
    if (covering[0] && this.suspendsRules(call))
      return this.#ask(call, "server_missing", "a server did not start, so no rule covers it");
    if (covering[0] && call.followsUnapproved)
      return this.#ask(call, "follows_unapproved", "its server has made an earlier change that is not approved");
    // A rule with no cap comes first, so that no cap is spent on a call that did not need it.
    const rule =
      covering.find(({ cap }) => cap === undefined) ??
      covering.find(({ text, cap = 0 }) => (this.#uses.get(text) ?? 0) < cap);
    if (rule) {
      this.countRuleUse(rule.text);
      return allow(call, "rule", `by the rule ${rule.text}`, rule.text);
    }
    if (covering[0]) return this.#ask(call, "rule_used_up", `the rule ${covering[0].text} is used up`);
    const when = call.effect === "write" ? " after reading untrusted text" : "";
    return this.#ask(call, "needs_approval", `it ${EFFECT_DESCRIPTIONS[call.effect]}${when}`);
  }

  /** A URL that the user typed allows one fetch that carries nothing else. */
  #takeUrl({ args }: Call): boolean {
    const values = Object.values(args);
    const rest = this.#urls.filter((readings) => !readings.some((url) => url === values[0]));
    if (values.length !== 1 || rest.length === this.#urls.length) return false;
    this.#urls = rest;
    return true;
  }

  #ask(call: Call, code: ReasonCode, reason: string): PendingApproval {
    const pending = Object.freeze({ verdict: "ask", call, code, reason } as const);
    this.#open.add(pending);
    return pending;
  }
}

function decide({ call, code, reason }: PendingApproval, answer: Answer): Decision {
  if (answer.choice === "later" || answer.choice === "draft") return { verdict: "held", code, reason, answer };
  if (answer.choice === "none") {
    return { verdict: "refused", code: "unanswered", reason: `${reason}, and ${answer.why}`, answer };
  }
  if (answer.choice !== "yes") return { verdict: "refused", code: "declined", reason: "you said no", answer };
  return { verdict: "approved", code: "approved", reason: "you said yes", permit: new Permit(call) };
}

function allow(call: Call, code: ReasonCode, reason: string, rule?: string): Permitted {
  return { verdict: "allowed", code, reason, rule, permit: new Permit(call) };
}

function freeze(value: Json): void {
  if (typeof value === "object" && value !== null) Object.values(Object.freeze(value)).forEach(freeze);
}

// A URL starts a word, and runs to a space, a quote, a Markdown link's middle or the punctuation of East Asian prose.
const WHOLE_URL = /(?<![\w@./-])(?:https?:\/\/|www\.)[\p{L}\p{N}[][^\s<>"`“”«»、。「」（），！？；]*/giu;
const MAX_PUNCTUATION = 4;

/**
 * The whole URLs in what the user typed. Each is a list of its readings, since a final `.` or `)` may be prose,
 * a tool needs the scheme that people leave out before `www.`, and a result gives the URL in its standard form.
 */
export function findUrls(typed: string): string[][] {
  return Array.from(typed.replaceAll("](", " ").matchAll(WHOLE_URL), ([url]) => {
    const schemes = url.toLowerCase().startsWith("www.") ? ["", "https://", "http://"] : [""];
    const written = schemes.flatMap((scheme) => readings(scheme + url, MAX_PUNCTUATION));
    return written.flatMap((one) => (URL.canParse(one) ? [one, new URL(one).href] : one));
  });
}

function readings(url: string, depth: number): string[] {
  return depth > 0 && ".,;:!?)]'’*…".includes(url.slice(-1)) ? [url, ...readings(url.slice(0, -1), depth - 1)] : [url];
}
