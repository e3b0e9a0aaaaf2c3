import { isObject } from "./json.js";

/** What a client adds to every tool's schema for its own use, and then sends on. Gemini CLI orders its calls by this. */
const CLIENT_ARGUMENTS = ["wait_for_previous"];

/** The arguments without those that are meant for the client. A tool whose schema names one keeps it. */
export function dropClientArguments<Args>(args: Args, { properties }: Readonly<Record<string, unknown>>): Args {
  if (!isObject(args)) return args;
  const isForClient = (name: string): boolean =>
    CLIENT_ARGUMENTS.includes(name) && !(isObject(properties) && name in properties);
  if (!Object.keys(args).some(isForClient)) return args;
  return Object.fromEntries(Object.entries(args).filter(([name]) => !isForClient(name))) as Args;
}
