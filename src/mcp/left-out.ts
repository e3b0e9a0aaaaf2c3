import type { Redactor } from "../system/redact.js";
import { truncate, visible } from "../system/visible.js";

const MAX_NAMED = 20;

/** A listed item that cannot be used. `reason` completes "It …". */
export interface LeftOut {
  readonly noun: string;
  readonly name: string | undefined;
  readonly reason: string;
}

/** Warnings for the user. The names are the server's own words, so they are made safe to print. */
export function describeLeftOut(server: string, items: readonly LeftOut[], redactor: Redactor): string[] {
  const named = items.slice(0, MAX_NAMED).map(({ noun, name, reason }) => {
    const item = name === undefined ? `A ${noun}` : `The ${noun} ${truncate(redactor.text(name), 100)}`;
    return `${item} of the server ${server} is left out: it ${reason}.`;
  });
  const more = items.length - named.length;
  return (more > 0 ? [...named, `The server ${server} lists ${more} more that are left out.`] : named).map(visible);
}
