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
export class Exchange {
  readonly #library: Library;
  readonly #service: string;
  readonly #host: string;
  readonly #credential: Out;
  readonly #context: Out = [null];
  #target: readonly [name: string, type: Pointer];
  #isEstablished = false;

  constructor(library: Library, tickets: Tickets, service: string, host: string) {
    this.#library = library;
    this.#service = service;
    this.#host = host;
    this.#target = [`${service}@${host}`, library.gss.SERVICE_NAME];
    this.#credential = tickets();
  }

  next(challenge: Uint8Array | undefined): Reply {
    if (!challenge) return { message: this.#begin(), isLast: false };
    const isLast = this.#isEstablished;
    return { message: isLast ? this.#chooseLayer(challenge) : this.#establish(challenge), isLast };
  }

  free(): void {
    const { gss } = this.#library;
    if (this.#context[0] !== null) gss.deleteSecContext([0], this.#context, null);
    gss.releaseCred([0], this.#credential);
  }

  /** By default the library looks the host up in the DNS, forwards and backwards. Java takes the name as it is. */
  #begin(): Buffer {
    try {
      return this.#establish(undefined);
    } catch (error) {
      if (!(error instanceof LibraryError) || error.status !== Krb5Code.SERVER_UNKNOWN) throw error;
      // An empty realm has the client's own KDC say where the service is.
      this.#target = [`${this.#service}/${this.#host.toLowerCase()}@`, this.#library.gss.PRINCIPAL_NAME];
      return this.#establish(undefined);
    }
  }

  /** The last of these messages is empty, and is sent all the same. */
  #establish(challenge: Uint8Array | undefined): Buffer {
    const [library, context, [credential]] = [this.#library, this.#context, this.#credential];
    const { initSecContext, MECHANISM } = library.gss;
    const action = `${challenge ? 'verify that the broker is' : 'get a ticket for'} ${this.#service}/${this.#host}`;
    const token = input(challenge);
    return withName(library, ...this.#target, (name) =>
      outputOf(library, (output) => {
        const status = checked(library, action, (minor) =>
          initSecContext(minor, credential, context, name, MECHANISM, FLAGS, 0, null, token, null, output, null, null),
        );
        this.#isEstablished = (status & CONTINUE_NEEDED) === 0;
      }),
    );
  }

  #chooseLayer(challenge: Uint8Array): Buffer {
    const [library, [context]] = [this.#library, this.#context];
    const { wrap, unwrap } = library.gss;
    const offer = outputOf(library, (output) =>
      checked(library, "verify the broker's answer", (minor) =>
        unwrap(minor, context, input(challenge), output, null, null),
      ),
    );
    if (offer.length !== 4 || (offer.readUInt8() & NO_SECURITY_LAYER) === 0)
      throw new Error("The broker insists on SASL's own security layer, which Kafka's clients do not have.");
    const choice = input(Buffer.of(NO_SECURITY_LAYER, 0, 0, 0));
    return outputOf(library, (output) =>
      checked(library, 'sign the last message', (minor) => wrap(minor, context, 0, 0, choice, null, output)),
    );
  }
}
