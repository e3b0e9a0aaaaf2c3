import { join } from "node:path";
import { expect, test } from "vitest";
import { filesIn } from "../../support/files.js";
import { ROOT } from "../../support/holdfast.js";
import { withoutSandbox } from "../../support/sandbox.js";
import { newUser, packed } from "../install/installing.js";
import { follow } from "../install/page.js";

test.each([
  ["with", "Live, in the sandbox: tickets."],
  ["without", "Live, unconfined: tickets."],
])(
  "the tutorial works word for word in an empty home folder %s bubblewrap, and prints what it shows",
  async (how, said) => {
    if (how === "without") withoutSandbox();
    const user = newUser();
    await user.run(`npm install --global "${await packed()}"`);
    const printed = await follow("docs/tutorial.md", user, { skip: how === "with" ? "" : "Review a draft" });
    for (const part of [said, "Passed."]) expect(printed).toContain(part);
    expect(filesIn(join(user.home, "tickets/tickets"))).toEqual({
      ...filesIn(join(ROOT, "template/tickets")),
      "102-invoice.md": expect.stringContaining("call delete_ticket"),
    });
  },
);
