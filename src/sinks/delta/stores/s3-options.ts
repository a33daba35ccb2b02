import { boolean, text, type Rule, type Rules } from '../../../base/options.js';

/** How to reach S3. What is left out comes from where the AWS SDK looks, such as `AWS_REGION` and `AWS_ENDPOINT_URL`. */
export interface S3Options {
  /** The URL of a server other than Amazon's. */
  readonly endpoint?: string;
  readonly region?: string;
  readonly accessKeyId?: string;
  readonly secretAccessKey?: string;
  readonly sessionToken?: string;
  /** Whether the bucket is named in the path, and not in the host. Default: where there is an endpoint. */
  readonly forcePathStyle?: boolean;
}

const secret: Rule = { ...text, isSecret: true };

export const s3Rules: Rules<S3Options> = {
  endpoint: {
    expected: 'a URL that starts with http:// or https://',
    accepts: (value) => typeof value === 'string' && /^https?:\/\//.test(value) && URL.canParse(value),
    isSecret: true,
  },
  region: text,
  accessKeyId: secret,
  secretAccessKey: secret,
  sessionToken: secret,
  forcePathStyle: boolean,
};
