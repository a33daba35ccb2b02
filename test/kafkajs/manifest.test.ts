import { expect, test } from 'vitest';
import root from '../../package.json' with { type: 'json' };
import manifest from '../../packages/kafkajs/package.json' with { type: 'json' };

test("the drop-in asks for the Node and the libraries' versions that Drover is tested with", () => {
  const { engines, dependencies, optionalDependencies } = manifest;
  expect(root).toMatchObject({ engines, dependencies, optionalDependencies });
});
