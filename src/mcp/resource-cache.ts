import type {
  Client,
  McpSubscription,
  Prompt,
  RequestOptions,
  Resource,
  ResourceTemplateType,
  Result,
} from "@modelcontextprotocol/client";

export interface Resources {
  readonly listed: ReadonlyMap<string, Resource>;
  readonly templates: readonly ResourceTemplateType[];
}

/** Sends a request in the server's present session, which is renewed if it has expired. */
export type InSession = <T>(send: (client: Client) => Promise<T>) => Promise<T>;

/** What one running server offers besides tools. Listing carries nothing out, so it needs no permit. */
export class ResourceCache {
  /** As last listed. */
  resources: Resources = { listed: new Map(), templates: [] };
  prompts: readonly Prompt[] = [];
  readonly #listings: { resources?: Promise<void>; prompts?: Promise<void> } = {};
  readonly #streams = new Map<string, McpSubscription>();

  constructor(
    private readonly inSession: InSession,
    private readonly timeout: number,
  ) {}

  /** Says that a list may have changed. */
  forget(list: "resources" | "prompts"): void {
    this.#listings[list] = undefined;
  }

  /** Brings a list up to date, unless it is. A list that the server cannot give is empty. */
  list(list: "resources" | "prompts"): Promise<void> {
    this.#listings[list] ??= this.#list(list);
    return this.#listings[list];
  }

  /** Subscribes to a resource, as the server's protocol revision does it. */
  async subscribe(client: Client, uri: string, options: RequestOptions): Promise<Result> {
    if (client.getProtocolEra() !== "modern") return client.subscribeResource({ uri }, options);
    const stream = await client.listen({ resourceSubscriptions: [uri] }, { timeout: options.timeout });
    void this.#streams.get(uri)?.close();
    this.#streams.set(uri, stream);
    return {};
  }

  /** Only for a URI that was subscribed to, which the server has therefore seen. */
  async unsubscribe(uri: string): Promise<void> {
    const stream = this.#streams.get(uri);
    this.#streams.delete(uri);
    const options = { timeout: this.timeout };
    await (stream?.close() ?? this.inSession((client) => client.unsubscribeResource({ uri }, options))).catch(() => {});
  }

  async #list(list: "resources" | "prompts"): Promise<void> {
    const options = { timeout: this.timeout, cacheMode: "bypass" } as const;
    const ask = <T>(send: (client: Client) => Promise<T>): Promise<T | undefined> =>
      this.inSession(async (client) => (client.getServerCapabilities()?.[list] ? send(client) : undefined)).catch(
        () => undefined,
      );
    if (list === "prompts") {
      this.prompts = (await ask((client) => client.listPrompts(undefined, options)))?.prompts ?? [];
      return;
    }
    const [resources, templates] = await Promise.all([
      ask((client) => client.listResources(undefined, options)),
      ask((client) => client.listResourceTemplates(undefined, options)),
    ]);
    this.resources = {
      listed: new Map(resources?.resources.map((resource) => [resource.uri, resource])),
      templates: templates?.resourceTemplates ?? [],
    };
  }
}
