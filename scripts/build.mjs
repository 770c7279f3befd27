// `npm run build [-- STAGE...]`: build/native/circlet, and dist/site with the package that it is made from.
import { buildNative } from './cmake.mjs';
import { runStages } from './process.mjs';
import { buildSite } from './site.mjs';

await runStages({ native: () => buildNative(['circlet']), site: buildSite });
