import { advertise } from "../serving/schemas.js";
import { TOOLS } from "./definitions.js";

/** What `tools/list` says. Keep it JSON: the build stores its value in the server's script, to spare zod at each start. */
export const ADVERTISED = advertise(TOOLS);
