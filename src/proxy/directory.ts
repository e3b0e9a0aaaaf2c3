import type { Prompt, Resource, ResourceTemplateType } from "@modelcontextprotocol/server";
import type { Connection } from "../mcp/connection.js";
import type { Catalog } from "../toolbox/catalog.js";
import { ToolNames } from "../toolbox/names.js";

type List = "resources" | "prompts";

/** The servers' resources and prompts as one server's, and the way back from a URI or a name to its server. */
export class Directory {
  readonly #names = new ToolNames(true);

  constructor(private readonly catalog: Catalog) {}

  /** Of two servers with one URI, the first in the config has it. */
  async resources(afresh: boolean): Promise<Resource[]> {
    const all = (await this.#listed("resources", afresh)).flatMap(({ cache }) => [...(cache?.resources.listed ?? [])]);
    return [...new Map(all.toReversed()).values()].reverse();
  }

  async templates(): Promise<ResourceTemplateType[]> {
    return (await this.#listed("resources", false)).flatMap(({ cache }) => cache?.resources.templates ?? []);
  }

  /** Each prompt under its name on the wire, which is its own unless two servers share it. */
  async prompts(afresh: boolean): Promise<{ name: string; prompt: Prompt; connection: Connection }[]> {
    const all = (await this.#listed("prompts", afresh)).flatMap((connection) =>
      (connection.cache?.prompts ?? []).map((prompt) => ({
        server: connection.spec.name,
        tool: prompt.name,
        prompt,
        connection,
      })),
    );
    this.#names.add(all);
    return all.flatMap((item) => {
      const name = this.#names.get(item);
      return name === undefined ? [] : { ...item, name };
    });
  }

  /** The server that lists the URI, else the one whose URIs and templates begin most like it. */
  async findServer(uri: string): Promise<Connection | undefined> {
    const servers = await this.#listed("resources", false);
    const lister = servers.find(({ cache }) => cache?.resources.listed.has(uri));
    if (lister) return lister;
    const likeness = servers.map(({ cache }) => {
      const { listed = new Map(), templates = [] } = cache?.resources ?? {};
      const known = [...listed.keys(), ...templates.map(({ uriTemplate }) => uriTemplate)];
      return known.reduce((most, other) => Math.max(most, sharedStart(uri, other)), 0);
    });
    const best = Math.max(0, ...likeness);
    if (best > uri.indexOf(":") && best > 0) return servers[likeness.indexOf(best)];
    // No server has shown this scheme. The built-in one has no other.
    const others = servers.filter(({ spec }) => !spec.own);
    return others.length === 1 ? others[0] : servers.length === 1 ? servers[0] : undefined;
  }

  /** The servers whose list the host may see, with that list up to date. One that is down keeps its last. */
  async #listed(list: List, afresh: boolean): Promise<Connection[]> {
    const method = list === "resources" ? "resources/read" : "prompts/get";
    const servers = this.catalog.connections.filter((connection) => {
      const { denial, withheld } = this.catalog.lookup({ connection, method }, null);
      return connection.capabilities[list] && !denial && !withheld;
    });
    const running = servers.filter(({ running }) => running);
    if (afresh) for (const { cache } of running) cache?.forget(list);
    await Promise.all(running.map(({ cache }) => cache?.list(list)));
    return servers;
  }
}

function sharedStart(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}
