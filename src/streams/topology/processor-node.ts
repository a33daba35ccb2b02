import type { Serde } from '../../records/serde.js';
import type { Forward, TaskContext } from '../processor/operator.js';
import type { KeyFormat } from '../store/key-format.js';
import type { Timing } from '../time/timing.js';
import type { Topology } from './topology.js';

/** What is known about a node's records before any has come. */
export interface Traits {
  /** The topics that they come from. */
  readonly topics: readonly string[];
  readonly timing: Timing;
  readonly keys: KeyFormat;
  /** A key may no longer belong to the partition that its record came from. */
  readonly isRekeyed: boolean;
  /** Set while values are still the ones that this serde read, so that their bytes can be passed on. */
  readonly readBy: Serde<unknown> | undefined;
  /** The step whose windowed results these are, while their key is the plain one, which does not tell windows apart. */
  readonly windowedBy?: string | undefined;
}

/** A point in a program, untyped: the records that pass there, and the steps that take them. */
export class ProcessorNode {
  readonly topology: Topology;
  readonly traits: Traits;
  /** The nodes that its records come from. */
  readonly inputs: ProcessorNode[];
  /** What `describe()` calls it. A node without this or a store is left out there. */
  description: string | undefined;
  /** It stands for reading or writing a topic. */
  isTopic = false;
  readonly #children: ((task: TaskContext) => Forward)[] = [];

  constructor(topology: Topology, traits: Traits, inputs: readonly ProcessorNode[] = []) {
    topology.nodes.push(this);
    this.inputs = [...inputs];
    this.topology = topology;
    this.traits = traits;
  }

  get hasChildren(): boolean {
    return this.#children.length > 0;
  }

  addChild(child: (task: TaskContext) => Forward): void {
    this.topology.checkEditable();
    this.#children.push(child);
  }

  /** A node that something else will feed. */
  derive(traits: Partial<Traits>, ...otherInputs: ProcessorNode[]): ProcessorNode {
    return new ProcessorNode(this.topology, { ...this.traits, ...traits }, [this, ...otherInputs]);
  }

  describedAs(description: string, ...otherInputs: ProcessorNode[]): this {
    this.description = description;
    this.inputs.push(...otherInputs);
    return this;
  }

  describedAsTopic(description: string): this {
    this.isTopic = true;
    return this.describedAs(description);
  }

  through(traits: Partial<Traits>, step: (forward: Forward, task: TaskContext) => Forward): ProcessorNode {
    const next = this.derive(traits);
    this.addChild((task) => step(next.forwardIn(task), task));
    return next;
  }

  /** Hands one task's records to the steps, in the order in which they were added. */
  forwardIn(task: TaskContext): Forward {
    return task.once(this, () => {
      const forwards = this.#children.map((child) => child(task));
      const only = forwards.length === 1 ? forwards[0] : undefined;
      return (
        only ??
        ((record) => {
          for (const forward of forwards) forward(record);
        })
      );
    });
  }
}
