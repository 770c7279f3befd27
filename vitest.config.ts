import { defineConfig } from 'vitest/config';

// `npm test` builds what these need: wasm/dist, dist and build/native.
export default defineConfig({
  test: {
    include: ['tests/**/*.test.{ts,tsx}'],
    testTimeout: 60_000,
    hookTimeout: 120_000,
    // A browser keeps every core busy on its own.
    fileParallelism: false,
  },
});
