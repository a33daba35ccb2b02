import { spawn, type ChildProcess } from 'node:child_process';
import { closeSync, existsSync, mkdirSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { javaArguments, type JvmProfile } from './jvm.js';
import { formatProperties, type Properties } from './properties.js';
import { needsZooKeeper, NEWEST, type Release } from './releases.js';

const CLUSTER_ID = 'ZHJvdmVyLXRlc3Qta2Fma2';
const LOG_TAIL_CHARACTERS = 8000;

const programs = {
  kafka: { main: 'kafka.Kafka', dataSetting: 'log.dirs' },
  zooKeeper: { main: 'org.apache.zookeeper.server.ZooKeeperServerMain', dataSetting: 'dataDir' },
};

export interface Launch {
  /** Default: the newest. */
  readonly release?: Release;
  /** Default: light. */
  readonly jvm?: JvmProfile;
  readonly systemProperties?: Properties;
  /** For `kafka-storage.sh format`, such as `--add-scram`. */
  readonly formatArguments?: readonly string[];
}

/** One process of Kafka or ZooKeeper, which keeps its data from one start to the next. */
export class Server {
  readonly #directory: string;
  readonly #options: Launch;
  readonly #main: string;
  #process: ChildProcess | undefined;
  #ended: Promise<unknown> = Promise.resolve();

  constructor(directory: string, properties: Properties, options: Launch, program: keyof typeof programs = 'kafka') {
    const { main, dataSetting } = programs[program];
    this.#main = main;
    this.#directory = directory;
    this.#options = options;
    mkdirSync(directory, { recursive: true });
    writeFileSync(this.#configFile, formatProperties({ [dataSetting]: join(directory, 'data'), ...properties }));
    writeFileSync(this.#logFile, '');
  }

  get running(): boolean {
    return this.#process !== undefined;
  }

  get log(): string {
    return readFileSync(this.#logFile, 'utf8').slice(-LOG_TAIL_CHARACTERS);
  }

  /** Resolves once the process is launched, well before it serves. */
  async start(): Promise<void> {
    const { release = NEWEST, jvm, systemProperties = {}, formatArguments = [] } = this.#options;
    const definitions = Object.entries(systemProperties).map(([name, value]) => `-D${name}=${value}`);
    if (!needsZooKeeper(release) && !existsSync(join(this.#directory, 'data/meta.properties'))) {
      const format = ['format', '--cluster-id', CLUSTER_ID, '--config', this.#configFile, ...formatArguments];
      const exitCode = await this.#launch(javaArguments('kafka.tools.StorageTool', format, 'light', release));
      if (exitCode !== 0) throw new Error('its storage could not be formatted');
    }
    void this.#launch([...definitions, ...javaArguments(this.#main, [this.#configFile], jvm, release)]);
  }

  signal(signal: NodeJS.Signals): void {
    this.#process?.kill(signal);
  }

  async stop(signal: NodeJS.Signals): Promise<void> {
    this.signal(signal);
    await this.#ended;
  }

  get #configFile(): string {
    return join(this.#directory, 'server.properties');
  }

  get #logFile(): string {
    return join(this.#directory, 'server.log');
  }

  #launch(args: readonly string[]): Promise<number | null> {
    const log = openSync(this.#logFile, 'a');
    const child = spawn('java', args, { stdio: ['ignore', log, log] });
    closeSync(log);
    this.#process = child;
    const ended = new Promise<number | null>((resolve) => {
      child.once('error', (error) => writeFileSync(this.#logFile, `${error.message}\n`, { flag: 'a' }));
      child.once('close', (exitCode) => {
        this.#process = undefined;
        resolve(exitCode);
      });
    });
    this.#ended = ended;
    return ended;
  }
}
