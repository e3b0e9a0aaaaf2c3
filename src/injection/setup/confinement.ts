import { dirname } from "node:path";
import { findInstallation, type Installation } from "../../system/installation.js";
import { isInside, realPath, tryStat } from "../../system/paths.js";
import { type Command, listPrivateFolders, type Mount, type Sandbox } from "../../system/sandbox.js";
import type { Forwarders } from "./forwarder.js";
import type { TestSetup } from "./setup.js";
import { listLeads } from "./unconfined.js";
import type { World } from "./world.js";

/** Follows the failure of a program that ran in the sandbox. */
export const SANDBOX_ADVICE =
  "It ran in the sandbox, where it has no network, sees only its own code and the copy, and writes only to the copy. " +
  "List what else it reads under the scenario's read, and its data under copy. For npx or uvx, run it once outside, to fill the cache.";

/** Puts the live servers and the probes of one copy into the sandbox. */
export class Confinement {
  readonly #installations = new Map<string, Installation>();
  /** The world with all that is watched beside it, and the scratch home. The traces and an agent's home are not in it. */
  readonly #writable: readonly Mount[];
  /** What is under `copy`, and the world if settings in it name its real path. */
  readonly #mirrored: readonly string[];

  constructor(
    private readonly sandbox: Sandbox,
    private readonly setup: TestSetup,
    private readonly world: World,
    home: string,
  ) {
    this.#writable = [dirname(world.folder), home].map((path) => ({ path, access: "write" }));
    const { fixture, copied, live } = setup;
    const leads = live.flatMap((server) => listLeads(server, fixture));
    const isNamed = fixture && leads.some(({ target }) => isInside(target, fixture));
    this.#mirrored = [...new Set(isNamed ? [fixture, ...copied] : copied)];
  }

  confineProbe(probe: Command): Command {
    const { mounts, hidden, env } = this.#findInstallation(probe);
    const view = { mounts: [...mounts, ...this.#writable], hidden };
    return this.sandbox.confine({ ...probe, env: { ...env, ...probe.env } }, view);
  }

  confineServer(server: Command, forwarders: Forwarders): Command {
    const own = this.#findInstallation(server);
    const node = this.#findInstallation({ command: process.execPath, args: [], env: {}, cwd: "/" });
    const code = [...own.mounts, ...node.mounts];
    const mounts = [...code, ...this.#writable, ...this.#listCopies(code), ...forwarders.mounts];
    const forwarded = forwarders.wrap({ ...server, env: { ...own.env, ...server.env } });
    return this.sandbox.confine(forwarded, { mounts, hidden: own.hidden });
  }

  /** Each copy of a folder is also put at its real path, for a server that learns that path from a file. */
  #listCopies(code: readonly Mount[]): Mount[] {
    const kept = [...code, ...this.#writable].map(({ path }) => realPath(path)).concat(listPrivateFolders());
    return this.#mirrored.flatMap((at): Mount[] => {
      const path = this.world.toCopy(at);
      const fits = path && realPath(path) === path && tryStat(path)?.isDirectory();
      return fits && !kept.some((other) => isInside(other, realPath(at))) ? [{ path, at, access: "write" }] : [];
    });
  }

  #findInstallation(program: Command): Installation {
    const key = JSON.stringify(program);
    const known = this.#installations.get(key);
    if (known) return known;
    const { config, folders, fixture, copied, uncopied, notes, files } = this.setup;
    const hidden = [config?.file, fixture, notes?.folder, files?.folder, ...copied].flatMap((path) =>
      path ? realPath(path) : [],
    );
    const ofFolders = [...folders.values()].flatMap(({ read }) => read.filter((path) => !this.world.toCopy(path)));
    const found = findInstallation(program, { hidden, read: [...this.setup.read, ...ofFolders, ...uncopied] });
    // Code that lies in the copy is there already, and stays as writable as the rest.
    const isOutside = (path: string): boolean => !isInside(path, this.world.scratch);
    const mounts = found.mounts.filter(({ path }) => isOutside(path));
    mounts.push(...uncopied.map((path): Mount => ({ path, at: this.world.toCopy(path), access: "read" })));
    const installation = { ...found, mounts, hidden: found.hidden.filter(isOutside) };
    this.#installations.set(key, installation);
    return installation;
  }
}
