import { HoldfastError } from "../../system/error.js";
import { EXIT } from "../exit.js";
import type { InitFlags } from "./flags.js";

export async function main(folder: string | undefined, { notes, model, baseUrl }: InitFlags): Promise<number> {
  if (notes !== undefined) {
    if (folder !== undefined) throw new HoldfastError("Give a folder for a project, or --notes, but not both.");
    const { lines, complete } = await (await import("./own-config.js")).setUpOwnConfig({ notes, model, baseUrl });
    console.log(lines.join("\n"));
    return complete ? EXIT.done : EXIT.attention;
  }
  if (model !== undefined || baseUrl !== undefined) {
    throw new HoldfastError("--model and --base-url go with --notes. A project's model is in its holdfast.json.");
  }
  console.log((await (await import("./project.js")).startProject(folder ?? ".")).join("\n"));
  return EXIT.done;
}
