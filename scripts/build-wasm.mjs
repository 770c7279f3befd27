// Builds wasm/dist. With `--scripts-only`, bundles the TypeScript and leaves the WASM as it is.
import { buildLibrary, bundleLibrary } from './library.mjs';

await (process.argv.includes('--scripts-only') ? bundleLibrary() : buildLibrary());
