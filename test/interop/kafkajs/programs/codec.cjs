const { CompressionCodecs, CompressionTypes } = require('kafkajs');
const SnappyCodec = require('kafkajs-snappy');
const { newKafka, prefix, roundTrip } = require('./setting.cjs');

CompressionCodecs[CompressionTypes.Snappy] = SnappyCodec;

void roundTrip(newKafka(), prefix, {
  compression: CompressionTypes.Snappy,
  messages: [{ value: 'ab'.repeat(500) }],
}).then(([message]) => console.log(JSON.stringify(message.value.toString())));
