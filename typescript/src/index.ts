export { z } from "zod";
export { type Agent, agent } from "./agent.js";
export { connect, type Mesh, type Run, type RunEvent, type Submission } from "./client.js";
export type { Context } from "./context.js";
export { InputError, Refused, TaskError } from "./errors.js";
export { serve } from "./executor.js";
export { parse, stringify } from "./json.js";
export { type File, file, kind } from "./schemas.js";
export { startTracing } from "./tracing.js";
