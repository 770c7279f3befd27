let tries = 0;

/** Chromium remembers a failed import by its URL, which it names in the error. Under another query it asks again. */
export async function importAgain<Module>(failure: unknown): Promise<Module> {
  const [url] = String(failure).match(/https?:\/\/\S+\.js/) ?? [];
  if (!url) throw failure;
  return import(/* @vite-ignore */ `${url}?try=${++tries}`).catch(() => Promise.reject(failure));
}
