/** The releases of Apache Kafka that can be started, each with the Scala that it is built for. */
const scalaOf = { '2.4.1': '2.12', '2.8.2': '2.13', '3.9.2': '2.13', '4.4.0': '2.13' } as const;

export type Release = keyof typeof scalaOf;

export const RELEASES = Object.keys(scalaOf) as Release[];

/** The one in pom.xml. Java's clients and tools always come from it. */
export const NEWEST: Release = '4.4.0';

export function parseRelease(text: string): Release {
  const release = RELEASES.find((known) => known === text);
  if (!release) throw new Error(`Kafka ${JSON.stringify(text)} cannot be started. Choose ${RELEASES.join(', ')}.`);
  return release;
}

export function brokerArtifact(release: Release): string {
  return `kafka_${scalaOf[release]}`;
}

export function isAtLeast(release: Release, version: `${number}.${number}`): boolean {
  return release.localeCompare(version, 'en', { numeric: true }) >= 0;
}

/** KRaft was not fit for production before Kafka 3.3. */
export function needsZooKeeper(release: Release): boolean {
  return !isAtLeast(release, '3.3');
}
