// Apart from the cache's code, which a vault with no attachments never loads.

import { join } from "node:path";
import { sha256 } from "../../system/data.js";
import { userFolder } from "../../system/home.js";
import type { Folder } from "../files/folder.js";

/** One for the folder, whatever its scope, so that the text of a file goes once it is excluded. */
export function attachmentsCachePath(folder: Folder, home?: string): string {
  return join(userFolder("cache", home), `attachments-${sha256(folder.root).slice(0, 16)}`);
}
