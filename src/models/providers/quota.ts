// Tells a limit that no wait can mend from a rate limit. Providers give both the status 429, and often the same words.

interface Quota {
  /** Completes "The model …". */
  readonly cause: string;
  readonly advice: string;
}

const SPEND_CAP = /spend(ing)?[ _](cap|limit)|usage_limit_exceeded|reached your [a-z ]{0,20}API usage limits/i;
const NO_CREDIT = /insufficient_quota|credit[ _]balance|insufficient (balance|credits)|credits are depleted/i;
const ZERO_LIMIT = /\blimit:? 0(?![\d.]*\d)|quota_limit_value\W+0\b/i;
/** Google's id of a daily quota. The wait that comes with it is only the rest of the minute. */
const GOOGLE_DAILY = /PerDay/;
const LONG_PERIOD = /per[ -](day|week|month)|(daily|weekly|monthly|session) [a-z ]{0,20}(limit|quota)/i;

/** `text` is all that the error holds, and `namesWait` whether it says when to come back. */
export function findSpentQuota(status: number | undefined, text: string, namesWait: boolean): Quota | undefined {
  if (SPEND_CAP.test(text)) {
    const advice = "Raise that limit with the provider, or use another model.";
    return { cause: "has reached the account's spending limit", advice };
  }
  if (status === 402 || NO_CREDIT.test(text)) {
    return { cause: "has no credit left", advice: "Check the account's credit and plan, or use another model." };
  }
  if (status !== undefined && status !== 429) return undefined;
  if (ZERO_LIMIT.test(text)) {
    return { cause: "has no quota on this key's plan", advice: "Use another model, or a plan that includes this one." };
  }
  // Some daily limits roll, and then the wait that they name is true.
  if (GOOGLE_DAILY.test(text) || (!namesWait && LONG_PERIOD.test(text))) {
    const advice = "Go on with --resume once the quota is reset, or use another model or plan.";
    return { cause: `has used up its ${/PerDay|per.day|daily/i.test(text) ? "daily " : ""}quota`, advice };
  }
  return undefined;
}

/** Google names the quotas last, after a paragraph that is the same for all of them, and names some twice. */
export function condenseQuotas(said: string): string {
  const quotas = said.match(/(?<=Quota exceeded for metric: )[^\n]+/g);
  if (!quotas) return said;
  const names = new Set(quotas.map((quota) => quota.replace(/^[\w.]+\//, "")));
  return `Quota exceeded for ${[...names].join("; ")}`;
}
