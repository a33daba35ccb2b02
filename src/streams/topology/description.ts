/** A program's steps and topics, for people to read. It follows from the nodes and stores that the steps have declared. */
import { printable } from '../../base/formats/printable.js';
import { describeDefinition } from './definition.js';
import type { DescribedNode, Topology } from './topology.js';

/** What `describe()` gives. The wording is for people, and may change. */
export interface TopologyDescription {
  readonly text: string;
  /** The source of a Mermaid flowchart. */
  readonly mermaid: string;
}

interface Shown {
  readonly number: number;
  readonly lines: readonly string[];
  readonly inputs: readonly number[];
  readonly isTopic: boolean;
}

export function describeTopology(topology: Topology): TopologyDescription {
  const numbers = new Map<DescribedNode, number>();
  const nearest = new Map<DescribedNode, number[]>();
  const groups = new Map<string, Shown[]>();
  const { subtopologies } = topology;
  // Each node is made after its inputs.
  for (const node of topology.nodes) {
    const inputs = [...new Set(node.inputs.flatMap((input) => nearest.get(input) ?? []))];
    const lines = linesOf(topology, node);
    if (lines.length > 0) numbers.set(node, numbers.size + 1);
    const number = numbers.get(node);
    nearest.set(node, number ? [number] : inputs);
    if (!number) continue;
    const index = subtopologies.findIndex((topics) => topics.includes(node.traits.topics[0] ?? ''));
    const title = index < 0 ? 'Global tables' : `Subtopology ${index + 1}`;
    groups.set(title, [...(groups.get(title) ?? []), { number, lines, inputs, isTopic: node.isTopic }]);
  }
  return { text: textOf(topology.applicationId, groups), mermaid: mermaidOf(groups) };
}

function linesOf(topology: Topology, node: DescribedNode): string[] {
  const specs = topology.steps.filter((step) => step.node === node).map(({ spec }) => spec);
  // The other stores of a step add to its name.
  const [first] = specs.toSorted((a, b) => a.name.length - b.name.length);
  const own = node.description ?? (first?.definition && `'${first.name}', ${describeDefinition(first.definition)}`);
  return [own ?? [], specs.map(({ name }) => `changelog '${topology.changelogOf(name)}'`)].flat();
}

function textOf(applicationId: string, groups: ReadonlyMap<string, readonly Shown[]>): string {
  const linesOfStep = ({ number, lines: [first, ...more], inputs }: Shown): string[] => [
    `  [${number}] ${first ?? ''}${inputs.length > 0 ? ` <- ${inputs.map((input) => `[${input}]`).join(' ')}` : ''}`,
    ...more.map((line) => `      ${line}`),
  ];
  const lines = [...groups].flatMap(([title, shown]) => [title, ...shown.flatMap(linesOfStep)]);
  return [`Application '${applicationId}'`, ...lines].map((line) => `${printable(line)}\n`).join('');
}

function mermaidOf(groups: ReadonlyMap<string, readonly Shown[]>): string {
  const box = ({ number, lines, isTopic }: Shown): string => {
    const label = `"${lines.map(escaped).join('<br>')}"`;
    return `    n${number}${isTopic ? `[/${label}/]` : `[${label}]`}`;
  };
  return [
    'flowchart TD',
    ...[...groups].flatMap(([title, shown], index) => [`  subgraph g${index}["${title}"]`, ...shown.map(box), '  end']),
    ...[...groups.values()].flat().flatMap(({ number, inputs }) => inputs.map((input) => `  n${input} --> n${number}`)),
    '',
  ].join('\n');
}

/** Mermaid reads HTML, Markdown and codes of its own in a label. An underscore within a word means nothing to those. */
function escaped(text: string): string {
  return text.replace(/[^\w .,'()/-]|(?<![a-z\d])_|_(?![a-z\d])/giu, (sign) => `#${String(sign.codePointAt(0))};`);
}
