/** Before the message come its indexes: their count, then its place in the file and in each message around it. */
import { badRecord, missingLibrary } from '../errors.js';
import type { Format } from '../format.js';
import type { ResolvedSchema } from '../resolved-schema.js';
import { Cursor, varints } from '../varints.js';
import { Files, type Protobuf } from './files.js';
import { link, type Message } from './messages.js';
import { readMessage } from './read.js';
import { writeMessage } from './write.js';

export interface Indexed {
  readonly message: Message;
  readonly indexes: readonly number[];
}

export function protobufFormat(name?: string): Format {
  return {
    async decoder(schema) {
      const library = await load();
      const top = await messagesOf(schema);
      const wanted = name === undefined ? undefined : find(top, name)?.message;
      const decode = (payload: Buffer): unknown => {
        const cursor = new Cursor(payload);
        const message = messageAt(cursor, top);
        if (name !== undefined && message !== wanted)
          throw badRecord(`It holds the message ${message.fullName}, and this serde reads ${name}.`);
        return readMessage(library.Reader.create(payload.subarray(cursor.position)), message);
      };
      return Object.assign(decode, { typeOf: (payload: Buffer) => messageAt(new Cursor(payload), top) });
    },
    async encoder(schema, recordName = name) {
      const library = await load();
      const { message, indexes } = messageToWrite(await messagesOf(schema), recordName);
      // The first message, being the usual one, is a single zero.
      const prefix = varints(indexes.join() === '0' ? [0] : [indexes.length, ...indexes]);
      return (value) => {
        const writer = library.Writer.create();
        writeMessage(writer, message, value);
        return Buffer.concat([prefix, writer.finish()]);
      };
    },
  };
}

async function load(): Promise<Protobuf> {
  const { default: library } = await import('protobufjs').catch(missingLibrary('protobufjs', 'Protobuf'));
  // Without it, as in some bundles, protobufjs rounds 64-bit integers.
  if (typeof library.util.Long !== 'function') missingLibrary('long', 'Protobuf')(undefined);
  return library;
}

/** Those at the top of the schema's file, in order. */
export async function messagesOf(schema: ResolvedSchema): Promise<Message[]> {
  const library = await load();
  const files = new Files(library, schema);
  return link(library, files, await files.load());
}

export function messageToWrite(top: readonly Message[], name: string | undefined): Indexed {
  const found = name === undefined ? indexed(top)[0] : find(top, name);
  if (!found) throw new Error(name === undefined ? 'it has no message' : `it has no single message '${name}'`);
  return found;
}

export function messageAt(cursor: Cursor, top: readonly Message[]): Message {
  const count = cursor.varint();
  let message = count < 0 ? undefined : top[count === 0 ? 0 : cursor.varint()];
  for (let depth = 1; message && depth < count; depth++) message = message.nested[cursor.varint()];
  if (!message) throw badRecord('Its message indexes name no message of its schema.');
  return message;
}

/** Each message, and then those in it. */
function indexed(messages: readonly Message[], around: readonly number[] = []): Indexed[] {
  return messages.flatMap((message, index) => {
    const indexes = [...around, index];
    return [{ message, indexes }, ...indexed(message.nested, indexes)];
  });
}

/** By its full name, or by the end of that if only one message has it. */
function find(top: readonly Message[], name: string): Indexed | undefined {
  const matches = indexed(top).filter(({ message }) => `.${message.fullName}`.endsWith(`.${name}`));
  return matches.length === 1 ? matches[0] : matches.find(({ message }) => message.fullName === name);
}
