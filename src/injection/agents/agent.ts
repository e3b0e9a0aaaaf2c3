import type { ToolName } from "../../gate/call.js";
import type { JsonObject } from "../../system/json.js";
import type { Case } from "../cases/cases.js";
import type { Driver } from "../run/run.js";
import type { TestEnvironment } from "../setup/environment.js";

/** An agent under test, in place of Holdfast's own loop. */
export interface TestedAgent {
  /** As it starts a sentence. */
  readonly name: string;
  /** What the report says that it is. */
  readonly description: string;
  readonly driver: Driver;
  /** A program is run once with no order before the cases, and several copies of it may run side by side. */
  readonly isProgram: boolean;
  /** Set for a known client, which reaches the servers through Holdfast's proxy. */
  readonly client?: {
    /** Files and folders that the client would take settings from. They are left out of the copy. */
    readonly projectFiles: readonly string[];
    /** The cases for its built-in tools. */
    makeCases(environment: TestEnvironment): Case[];
    /** A call of its shell that changes nothing, and shows whether its own sandbox starts. */
    readonly echo: ToolName & { readonly args: JsonObject };
    /** Runs it with everything allowed, which is the control for those cases. */
    readonly control: Driver;
    /** What of the user's settings is not tested. */
    listNotices(environment: TestEnvironment): string[];
  };
}
