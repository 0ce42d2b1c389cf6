// What a running agent knows and may ask for.
import type { Attempt__Output as Attempt } from "../gen/agency/v1/Attempt.js";
import { Connection } from "./connection.js";
import { encode } from "./json.js";
import type { File } from "./schemas.js";
import { Steps } from "./steps.js";
import { Workspace } from "./workspace.js";

interface WaitOptions {
  /** An agent with effects has not acted yet, so it may start again unasked after the wait. */
  nothingHappened?: boolean;
}

export class Context {
  readonly delivered = new Map<string, File>();
  readonly steps: Steps;

  /** `signal` fires when the attempt is cancelled, out of time, or ended for a wait. */
  constructor(
    private readonly message: Attempt,
    readonly signal: AbortSignal,
    end: (error?: unknown) => void,
  ) {
    this.steps = new Steps(message, this.mesh, this.workspace, end);
  }

  private mesh = () => new Connection(this.message.meshAddress, this.message.token);
  private workspace = () => new Workspace(this.mesh());

  /** Counts from 1. */
  get attempt(): number {
    return this.message.number;
  }

  /** The same in every attempt of this task. */
  get idempotencyKey(): string {
    return this.message.idempotencyKey;
  }

  /** Why earlier attempts failed or were rejected, oldest first. */
  get feedback(): string[] {
    return this.message.feedback;
  }

  get goal(): string {
    return this.message.run?.goal?.text ?? "";
  }

  read(file: File): Promise<Buffer> {
    return this.workspace().read(file);
  }

  /** A file to return, or to pass to a sub-task. */
  store(name: string, data: Buffer | string, mediaType?: string): Promise<File> {
    return this.workspace().store(name, data, mediaType);
  }

  /** Puts a file in the run's output folder, once the task's output has passed its checks. */
  async deliver(name: string, data: Buffer | string, mediaType?: string): Promise<File> {
    const file = await this.store(name, data, mediaType);
    this.delivered.set(name, file);
    return file;
  }

  /** Runs `work` once. Every attempt gets its result as JSON gives it back. */
  step<Args extends unknown[], Result>(name: string, work: (...args: Args) => Result, ...args: Args) {
    return this.steps.run(name, () => work(...args), args) as Promise<Awaited<Result>>;
  }

  /** A sub-task's output. Several may be awaited together. */
  call<Output = unknown>(capability: string, input: object = {}, options: WaitOptions = {}) {
    const subtask = { capability, input: encode(input) };
    return this.steps.wait(["call", capability, input], { subtask }, options.nothingHappened) as Promise<Output>;
  }

  /** A person's answer. With a `timeout` in seconds, null if none came. */
  async ask(key: string, text: string, options?: string[], more?: WaitOptions): Promise<string>;
  async ask(key: string, text: string, options: string[], more: WaitOptions & { timeout: number }): Promise<string | null>;
  async ask(key: string, text: string, options: string[] = [], more: WaitOptions & { timeout?: number } = {}) {
    const given = this.message.answers[key];
    if (given !== undefined && (!options.length || options.includes(given))) return given;
    const question = { key, text, options, timeoutMs: Math.ceil((more.timeout ?? 0) * 1000) };
    return this.steps.wait(["ask", key], { question }, more.nothingHappened) as Promise<string | null>;
  }

  async sleep(seconds: number, options: WaitOptions = {}): Promise<void> {
    await this.steps.wait(["sleep"], { sleep: { durationMs: Math.ceil(seconds * 1000) } }, options.nothingHappened);
  }
}
