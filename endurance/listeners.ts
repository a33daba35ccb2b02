import { EventEmitter, getEventListeners } from 'node:events';

type Target = EventEmitter | EventTarget;

/** Node has no list of all listeners, so this notes, weakly, each object that is given one. */
export class ListenerCensus {
  readonly #names = new WeakMap<Target, Set<string | symbol>>();
  readonly #targets = new Set<WeakRef<Target>>();
  readonly #collected = new FinalizationRegistry<WeakRef<Target>>((target) => this.#targets.delete(target));

  constructor() {
    // `once` goes through `on`.
    for (const method of ['on', 'addListener', 'prependListener']) this.#watch(EventEmitter.prototype, method);
    this.#watch(EventTarget.prototype, 'addEventListener');
  }

  /** On the objects that are still alive, so collect garbage first. */
  count(): number {
    let count = 0;
    for (const reference of this.#targets) {
      const target = reference.deref();
      if (target) for (const name of this.#names.get(target) ?? []) count += getEventListeners(target, name).length;
    }
    return count;
  }

  #watch(prototype: Target, method: string): void {
    const original = Reflect.get(prototype, method) as (...args: unknown[]) => unknown;
    const apply = (_: unknown, target: Target, args: [string | symbol, ...unknown[]]): unknown => {
      this.#note(target, args[0]);
      return original.apply(target, args);
    };
    Reflect.set(prototype, method, new Proxy(original, { apply }));
  }

  #note(target: Target, name: string | symbol): void {
    const names = this.#names.get(target);
    if (names) return void names.add(name);
    const reference = new WeakRef(target);
    this.#names.set(target, new Set([name]));
    this.#targets.add(reference);
    this.#collected.register(target, reference);
  }
}
