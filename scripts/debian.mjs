// Unpacks Debian's packages into the cache folder, which needs no root and changes nothing in the system.
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { once, run, step } from './process.mjs';
import { cacheFolder } from './toolchain.mjs';

/**
 * The folder that holds these packages and whatever they need that the system lacks, and an environment to run them in.
 * @param {string} name
 * @param {string[]} packages
 * @returns {{prefix: string, env: NodeJS.ProcessEnv}}
 */
export function debianPrefix(name, packages) {
  const prefix = join(cacheFolder, name);
  once(join(prefix, '.complete'), packages.join(), () => {
    step(`Unpacking Debian's ${name} into ${prefix} (first run only)`);
    const apt = join(prefix, 'apt');
    const archives = join(apt, 'archives');
    rmSync(prefix, { recursive: true, force: true });
    for (const folder of [archives, join(apt, 'lists')]) mkdirSync(join(folder, 'partial'), { recursive: true });
    const settings = join(apt, 'apt.conf');
    writeFileSync(
      settings,
      `Dir::Cache "${apt}"; Dir::State::Lists "${apt}/lists"; Debug::NoLocking "true";
       #clear APT::Update::Post-Invoke;
       #clear APT::Update::Post-Invoke-Success;`,
    );
    const download = ['install', '--download-only', '--reinstall', '--no-install-recommends', ...packages];
    for (const args of [['update'], download]) run('apt-get', ['-qq', '--config-file', settings, ...args]);
    for (const file of readdirSync(archives).filter((each) => each.endsWith('.deb')))
      run('dpkg-deb', ['--extract', join(archives, file), prefix]);
    rmSync(apt, { recursive: true });
  });
  const libraries = ['lib', 'usr/lib'].map((folder) => join(prefix, folder, 'x86_64-linux-gnu'));
  const env = {
    ...process.env,
    LD_LIBRARY_PATH: [...libraries, join(prefix, 'usr/lib/x86_64-linux-gnu/pulseaudio')].join(':'),
    // For a system without fonts.
    FONTCONFIG_PATH: join(prefix, 'etc/fonts'),
    XDG_DATA_HOME: join(prefix, 'usr/share'),
  };
  return { prefix, env };
}
