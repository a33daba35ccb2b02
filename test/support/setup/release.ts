import { NEWEST, parseRelease } from '../../../scripts/kafka/releases.js';

const given = process.env.DROVER_TEST_RELEASE;

/** The Apache Kafka that `npm run test:kafka` starts, or is told runs at `DROVER_TEST_BROKERS`. */
export const release = given ? parseRelease(given) : NEWEST;
