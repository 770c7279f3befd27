// Builds the native command and the unit tests. Arguments name targets: `circlet`, `core_tests`.
import { buildNative } from './cmake.mjs';

buildNative(process.argv.slice(2));
