/** Refuses a table's join or regrouping that has missed rows of its table, or has seen them with other functions. */
import type { Admin } from '../../admin/admin.js';
import { KafkaError } from '../../base/errors.js';
import type { Program } from '../runtime/parts.js';
import { endsOfTopics } from '../topics/log-offsets.js';
import { derivationsIn, type Derivation } from '../topology/derivations.js';
import type { Topology } from '../topology/topology.js';
import { describeSurely } from './lost.js';
import { markOf } from './marks.js';

/** Call it before missing topics are made. */
export async function refuseOutdatedSteps(admin: Admin, program: Program, signal: AbortSignal): Promise<void> {
  const { topology, settings } = program;
  if (topology.derivations.length === 0) return;
  const commits = await admin.listConsumerGroupOffsets(topology.applicationId, { signal });
  const existing = new Set(await admin.listTopics({ signal }));
  for (const derivation of topology.derivations) {
    const [ofStep, ofTable] = [topology.changelogOf(derivation.step), topology.changelogOf(derivation.table)];
    if (!existing.has(ofTable)) continue;
    // Only this shows a new step where the commits are a tool's or an earlier release's.
    if (!existing.has(ofStep)) {
      const hasRows = (await endsOfTopics(admin, [ofTable], { signal })).some(({ offset }) => offset > 0n);
      // Another instance may have made the topics, and begun, since they were listed.
      if (hasRows && !(await describeSurely(admin, ofStep, signal))) throw missedRows(topology, derivation);
    }
    const codes = commits
      .filter((commit) => (markOf(ofTable, commit)?.end ?? 0n) > 0n)
      .map((commit) => derivationsIn(commit).get(derivation.id));
    if (codes.includes(undefined)) throw missedRows(topology, derivation);
    // One commit is enough: whoever made it had passed this check.
    if (!settings.acceptEditedFunctions && codes.length > 0 && !codes.includes(derivation.code))
      throw edited(topology, derivation);
  }
}

function missedRows(topology: Topology, { step, table }: Derivation): KafkaError {
  return new KafkaError(
    'STATE_DEFINITION_CHANGED',
    `The program has run without step '${step}', so that has missed rows of table '${table}', and its results would be ` +
      `incomplete. ${startOver(topology)}, or take the step out again.`,
  );
}

function edited(topology: Topology, { step, table }: Derivation): KafkaError {
  return new KafkaError(
    'STATE_DEFINITION_CHANGED',
    `Step '${step}', or a filter() or mapValues() before it, has been edited, so its results for the rows of table ` +
      `'${table}' would be a mix of old and new. ${startOver(topology)}, or change it back. If the functions only read ` +
      'differently, as after a new build, start once with acceptEditedFunctions: true.',
  );
}

function startOver({ applicationId }: Topology): string {
  return `To compute all rows anew, run drover streams-reset --application-id ${applicationId} --input-topics <topics>`;
}
