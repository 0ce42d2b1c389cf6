// An agent that uses files, steps, sub-tasks, a sleep and a question, and a client that runs it.
import { appendFileSync } from "node:fs";
import { agent, connect, file, serve, stringify, z } from "agency-mesh";

const double = agent({
  name: "ts_double",
  input: z.object({ number: z.bigint() }),
  output: z.object({ twice: z.bigint(), padding: z.string() }),
  run: ({ number }) => ({ twice: number * 2n, padding: "x".repeat(70_000) }),
});

const tally = agent({
  name: "ts_tally",
  examples: ["tally the numbers"],
  description: "Tally the numbers.",
  deliverables: ["tally.txt"],
  input: z.object({ numbers: file() }),
  output: z.string(),
  async run({ numbers }, ctx) {
    const lines = await ctx.step("read", async () => {
      appendFileSync("steps.txt", "read\n");
      return (await ctx.read(numbers)).toString().trim().split("\n");
    });
    const doubled = await Promise.all(lines.map((line) => ctx.call("ts_double", { number: BigInt(line) })));
    await ctx.sleep(0.05);
    const unit = await ctx.ask("unit", "Which unit?", ["cents", "yen"]);
    const text = `${doubled.reduce((sum, { twice }) => sum + BigInt(twice), 0n)} ${unit}`;
    await ctx.deliver("tally.txt", text);
    return text;
  },
});

if (process.env.AS_CLIENT) {
  const mesh = connect();
  const asking = await mesh.run("tally the numbers", { inputs: ["numbers.txt"] });
  await mesh.answer(asking.runId, asking.waiting[0].requestId, "yen");
  const done = await mesh.wait(asking.runId);
  const delivered = (await mesh.read(done.files[0])).toString();
  console.log(stringify({ asked: asking.waiting[0].question, output: done.outputs.ts_tally, delivered }));
} else {
  await serve([double, tally]);
}
