import { execFileSync } from "node:child_process";
import { statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { append, vaultWith } from "../../changes/vault.js";

// The ACL is user::rw-, user:12345:r--, group::---, mask::r--, other::---, as Linux stores it. The mode then shows the
// mask as the group's bits, so a copy that has the mode alone lets the group read.
const SET = `
import os, struct, sys
entries = [(1, 6, -1), (2, 4, 12345), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
os.setxattr(sys.argv[1], "system.posix_acl_access", acl)
os.setxattr(sys.argv[1], "user.xdg.tags", b"private")
`;
const GET =
  "import os, sys; print({key: os.getxattr(sys.argv[1], key).hex() for key in sorted(os.listxattr(sys.argv[1]))})";

test.runIf(process.platform === "linux").each(["make", "draft"])(
  "a note keeps its ACL, its extended attributes and its creation time through an append and its undo: %s",
  async (how) => {
    const vault = vaultWith({ "A.md": "One.\n" });
    const path = join(vault.notes, "A.md");
    const python = (script) => execFileSync("python3", ["-c", script, path], { encoding: "utf8" });
    const identify = () => {
      const { mode, birthtimeNs } = statSync(path, { bigint: true });
      return { mode, birthtimeNs, attributes: python(GET) };
    };
    python(SET);
    const before = identify();
    expect(before.attributes).toMatch(/posix_acl_access.*xdg\.tags/);

    const run = await vault[how](append("A.md", "Two."));
    if (how === "draft") await vault.review();
    expect([vault.read(), identify()]).toEqual([{ "A.md": "One.\nTwo.\n" }, before]);
    await vault.undo(run);
    expect([vault.read(), identify()]).toEqual([{ "A.md": "One.\n" }, before]);
  },
);
