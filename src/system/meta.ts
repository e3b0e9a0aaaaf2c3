/** The keys in a call's `_meta` by which a server can tell which run, and which call of it, made a change. */
export const RUN_KEY = "holdfast/run";
export const CALL_KEY = "holdfast/call";
