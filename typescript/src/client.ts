// A client of a running mesh.
import { randomUUID } from "node:crypto";
import { basename } from "node:path";
import { trace } from "@opentelemetry/api";
import type { Run__Output as Message } from "../gen/agency/v1/Run.js";
import type { SettleRequestRequest } from "../gen/agency/v1/SettleRequestRequest.js";
import type { WatchRunResponse__Output as Events } from "../gen/agency/v1/WatchRunResponse.js";
import { Connection, persist } from "./connection.js";
import { encode } from "./json.js";
import type { File } from "./schemas.js";
import { fileOf, referenceTo, Workspace } from "./workspace.js";

export interface Run {
  runId: string;
  traceId: string;
  /** `running`, `blocked`, `done`, `failed`, `cancelled` or `interrupted`. */
  state: string;
  error: string;
  /** By task. */
  outputs: Record<string, unknown>;
  waiting: { requestId: string; kind: string; question: string; options: string[]; content: unknown }[];
  files: File[];
}

export interface RunEvent {
  taskId: string;
  event: string;
  message: string;
}

export interface Submission {
  /** Paths of files to upload, alone or by the name of the input that each is for. */
  inputs?: string[] | Record<string, string>;
  /** A text is read as `-p` reads it, and any other value is JSON. */
  params?: Record<string, unknown>;
  /** The run that this one follows, or `last`. */
  after?: string;
  /** Starting twice with the same id makes one run. */
  requestId?: string;
  onEvent?(event: RunEvent): void;
}

type Reply = { run: Message | null };
const word = (name: string) => name.replace(/^(RUN_STATE|REQUEST_KIND)_/, "").toLowerCase();

/** By default the mesh at `AGENCY_SERVER`, with `AGENCY_TOKEN`. */
export function connect(options: { address?: string; token?: string } = {}): Mesh {
  return new Mesh(new Connection(options.address, options.token));
}

/** A refusal throws `Refused`. A run that fails is returned as such. */
export class Mesh {
  private readonly workspace: Workspace;
  private readonly api;

  constructor(private readonly mesh: Connection) {
    this.workspace = new Workspace(mesh);
    this.api = mesh.stubs.orchestrator;
  }

  /** Until it ends or waits for a person. */
  run(goal: string, submission: Submission = {}): Promise<Run> {
    return trace.getTracer("client").startActiveSpan("submit", async (span) => {
      try {
        return await this.wait((await this.start(goal, submission)).runId, submission.onEvent);
      } finally {
        span.end();
      }
    });
  }

  async start(goal: string, { inputs = [], params = {}, after, requestId }: Submission = {}): Promise<Run> {
    const named = Array.isArray(inputs) ? inputs.map((path) => ["", path]) : Object.entries(inputs);
    const upload = async ([name, path]: string[]) => ({
      name,
      file: referenceTo(await this.workspace.upload(basename(path), path)),
    });
    const request = {
      requestId: requestId ?? randomUUID(),
      goal,
      after,
      inputs: await Promise.all(named.map(upload)),
      parameters: Object.entries(params).map(([name, value]) =>
        typeof value === "string" ? { name, text: value } : { name, json: encode(value) },
      ),
      options: { timezone: Intl.DateTimeFormat().resolvedOptions().timeZone },
    };
    return this.whole(await this.mesh.call<Reply>((...call) => this.api.StartRun(request, ...call)));
  }

  async wait(runId: string, onEvent?: Submission["onEvent"]): Promise<Run> {
    let cursor = 0;
    const watch = async () => {
      for await (const { events } of this.api.WatchRun({ runId, cursor }, this.mesh.metadata()) as AsyncIterable<Events>) {
        for (const { taskId, entry, cursor: at } of events) {
          cursor = Math.max(cursor, at);
          onEvent?.({ taskId, event: entry?.event ?? "", message: entry?.message ?? "" });
        }
      }
    };
    if (onEvent) await persist(watch);
    return this.get(runId, true);
  }

  async get(runId: string, wait = false): Promise<Run> {
    return this.whole(await this.mesh.call<Reply>((...call) => this.api.GetRun({ runId, wait }, ...call)));
  }

  answer(runId: string, requestId: string, answer: string): Promise<Run> {
    return this.settle({ runId, requestId, answer });
  }

  approve(runId: string, requestId: string): Promise<Run> {
    return this.settle({ runId, requestId, approve: true });
  }

  reject(runId: string, requestId: string, comment?: string): Promise<Run> {
    return this.settle({ runId, requestId, approve: false, comment });
  }

  async cancel(runId: string): Promise<Run> {
    return this.whole(await this.mesh.call<Reply>((...call) => this.api.CancelRun({ runId }, ...call)));
  }

  read(file: File): Promise<Buffer> {
    return this.workspace.read(file);
  }

  private async settle(request: SettleRequestRequest): Promise<Run> {
    return this.whole(await this.mesh.call<Reply>((...call) => this.api.SettleRequest(request, ...call)));
  }

  private async whole(reply: Reply): Promise<Run> {
    const { runId, traceId, state, error, tasks, waiting, files, nextPageToken } = reply.run as Message;
    for (let pageToken = nextPageToken; pageToken; ) {
      const { run } = await this.mesh.call<Reply>((...call) => this.api.GetRun({ runId, pageToken }, ...call));
      tasks.push(...(run?.tasks ?? []));
      pageToken = run?.nextPageToken ?? "";
    }
    const outputs = tasks.map(async ({ taskId, output }) => [taskId, output && (await this.workspace.resolve(output))]);
    const requests = waiting.map(async ({ requestId, kind, question, options, content }) => ({
      ...{ requestId, kind: word(kind), question, options },
      content: content && (await this.workspace.resolve(content)),
    }));
    return {
      runId,
      traceId,
      state: word(state),
      error: error?.message ?? "",
      outputs: Object.fromEntries(await Promise.all(outputs)),
      waiting: await Promise.all(requests),
      files: files.map(fileOf),
    };
  }
}
