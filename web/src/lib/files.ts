// Files on their way into the page and out of it.
import type { DataFile, Format, Report } from '../../../wasm/src/index.ts';

/** Files by their path within what was dropped or chosen. */
export type Files = ReadonlyMap<string, File>;

export interface ModelSource {
  /** A path among `files`, or the file's name in a URL. */
  path: string;
  model: File | string;
  /** What came with it: data files, and perhaps other models. */
  files: Files;
  /** Data files that the user has given an address for, by their path from the model. */
  dataUrls?: ReadonlyMap<string, string>;
}

const modelExtension = /\.(onnx|tflite|circle)$/i;

export const fileName = (path: string): string => path.slice(path.lastIndexOf('/') + 1);

export const isModel = (path: string): boolean => modelExtension.test(path);

/** macOS leaves a `._model.onnx` beside each file on a foreign disk. */
export const modelPaths = (files: Files): string[] =>
  [...files.keys()].filter((path) => isModel(path) && !fileName(path).startsWith('._'));

export const isConfig = (path: string): boolean => /\.cfg$/i.test(path);

/** `''` for a local file. */
export const urlOf = (source?: ModelSource): string => (typeof source?.model === 'string' ? source.model : '');

/** By their names, and as many of their folders as both show. */
export function isSameFile(a: ModelSource, b: ModelSource): boolean {
  const placeOf = (source: ModelSource) => `/${urlOf(source).replace(/[?#].*/s, '') || source.path}`;
  return placeOf(a).endsWith(placeOf(b)) || placeOf(b).endsWith(placeOf(a));
}

/** Keeps a name from a model or a URL from being read as a path, or from hiding its extension. */
export const safeName = (name: string): string => name.replace(/[\\/:*?"<>|\p{Cc}\p{Cf}]+/gu, '_').slice(-200);

export const stem = (path: string): string => safeName(fileName(path).replace(modelExtension, '')) || 'model';

export function resultName(path: string, format: Format): string {
  const clash = path.toLowerCase().endsWith(`.${format}`);
  return `${stem(path)}${clash ? '.converted' : ''}.${format}`;
}

export function urlSource(url: string): ModelSource {
  const last = fileName(url.replace(/[?#].*/s, ''));
  // URLSearchParams decodes as decodeURIComponent does, but puts up with a stray `%`.
  const path = new URLSearchParams(`name=${last.replace(/[+&]/g, encodeURIComponent)}`).get('name');
  return { path: path || 'model', model: url, files: new Map() };
}

/** With no extension to go by it takes the first file: the core tells a format from the content. */
export function localSource(files: Files, path = modelPaths(files)[0] ?? [...files.keys()][0]): ModelSource | null {
  const model = path === undefined ? undefined : files.get(path);
  return path !== undefined && model ? { path, model, files } : null;
}

/** The files that came with a model, by their path from its folder. Those added later may lie anywhere. */
export function dataFilesOf({ path, files, dataUrls = new Map() }: ModelSource): Record<string, File | string> {
  const folder = folderOf(path);
  const beside = [...files].filter(([other]) => other !== path && other.startsWith(folder));
  return Object.fromEntries([...beside.map(([other, file]) => [other.slice(folder.length), file]), ...dataUrls]);
}

const folderOf = (path: string): string => path.slice(0, path.lastIndexOf('/') + 1);

/** Puts each added file where the model looks for it. Of several with one name, only the folders tell which is which. */
export function withDataFiles(source: ModelSource, added: Files, wanted: string[]): ModelSource {
  const [files, dataUrls] = [new Map(source.files), new Map(source.dataUrls)];
  const locations = wanted.map((name) => name.replaceAll('\\', '/'));
  for (const location of locations) {
    const namesakes = (paths: string[]) => paths.filter((path) => fileName(path) === fileName(location));
    const [rivals, candidates] = [namesakes(locations), namesakes([...added.keys()])];
    const fullestMatch = (path: string) =>
      rivals.filter((rival) => `/${path}`.endsWith(`/${rival}`)).sort((a, b) => b.length - a.length)[0];
    const isOnlyPair = rivals.length === 1 && candidates.length === 1;
    const [path, ...others] = candidates.filter((candidate) => isOnlyPair || fullestMatch(candidate) === location);
    const file = path !== undefined && others.length === 0 && added.get(path);
    if (!file) continue;
    files.set(folderOf(source.path) + location, file);
    dataUrls.delete(location);
  }
  return { ...source, files, dataUrls };
}

export function chosenFiles(list: Iterable<File>): Files {
  return new Map([...list].map((file) => [file.webkitRelativePath || file.name, file]));
}

async function addEntry(entry: FileSystemEntry, files: Map<string, File>): Promise<void> {
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject));
    files.set(entry.fullPath.slice(1), file);
    return;
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  // A folder comes in batches of about a hundred.
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (batch.length === 0) return;
    await Promise.all(batch.filter(({ name }) => !name.startsWith('.')).map((child) => addEntry(child, files)));
  }
}

export async function droppedFiles(transfer: DataTransfer): Promise<Files> {
  // The transfer is emptied once its event is over, so nothing is awaited until it has been read.
  const entries = [...transfer.items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  if (!entries.some((entry) => entry.isDirectory)) return chosenFiles(transfer.files);
  const files = new Map<string, File>();
  await Promise.all(entries.map((entry) => addEntry(entry, files)));
  return new Map([...files].sort(([a], [b]) => a.localeCompare(b)));
}

export function download(blob: Blob, name: string): void {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement('a'), { href, download: safeName(name) }).click();
  // A download that has begun no longer needs its URL.
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function lackingDataFiles({ dataFiles }: Report): DataFile[] {
  return dataFiles.filter(({ size, needed }) => size === null || size < needed);
}
