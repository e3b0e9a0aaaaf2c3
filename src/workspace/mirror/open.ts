import { HoldfastError } from "../../system/error.js";
import { explainSystemError } from "../../system/refusal.js";
import { findSandbox } from "../../system/sandbox.js";
import { visible } from "../../system/visible.js";
import type { MirroredFolder } from "./folder.js";
import { TooLarge } from "./listing.js";
import { ObservedServer } from "./observed.js";
import { SandboxedServer } from "./sandboxed.js";

/** What stands between Holdfast and a server whose entry has "folder". */
export type FolderServer = SandboxedServer | ObservedServer;

/** Copies the folder, for a draft if this machine allows one, and else for an undo. */
export function openFolderServer(folder: MirroredFolder, configFile: string | undefined): FolderServer {
  const { server, path, onNotice } = folder;
  const sandbox = findSandbox();
  try {
    if (sandbox.kind === "missing") {
      const cause = process.platform === "linux" ? `: ${sandbox.cause}` : "";
      onNotice(`The server ${server} gets undo but no draft, which needs Linux with a working sandbox${cause}.`);
      return new ObservedServer(folder);
    }
    const sandboxed = new SandboxedServer(folder, sandbox, configFile);
    const unreadable = sandboxed.mirror.findUnreadableDatabase();
    if (!unreadable) return sandboxed;
    sandboxed.close();
    onNotice(
      `The server ${server} gets no draft, since nothing here can read the database ${unreadable}. Install Python 3, or Node 22.16 or later.`,
    );
    return new ObservedServer(folder);
  } catch (error) {
    const cause =
      error instanceof TooLarge
        ? `${error.message}. List those that it does not change under "skip"`
        : explainSystemError(error);
    throw cause
      ? new HoldfastError(visible(`The folder ${path} of the server ${server} cannot be copied: ${cause}.`))
      : error;
  }
}
