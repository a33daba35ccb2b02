import { join } from 'node:path';
import ts from 'typescript';
import { assert, expect, test } from 'vitest';

const ROOT = join(import.meta.dirname, '../..');

test.each([
  ["a record's type follows from the serdes, and narrows on its topic", 'consumer/record-types.ts'],
  ["a chain's results have the types of its aggregators and joiners", 'streams/dsl/result-types.ts'],
  ['global tables, process and chosen topics are typed', 'streams/dsl/step-types.ts'],
])('%s', (_, name) => {
  const path = join(ROOT, 'test', name);
  const { config } = ts.readConfigFile(join(ROOT, 'tsconfig.json'), (name) => ts.sys.readFile(name));
  const program = ts.createProgram([path], ts.parseJsonConfigFileContent(config, ts.sys, ROOT).options);
  const file = program.getSourceFile(path);
  assert(file);

  const problems = [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)].map(
    ({ start = 0, messageText }) =>
      `${file.getLineAndCharacterOfPosition(start).line + 1}: ${ts.flattenDiagnosticMessageText(messageText, '\n')}`,
  );

  expect(problems).toEqual([]);
});
