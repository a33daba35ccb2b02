import { optionsFromProperties } from '../../../src/client/config/options-from.js';
import { optionTargets } from '../../../src/client/config/option-keys.js';
import { mutatedText } from '../mutate.js';
import type { Target } from '../target.js';

const MODULE = 'org.apache.kafka.common.security';

/** None names a file, which would be read. */
const FILES = [
  '# A consumer\nbootstrap.servers = 127.0.0.1:9092,\\\n  [::1]:9093\ngroup.id: caf\\u00e9\nenable.auto.commit false\n',
  'auto.offset.reset=by_duration:P1DT2H3M4.5S\r\nsession.timeout.ms=45000\r\nisolation.level=read_committed\r\n',
  'partition.assignment.strategy=org.apache.kafka.clients.consumer.RangeAssignor, cooperative-sticky\nacks=all\n',
  'key.deserializer=org.apache.kafka.common.serialization.StringDeserializer\nqueue.buffering.max.kbytes=1024\n',
  `security.protocol=SASL_SSL\nsasl.mechanism=SCRAM-SHA-512\nsasl.jaas.config=${MODULE}.scram.ScramLoginModule required \\\n  username="app" /* who */ password='p\\\\"w';\n`,
  `security.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url=https://127.0.0.1/token\nsasl.jaas.config=${MODULE}.oauthbearer.OAuthBearerLoginModule required clientId="a" clientSecret="b" extension_pool="c";\n`,
  'metadata.broker.list=SASL_SSL://127.0.0.1:9092\nsecurity.protocol=sasl_ssl\nsasl.mechanisms=PLAIN\nsasl.username=a\nsasl.password=b\n',
  'security.protocol=SSL\nssl.truststore.type=PEM\nssl.truststore.certificates=-----BEGIN CERTIFICATE----- \\\n  AAAA \\\n  -----END CERTIFICATE-----\n',
];
const WORDS = [
  ...[
    '\\',
    '\\\n',
    '\\u',
    '\\ud800',
    '\n',
    '\r',
    '=',
    ':',
    ' ',
    '\t',
    '\u00a0',
    '\ufeff',
    '\0',
    '#',
    ',',
    ';',
    '"',
    "'",
    '/*',
    '//',
  ],
  ...[
    '.',
    '-',
    '_',
    'a',
    '0',
    '-1',
    '1e999',
    '99999999999999999999',
    'true',
    '[',
    '${',
    '%',
    '-----BEGIN ',
    '__proto__',
    'constructor',
  ],
];
const KEYS = [
  ...optionTargets().map(({ key }) => key),
  'sasl.mechanism',
  'security.protocol',
  'value.serializer',
  'constructor',
];

export const target: Target = (random, show) => {
  const extra = random.oneIn(3) ? `${random.pick(KEYS)}=${random.pick(WORDS)}\n` : '';
  const file = mutatedText(random, random.pick(FILES) + extra, WORDS);
  optionsFromProperties(show('File', file), { logger: { warn: () => undefined } });
  return true;
};
