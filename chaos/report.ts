import { rules, type Verdict } from './checker/check.js';
import { groupBy } from './checker/facts.js';
import { resumptions } from './checker/liveness.js';

const BREACHES_SHOWN = 10;

export function report({ facts, violations }: Verdict): string {
  const { queue } = facts.run;
  const planned = facts.all('fault');
  const faults = planned.filter(({ tookEffect }) => tookEffect);
  const kinds = [...groupBy(faults, ({ fault }) => fault.kind)].map(([kind, same]) => `${kind} ${same.length}`);
  const count = (type: Parameters<typeof facts.all>[0]) => facts.all(type).length.toLocaleString('en');
  const seconds = resumptions(facts)
    .map((round) => Math.max(0, ...round.map(({ afterMs }) => afterMs)) / 1000)
    .sort((a, b) => a - b)
    .map((time) => time.toFixed(1));
  const breaches = groupBy(violations, ({ rule }) => rule);
  return [
    `Seed ${facts.run.seed}: ${faults.length} of ${planned.length} faults took effect: ${kinds.sort().join(', ')}.`,
    `Records: ${count('acknowledged')} acknowledged, ${count('aborted')} aborted. Handler calls: ${count('start')}. ` +
      `Committed offsets: ${count('commit')}. Calls of onAssigned: ${count('assigned')}; of onLost: ${count('lost')}.`,
    ...(queue
      ? [
          `Share group: ${facts.calls(queue.id).length} handler calls, ${facts.records(queue.deadLetter).length} dead letters.`,
        ]
      : []),
    `Seconds until all had resumed, by round and sorted: ${seconds.join(', ')}.`,
    ...Object.keys(rules).flatMap((rule) => {
      const found = breaches.get(rule) ?? [];
      if (found.length === 0) return `  ok      ${rule}`;
      return [
        `  FAILED  ${rule}: ${found.length}`,
        ...found.slice(0, BREACHES_SHOWN).map(({ detail }) => `    ${detail}`),
      ];
    }),
  ].join('\n');
}
