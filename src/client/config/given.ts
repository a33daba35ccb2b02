import { readFileSync } from 'node:fs';
import { InvalidOptionError, systemCodeOf } from '../../base/errors.js';
import type { Logger } from '../../base/logger.js';
import { decorationHint, type Setting, type SettingSource } from './setting.js';
import { systemProperty } from './system-properties.js';

/** Settings by key, for the options that are made of several. */
export class Given {
  readonly settings: readonly Setting[];
  readonly spell: SettingSource['spell'];
  readonly logger: Logger;
  readonly #source: SettingSource;

  constructor(settings: readonly Setting[], source: SettingSource, logger: Logger) {
    this.settings = settings;
    this.spell = source.spell;
    this.#source = source;
    this.logger = logger;
  }

  /** The first of these keys that is set and not empty. */
  filled(...keys: readonly string[]): Setting | undefined {
    return keys.map((key) => this.written(key)).find((setting) => setting?.value);
  }

  written(key: string): Setting | undefined {
    return this.settings.findLast((setting) => setting.key === key);
  }

  /** A `-D` flag in `KAFKA_OPTS`, which Kafka's scripts hand to Java. */
  systemProperty(name: string): Setting | undefined {
    return systemProperty(this.#source.env, name);
  }

  /** For a value that can be any text, so that no check would notice quotes around it or a comment after it. */
  warnOfDecoration({ subject, value }: Setting): void {
    const hint = decorationHint(value);
    if (hint) this.logger.warn(`${subject} is taken as it stands.${hint}`);
  }

  /** Other settings from the same source. */
  with(settings: readonly Setting[]): Given {
    return new Given(settings, this.#source, this.logger);
  }
}

export function readNamedFile({ subject, value }: Setting): Buffer {
  try {
    return readFileSync(value);
  } catch (error) {
    // Node's error quotes the path, and the "path" may be a private key under the wrong name.
    throw new InvalidOptionError(
      `${subject} names a file that cannot be read (${systemCodeOf(error)}). Check its path.`,
    );
  }
}
