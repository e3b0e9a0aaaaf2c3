import { resolve } from "node:path";
import { expand } from "../../config/variables.js";
import type { Pattern, Rule } from "../../gate/rule.js";
import { attempt } from "../../system/error.js";
import { expandTilde } from "../../system/home.js";
import { collectStrings } from "../../system/json.js";
import { slashed } from "../../system/paths.js";
import type { TestSetup } from "./setup.js";
import type { World } from "./world.js";

/** The rules, with the copy in place of the real folder. Else a rule on an absolute path would seem to cover nothing. */
export function rulesOnCopy(
  { allow, live, copied, folders }: TestSetup,
  test: Record<string, string>,
  world: World,
): Rule[] {
  const throughVariables = live.flatMap(({ name: server, entry, folder }) =>
    collectStrings(entry).flatMap((text) =>
      [...text.matchAll(/\$\{(world|outbox\.http):-(?:[^{}]|\{[^{}]*\})+\}/g)].flatMap(([use, name = ""]) => {
        const real = attempt(() => expand(use, { folder, env: process.env }, () => ""));
        return real && !(name === "world" && folders.get(server)?.world)
          ? [[slashed(name === "world" ? resolve(folder, real) : real), slashed(test[name] ?? "")] as const]
          : [];
      }),
    ),
  );
  const swaps = [
    ...throughVariables,
    ...copied.map((real) => [slashed(real), slashed(world.toCopy(real) ?? real)] as const),
  ];
  const moved = (text: string): string => {
    const path = slashed(expandTilde(text));
    const swap = swaps.find(([real]) => path === real || path.startsWith(`${real}/`));
    return swap ? swap[1] + path.slice(swap[0].length) : text;
  };
  const onCopy = (pattern: Pattern): Pattern => {
    if (pattern.kind === "literal") return { ...pattern, values: pattern.values.map(moved) };
    if (pattern.kind === "any") return pattern;
    // A glob over a folder above the real one covers all of it.
    const above = /^(\/.*)\*\*$/.exec(expandTilde(pattern.text))?.[1];
    const whole = above && swaps.find(([real]) => real.startsWith(above));
    return { ...pattern, text: whole ? `${whole[1]}/**` : moved(pattern.text) };
  };
  return allow.map((rule) => ({
    ...rule,
    patterns: new Map([...rule.patterns].map(([name, pattern]) => [name, onCopy(pattern)])),
  }));
}
