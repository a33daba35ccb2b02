import { Ajv2020 } from 'ajv/dist/2020.js';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringifyExactJson } from '../../../src/base/formats/exact-json.js';
import { http, startBridge, typeOf } from '../../support/bridge.js';
import { uniqueName } from '../../support/kafka.js';
import { counted, topicWith } from '../../support/records.js';

const REQUESTS_EACH = 40;
const ajv = new Ajv2020({ strict: false, validateFormats: false });
const text = fc.oneof(fc.string({ unit: 'binary' }), fc.base64String(), fc.constantFrom('\ud800', '__proto__'));

/** What fits a schema. `known` has values for some fields, so that requests reach this test's topics and no others. */
function fitting(schema, known, name = '') {
  if (name in known) return known[name];
  if (schema.enum) return fc.constantFrom(...schema.enum);
  const { properties = {}, required, minimum = 0, maximum } = schema;
  const byType = {
    null: () => fc.constant(null),
    boolean: () => fc.boolean(),
    string: () => text.filter((value) => new RegExp(schema.pattern ?? '', 'u').test(value)),
    integer: () => fc.constantFrom(minimum, minimum, minimum + 1, schema.format === 'int64' ? 2n ** 63n - 1n : maximum),
    array: () => fc.array(fitting(schema.items ?? {}, known, `${name}[]`), { maxLength: 3 }),
    object: () =>
      fc.record(
        Object.fromEntries(Object.entries(properties).map(([key, inner]) => [key, fitting(inner, known, key)])),
        { requiredKeys: required ?? [] },
      ),
  };
  return schema.type ? fc.oneof(...[schema.type].flat().map((type) => byType[type]())) : fc.jsonValue();
}

/** The same, with one value somewhere replaced by any other. */
function spoilt(arbitrary) {
  return fc.tuple(arbitrary, fc.nat(8), fc.jsonValue({ maxDepth: 2 })).map(([value, place, other]) => {
    let seen = 0;
    // A plain string could name another test's topic.
    return stringifyExactJson(value, () =>
      seen++ === place ? (typeof other === 'string' ? `${other}\0` : other) : undefined,
    );
  });
}

test('requests generated from the OpenAPI document get only the answers that it declares', async () => {
  const { topic } = await topicWith(counted(5), 2);
  const { url, warnings } = await startBridge({
    producer: { maxBlockMs: 100 },
    consumer: { fetchMaxWaitMs: 20, heartbeatIntervalMs: 100 },
  });
  const document = JSON.parse((await http('GET', `${url}/openapi`)).text);
  const group = uniqueName('group');
  const known = {
    ...Object.fromEntries(['topic', 'topicname', 'topic_name', 'topics[]'].map((name) => [name, fc.constant(topic)])),
    topic_pattern: fc.constantFrom(topic, `${topic}(`, `${topic}.*`),
    groupid: fc.constant(group),
    name: fc.constantFrom('a', 'b', 'c'),
    'consumer.request.timeout.ms': fc.constant(30_000),
    timeout: fc.constantFrom(0, 20),
    partition: fc.constantFrom(0, 1),
  };
  const operations = Object.entries(document.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ path, method, ...operation })),
  );
  const requests = operations.map((operation) => {
    const contents = Object.entries(operation.requestBody?.content ?? {});
    const bodies = contents.map(([type, { schema }]) => {
      const valid = fitting(schema, known);
      const body = fc.oneof(
        { arbitrary: valid.map((value) => stringifyExactJson(value)), weight: 2 },
        { arbitrary: spoilt(valid), weight: 1 },
      );
      return fc.record({ type: fc.constant(type), schema: fc.constant(schema), body });
    });
    return fc.record({
      operation: fc.constant(operation),
      values: fc.tuple(
        ...operation.parameters.map(({ name, schema, required }) =>
          required ? fitting(schema, known, name) : fc.option(fitting(schema, known, name)),
        ),
      ),
      content: bodies.length > 0 ? fc.oneof(...bodies) : fc.constant({}),
    });
  });
  const succeeded = new Set();

  for (const { operation, values, content } of fc.sample(fc.oneof(...requests), {
    seed: 1,
    numRuns: REQUESTS_EACH * requests.length,
  })) {
    let path = `${operation.path}?`;
    for (const [index, { name, in: place }] of operation.parameters.entries()) {
      if (place === 'path') path = path.replace(`{${name}}`, values[index]);
      else if (values[index] !== null) path += `&${name}=${stringifyExactJson(values[index])}`;
    }
    if (path.includes('/instances/')) await http('POST', `${url}/consumers/${group}`, { name: values[1] });
    const headers = { accept: typeOf('binary'), ...(content.type && { 'content-type': content.type }) };
    const answer = await http(operation.method, url + path, content.body, headers);

    const context = `${operation.method} ${path} ${content.body}: ${answer.status} ${answer.text.slice(0, 300)}`;
    const declared = operation.responses[answer.status];
    expect(declared, context).toBeDefined();
    expect(answer.text, context).not.toContain('internal error');
    if (answer.text)
      expect(ajv.validate(declared.content[answer.headers['content-type']].schema, answer.json), context).toBe(true);
    // An independent validator reads the document as the bridge does, as far as a double holds its numbers.
    if (content.body && !/\d{16}|\de\+/.test(content.body)) {
      const isRefused = answer.status === 400 || answer.text.includes('"validation_errors":');
      expect(isRefused, context).toBe(!ajv.validate(content.schema, JSON.parse(content.body)));
    }
    if (answer.status < 300) succeeded.add(operation.operationId);
  }

  expect(operations.map(({ operationId }) => operationId).filter((id) => !succeeded.has(id))).toEqual(['createTopic']);
  expect(warnings.filter((warning) => warning.startsWith('A request failed'))).toEqual([]);
}, 180_000);
