import { readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Browser } from 'puppeteer-core';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { launch } from '../../scripts/browsers.mjs';
import { OnnxGraph } from '../../web/examples/onnx-writer.ts';
import { nativeHash, served } from './helpers.ts';
import { emptyFolder, heavyGraph, saveExternal, slowModel } from './models.ts';
import { choose, packageFolder, pageWithPackage } from './package-page.mjs';

const heavy = saveExternal(heavyGraph());
const expected = nativeHash(heavy.path);
const cors = { 'access-control-allow-origin': '*', 'access-control-allow-headers': 'range' };

/** Its result is too large to be kept in memory. The weights are a sparse file with a few marks. */
function largeModel() {
  const g = new OnnxGraph();
  g.output(g.node('MatMul', [g.input('x', [1, 8200]), g.floats('w', [8200, 8200], [1, 2, 3])]), [1, 8200]);
  const saved = saveExternal(g);
  truncateSync(saved.paths[1], 8200 * 8200 * 4 - 4);
  writeFileSync(saved.paths[1], Float32Array.of(4), { flag: 'a' });
  return saved;
}
const large = largeModel();
const expectedLarge = nativeHash(large.path);

function addHelpers() {
  window.hashOf = async (blob) => {
    const digest = await crypto.subtle.digest('SHA-256', await blob.arrayBuffer());
    return [...new Uint8Array(digest)].map((byte) => byte.toString(16).padStart(2, '0')).join('');
  };
  window.convertChosen = (options) => circlet.convert(files[0], { dataFiles: files.slice(1), ...options });
  window.failureOf = (promise) => promise.then(Object, ({ name, kind, message }) => ({ name, kind, message }));
  window.stored = async () => Array.fromAsync((await navigator.storage.getDirectory()).keys());
}

describe.each(['chromium', 'firefox'])('%s', (name) => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launch(name);
  });
  afterAll(() => browser?.close());

  async function pageWith(paths, { site, library } = {}) {
    const { origin } = site ?? (await served(packageFolder));
    const page = await pageWithPackage(browser, origin, library?.url);
    onTestFinished(() => page.isClosed() || page.close());
    await page.evaluate(addHelpers);
    if (paths.length > 0) await choose(page, paths);
    return page;
  }

  test('a File, a file handle, a folder and a stream get the bytes of the native command', async () => {
    const page = await pageWith(heavy.paths);
    const hashes = await page.evaluate(async () => {
      const folder = await navigator.storage.getDirectory();
      const handle = await folder.getFileHandle('a.circle', { create: true });
      await convertChosen({ to: handle });
      await convertChosen({ to: folder, name: 'b.circle' });
      const { readable, writable } = new TransformStream();
      const [streamed] = await Promise.all([new Response(readable).blob(), convertChosen({ to: writable })]);
      const inFolder = await (await folder.getFileHandle('b.circle')).getFile();
      return Promise.all([(await convertChosen()).files[0], await handle.getFile(), inFolder, streamed].map(hashOf));
    });
    expect(hashes).toEqual(Array(4).fill(expected));
  });

  test('a data file is not written onto', async () => {
    const page = await pageWith(heavy.paths);
    const { failures, sizes } = await page.evaluate(async () => {
      const folder = await navigator.storage.getDirectory();
      const [model, weights, ...others] = files;
      const handle = await folder.getFileHandle(weights.name, { create: true });
      await weights.stream().pipeTo(await handle.createWritable());
      const options = { dataFiles: [await handle.getFile(), ...others], name: weights.name };
      const failures = [];
      for (const to of [handle, folder]) failures.push(await failureOf(circlet.convert(model, { ...options, to })));
      return { failures, sizes: [(await handle.getFile()).size, weights.size] };
    });
    expect(failures).toMatchObject(Array(2).fill({ kind: 'write', message: expect.stringContaining('data file') }));
    expect(sizes[0]).toBe(sizes[1]);
  });

  test('weights are read from beyond 4 GiB', async () => {
    const page = await pageWith(saveExternal(heavyGraph(), { hole: 2 ** 32 + 4 }).paths);
    expect(await page.evaluate(async () => hashOf((await convertChosen()).files[0]))).toBe(expected);
  });

  test('works from a sub-path of another origin, under a strict CSP, with a model on a third', async () => {
    const library = await served(packageFolder, { base: '/lib/v1', headers: cors });
    const models = await served(heavy.folder, { headers: cors });
    const policy = `default-src 'none'; script-src ${library.origin} 'wasm-unsafe-eval'; worker-src blob:; connect-src ${library.origin} ${models.origin}`;
    const site = await served(emptyFolder(), { headers: { 'content-security-policy': policy } });
    const page = await pageWith([], { site, library });
    const shape = await page.evaluate(async (url) => {
      window.model = await circlet.open(url);
      return (await model.inspect()).outputs[0].shape;
    }, `${models.url}model.onnx`);
    expect(shape).toEqual([1, 7]);
    expect(models.sent['/up']).toBeUndefined();
    expect(await page.evaluate(async () => hashOf((await model.convert()).files[0]))).toBe(expected);
  });

  test('says so if the CSP forbids its worker', async () => {
    const site = await served(packageFolder, { headers: { 'content-security-policy': "worker-src 'none'" } });
    const page = await pageWith([], { site });
    expect(await page.evaluate(() => failureOf(circlet.passes()))).toMatchObject({
      kind: 'crash',
      message: expect.stringContaining('worker'),
    });
  });

  test('downloads each file once from a server without ranges', async () => {
    const models = await served(heavy.folder, { headers: cors, ranges: false });
    const page = await pageWith([]);
    const converted = async (url) => hashOf((await circlet.convert(url)).files[0]);
    expect(await page.evaluate(converted, `${models.url}model.onnx`)).toBe(expected);
    for (const file of ['/model.onnx', '/up']) expect(models.sent[file]).toBe(statSync(heavy.folder + file).size);
  });

  test('a source that has changed is named, and the destination keeps what it held', async () => {
    const { folder, paths } = saveExternal(heavyGraph());
    const page = await pageWith(paths);
    await page.evaluate(async () => {
      window.model = await circlet.open(files[0], { dataFiles: files.slice(1) });
      await model.inspect();
    });
    writeFileSync(join(folder, 'up'), readFileSync(join(folder, 'up')).subarray(0, 9e6));
    const outcome = await page.evaluate(async () => {
      const handle = await (await navigator.storage.getDirectory()).getFileHandle('a.circle', { create: true });
      await new Blob(['earlier']).stream().pipeTo(await handle.createWritable());
      return [await failureOf(model.convert({ to: handle })), await (await handle.getFile()).text()];
    });
    expect(outcome).toMatchObject([{ kind: 'read', message: expect.stringContaining("'up' was changed") }, 'earlier']);
  });

  test('a cancelled run ends its worker, and the model opens again', async () => {
    const path = join(emptyFolder(), 'slow.onnx');
    writeFileSync(path, slowModel());
    const page = await pageWith([path]);
    const outcome = await page.evaluate(async () => {
      const model = await circlet.open(files[0]);
      const { name } = await failureOf(model.run({ signal: AbortSignal.timeout(200) }));
      return [name, (await model.inspect()).operators.MatMul];
    });
    expect(outcome).toEqual(['TimeoutError', 500]);
  });

  test('a large result is in storage until it is released, and a cancelled one not at all', async () => {
    const page = await pageWith(large.paths);
    const outcome = await page.evaluate(async () => {
      const control = new AbortController();
      const onProgress = ({ bytes }) => bytes > 20e6 && control.abort();
      const cancelled = (await failureOf(convertChosen({ signal: control.signal, onProgress }))).name;
      const afterCancel = (await stored()).filter((name) => !name.startsWith('circlet-spool-'));
      // The worker's copy of the source goes once the worker has stopped.
      while ((await stored()).length > afterCancel.length) await new Promise((later) => setTimeout(later, 100));
      const { files, release } = await convertChosen();
      const [hash, held] = [await hashOf(files[0]), await stored()];
      await release();
      return { cancelled, afterCancel, hash, held: held.length, afterRelease: await stored() };
    });
    expect(outcome).toEqual({
      cancelled: 'AbortError',
      afterCancel: [],
      hash: expectedLarge,
      held: 1,
      afterRelease: [],
    });
  });

  test("a closed tab's result is swept up, and an open tab's is not", async () => {
    const site = await served(packageFolder);
    const first = await pageWith(large.paths, { site });
    await first.evaluate(() => convertChosen().then(() => {}));
    const storedAfterLoading = async () => {
      const page = await pageWith([], { site });
      return page.evaluate(() => circlet.passes().then(stored));
    };
    expect(await storedAfterLoading()).toHaveLength(1);
    await first.close();
    await expect.poll(storedAfterLoading, { timeout: 20_000 }).toEqual([]);
  });

  test('a large result is kept in memory where there is no storage', async () => {
    const page = await pageWith(large.paths);
    const hash = await page.evaluate(async () => {
      navigator.storage.getDirectory = () => Promise.reject(new DOMException('', 'SecurityError'));
      return hashOf((await convertChosen()).files[0]);
    });
    expect(hash).toBe(expectedLarge);
  });

  // Only Chromium lets a test set the quota.
  test.runIf(name === 'chromium')('a full quota is an error that leaves nothing behind', async () => {
    const site = await served(packageFolder);
    const page = await pageWith(large.paths, { site });
    const session = await page.createCDPSession();
    await session.send('Storage.overrideQuotaForOrigin', { origin: site.origin, quotaSize: 30e6 });
    const outcome = await page.evaluate(async () => [await failureOf(convertChosen()), await stored()]);
    expect(outcome).toMatchObject([{ kind: 'write', message: expect.stringContaining('is full') }, []]);
  });
});
