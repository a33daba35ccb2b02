#!/usr/bin/env node
import nodeModule from 'node:module';

// From Node 22 on, this spares every later run the compiling of what is loaded after it. So nothing is loaded before.
(nodeModule as { enableCompileCache?: () => unknown }).enableCompileCache?.();

// A closed pipe is no crash. Whoever must know that a write failed learns it from that write.
process.stdout.on('error', () => undefined);
process.stderr.on('error', () => undefined);

void import('./program.js')
  .then(({ runProgram }) => runProgram(process.argv))
  // Exits outright, since a write to a pipe that nobody reads would keep the process for ever.
  .then((exitCode) => process.stderr.write('', () => process.exit(exitCode)));
