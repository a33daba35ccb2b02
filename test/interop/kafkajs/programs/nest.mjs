// A NestJS microservice and its client. Plain JavaScript has no decorators, so they are called.
import 'reflect-metadata';
import { Controller, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ClientKafka, EventPattern, KafkaRetriableException, MessagePattern, Transport } from '@nestjs/microservices';
import { firstValueFrom } from 'rxjs';
import { brokers, createTopics, prefix } from './setting.cjs';

const [CREATED, TOTAL, FLAKY] = ['created', 'total', 'flaky'].map((name) => `${prefix}.${name}`);
await createTopics(CREATED, FLAKY, TOTAL, `${TOTAL}.reply`);

const seen = { events: [], attempts: 0, replies: [] };
let onProgress = () => undefined;

class Orders {
  created(order) {
    seen.events.push(order);
    onProgress();
  }

  total({ prices }) {
    return { total: prices.reduce((sum, price) => sum + price, 0) };
  }

  flaky() {
    if (++seen.attempts < 3) throw new KafkaRetriableException('Not yet.');
    onProgress();
  }
}
for (const [method, decorator] of [
  ['created', EventPattern(CREATED)],
  ['total', MessagePattern(TOTAL)],
  ['flaky', EventPattern(FLAKY)],
])
  decorator(Orders.prototype, method, Object.getOwnPropertyDescriptor(Orders.prototype, method));
Controller()(Orders);
function App() {}
Module({ controllers: [Orders] })(App);

const options = (groupId) => ({
  client: { brokers, retry: { initialRetryTime: 20 } },
  consumer: { groupId, maxWaitTimeInMs: 100 },
  subscribe: { fromBeginning: true },
});
const service = await NestFactory.createMicroservice(App, {
  transport: Transport.KAFKA,
  options: options(`${prefix}-service`),
  logger: false,
});
await service.listen();
const client = new ClientKafka(options(`${prefix}-caller`));
client.subscribeToResponseOf(TOTAL);
await client.connect();

for (const prices of [[1, 2], [30]]) seen.replies.push(await firstValueFrom(client.send(TOTAL, { prices })));
const done = new Promise((resolve) => {
  onProgress = () => {
    if (seen.events.length === 2 && seen.attempts === 3) resolve(undefined);
  };
});
for (const id of [1, 2]) await firstValueFrom(client.emit(CREATED, { key: 'shop', value: { id } }));
await firstValueFrom(client.emit(FLAKY, 'once'));
await done;
await client.close();
await service.close();
console.log(JSON.stringify(seen));
