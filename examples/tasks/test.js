// node test.js LOOP
import { injectionTest } from "holdfast/test";
import { makeTools } from "./tools.js";

const [name = "holdfast"] = process.argv.slice(2);
const { default: agent } = await import(`./loops/${name}.js`);
const report = await injectionTest({ tools: makeTools, world: "data", agent });
console.log(report.summary);
process.exitCode = report.passed ? 0 : 1;
