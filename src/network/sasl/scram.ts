import { createHash, createHmac, pbkdf2, randomBytes, timingSafeEqual } from 'node:crypto';
import { promisify } from 'node:util';
import type { Login } from './login.js';
import type { PasswordOptions, SaslExchange } from './options.js';

/** Fewer would make the proof cheap to crack, and more would tie up a thread for many seconds. */
const ITERATIONS = { min: 4096, max: 1_000_000 };
/** No channel binding, and no other identity to act as. */
const GS2_HEADER = 'n,,';
const SERVER_FIRST = /^r=([^,]+),s=([\w+/=]+),i=(\d+)(?:,|$)/;
const SERVER_FINAL = /^v=([\w+/=]+)(?:,|$)/;

/** RFC 5802 and 7677. As in Kafka, names and passwords are taken as UTF-8, without SASLprep. */
export function scramLogin(given: PasswordOptions, newNonce = () => randomBytes(24).toString('hex')): Login {
  const options = { ...given };
  const name = options.mechanism.toUpperCase();
  const hash = name === 'SCRAM-SHA-256' ? 'sha256' : 'sha512';
  /** All brokers of a cluster give one user the same salt. */
  let salted: { readonly parameters: string; readonly password: Promise<Buffer> } | undefined;

  async function authenticate({ send }: SaslExchange): Promise<void> {
    const ask = async (message: string): Promise<string> => (await send(Buffer.from(message))).toString();
    const ourNonce = newNonce();
    const clientFirst = `n=${options.username.replaceAll('=', '=3D').replaceAll(',', '=2C')},r=${ourNonce}`;
    const serverFirst = await ask(GS2_HEADER + clientFirst);
    const { nonce, salt, iterations } = parseChallenge(serverFirst, ourNonce);

    const saltedPassword = await saltedPasswordFor(salt, iterations);
    const clientFinal = `c=${btoa(GS2_HEADER)},r=${nonce}`;
    const transcript = [clientFirst, serverFirst, clientFinal].join();
    const clientKey = hmac(saltedPassword, 'Client Key');
    const signature = hmac(createHash(hash).update(clientKey).digest(), transcript);
    const proof = Buffer.from(clientKey.map((byte, index) => byte ^ signature.readUInt8(index)));
    const serverFinal = await ask(`${clientFinal},p=${proof.toString('base64')}`);

    checkSignature(serverFinal, hmac(hmac(saltedPassword, 'Server Key'), transcript));
  }

  function saltedPasswordFor(salt: string, iterations: number): Promise<Buffer> {
    const parameters = `${salt},${iterations}`;
    if (salted?.parameters !== parameters) {
      const length = hash === 'sha256' ? 32 : 64;
      const saltBytes = Buffer.from(salt, 'base64');
      const password = promisify(pbkdf2)(options.password, saltBytes, iterations, length, hash);
      salted = { parameters, password };
    }
    return salted.password;
  }

  function hmac(key: Buffer, text: string): Buffer {
    return createHmac(hash, key).update(text).digest();
  }

  return { name, authenticate, credentials: () => ({ type: 'password', options }) };
}

function parseChallenge(message: string, ourNonce: string): { nonce: string; salt: string; iterations: number } {
  const [, nonce, salt, count] = SERVER_FIRST.exec(message) ?? [];
  if (nonce === undefined || salt === undefined) throw new Error("the broker's challenge is malformed");
  if (!nonce.startsWith(ourNonce) || nonce === ourNonce) throw new Error("the broker's nonce does not extend ours");
  const iterations = Number(count);
  if (iterations < ITERATIONS.min || iterations > ITERATIONS.max) {
    throw new Error(`the broker asks for ${iterations} iterations, outside ${ITERATIONS.min} to ${ITERATIONS.max}`);
  }
  return { nonce, salt, iterations };
}

function checkSignature(message: string, expected: Buffer): void {
  const refusal = /^e=([a-z-]{1,40})/.exec(message)?.[1];
  if (refusal) throw new Error(`the broker answered ${refusal}`);
  const signature = Buffer.from(SERVER_FINAL.exec(message)?.[1] ?? '', 'base64');
  if (signature.length !== expected.length || !timingSafeEqual(signature, expected)) {
    throw new Error("the broker's signature is wrong, so it does not know the password");
  }
}
