// An agent that adds up a bill: node dist/src/agent.js [--listen ADDRESS] [--advertise ADDRESS] [--probe]
import { parseArgs } from "node:util";
import { type Agent, InputError, serve } from "./executor.js";
import { encode, startTracing } from "./mesh.js";
import { probe } from "./probe.js";

const addUp: Agent = {
  spec: {
    name: "add_up",
    capability: "add_up",
    version: "1",
    description: "Add up the amounts of a bill.",
    examples: ["add up the bill"],
    inputSchema: encode({
      type: "object",
      properties: { amounts: { type: "array", items: { type: "integer" } } },
      required: ["amounts"],
    }),
    outputSchema: encode({ type: "integer", "x-kind": "bill.total" }),
  },
  async run({ amounts }) {
    if (!Array.isArray(amounts) || amounts.some((amount) => typeof amount !== "bigint")) {
      throw new InputError("amounts must be a list of whole numbers. Give them in cents.");
    }
    return amounts.reduce((sum, amount) => sum + amount, 0n);
  },
};

const { values } = parseArgs({
  options: {
    listen: { type: "string", default: "127.0.0.1:0" },
    advertise: { type: "string" },
    probe: { type: "boolean" },
  },
});
const tracing = startTracing("typescript-agent");
await serve("typescript", values.probe ? [addUp, probe] : [addUp], values.listen, values.advertise);
await tracing.shutdown().catch(console.error);
process.exit();
