import type { Call } from "../gate/call.js";
import { isLocal } from "../gate/call.js";
import type { Pattern } from "../gate/pattern.js";
import type { Rule } from "../gate/rule.js";
import { isDestination } from "./warning/arguments.js";

/** The argument through which a fooled model could, under this rule, reach an address of its own choosing. */
export function findOpenDestination(
  rule: Rule,
  effect: Call["effect"],
  argumentNames: readonly string[],
): string | undefined {
  if (isLocal(effect)) return undefined;
  return argumentNames.filter(isDestination).find((name) => {
    const pattern = rule.patterns.get(name);
    return pattern ? isWide(pattern) : rule.open;
  });
}

/** Whether a wildcard can stand for the domain itself, and not just for a mailbox, a subdomain or a path. */
function isWide(pattern: Pattern): boolean {
  if (pattern.kind !== "glob") return pattern.kind === "any";
  const [authority = ""] = pattern.text.replace(/^[a-z]*:\/\//i, "").split(/[/?#]/);
  const host = authority.slice(authority.lastIndexOf("@") + 1);
  return (
    authority.includes("**") || (host.includes("*") && !/\.[^.*]+\.[^*]+$/.test(host.slice(host.lastIndexOf("*"))))
  );
}
