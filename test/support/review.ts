import { listHeldCalls } from "../../src/approvals/held.js";
import { readConfig } from "../../src/config/config.js";
import { resolveSetup } from "../../src/config/setup.js";
import { openSession } from "../../src/session.js";
import { review } from "../../src/toolbox/review.js";

export const yes = async (questions) => questions.map(() => ({ choice: "yes" }));

/** Reviews a run's held calls, and gives each one's fate in words. */
export async function reviewed(run, { ask = yes, denials = () => [] } = {}) {
  const files = listHeldCalls(run);
  if (files.length === 0) return [];
  const { config, notes } = files[0].held;
  const setup = resolveSetup({ config: config && readConfig(config), notes });
  const { catalog, previewer, createGate } = await openSession({ ...setup, allow: [], deny: [] });
  const fates = [];
  const onOutcome = (_held, { kind, line }) => fates.push(line?.gate.reason ?? kind);
  await review(files, {
    catalog,
    denials,
    ask,
    previewer,
    gate: createGate(),
    signal: new AbortController().signal,
    onOutcome,
  });
  await catalog.close();
  return fates;
}
