// npm runs this before it packs the project or installs it from a git URL, and also after `npm install` in a checkout,
// which needs no build.
import { relative } from 'node:path';
import { root } from './process.mjs';
import { buildPackage } from './site.mjs';

const { npm_command: command = '', INIT_CWD: calledFrom = root } = process.env;
const inCheckout = !relative(root, calledFrom).startsWith('..');
if (!inCheckout || ['pack', 'publish'].includes(command)) await buildPackage();
