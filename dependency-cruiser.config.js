/** The folders of src/, lowest first. Each imports only from rows before its own. */
const layers = [
  ['base'],
  ['protocol'],
  ['records', 'assignors'],
  ['network', 'tracing'],
  ['cluster'],
  ['fetch', 'group', 'producer', 'admin'],
  ['offsets'],
  ['reading'],
  ['processing'],
  ['consumer', 'share'],
  ['client'],
  ['streams', 'lag', 'dead-letters', 'schema-registry'],
  ['sinks', 'mirror'],
  ['metrics', 'bridge'],
  ['broker'],
  ['cli'],
];

/** Packages that the build copies into dist/, so that users do not install them. */
const bundled = [
  '@commander-js/extra-typings',
  '@exodus/bytes',
  'fast-string-truncated-width',
  'hono',
  'preact',
  'tinyqueue',
  'uplot',
];

const folders = (names) => `^src/(${names.join('|')})/`;
const entryPoints = '^src/[^/]+\\.ts$';

/** These may import less than their rows would allow. */
const narrowed = new Map([
  ['broker', [folders(['base', 'protocol', 'records', 'assignors'])]],
  ['bridge', [folders(['base']), entryPoints]],
  ['cli', [folders(['base']), entryPoints, '^src/bridge/(bridge|options)\\.ts$']],
]);

const layerRules = layers.flatMap((row, index) =>
  row.map((folder) => ({
    name: `layer-of-${folder}`,
    from: { path: folders([folder]) },
    to: {
      path: '^src/',
      pathNot: [folders([folder]), ...(narrowed.get(folder) ?? layers.slice(0, index).map(folders))],
    },
  })),
);

const rules = [
  ...layerRules,
  {
    // So that `run` works on any `RecordSource`.
    name: 'processing-sees-only-the-source',
    from: { path: folders(['processing']) },
    to: {
      path: folders(['fetch', 'group', 'offsets', 'reading']),
      pathNot: '^src/reading/(record-source|lifecycle|options|errors)\\.ts$',
    },
  },
  {
    name: 'products-stand-on-the-cores',
    from: { path: folders(['streams', 'lag']) },
    to: { path: '^src/(consumer/consumer|producer/producer)\\.ts$' },
  },
  {
    name: 'folder-without-layer',
    from: { path: '^src/[^/]+/', pathNot: folders(layers.flat()) },
    to: {},
  },
  {
    name: 'import-of-folder-without-layer',
    from: {},
    to: { path: '^src/[^/]+/', pathNot: folders(layers.flat()) },
  },
  { name: 'cycle', from: {}, to: { circular: true } },
  { name: 'unresolved', from: {}, to: { couldNotResolve: true } },
  { name: 'not-published', from: { path: '^src/' }, to: { path: '^(test|scripts|bench|examples|packages|dist)/' } },
  {
    name: 'not-a-dependency',
    from: { path: '^src/' },
    to: {
      dependencyTypes: ['npm-dev', 'npm-no-pkg', 'npm-unknown'],
      dependencyTypesNot: ['npm-peer'],
      pathNot: `node_modules/(${bundled.join('|')})/`,
    },
  },
];

export default {
  forbidden: rules.map((rule) => ({ severity: 'error', ...rule })),
  options: {
    doNotFollow: { path: 'node_modules' },
    // Imports of types count too.
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.build.json' },
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'require', 'node', 'default'] },
  },
};
