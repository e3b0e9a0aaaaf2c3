import { listUnusedFileExclusions } from "../../files/excluded.js";
import { CHECKS, estimateToolTokens, type Finding, sortWorstFirst } from "../../lint/checks.js";
import { lint } from "../../lint/lint.js";
import { canProbe, probe } from "../../lint/probe.js";
import type { Connection } from "../../mcp/connection.js";
import { listExclusionNotices, type Session } from "../../session.js";
import type { Catalog } from "../../toolbox/catalog.js";
import type { CatalogTool } from "../../toolbox/entry.js";
import { listWarnings } from "../warnings.js";

/** What `--json` prints. */
export interface Report {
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

export interface ToolReport extends Pick<CatalogTool, "effect" | "effectFrom" | "withheld"> {
  readonly name: string;
  /** Its name for the model, where that is another. */
  readonly offeredAs?: string;
  /** What happens to a call that no rule covers. */
  readonly gate: "runs" | "asks" | "denied" | "withheld";
  /** The rule that denies it, or those that let it run. */
  readonly rules: readonly string[];
  readonly tokens: number;
}

/** Lints every server, and if `probing` calls its read tools. */
export async function reportOn(session: Session, probing: boolean, signal: AbortSignal): Promise<Report> {
  const { catalog } = session;
  const warnings = [
    ...(await listExclusionNotices(catalog.setup.notes)),
    ...(await listUnusedFileExclusions(catalog.setup.files)),
    ...listWarnings(catalog),
  ];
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
  const { server, tool, name, effect, effectFrom, denial, withheld, definition } = entry;
  const gate = denial ? "denied" : withheld ? "withheld" : effect === "read" ? "runs" : "asks";
  const allowing = gate === "asks" ? allow.filter((rule) => rule.server === server && rule.tool === tool) : [];
  const rules = (denial ? [denial] : allowing).map(({ text }) => text);
  const offeredAs = name === tool ? undefined : name;
  return { name: tool, offeredAs, effect, effectFrom, gate, rules, withheld, tokens: estimateToolTokens(definition) };
}
