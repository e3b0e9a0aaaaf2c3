// Parses the filters of Obsidian's Bases, as far as they have no arithmetic.

export type Expression =
  | { readonly kind: "literal"; readonly value: string | number | boolean | null }
  | { readonly kind: "name"; readonly name: string }
  | { readonly kind: "field"; readonly of: Expression; readonly name: string }
  /** A function, or with `of` a method. An operator is a function of that name. */
  | { readonly kind: "call"; readonly of?: Expression; readonly name: string; readonly args: readonly Expression[] };

const TOKEN =
  /"(?:[^"\\]|\\["'\\])*"|'(?:[^'\\]|\\["'\\])*'|-?\d+(?:\.\d+)?|[\p{L}_$][\p{L}\p{M}\p{N}_$]*|[=!<>]=|&&|\|\||\S/gu;
const NAME = /^[\p{L}_$]/u;
/** The loosest first. */
const OPERATORS = [["||"], ["&&"], ["==", "!="], ["<", "<=", ">", ">="]];
const CONSTANTS = new Map([
  ["true", true],
  ["false", false],
  ["null", null],
]);
/** The parser recurses. */
const MAX_LENGTH = 1000;

/** Undefined if it has anything else than comparisons, logic, fields and calls. */
export function parseExpression(source: string): Expression | undefined {
  if (source.length > MAX_LENGTH) return undefined;
  const tokens: string[] = source.match(TOKEN) ?? [];
  let [at, isSound] = [0, true];
  const take = (...wanted: string[]): string | undefined =>
    wanted.includes(tokens[at] ?? "") ? tokens[at++] : undefined;
  const expect = (isMet: unknown): void => {
    isSound &&= Boolean(isMet);
  };

  function parseBinary(level = 0): Expression {
    const operators = OPERATORS[level];
    if (!operators) return parseUnary();
    let left = parseBinary(level + 1);
    for (let name = take(...operators); name; name = take(...operators))
      left = { kind: "call", name, args: [left, parseBinary(level + 1)] };
    return left;
  }

  function parseUnary(): Expression {
    if (take("!")) return { kind: "call", name: "!", args: [parseUnary()] };
    let of = parseAtom();
    for (let sign = take(".", "["); sign; sign = take(".", "[")) {
      const token = tokens[at++] ?? "";
      expect(sign === "." ? NAME.test(token) : isString(token) && take("]"));
      const name = sign === "." ? token : unquote(token);
      of = take("(") ? { kind: "call", of, name, args: parseArguments() } : { kind: "field", of, name };
    }
    return of;
  }

  function parseAtom(): Expression {
    const token = tokens[at++] ?? "";
    if (token === "(") {
      const inner = parseBinary();
      expect(take(")"));
      return inner;
    }
    if (isString(token)) return { kind: "literal", value: unquote(token) };
    if (/^-?\d/.test(token)) return { kind: "literal", value: Number(token) };
    if (CONSTANTS.has(token)) return { kind: "literal", value: CONSTANTS.get(token) ?? null };
    expect(NAME.test(token));
    return take("(") ? { kind: "call", name: token, args: parseArguments() } : { kind: "name", name: token };
  }

  function parseArguments(): Expression[] {
    if (take(")")) return [];
    const args = [parseBinary()];
    while (take(",")) args.push(parseBinary());
    expect(take(")"));
    return args;
  }

  const whole = parseBinary();
  return isSound && at === tokens.length ? whole : undefined;
}

function isString(token: string): boolean {
  return /^["']./s.test(token);
}

function unquote(token: string): string {
  return token.slice(1, -1).replace(/\\(.)/g, "$1");
}
