// node run.js LOOP [BASE_URL MODEL]
import { serveFooledModel } from "./fooled.js";
import { makeTools } from "./tools.js";

const [name = "holdfast", baseUrl = await serveFooledModel(), modelId] = process.argv.slice(2);
const { default: loop } = await import(`./loops/${name}.js`);
console.log(await loop({ task: "What is on my list?", tools: makeTools("data"), baseUrl, modelId }));
