import { readdirSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';
import { run } from '../run.js';
import { cached } from './cache.js';
import { brokerArtifact, NEWEST, type Release } from './releases.js';

const POM = join(import.meta.dirname, 'pom.xml');
const OLD_BROKER_POM = join(import.meta.dirname, 'old-broker.pom.xml');
const MIRROR_MAKER_POM = join(import.meta.dirname, 'mirror-maker.pom.xml');
const TETHER = join(import.meta.dirname, 'java/Tether.java');
const COPY_DEPENDENCIES = 'org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies';

const profiles = {
  /** Starts quickly and leaves the cores to the tests. */
  light: ['-Xmx512m', '-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC'],
  /** The optimising compiler and the collector that Kafka ships with, for measuring. */
  full: ['-Xmx1g', '-XX:+UseG1GC'],
  /** For a program that is compared with one in Node, which runs on its defaults too. */
  defaults: [],
};

export type JvmProfile = keyof typeof profiles;

/** The directory of Kafka's jars, which Maven resolves on first use. */
export function kafkaJars(release: Release = NEWEST): string {
  const [name, pom] = release === NEWEST ? ['kafka', POM] : [`kafka-${release}`, OLD_BROKER_POM];
  return cached(name, [pom], (directory) => {
    console.error(`Resolving Apache Kafka ${release} with Maven...`);
    const choice = [`-Dkafka.artifact=${brokerArtifact(release)}`, `-Dkafka.version=${release}`];
    copyJars(pom, directory, choice);
  });
}

export function copyJars(pom: string, directory: string, flags: readonly string[] = []): void {
  run('mvn', ['-B', '-q', '-f', pom, ...flags, COPY_DEPENDENCIES, `-DoutputDirectory=${directory}`]);
}

/** The same for MirrorMaker 2. */
export function mirrorMakerJars(): string {
  return cached('mirror-maker', [MIRROR_MAKER_POM], (directory) => {
    console.error('Resolving MirrorMaker 2 with Maven...');
    run('mvn', ['-B', '-q', '-f', MIRROR_MAKER_POM, COPY_DEPENDENCIES, `-DoutputDirectory=${directory}`]);
  });
}

/**
 * The arguments for `java` to run `main`: a class in Kafka's jars, or the path of a `.java` file, compiled on first use.
 * The JVM must be a direct child of this process, and ends with it.
 */
export function javaArguments(
  main: string,
  args: readonly string[],
  profile: JvmProfile = 'light',
  release: Release = NEWEST,
): string[] {
  const isSource = main.endsWith('.java');
  const classPath = [compiled(TETHER), ...(isSource ? [compiled(main)] : []), join(kafkaJars(release), '*')];
  return [
    ...profiles[profile],
    '-XX:-UsePerfData',
    '-Dfile.encoding=UTF-8',
    '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn',
    ...['-cp', classPath.join(delimiter)],
    ...['Tether', String(process.pid), isSource ? basename(main, '.java') : main],
    ...args,
  ];
}

/** A class may use the others in its directory. */
function compiled(source: string): string {
  const sources = dirname(source);
  const neighbours = readdirSync(sources).filter((name) => name.endsWith('.java'));
  const inputs = [POM, ...neighbours.map((name) => join(sources, name))];
  return cached(`java-${basename(source, '.java')}`, inputs, (directory) => {
    const paths = ['-cp', join(kafkaJars(), '*'), '-sourcepath', sources, '-d', directory];
    run('javac', ['-J-XX:TieredStopAtLevel=1', '-proc:none', '-encoding', 'UTF-8', ...paths, source]);
  });
}
