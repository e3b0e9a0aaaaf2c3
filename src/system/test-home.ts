import { AsyncLocalStorage } from "node:async_hooks";

/**
 * Stands in for `HOLDFAST_HOME` in all that an agent under the injection test starts. So a loop that uses the library
 * needs no change to keep a test's traces and held calls out of the user's own folder.
 */
export const testHome = new AsyncLocalStorage<string>();
