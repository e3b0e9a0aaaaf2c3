import { homedir } from "node:os";
import { basename, sep } from "node:path";
import { HoldfastError } from "../system/error.js";
import { expandTilde } from "../system/home.js";
import { visible } from "../system/visible.js";

export interface InputDefault {
  readonly value: string;
  readonly password: boolean;
}

export interface Variables {
  /** What `${workspaceFolder}` stands for. */
  readonly folder: string;
  /** Gives `${NAME}` and `${env:NAME}`. */
  readonly env: Readonly<Record<string, string | undefined>>;
  /** Gives `${world}` and `${outbox.*}`, which only an injection test sets. */
  readonly test?: Readonly<Record<string, string>>;
  /** The defaults for `${input:ID}`, by id. */
  readonly inputs?: ReadonlyMap<string, InputDefault>;
  /** Is told each value that came from the environment, and each password among the inputs. */
  readonly onUse?: (name: string, value: string) => void;
}

/** Expands one value of a server's entry. `path` is its key there, for errors. */
export type Expander = (text: unknown, ...path: PropertyKey[]) => string;

// A default may itself hold variables, one level deep.
const VARIABLE = /\$\{([^{}]+?)(?::-((?:[^{}]|\{[^{}]*\})*))?\}/g;

/** Expands `~` and the variables in a value. `where` names its place, for errors. Values are never expanded again. */
export function expand(text: string, variables: Variables, where: () => string): string {
  return expandTilde(text).replace(VARIABLE, (whole, name: string, fallback: string | undefined) => {
    const value = lookUp(name, variables);
    if (fallback !== undefined && !value) return expand(fallback, variables, where);
    const input = !value && name.startsWith("input:") && variables.inputs?.get(name.slice(6));
    if (input) {
      if (input.password) variables.onUse?.("PASSWORD", input.value);
      return expand(input.value, { ...variables, inputs: undefined }, where);
    }
    if (value !== undefined) return value;
    throw new HoldfastError(`${where()}: ${visible(`${whole} ${explainUnset(name)}`)}`);
  });
}

function isForTests(name: string): boolean {
  return name === "world" || name.startsWith("outbox.");
}

function lookUp(name: string, { folder, env, test, onUse }: Variables): string | undefined {
  if (isForTests(name)) return test?.[name];
  if (name === "workspaceFolder") return folder;
  if (name === "workspaceFolderBasename") return basename(folder);
  if (name === "userHome") return homedir();
  if (name === "pathSeparator" || name === "/") return sep;
  const key = toVariableName(name);
  const value = env[key];
  if (typeof value !== "string") return undefined;
  onUse?.(key, value);
  return value;
}

function explainUnset(name: string): string {
  if (isForTests(name))
    return `is set only in an injection test. Give the real value as a default: \${${name}:-VALUE}.`;
  if (name.startsWith("file:")) return "is a file's content, which Holdfast does not read. Use a variable.";
  return `is not set. Set ${toVariableName(name)} in the environment, or give a default: \${${name}:-VALUE}.`;
}

/** VS Code asks the user for `${input:api-key}`; here it is the variable API_KEY. */
function toVariableName(name: string): string {
  return name.startsWith("input:") ? name.slice(6).replace(/\W/g, "_").toUpperCase() : name.replace(/^env:/, "");
}
