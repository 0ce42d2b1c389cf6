// JSON that loses nothing: an integer past 2^53 is a bigint, and NaN is an error and not null.
import * as lossless from "lossless-json";
import { TaskError } from "./errors.js";

function exactly(digits: string): number | bigint {
  const number = Number(digits);
  return lossless.isInteger(digits) && !Number.isSafeInteger(number) ? BigInt(digits) : number;
}

function finite(_: string, value: unknown): unknown {
  if (typeof value !== "number" || Number.isFinite(value)) return value;
  throw new TaskError(`${value} has no JSON form. Give a finite number.`, { retryable: false });
}

export const parse = (json: string | Buffer): unknown => lossless.parse(json.toString(), null, exactly);
export const stringify = (value: unknown): string => lossless.stringify(value, finite) ?? "null";
export const encode = (value: unknown): Buffer => Buffer.from(stringify(value));
