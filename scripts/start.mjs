// `npm start [-- VITE_OPTION...]`: sets everything up and serves the page.
import { runNpmProgram } from './dependencies.mjs';
import { buildLibrary } from './library.mjs';

await buildLibrary();
runNpmProgram('vite', ['web', ...process.argv.slice(2)]);
