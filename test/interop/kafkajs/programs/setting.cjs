// What each program is told by the test. It has topics and groups of its own, which start with `prefix`.
const { Kafka, logLevel } = require('kafkajs');

const brokers = process.env.BROKERS.split(',');
const prefix = process.env.PREFIX;

function newKafka() {
  return new Kafka({ brokers, logLevel: logLevel.NOTHING });
}

async function createTopics(...names) {
  const admin = newKafka().admin();
  await admin.connect();
  await admin.createTopics({ topics: names.map((topic) => ({ topic, numPartitions: 2 })), waitForLeaders: false });
  await admin.disconnect();
}

/** Sends to a new topic, and gives the messages that a group then reads from it. */
async function roundTrip(kafka, topic, record) {
  await createTopics(topic);
  const producer = kafka.producer();
  await producer.connect();
  await producer.send({ topic, ...record });
  await producer.disconnect();

  const consumer = kafka.consumer({ groupId: topic, maxWaitTimeInMs: 100 });
  await consumer.connect();
  await consumer.subscribe({ topic, fromBeginning: true });
  const messages = [];
  await new Promise((resolve) => {
    void consumer.run({
      eachMessage({ message }) {
        if (messages.push(message) === record.messages.length) resolve(undefined);
        return Promise.resolve();
      },
    });
  });
  await consumer.disconnect();
  return messages;
}

module.exports = { brokers, prefix, newKafka, createTopics, roundTrip };
