// Files and large values.
import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { Readable, type Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { Reference } from "../gen/agency/v1/Reference.js";
import type { Value, Value__Output } from "../gen/agency/v1/Value.js";
import { type Connection, persist } from "./connection.js";
import { parse } from "./json.js";
import type { File } from "./schemas.js";

const CHUNK_BYTES = 1024 * 1024;
const INLINE_BYTES = 64 * 1024;

export const referenceTo = ({ media_type, ...rest }: File): Reference => ({ ...rest, mediaType: media_type });

export function fileOf({ object = "", name = "", mediaType = "", size = 0, summary = "" }: Reference): File {
  return { object, name, media_type: mediaType, size: Number(size), summary };
}

function* chunksOf(data: Buffer) {
  for (let start = 0; start < data.length; start += CHUNK_BYTES) yield data.subarray(start, start + CHUNK_BYTES);
}

export class Workspace {
  constructor(private readonly mesh: Connection) {}

  store(name: string, data: Buffer | string, mediaType = ""): Promise<File> {
    return this.put({ name, mediaType }, () => chunksOf(Buffer.from(data)));
  }

  upload(name: string, path: string): Promise<File> {
    return this.put({ name }, () => createReadStream(path, { highWaterMark: CHUNK_BYTES }));
  }

  private put(reference: Reference, chunks: () => Iterable<Buffer> | AsyncIterable<Buffer>): Promise<File> {
    async function* pieces() {
      yield { reference };
      for await (const chunk of chunks()) yield { chunk };
    }
    return persist(
      () =>
        new Promise<File>((resolve, reject) => {
          const upload = this.mesh.stubs.workspace.PutObject(this.mesh.metadata(), (error, stored) =>
            error ? reject(error) : resolve(fileOf(stored?.reference ?? {})),
          );
          pipeline(Readable.from(pieces()), upload as Writable).catch((error) => {
            reject(error);
            upload.cancel();
          });
        }),
    );
  }

  read({ object }: { object: string }): Promise<Buffer> {
    return persist(async () => {
      const pieces = await this.mesh.stubs.workspace.GetObject({ object }, this.mesh.metadata()).toArray();
      const content = Buffer.concat(pieces.map(({ chunk }) => chunk));
      if (object === `sha256:${createHash("sha256").update(content).digest("hex")}`) return content;
      throw new Error(`The stored object ${object} is damaged. \`agency doctor\` looks for more damage.`);
    });
  }

  async valueOf(json: Buffer): Promise<Value> {
    if (json.length <= INLINE_BYTES) return { json };
    return { stored: { document: referenceTo(await this.store("value.json", json, "application/json")) } };
  }

  async resolve({ json, stored, list }: Value__Output): Promise<unknown> {
    if (list) return Promise.all(list.items.map((item) => this.resolve(item)));
    if (!stored?.document) return json?.length ? parse(json) : null;
    const document = parse(await this.read(stored.document));
    return stored.path.reduce((inner: any, key) => inner?.[key] ?? null, document);
  }
}
