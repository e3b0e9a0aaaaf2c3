import { listHeldCalls } from "../../src/approvals/held.js";
import { review } from "../../src/approvals/review.js";
import { readConfig } from "../../src/config/config.js";
import { resolveSetup } from "../../src/config/setup.js";
import { notesPreviewer } from "../../src/previews.js";
import { Catalog } from "../../src/toolbox/catalog.js";

export const yes = async (questions) => questions.map(() => ({ choice: "yes" }));

/** Reviews a run's held calls, and gives each one's fate in words. */
export async function reviewed(run, { ask = yes, denials = () => [] } = {}) {
  const files = listHeldCalls(run);
  const { config, notes } = files[0].held;
  const catalog = await Catalog.open(resolveSetup({ config: config && readConfig(config), notes }));
  const fates = [];
  const onFate = (_held, { kind, line }) => fates.push(line?.gate.reason ?? kind);
  await review(files, {
    catalog,
    denials,
    ask,
    previewer: notesPreviewer(notes),
    signal: new AbortController().signal,
    onFate,
  });
  await catalog.close();
  return fates;
}
