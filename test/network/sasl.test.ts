import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { authenticate } from '../../src/network/sasl/authenticate.js';
import type { Login } from '../../src/network/sasl/login.js';
import { loginFor, loginFrom } from '../../src/network/sasl/logins.js';
import { scramLogin } from '../../src/network/sasl/scram.js';
import { Session } from '../../src/network/sasl/session.js';

/** Resolves to what the login said to a broker that gave these answers. */
async function converse(login: Login, ...answers: string[]): Promise<string[]> {
  const said: string[] = [];
  const send = (message: Uint8Array) => {
    said.push(Buffer.from(message).toString());
    return Promise.resolve(Buffer.from(answers.shift() ?? ''));
  };
  await login.authenticate({ host: 'kafka.test', port: 9093, signal: new AbortController().signal, send });
  return said;
}

test('PLAIN sends the example of RFC 4616', async () => {
  const login = loginFor({ mechanism: 'PLAIN', username: 'tim', password: 'tanstaaftanstaaf' }, console);
  expect(await converse(login)).toEqual(['\0tim\0tanstaaftanstaaf']);
});

describe('SCRAM', () => {
  const OURS = 'rOprNGfwEbeRWgbNEkqO';
  const NONCE = `${OURS}%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0`;
  const CHALLENGE = `r=${NONCE},s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096`;
  const SIGNATURE = 'v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=';
  const scram = (username = 'user') =>
    scramLogin({ mechanism: 'scram-sha-256', username, password: 'pencil' }, () => OURS);

  test('follows the example of RFC 7677, also after a broker with another salt', async () => {
    const login = scram();
    await expect(converse(login, CHALLENGE.replace('W22', 'X22'), SIGNATURE)).rejects.toThrow('signature');
    expect(await converse(login, CHALLENGE, SIGNATURE)).toEqual([
      `n,,n=user,r=${OURS}`,
      `c=biws,r=${NONCE},p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=`,
    ]);
  });

  test('escapes a name', async () => {
    const said: string[] = [];
    const send = (message: Uint8Array) => Promise.reject(new Error(String(said.push(String(message)))));
    await expect(scram('a=b,c').authenticate({ send } as never)).rejects.toThrow();
    expect(said).toEqual([`n,,n=a=3Db=2Cc,r=${OURS}`]);
  });

  test.each([
    ['a wrong signature', CHALLENGE, SIGNATURE.replace('6rri', '7rri'), 'signature is wrong'],
    ['no signature', CHALLENGE, '', 'signature is wrong'],
    ['an error', CHALLENGE, 'e=invalid-proof', 'invalid-proof'],
    ['another nonce', CHALLENGE.replace(OURS, 'other'), SIGNATURE, 'nonce'],
    ['our nonce alone', CHALLENGE.replace(NONCE, OURS), SIGNATURE, 'nonce'],
    ['too few iterations', CHALLENGE.replace('4096', '4095'), SIGNATURE, '4095 iterations'],
    ['too many iterations', CHALLENGE.replace('4096', '2000000000'), SIGNATURE, '2000000000 iterations'],
    ['a mandatory extension', `m=x,${CHALLENGE}`, SIGNATURE, 'malformed'],
  ])('refuses a broker that answers with %s', async (_, challenge, final, message) => {
    await expect(converse(scram(), challenge, final)).rejects.toThrow(message);
  });
});

test("OAUTHBEARER sends the token's extensions over the option's, from another thread too", async () => {
  const token = () => ({ value: 'abc\n', extensions: { pool: 'b' } });
  const login = loginFor({ mechanism: 'oauthbearer', token, extensions: { cluster: 'x', pool: 'a' } }, console);
  const message = 'n,,\x01auth=Bearer abc\x01cluster=x\x01pool=b\x01\x01';
  expect(await converse(login)).toEqual([message]);
  const credentials = structuredClone(login.credentials()) ?? expect.unreachable();
  expect(await converse(loginFrom(credentials, console))).toEqual([message]);
});

test('a token that was refused is not sent again', async () => {
  const tokens = ['old', 'new'].map((value) => ({ value, expiresAt: Date.now() + 600_000 }));
  const login = loginFor({ mechanism: 'oauthbearer', token: () => tokens.shift() ?? '' }, console);
  await expect(converse(login, '{"status":"invalid_token"}')).rejects.toThrow('refused');
  expect(await converse(login)).toEqual([expect.stringContaining('Bearer new')]);
});

test('the refusal of an old token, which stood in for one that did not come, is not final', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const token = vi.fn().mockReturnValueOnce('old').mockRejectedValueOnce(new Error('down')).mockReturnValue('new');
  const login = loginFor({ mechanism: 'oauthbearer', token }, { warn: () => undefined });
  const refused = () => converse(login, '{"status":"invalid_token"}').catch((error: unknown) => error);
  await converse(login);
  vi.setSystemTime(Date.now() + 3_600_000);
  expect(await refused()).toMatchObject({ code: 'TOKEN_UNAVAILABLE', retriable: true });
  expect(await refused()).toMatchObject({ code: 'SASL_AUTHENTICATION_FAILED', retriable: false });
});

test.each([
  { mechanism: 'plain', username: 'app', password: 's3cret' },
  { mechanism: 'oauthbearer', token: () => 's3cret' },
] as const)('a refusal that quotes the secret of $mechanism is not repeated', async (options) => {
  const ask = (_: unknown, { authBytes }: { authBytes?: Buffer }) =>
    Promise.resolve(authBytes ? { errorCode: 58, errorMessage: `Bad: ${String(authBytes)}` } : { errorCode: 0 });
  const channel = { address: { host: 'kafka.test', port: 9093 }, ask };
  await expect(authenticate(loginFor(options, console), channel as never)).rejects.toThrow(
    /^kafka.test:9093 refused the [A-Z]+ login\. Check [^:]+$/,
  );
});

describe('a session', () => {
  const lasting = (lifetimeMs: number, lot = 0) => new Session({ greetedAt: 0, provedAt: 0, lifetimeMs }, lot);

  test.each([
    [3_600_000, 0, 3_060_000],
    [3_600_000, 0.5, 3_240_000],
    [20_000, 0.5, 15_000],
    [2_000, 0.5, 1_200],
  ])('of %d ms, with the lot %d, is renewed after %d ms', (lifetimeMs, lot, dueAt) => {
    const session = lasting(lifetimeMs, lot);
    expect([session.next(dueAt - 1, undefined), session.next(dueAt + 1, undefined)]).toEqual(['write', 'renew']);
  });

  test('however short, is not renewed within a second of its start', () => {
    expect(lasting(50).renewableAt).toBe(1_000);
  });

  test('without an end holds nothing back', () => {
    expect([lasting(0).next(1e12, undefined), lasting(0).next(1e12, 2e12)]).toEqual(['write', 'write']);
  });

  test('holds back a request that the broker might read only after its end', () => {
    expect([59_999, 60_000].map((busyUntil) => lasting(60_000).next(10, busyUntil))).toEqual(['write', 'wait']);
  });

  test('is not renewed while answers are due', () => {
    expect(lasting(60_000).next(55_000, 56_000)).toBe('wait');
  });
});
