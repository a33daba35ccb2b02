import { join } from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { KAFKAJS, ROOT } from '../../scripts/build/layout.js';
import { newFolder } from '../support/folder.js';

const THEIRS = join(ROOT, 'node_modules/kafkajs/types/index.d.ts');
const OURS = join(KAFKAJS, 'types/index.d.ts');
const { saved } = newFolder();

function compile(file: string, paths: Record<string, string[]>) {
  const typeRoots = [join(ROOT, 'node_modules/@types')];
  return ts.createProgram([file], { strict: true, noEmit: true, types: ['node'], typeRoots, paths });
}

/** Of the program and the packages' declarations. Node's take long to check. */
function errorsOf(program: ts.Program) {
  return program
    .getSourceFiles()
    .filter(({ fileName }) => !fileName.includes('node_modules'))
    .flatMap((file) => ts.getPreEmitDiagnostics(program, file))
    .map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, '\n'));
}

test('each type and value of KafkaJS is declared, and can stand for it in both directions', () => {
  const theirs = compile(THEIRS, {});
  const checker = theirs.getTypeChecker();
  const module = checker.getSymbolAtLocation(theirs.getSourceFile(THEIRS) as ts.SourceFile) as ts.Symbol;
  // These two only help it to declare others.
  const exported = checker.getExportsOfModule(module).filter(({ name }) => !['XOR', 'Without'].includes(name));
  const lines = exported.flatMap(({ name, flags, declarations }) => {
    const { typeParameters } = declarations?.[0] as ts.InterfaceDeclaration;
    const forms = [
      ...(flags & ts.SymbolFlags.Type ? [`$.${name}${typeParameters ? "<'plain'>" : ''}`] : []),
      ...(flags & ts.SymbolFlags.Value ? [`typeof $.${name}`] : []),
    ];
    return forms.flatMap((form) => {
      const [ours, theirs] = [form.replace('$', 'ours'), form.replace('$', 'theirs')];
      return [`(value: ${ours}): ${theirs} => value;`, `(value: ${theirs}): ${ours} => value;`];
    });
  });
  expect(exported.length).toBeGreaterThan(150);
  const imports = ["import type * as ours from 'ours';", "import type * as theirs from 'theirs';"];
  const file = saved('both.ts', [...imports, ...lines].join('\n'));
  expect(errorsOf(compile(file, { ours: [OURS], theirs: [THEIRS] }))).toEqual([]);
});

const PROGRAM = `
import { CompressionCodecs, CompressionTypes, Kafka, KafkaJSProtocolError, logLevel } from 'kafkajs';
import type { Consumer, ConsumerCrashEvent, ConsumerEvents, EachMessagePayload, Producer } from 'kafkajs';

CompressionCodecs[CompressionTypes.LZ4] = () => ({});
const kafka = new Kafka({
  brokers: async () => ['localhost:9092'],
  sasl: { mechanism: 'scram-sha-512', username: 'a', password: 'b' },
  logCreator: () => ({ level, log }) => level === logLevel.ERROR && console.error(log.error.stack),
});
const consumer: Consumer = kafka.consumer({ groupId: 'billing' });
const producer: Pick<Producer, 'send'> = kafka.producer();

const remove: () => void = consumer.on(consumer.events.GROUP_JOIN, ({ payload }) => payload.memberAssignment.orders.at(0));
consumer.on('consumer.crash', (event: ConsumerCrashEvent) => event.payload.error instanceof KafkaJSProtocolError);
for (const type of Object.values(consumer.events)) consumer.on(type, ({ payload }) => payload.groupId);
const listen = (name: keyof ConsumerEvents) => consumer.on(consumer.events[name], (event) => event.payload.duration);
// @ts-expect-error
consumer.on('consumer.crash', ({ payload }) => payload.leaderId);
// @ts-expect-error
consumer.on('producer.connect', () => undefined);

void consumer.run({
  async eachMessage({ message }: EachMessagePayload) {
    const [{ baseOffset }] = await producer.send({ topic: 'copies', messages: [message] });
    console.log(baseOffset?.length, message.headers?.trace?.toString());
  },
});
`;

test.each([
  { name: 'KafkaJS', types: THEIRS },
  { name: 'the drop-in', types: OURS },
])('a program compiles against the types of $name', ({ types }) => {
  expect(errorsOf(compile(saved('program.ts', PROGRAM), { kafkajs: [types] }))).toEqual([]);
});
