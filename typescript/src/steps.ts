// An attempt's journaled steps. A later attempt of the task gets their results without the work.
import { AsyncLocalStorage } from "node:async_hooks";
import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Attempt__Output as Attempt } from "../gen/agency/v1/Attempt.js";
import type { AwaitStepsResponse__Output as Ended } from "../gen/agency/v1/AwaitStepsResponse.js";
import type { BeginWaitRequest } from "../gen/agency/v1/BeginWaitRequest.js";
import type { BeginWaitResponse__Output as Begun } from "../gen/agency/v1/BeginWaitResponse.js";
import type { ListStepsResponse__Output as Page } from "../gen/agency/v1/ListStepsResponse.js";
import type { Step__Output as Step } from "../gen/agency/v1/Step.js";
import type { SuspendResponse__Output as Suspended } from "../gen/agency/v1/SuspendResponse.js";
import type { Connection } from "./connection.js";
import { TaskError } from "./errors.js";
import { encode, parse } from "./json.js";
import type { Workspace } from "./workspace.js";

const IDLE_MS = 10; // with no step under way, before the attempt counts as only waiting
const CATCH_UP_MS = 200; // for concurrent parts of the agent to come to their recorded steps
const inside = new AsyncLocalStorage<string>();
const digest = (value: unknown) => createHash("sha256").update(encode(value)).digest("hex").slice(0, 32);

interface Waiter {
  resolve(step: Step): void;
  forPerson: boolean;
  nothingHappened: boolean;
}

/** An attempt that only waits is ended with `end`, and starts from the top when a wait is over. */
export class Steps {
  private recorded = new Map<string, Step>();
  private readonly unmatched = new Set<string>();
  private readonly occurrences = new Map<string, number>();
  private readonly waiters = new Map<string, Waiter>();
  private busy = 0;
  private seen = 0;
  private watching = false;
  private over = false;

  constructor(
    private readonly attempt: Attempt,
    private readonly mesh: () => Connection,
    private readonly workspace: () => Workspace,
    private readonly end: (error?: unknown) => void,
  ) {}

  async load(): Promise<void> {
    for (let pageToken = "", more = this.attempt.hasSteps; more; more = pageToken !== "") {
      const request = { attemptId: this.attempt.id, pageToken };
      const page = await this.mesh().call<Page>((...call) => this.tasks.ListSteps(request, ...call));
      for (const step of page.steps) {
        this.recorded.set(step.key, step);
        if (step.acted) this.unmatched.add(step.key);
      }
      pageToken = page.nextPageToken;
    }
  }

  private get tasks() {
    return this.mesh().stubs.tasks;
  }

  /** By kind, name, arguments and occurrence, so that concurrent steps replay in any order. */
  private key(...identity: unknown[]): string {
    const same = digest([inside.getStore(), ...identity]);
    this.occurrences.set(same, (this.occurrences.get(same) ?? 0) + 1);
    const key = `${same}-${this.occurrences.get(same)}`;
    this.unmatched.delete(key);
    return key;
  }

  private async working<Result>(work: () => Promise<Result>): Promise<Result> {
    this.busy++;
    try {
      return await work();
    } finally {
      this.busy--;
    }
  }

  private async outcome({ result, error }: Step): Promise<unknown> {
    if (error) throw new TaskError(error.message, { retryable: false });
    return result ? this.working(() => this.workspace().resolve(result)) : null;
  }

  run(name: string, work: () => unknown, args: unknown[]): Promise<unknown> {
    const [key, within] = [this.key("code", name, args), inside.getStore()];
    const done = this.recorded.get(key);
    if (done?.outcome) return this.outcome(done);
    return this.working(async () => {
      const json = encode(await inside.run(key, work));
      const step = { key, name, within, kind: "STEP_KIND_CODE" as const, result: await this.workspace().valueOf(json) };
      const objects = [...new Set(json.toString().match(/sha256:[0-9a-f]{64}/g))];
      const request = { attemptId: this.attempt.id, steps: [step], objects };
      await this.mesh().call((...call) => this.tasks.RecordSteps(request, ...call));
      return parse(json);
    });
  }

  async wait(identity: unknown[], wait: BeginWaitRequest, nothingHappened = false): Promise<unknown> {
    if (inside.getStore()) {
      throw new TaskError("A step cannot wait or call an agent. Do that between steps.", { retryable: false });
    }
    const key = this.key(...identity);
    if (wait.subtask && !this.recorded.has(key) && this.unmatched.size) {
      await this.working(() => sleep(CATCH_UP_MS));
      await this.requireMatched(wait.subtask.capability);
    }
    return this.outcome(await this.begin({ ...wait, key }, nothingHappened));
  }

  /** Before something new happens, a person hears of effects that this attempt has not come to. */
  async requireMatched(next = ""): Promise<void> {
    const keys = [...this.unmatched].sort();
    if (!keys.length) return;
    await this.outcome(await this.begin({ key: `unmatched-${digest([keys, next])}`, unmatched: { keys, next } }, false));
    for (const key of keys) this.unmatched.delete(key);
  }

  private async begin(wait: BeginWaitRequest & { key: string }, nothingHappened: boolean): Promise<Step> {
    const known = this.recorded.get(wait.key);
    if (known?.outcome) return known;
    const request = { ...wait, attemptId: this.attempt.id };
    const { step } = await this.working(() =>
      this.mesh().call<Begun>((...call) => this.tasks.BeginWait(request, ...call)),
    );
    const ended = [step, this.recorded.get(wait.key)].find((each) => each?.outcome);
    if (ended) return ended;
    return new Promise((resolve) => {
      this.waiters.set(wait.key, { resolve, forPerson: !!(wait.question || wait.unmatched), nothingHappened });
      if (!this.watching) this.watch().catch(this.end);
    });
  }

  private async watch(): Promise<void> {
    const attemptId = this.attempt.id;
    for (this.watching = true; this.waiters.size && !this.over; ) {
      await sleep(IDLE_MS);
      if (this.busy || this.over) continue;
      const waiters = [...this.waiters];
      const asks = waiters.find(([, { forPerson }]) => forPerson)?.[0];
      const nothingHappened = waiters.every(([, waiter]) => waiter.nothingHappened);
      const request = { attemptId, seen: this.seen, asks, nothingHappened };
      if ((await this.mesh().call<Suspended>((...call) => this.tasks.Suspend(request, ...call))).suspended) {
        return this.end();
      }
      const { steps } = await this.mesh().call<Ended>((...call) => this.tasks.AwaitSteps(request, ...call));
      this.seen += steps.length;
      for (const step of steps) {
        this.recorded.set(step.key, step);
        this.waiters.get(step.key)?.resolve(step);
        this.waiters.delete(step.key);
      }
    }
    this.watching = false;
  }

  close(): void {
    this.over = true;
  }
}
