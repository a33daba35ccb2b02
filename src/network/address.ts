import { InvalidOptionError } from '../base/errors.js';

export interface Address {
  readonly host: string;
  readonly port: number;
}

const DEFAULT_PORT = 9092;
// Java allows a listener's name in front, as in PLAINTEXT://host:9092, and ignores it.
const ADDRESS = /^(?:[\w-]+:\/\/)?(?:\[([\da-f:.%\w]+)\]|([\w.-]+))(?::(\d{1,5}))?$/i;

export { formatAddress } from '../base/formats/address.js';

export function parseAddresses(brokers: string | readonly string[]): Address[] {
  const entries = [brokers]
    .flat()
    // Before splitting, since a password may hold a comma, and an error quotes the address.
    .map((entry) => entry.replace(/^.*@/s, '***@'))
    .flatMap((entry) => entry.split(',').map((part) => part.trim()));
  const addresses = entries.filter((entry) => entry !== '').map(parseAddress);
  if (addresses.length > 0) return addresses;
  throw new InvalidOptionError("The option 'brokers' names no broker. Give at least one, as in 'localhost:9092'.");
}

function parseAddress(text: string): Address {
  const [, bracketed, plain, digits] = ADDRESS.exec(text) ?? [];
  const host = bracketed ?? plain;
  const port = digits === undefined ? DEFAULT_PORT : Number(digits);
  if (host !== undefined && port >= 1 && port <= 65_535) return { host, port };
  throw new InvalidOptionError(
    `'${text}' is not a broker's address. Write host:port, as in 'localhost:9092' or '[::1]:9092'.`,
  );
}
