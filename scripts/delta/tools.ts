/** The programs that Delta tables are checked with. Each is installed into .cache/ on first use. */
import { readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { cached } from '../kafka/cache.js';
import { copyJars } from '../kafka/jvm.js';
import { run } from '../run.js';

/** Spark has its own releases of the other jars that Maven brings. */
const SPARK_JARS = /^(delta-|unitycatalog-|kafka-clients|spark-sql-kafka|spark-token-provider|commons-pool2)/;

/** The environment in which `python3` has deltalake and pyarrow. */
export function withDeltalake(): NodeJS.ProcessEnv {
  return { PYTHONPATH: pythonPackages('deltalake') };
}

/** The environment in which `python3` can import `local_spark`. */
export function withSpark(): NodeJS.ProcessEnv {
  const pom = join(import.meta.dirname, 'pom.xml');
  const folder = cached('spark-jars', [pom], (directory) => copyJars(pom, directory));
  const jars = readdirSync(folder).filter((name) => SPARK_JARS.test(name));
  return {
    PYTHONPATH: [pythonPackages('spark'), import.meta.dirname].join(delimiter),
    PYTHONDONTWRITEBYTECODE: '1',
    SPARK_LOCAL_IP: '127.0.0.1',
    DROVER_SPARK_JARS: jars.map((name) => join(folder, name)).join(delimiter),
  };
}

/** The path of SeaweedFS's one program. */
export function weed(): string {
  const list = join(import.meta.dirname, 'seaweedfs.txt');
  const folder = cached('seaweedfs', [list], (directory) => {
    run('micromamba', ['create', '-y', '-q', '-p', join(directory, 'env'), '-c', 'conda-forge', '-f', list]);
  });
  return join(folder, 'env/bin/weed');
}

function pythonPackages(name: string): string {
  const list = join(import.meta.dirname, `${name}.txt`);
  return cached(`python-${name}`, [list], (directory) => {
    run('python3', ['-m', 'pip', 'install', '--quiet', '--no-compile', '--target', directory, '-r', list]);
  });
}
