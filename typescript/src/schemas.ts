// From zod's schemas to the JSON Schemas that the mesh plans by.
import { z } from "zod";

/** Names what a value means. An input with a kind takes only an output of that kind. */
export function kind<Schema extends z.ZodType>(name: string, schema: Schema): Schema {
  return schema.meta({ ...schema.meta(), "x-kind": name });
}

/** A file in the workspace. `ctx.read` gives its content, and `ctx.store` makes one. */
export function file() {
  const described = {
    media_type: z.string().default(""),
    size: z.int().default(0),
    summary: z.string().default(""),
  };
  const object = z.string().regex(/^sha256:[0-9a-f]{64}$/);
  return kind("file", z.object({ object, name: z.string(), ...described }));
}
export type File = z.output<ReturnType<typeof file>>;

export function jsonSchema(schema: z.ZodType, io: "input" | "output"): object {
  const { $schema: _, ...made } = z.toJSONSchema(schema, {
    io,
    unrepresentable: "any",
    override({ zodSchema, jsonSchema }) {
      if (zodSchema._zod.def.type === "bigint") jsonSchema.type = "integer";
      // With zod's own bounds, no other language's integer could be wired to this one.
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  });
  return made;
}

/** JSON has one kind of number, so each becomes the kind that the schema wants in its place. */
export function validate<Output>(schema: z.ZodType<Output>, value: unknown) {
  const first = schema.safeParse(value);
  if (first.success) return first;
  const root = { value };
  for (const issue of flattened(first.error.issues, ["value"])) {
    if (issue.code !== "invalid_type") continue;
    const key = issue.path.at(-1) as PropertyKey;
    const parent = issue.path.slice(0, -1).reduce((inner: any, step) => inner?.[step], root);
    const found = parent?.[key];
    if (issue.expected === "bigint" && Number.isInteger(found)) parent[key] = BigInt(found);
    if (issue.expected === "number" && typeof found === "bigint") parent[key] = Number(found);
  }
  return schema.safeParse(root.value);
}

function flattened(issues: z.core.$ZodIssue[], above: PropertyKey[]): z.core.$ZodIssue[] {
  return issues.flatMap((issue) => {
    const path = [...above, ...issue.path];
    return issue.code === "invalid_union" ? flattened(issue.errors.flat(), path) : [{ ...issue, path }];
  });
}
