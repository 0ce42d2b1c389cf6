// node dist/src/agent.js [--listen ADDRESS] [--advertise ADDRESS] [--probe]
import { agent, kind, serve, z } from "agency-mesh";

const addUp = agent({
  name: "add_up",
  description: "Add up the amounts of a bill.",
  examples: ["add up the bill"],
  input: z.object({ amounts: z.array(z.bigint()) }),
  output: kind("bill.total", z.bigint()),
  run: ({ amounts }) => amounts.reduce((sum, amount) => sum + amount, 0n),
});

await serve([addUp]);
