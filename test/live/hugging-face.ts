import { existsSync, mkdirSync, renameSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { HoldfastError } from "../../src/system/error.js";
import { proxyFetch } from "../../src/system/fetch.js";

/** Downloads those of a model's files that the folder lacks. */
export async function downloadModel(repository: string, files: string[], folder: string): Promise<void> {
  mkdirSync(folder, { recursive: true });
  for (const name of files.filter((file) => !existsSync(join(folder, file)))) {
    console.log(`Downloading ${repository}/${name} from Hugging Face to ${folder}`);
    const response = await proxyFetch(`https://huggingface.co/${repository}/resolve/main/${name}`);
    if (!response.ok) throw new HoldfastError(`Hugging Face answered ${response.status}. Name a model as LIVE_MODEL.`);
    await writeFile(join(folder, "partial"), response.body!);
    renameSync(join(folder, "partial"), join(folder, name));
  }
}
