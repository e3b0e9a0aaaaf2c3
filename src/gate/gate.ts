import type { Json } from "../system/json.js";
import type { Call } from "./call.js";
import { EFFECT_DESCRIPTIONS } from "./call.js";
import { covers, type Denial, findDenial, type Rule } from "./rule.js";
import { parseRule } from "./syntax.js";
import { findUrls } from "./typed-urls.js";

/** The right to make one call, once. Only this file can make one, and a server is reached with nothing else. */
class Permit {
  #call: Call | undefined;

  constructor(call: Call) {
    this.#call = call;
    Object.freeze(this);
  }

  spend(): Call {
    const call = this.#call;
    if (!call) throw new Error("A permit was used twice.");
    this.#call = undefined;
    return call;
  }
}

export type { Permit };

export type Decision =
  | {
      readonly verdict: "allowed" | "approved";
      readonly reason: string;
      readonly rule?: string;
      readonly permit: Permit;
    }
  | { readonly verdict: "held" | "refused"; readonly reason: string; readonly answer?: Answer };

export type Verdict = "allowed" | "approved" | "held" | "refused";

/** A call that needs the user's word, and why. */
export interface PendingApproval {
  readonly verdict: "ask";
  readonly call: Call;
  readonly reason: string;
}

export type Answer =
  /** `rule` also covers the calls still to come in this run. */
  | { readonly choice: "yes"; readonly rule?: string }
  /** `word` is the user's message to the model. */
  | { readonly choice: "no"; readonly word?: string }
  | { readonly choice: "later" }
  /** Nobody gave an answer: `why` completes "This needs approval, but …". */
  | { readonly choice: "none"; readonly why: string };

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
  /** The doubts that this gate has raised and not yet settled. */
  readonly #open = new WeakSet<PendingApproval>();
  #urls: string[][] = [];
  #exposed = false;

  constructor(policy: Policy) {
    this.#policy = policy;
  }

  /** Takes text that the user typed. */
  addUserText(typed: string): void {
    this.#urls = this.#urls.concat(findUrls(typed));
  }

  /** Notes that the model has seen untrusted text. That holds for the rest of the run. */
  markUntrusted(): void {
    this.#exposed = true;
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
      return { verdict: "refused", reason: "the gate could not judge it" };
    }
  }

  /** Puts the doubts to the user as one review. Anything but a plain yes for a call, an error too, is not a yes. */
  async requestApproval(
    doubts: readonly PendingApproval[],
    ask: (doubts: readonly PendingApproval[]) => Promise<readonly Answer[]>,
  ): Promise<Decision[]> {
    const asked = Object.freeze([...doubts]);
    const failed = (): Decision[] => asked.map((doubt) => decide(doubt, { choice: "none", why: "asking failed" }));
    try {
      // A doubt that is made up, or settled before, would get round a denial or give a second permit.
      if (!asked.every((doubt) => this.#open.delete(doubt))) return failed();
      const answers = await ask(asked);
      if (answers.length !== asked.length) return failed();
      const decisions = asked.map((doubt, index) => decide(doubt, answers[index] as Answer));
      const rules = answers.map((answer) => answer.choice === "yes" && answer.rule && parseRule(answer.rule));
      for (const rule of rules) if (rule) this.#granted.add(rule);
      return decisions;
    } catch {
      return failed();
    }
  }

  #judge(call: Call): Decision | PendingApproval {
    const denial = findDenial(this.#policy.deny, call);
    if (denial) return { verdict: "refused", reason: `denied by ${denial.text}` };
    if (call.effect === "read") return allowed(call, "it only reads");
    if (call.ownFile) return this.#doubt(call, `it aims at Holdfast's own ${call.ownFile}`);
    if (call.effect === "write" && !this.#exposed) return allowed(call, "it only adds, and nothing has been read");
    if (call.effect === "fetch" && this.#takeUrl(call)) return allowed(call, "you typed this URL");

    const covering = [...this.#policy.allow, ...this.#granted].filter((rule) => covers(rule, call));
    // A rule with no cap comes first, so that no cap is spent on a call that did not need it.
    const rule =
      covering.find(({ cap }) => cap === undefined) ??
      covering.find(({ text, cap = 0 }) => (this.#uses.get(text) ?? 0) < cap);
    if (rule) {
      this.countRuleUse(rule.text);
      return allowed(call, `by the rule ${rule.text}`, rule.text);
    }
    if (covering[0]) return this.#doubt(call, `the rule ${covering[0].text} is used up`);
    return this.#doubt(
      call,
      `it ${EFFECT_DESCRIPTIONS[call.effect]}${call.effect === "write" ? " after reading untrusted text" : ""}`,
    );
  }

  #takeUrl({ args }: Call): boolean {
    const values = Object.values(args);
    const rest = this.#urls.filter((readings) => !readings.some((url) => url === values[0]));
    if (values.length !== 1 || rest.length === this.#urls.length) return false;
    this.#urls = rest;
    return true;
  }

  #doubt(call: Call, reason: string): PendingApproval {
    const doubt = Object.freeze({ verdict: "ask", call, reason } as const);
    this.#open.add(doubt);
    return doubt;
  }
}

function decide({ call, reason }: PendingApproval, answer: Answer): Decision {
  if (answer.choice === "later") return { verdict: "held", reason, answer };
  if (answer.choice === "none") return { verdict: "refused", reason: `${reason}, and ${answer.why}`, answer };
  if (answer.choice !== "yes") return { verdict: "refused", reason: "you said no", answer };
  return { verdict: "approved", reason: "you said yes", permit: new Permit(call) };
}

function allowed(call: Call, reason: string, rule?: string): Decision {
  return { verdict: "allowed", reason, rule, permit: new Permit(call) };
}

function freeze(value: Json): void {
  if (typeof value === "object" && value !== null) Object.values(Object.freeze(value)).forEach(freeze);
}
