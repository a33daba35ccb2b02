import type { Logger } from '../../base/logger.js';
import { makeFrom, recipesOf } from '../recipes.js';
import { kerberosLogin, setupFor } from './kerberos/login.js';
import type { Credentials, Login } from './login.js';
import { oauthBearerLogin } from './oauth-bearer.js';
import type { KerberosOptions, PasswordOptions, SaslExchange, SaslMechanism, SaslOptions } from './options.js';
import { scramLogin } from './scram.js';

/** Takes options that have been checked. */
export function loginFor(options: SaslOptions, logger: Logger): Login {
  if ('authenticate' in options) return customLogin(options, logger);
  if (isKerberos(options)) return kerberosLogin(setupFor(options));
  if (!('username' in options)) return oauthBearerLogin(options, logger);
  return options.mechanism.toUpperCase() === 'PLAIN' ? plainLogin({ ...options }) : scramLogin(options);
}

/** Makes again, in another thread, the login that gave these. */
export function loginFrom(credentials: Credentials, logger: Logger): Login {
  switch (credentials.type) {
    case 'password':
      return loginFor(credentials.options, logger);
    case 'message':
      return messageLogin(credentials.name, credentials.message);
    case 'token':
      return loginFor({ mechanism: 'oauthbearer', token: () => credentials.token }, logger);
    case 'endpoint':
      return oauthBearerLogin(credentials.options, logger, credentials.token);
    case 'kerberos':
      return kerberosLogin(credentials.setup);
    case 'recipe': {
      const { name, recipe } = credentials;
      const authenticate = async (exchange: SaslExchange) =>
        (await makeFrom<SaslMechanism>(recipe)).authenticate(exchange);
      return customLogin({ name, authenticate }, logger);
    }
  }
}

/** RFC 4616. */
function plainLogin(options: PasswordOptions): Login {
  return {
    name: 'PLAIN',
    async authenticate({ send }) {
      await send(Buffer.from(`\0${options.username}\0${options.password}`));
    },
    credentials: () => ({ type: 'password', options }),
    isQuotedIn: (text) => text.includes(options.password),
  };
}

/** A mechanism that is one fixed message, whose parts are separated by NUL. */
function messageLogin(name: string, message: string): Login {
  return {
    name,
    async authenticate({ send }) {
      await send(Buffer.from(message));
    },
    credentials: () => ({ type: 'message', name, message }),
    isQuotedIn: (text) => message.split('\0').some((part) => part !== '' && text.includes(part)),
  };
}

/** Keeps a user's mechanism, and whatever secrets it shows, out of sight. */
function customLogin(mechanism: SaslMechanism, logger: Logger): Login {
  const { name } = mechanism;
  const nextRecipe = recipesOf(mechanism, `The SASL mechanism ${name}`, logger);
  return {
    name,
    authenticate: (exchange) => mechanism.authenticate(exchange),
    credentials() {
      const recipe = nextRecipe();
      return recipe && { type: 'recipe', name, recipe };
    },
  };
}

function isKerberos(options: { readonly mechanism: string }): options is KerberosOptions {
  return options.mechanism.toUpperCase() === 'GSSAPI';
}
