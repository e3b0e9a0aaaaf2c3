// Random calls meet the real toolbox and a user who answers at random.

import { openFolder } from "./folder-promise.js";
import { answering } from "./review.js";

/** Plays the turns. Gives what got a yes: each call's arguments as JSON, with the text that the user saw of its change. */
export async function playTurns(dice, { folder, layout, config, effects = undefined }, turns) {
  const ask = dice.pick(["never", "now", "draft", "later"]);
  dice.log.push(ask, config, effects);
  const { session } = await openFolder(folder, layout, config, effects);
  const approved = new Map<string, string>();
  const approver = async (questions) =>
    questions.map(({ args, preview }) => {
      const choice = dice.pick(["yes", "no", "no", "later"]);
      if (choice === "yes") approved.set(JSON.stringify(args), preview?.diff ?? "");
      dice.log.push([choice, preview?.summary]);
      return { choice };
    });
  const reviewer = answering(({ calls, changes = [] }) => {
    const [choice, names] = [dice.pick(["accept", "reject", "reject", "skip"]), changes.map(({ name }) => name).join()];
    if (choice === "accept") for (const { question } of calls) approved.set(JSON.stringify(question.args), names);
    dice.log.push([choice, names]);
    return choice;
  });
  const { signal } = new AbortController();
  try {
    const reviewing = { reviewer, onOutcome() {} };
    const toolbox = session.startRun({ task: "Tidy up.", model: "random" }, { ask, approver, reviewing });
    for (const [index, turn] of turns.entries()) {
      const outcomes = await toolbox.runTurn(turn, { signal });
      dice.log.push(outcomes.map(({ line }, at) => [turn[at].told ?? line.args, line.tool, line.gate.code]));
      if (index === turns.length - 1 || dice.chance(0.4)) await toolbox.draft.review(signal);
      toolbox.takeReviews();
    }
  } finally {
    await session.close();
  }
  return approved;
}
