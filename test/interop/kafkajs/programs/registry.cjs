const { SchemaRegistry, SchemaType } = require('@kafkajs/confluent-schema-registry');
const { newKafka, prefix, roundTrip } = require('./setting.cjs');

async function main() {
  const registry = new SchemaRegistry({ host: process.env.REGISTRY });
  const schema = { type: 'record', namespace: 'shop', name: 'Order', fields: [{ name: 'total', type: 'int' }] };
  const { id } = await registry.register({ type: SchemaType.AVRO, schema: JSON.stringify(schema) });
  const [message] = await roundTrip(newKafka(), prefix, {
    messages: [{ value: await registry.encode(id, { total: 3 }) }],
  });
  console.log(JSON.stringify(await registry.decode(message.value)));
}

void main();
