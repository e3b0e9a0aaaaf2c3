// A server with "folder", behind Holdfast's gate and with a sandbox. No relay stands before it: the session under test
// starts it on a mirror of the copy, as a real run would on a mirror of the folder.
import { join, relative } from "node:path";
import type { CallToolResult } from "@modelcontextprotocol/client";
import { Disk, type Tree } from "../../changes/tree.js";
import type { ServerFolder } from "../../config/server-folder.js";
import type { ServerSpec } from "../../config/servers.js";
import { findFolderLimits } from "../../files/reach.js";
import { isInside, realPath } from "../../system/paths.js";
import type { Mount, Sandbox, View } from "../../system/sandbox.js";
import type { MirroredFolder } from "../../workspace/mirror/folder.js";
import { type SandboxedCall, SandboxedServer } from "../../workspace/mirror/sandboxed.js";
import type { Plan } from "../../workspace/planner.js";
import type { FolderSpec } from "../../workspaces.js";
import type { TestSetup } from "./setup.js";
import type { World } from "./world.js";

interface Placement {
  readonly setup: TestSetup;
  readonly world: World;
  readonly sandbox: Sandbox;
  readonly home: string;
}

/** It lasts for all the runs on one copy, so that a run copies only what differs from the last. */
export class DraftedServer extends SandboxedServer {
  /** Set once it has crashed in this run, or left a call unanswered. */
  failure: string | undefined;
  readonly spec: FolderSpec;

  constructor(spec: ServerSpec, real: ServerFolder, { setup, world, sandbox, home }: Placement) {
    const onCopy = (path: string): string => world.toCopy(path) ?? path;
    const path = onCopy(real.path);
    const read = real.read.map((other) => (isInside(other, real.path) ? onCopy(other) : other));
    const uncopied = setup.uncopied.filter((part) => real.skip.includes(part));
    const configFile = setup.config?.file;
    const limits = findFolderLimits({
      notes: world.notes,
      files: world.filesScope,
      home,
      configFile: configFile && onCopy(realPath(configFile)),
    });
    // The server's package may hold the real notes, of which it must see no more than in a real run.
    const realLimits = findFolderLimits({ notes: setup.notes, files: setup.files, configFile });
    const folder: MirroredFolder = {
      ...limits,
      server: spec.name,
      path,
      skip: real.skip.map(onCopy),
      read: [...read, ...uncopied],
      home,
      hides: (other) => limits.hides(other) || realLimits.hides(other),
      excluding: [...limits.excluding, ...realLimits.excluding],
      onNotice: () => {},
    };
    const confine: Sandbox["confine"] = (program, view) =>
      sandbox.confine(program, replaceReal(view, real.path, path, uncopied));
    super(folder, { kind: "ready", confine }, configFile);
    this.spec = { ...spec, folder, openFolder: () => this.#reopen() };
  }

  /** Readies it for a new session, which starts the program anew. */
  #reopen(): this {
    this.mirror.reset(new Disk(this.folder.path));
    return this;
  }

  override run(tree: Tree, trial: SandboxedCall): Promise<Plan | string> {
    const send = async (): Promise<CallToolResult | string> => {
      const response = await trial.send();
      if (typeof response === "string") this.failure ??= `${this.spec.name}: ${response}`;
      return response;
    };
    return super.run(tree, { ...trial, send });
  }

  /** A session's end keeps the mirror. */
  override close(): void {}

  discard(): void {
    super.close();
  }
}

/**
 * Takes the real folder out of the view, but for its `uncopied` parts, and gives it the same content at the copy's path
 * and at the real one, which a program may have built in.
 */
function replaceReal({ mounts, hidden }: View, real: string, copy: string, uncopied: readonly string[]): View {
  const both = mounts.flatMap((mount): Mount[] => {
    const at = realPath(mount.at ?? mount.path);
    const from = [copy, real].find((folder) => isInside(at, folder));
    if (!from) return [mount];
    const name = relative(from, at);
    const source = uncopied.some((part) => isInside(join(real, name), part)) ? real : copy;
    return from === source ? [copy, real].map((folder) => ({ ...mount, at: join(folder, name) })) : [];
  });
  return { mounts: both, hidden };
}
