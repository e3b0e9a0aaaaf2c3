import { readConfig } from "../../src/config/config.js";
import { resolveSetup } from "../../src/config/setup.js";
import { Gate } from "../../src/gate/gate.js";
import { listHeldCalls } from "../../src/review/held.js";
import { listReminders } from "../../src/review/reminders.js";
import { openSession } from "../../src/session.js";
import { openWorkspace } from "../../src/workspaces.js";

/** A reviewer who gives each item the answer that `choose` picks, having read all that is said of it. */
export function answering(choose) {
  return async (review) => {
    const answers = new Map();
    for (const item of review.items) {
      const answer = await choose(item, review);
      const told = listReminders(item, review.blockers).map(({ id }) => id);
      if (answer) answers.set(item.digest, { told, ...(typeof answer === "string" ? { choice: answer } : answer) });
    }
    return answers;
  };
}

/** Reviews a run's held calls, by default with a yes to all. Gives each one's outcome in words, in their order. */
export async function reviewed(run, choose = () => "accept") {
  const files = listHeldCalls(run);
  if (files.length === 0) return [];
  const { config, notes, files: scope } = files[0].held;
  const setup = resolveSetup({ config: config && readConfig(config), notes, files: scope });
  const sent = files.flatMap(({ held }) => (held.plan ? [] : held.question.server));
  const servers = setup.servers.filter(({ own, name }) => !own && sent.includes(name));
  const session = await openSession({ ...setup, servers, allow: [], deny: [] });
  const outcomes = new Map(files.map(({ held }) => [held, undefined]));
  const onOutcome = (held, { kind, line, why }) => outcomes.set(held, line?.gate.reason ?? why ?? kind);
  try {
    await session.review(files, { reviewer: answering(choose), signal: new AbortController().signal, onOutcome });
  } finally {
    await session.close();
  }
  return [...outcomes.values()];
}

/** Plans calls on a folder of notes, each on top of those before it, as a gate would before it judges them. */
export async function rehearse(scope, calls, home?) {
  const workspace = await openWorkspace({ notes: scope, home }, scope.folder);
  const gate = new Gate({ allow: [], deny: [] });
  const permits = calls.map((call) => ({ permit: gate.permitDraft({ server: "notes", effect: "destroy", ...call }) }));
  const plans = (await workspace.rehearse(permits)).map(({ plan }) =>
    typeof plan === "string" ? { error: plan } : { ...plan, diff: workspace.formatDiff(plan) },
  );
  workspace.close();
  return plans;
}
