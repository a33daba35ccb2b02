import { h, type VNode } from 'preact';
import { counted } from '../../analysis/wording.js';
import type { GroupLag, LagFigures } from '../../report.js';
import { count, rate, span } from '../format.js';
import { Figure, Records, Seconds } from './marks.js';

const BASES = { counted: 'records', offsets: 'records, at most', raw: 'offsets; the topic cannot be read' };

export function Tiles({ group }: { readonly group: LagFigures & Pick<GroupLag, 'unknownPartitions'> }): VNode {
  const { lagBasis, unknownPartitions, lost, finishedAhead, waitingForRetry, inOpenTransaction, secondsToLoss } = group;
  const leftOut = unknownPartitions > 0 ? `, without ${counted(unknownPartitions, 'unknown partition')}` : '';
  const tile = (name: string, value: VNode | string, note: string): VNode => (
    <div key={name}>
      <dt>{name}</dt>
      <dd class="value">{value}</dd>
      <dd class="faint">{note}</dd>
    </div>
  );
  return (
    <dl class="tiles card wrap">
      {tile('Lag', <Records of={group} />, lagBasis ? BASES[lagBasis] + leftOut : 'nothing to count from')}
      {tile('Behind by', <Seconds of={group} />, 'oldest unread record')}
      {tile('In', <Figure of={group.inRate} as={rate} />, 'written')}
      {tile('Out', <Figure of={group.outRate} as={rate} />, 'finished')}
      {tile('Catches up in', catchUp(group), 'at these rates')}
      {lost > 0 && tile('Lost', count(lost), 'deleted unread')}
      {secondsToLoss !== null && tile('Retention hits in', span(secondsToLoss), 'at these rates')}
      {finishedAhead > 0 && tile('Finished ahead', count(finishedAhead), 'not part of the lag')}
      {waitingForRetry > 0 && tile('Waiting for a retry', count(waitingForRetry), 'not yet due')}
      {inOpenTransaction > 0 && tile('Open transaction', count(inOpenTransaction), 'offsets from its start')}
    </dl>
  );
}

function catchUp({ catchUpSeconds, inRate, outRate }: LagFigures): VNode {
  if (catchUpSeconds === null && inRate !== null && outRate !== null) return <i class="faint">not gaining</i>;
  return <Figure of={catchUpSeconds} as={span} />;
}
