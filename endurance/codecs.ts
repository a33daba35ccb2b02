import type { CompressionType } from 'drover-kafka';

export const CODECS: readonly CompressionType[] = ['none', 'gzip', 'snappy', 'lz4', 'zstd'];
