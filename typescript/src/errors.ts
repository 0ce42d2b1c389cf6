/** The mesh, or this process's settings, do not allow it. The message says what to change. */
export class Refused extends Error {}

/** An attempt's failure. `nothingHappened` lets an agent with effects run again unasked. */
export class TaskError extends Error {
  constructor(
    message: string,
    readonly options: { retryable?: boolean; nothingHappened?: boolean } = {},
  ) {
    super(message);
  }
}

/** The input cannot be used as it is, so the task is not retried. */
export class InputError extends TaskError {
  constructor(message: string) {
    super(message, { retryable: false });
  }
}
