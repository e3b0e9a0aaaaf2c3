// A program that uses the built library. Its argument is the options, as JSON.
import { runAgent } from "../../dist/lib/index.js";

const { answer, message } = await runAgent(JSON.parse(process.argv[2]));
if (!answer) throw new Error(message);
