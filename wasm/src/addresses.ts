// People copy the address of a file's page, and not that of its bytes.

/** Any address but that of a file's page on Hugging Face or GitHub stays as it is. */
export function fileAddress(given: URL): URL {
  const url = new URL(given);
  if (/^(www\.)?(huggingface|hf)\.co$/.test(url.hostname)) {
    // `raw` gives a large file's LFS pointer.
    const page = /^((?:\/datasets|\/spaces)?(?:\/[^/]+){1,2}?)\/(?:blob|raw|resolve)\//;
    url.pathname = url.pathname.replace(page, '$1/resolve/');
    url.hostname = 'huggingface.co';
  }
  const [, repository, file] = url.pathname.match(/^(\/[^/]+\/[^/]+)\/(?:blob|raw)(\/.+)/) ?? [];
  const isGitHubPage = /^(www\.)?github\.com$/.test(url.hostname) && file;
  return isGitHubPage ? new URL(`https://raw.githubusercontent.com${repository}${file}`) : url;
}

/** Where the bytes are, if this address on GitHub holds only their LFS pointer. */
export function lfsAddress(url: string): string | undefined {
  const { hostname, pathname } = new URL(url);
  return hostname === 'raw.githubusercontent.com' ? `https://media.githubusercontent.com/media${pathname}` : undefined;
}

/** Where a data file may be. A signature in the model's query may cover the whole folder, or the model alone. */
export function addressesBeside(model: string, location: string): string[] {
  const { href } = new URL(`./${location.split('/').map(encodeURIComponent).join('/')}`, model);
  return [...new Set([href + new URL(model).search, href])];
}
