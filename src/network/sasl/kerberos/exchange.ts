import { Krb5Code, LibraryError } from './failures.js';
import { checked, input, outputOf, withName } from './gss.js';
import type { Library, Out, Pointer } from './library.js';
import type { Reply } from './messages.js';
import type { Tickets } from './tickets.js';

/** The broker must prove itself too, and messages are signed and numbered. */
const FLAGS = 0x02 | 0x08 | 0x20;
const CONTINUE_NEEDED = 1;
/** Kafka protects its traffic with TLS or not at all, never with SASL. */
const NO_SECURITY_LAYER = 0x01;

/** The client's side of RFC 4752, with one broker. */
export function startExchange(library: Library, tickets: Tickets, service: string, host: string) {
  const { gss } = library;
  const credential = tickets();
  const context: Out = [null];
  let target: readonly [name: string, type: Pointer] = [`${service}@${host}`, gss.SERVICE_NAME];
  let isEstablished = false;

  function next(challenge: Uint8Array | undefined): Reply {
    if (!challenge) return { message: begin(), isLast: false };
    const isLast = isEstablished;
    return { message: isLast ? chooseLayer(challenge) : establish(challenge), isLast };
  }

  function free(): void {
    if (context[0] !== null) gss.deleteSecContext([0], context, null);
    gss.releaseCred([0], credential);
  }

  /** By default the library looks the host up in the DNS, forwards and backwards. Java takes the name as it is. */
  function begin(): Buffer {
    try {
      return establish(undefined);
    } catch (error) {
      if (!(error instanceof LibraryError) || error.status !== Krb5Code.SERVER_UNKNOWN) throw error;
      // An empty realm has the client's own KDC say where the service is.
      target = [`${service}/${host.toLowerCase()}@`, gss.PRINCIPAL_NAME];
      return establish(undefined);
    }
  }

  /** The last of these messages is empty, and is sent all the same. */
  function establish(challenge: Uint8Array | undefined): Buffer {
    const { initSecContext, MECHANISM } = gss;
    const action = `${challenge ? 'verify that the broker is' : 'get a ticket for'} ${service}/${host}`;
    const [token, [handle]] = [input(challenge), credential];
    return withName(library, ...target, (name) =>
      outputOf(library, (output) => {
        const status = checked(library, action, (minor) =>
          initSecContext(minor, handle, context, name, MECHANISM, FLAGS, 0, null, token, null, output, null, null),
        );
        isEstablished = (status & CONTINUE_NEEDED) === 0;
      }),
    );
  }

  function chooseLayer(challenge: Uint8Array): Buffer {
    const { wrap, unwrap } = gss;
    const offer = outputOf(library, (output) =>
      checked(library, "verify the broker's answer", (minor) =>
        unwrap(minor, context[0], input(challenge), output, null, null),
      ),
    );
    if (offer.length !== 4 || (offer.readUInt8() & NO_SECURITY_LAYER) === 0)
      throw new Error("The broker insists on SASL's own security layer, which Kafka's clients do not have.");
    const choice = input(Buffer.of(NO_SECURITY_LAYER, 0, 0, 0));
    return outputOf(library, (output) =>
      checked(library, 'sign the last message', (minor) => wrap(minor, context[0], 0, 0, choice, null, output)),
    );
  }

  return { next, free };
}
