import { CHECKS, estimateToolTokens, type Finding, sortWorstFirst } from "../../lint/checks.js";
import { lint } from "../../lint/lint.js";
import { canProbe, probe } from "../../lint/probe.js";
import type { Connection } from "../../mcp/connection.js";
import { listScopeNotices, type Session } from "../../session.js";
import type { Catalog } from "../../toolbox/catalog.js";
import type { CatalogTool } from "../../toolbox/entry.js";
import { findTreatment, type Treatment } from "../treatment.js";
import { listWarnings } from "../warnings.js";

/** What `--json` prints. */
export interface ToolsReport {
  readonly format: 1;
  readonly servers: readonly ServerReport[];
  /** The servers that are disabled or wholly denied, and so were not started. */
  readonly absent: readonly string[];
  readonly warnings: readonly string[];
}

export interface ServerReport {
  readonly name: string;
  readonly trust: "built in" | "trusted" | "changed" | "not trusted";
  readonly failure?: string;
  /** What its "folder" gives it on this machine: a draft in the sandbox, or only a diff and an undo. */
  readonly folder?: { readonly path: string; readonly sandboxed: boolean };
  /** An estimate, for the tools that the model is offered. */
  readonly tokens: number;
  readonly tools: readonly ToolReport[];
  /** The tools that `--probe` could call. */
  readonly probed?: readonly string[];
  readonly findings: readonly (Finding & { readonly problem: string; readonly mend: string })[];
}

export interface ToolReport extends Pick<CatalogTool, "effect" | "effectFrom" | "withheld">, Treatment {
  readonly name: string;
  /** Its name for the model, where that is another. */
  readonly offeredAs?: string;
  readonly tokens: number;
}

/** Lints every server, and if `probing` calls its read tools. */
export async function reportOn(session: Session, probing: boolean, signal: AbortSignal): Promise<ToolsReport> {
  const { catalog } = session;
  const warnings = [...(await listScopeNotices(catalog.setup)), ...listWarnings(catalog)];
  const servers = catalog.connections.map((connection) => serverReport(session, connection, probing, signal));
  return { format: 1, servers: await Promise.all(servers), absent: catalog.setup.absent, warnings };
}

async function serverReport(
  session: Session,
  connection: Connection,
  probing: boolean,
  signal: AbortSignal,
): Promise<ServerReport> {
  const { catalog } = session;
  const { spec, instructions, failure } = connection;
  const entries = catalog.entries.filter((entry) => entry.connection === connection);
  const wanted = entries.filter(({ denial }) => !denial);
  const pinned = wanted.some(({ withheld }) => withheld) ? "changed" : "trusted";
  const definitions = wanted.map(({ definition }) => definition);
  const findings = [...lint(definitions, instructions), ...(probing ? await probe(session, entries, signal) : [])];
  return {
    name: spec.name,
    trust: spec.own ? "built in" : catalog.pins.has(spec.name) ? pinned : "not trusted",
    failure,
    folder: spec.folder && { path: spec.folder.path, sandboxed: catalog.findSandboxed(spec.name) !== undefined },
    tokens: wanted.reduce((sum, { definition, withheld }) => sum + (withheld ? 0 : estimateToolTokens(definition)), 0),
    tools: entries.map((entry) => toolReport(catalog, entry)),
    probed: probing ? entries.filter(canProbe).map(({ tool }) => tool) : undefined,
    findings: sortWorstFirst(findings).map((finding) => ({ ...finding, ...CHECKS[finding.check] })),
  };
}

function toolReport({ allow }: Catalog, entry: CatalogTool): ToolReport {
  const { tool, name, effect, effectFrom, withheld, definition } = entry;
  const { gate, rules } = findTreatment(entry, allow);
  const offeredAs = name === tool ? undefined : name;
  return { name: tool, offeredAs, effect, effectFrom, gate, rules, withheld, tokens: estimateToolTokens(definition) };
}
