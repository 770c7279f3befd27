// `npm run release`: leaves a release's three archives in dist/release.
import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { buildNative } from './cmake.mjs';
import { root, run, step } from './process.mjs';

const { version } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const folder = join(root, 'dist/release');

/**
 * @param {string} kind
 * @param {string} parent
 * @param {string} member
 */
function archive(kind, parent, member) {
  const path = join(folder, `circlet-${version}-${kind}.tar.gz`);
  run('tar', ['-czf', path, '-C', parent, member, '-C', root, 'LICENSE']);
}

rmSync(folder, { recursive: true, force: true });
mkdirSync(folder, { recursive: true });
const native = buildNative(['circlet']);
// This builds the site too.
run('npm', ['pack', '--pack-destination', folder]);
step('Writing dist/release');
archive('site', join(root, 'dist'), 'site');
archive(`${process.platform}-${process.arch}`, native, 'circlet');
