// Converts unet_4g through the page, as a user would: how long the page is ever blocked, and how soon Cancel acts.
import { statSync } from 'node:fs';
import { siteFolder, startBrowser } from '../browser/harness.mjs';
import { serve } from '../support/server.mjs';
import { largeModel, rendererMegabytes } from './support/browser.mjs';
import { figure } from './support/figures.mjs';

function watchTasks() {
  window.longestTask = 0;
  new PerformanceObserver((tasks) => {
    window.longestTask = Math.max(longestTask, ...tasks.getEntries().map(({ duration }) => duration));
  }).observe({ type: 'longtask' });
  // Nobody is there to answer a dialog, so the result is downloaded.
  window.showSaveFilePicker = undefined;
}

async function millisecondsToCancel() {
  const start = performance.now();
  document.querySelector('.convert .progress button').click();
  while (document.querySelector('.convert .progress')) await new Promise(requestAnimationFrame);
  return performance.now() - start;
}

const paths = largeModel('unet_4g');
if (paths) {
  const [site, browser] = [await serve(siteFolder), await startBrowser()];
  try {
    const tab = await browser.open(`${site.url}#v=1&dim=batch=1&dim=height=64&dim=width=64&dim=sequence=77`);
    tab.page.setDefaultTimeout(600_000);
    let start = performance.now();
    await tab.choose('model', ...paths);
    await tab.find('.box');
    figure('page, unet_4g: from choosing the files to the graph', (performance.now() - start) / 1000, 's');

    await tab.page.evaluate(watchTasks);
    await tab.click('Convert to Circle');
    await tab.find('.convert .progress', ' left');
    figure('page, unet_4g: Cancel', await tab.page.evaluate(millisecondsToCancel), 'ms', 200);
    start = performance.now();
    await tab.convert();
    figure('page, unet_4g: conversion', (performance.now() - start) / 1000, 's');
    figure(
      'page, unet_4g: longest task of over 50 ms while converting',
      await tab.page.evaluate('longestTask'),
      'ms',
      200,
    );
    figure('page, unet_4g: download', statSync(await tab.downloadPath('Download', 'unet_4g.circle')).size / 1e9, 'GB');
    figure("page, unet_4g: renderer's peak RSS", await rendererMegabytes(tab.page), 'MB', 1000);
  } finally {
    await browser.close();
    site.close();
  }
}
