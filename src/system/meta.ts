/** The keys in a call's `_meta` by which a server can tell which run, and which call of it, made a change. */
export const RUN_KEY = "holdfast/run";
export const CALL_KEY = "holdfast/call";

/** The key in a call's `_meta` that tells our own servers how large the result may be, in bytes of its JSON. */
export const PAGE_KEY = "holdfast/pageBytes";
