// Decides what dropped or chosen files are: models, data files, a configuration or calibration samples. Each gets used
// or gets an answer.
import {
  type Files,
  fileName,
  isConfig,
  isSameFile,
  lackingDataFiles,
  localSource,
  type ModelSource,
  modelPaths,
  withDataFiles,
} from '../lib/files.ts';
import { settingsIn } from '../lib/read-command.ts';
import { hasSamples, sampleFilesIn } from '../lib/samples.ts';
import { listText } from '../lib/text.ts';
import type { OpenModel, Session } from './session.ts';

const mostConfigBytes = 1e6;

const only = (files: Files, keeps: (path: string, file: File) => boolean): Files =>
  new Map([...files].filter(([path, file]) => keeps(path, file)));

/** Takes over the settings of a `.cfg`, or of a circle2circle or `circlet` command. */
export function configure(session: Session, config: string | File): void {
  session.configuring.start(async ({ signal }) => {
    if (session.opened) session.change({ mode: 'optimize' });
    if (config instanceof File && config.size > mostConfigBytes)
      throw new Error(`${config.name} is too large for a .cfg.`);
    const { settings, summary } = await settingsIn(config instanceof File ? await config.text() : config);
    signal.throwIfAborted();
    session.change(settings);
    return summary;
  });
}

export function takeSamples(session: Session, files: Files): void {
  session.store.setState({ samples: sampleFilesIn(files) });
  session.change({ mode: 'quantize' });
}

function needsText({ source, declared }: OpenModel): string {
  const lacking = lackingDataFiles(declared).map(({ name }) => name);
  if (lacking.length > 0) return `${fileName(source.path)} needs ${listText(lacking)}.`;
  return `${fileName(source.path)} ${declared.dataFiles.length > 0 ? 'has all its data files' : 'needs no data file'}.`;
}

/** A folder holds all sorts, but a file that is given by itself is meant for something. */
function remarkOnUnused(session: Session, given: Files, opened: OpenModel): void {
  const needed = new Set(opened.declared.dataFiles.map(({ name }) => fileName(name)));
  const unused = [...given.keys()].filter((path) => !path.includes('/') && !needed.has(path));
  if (unused.length > 0)
    session.remark({ severity: 'note', text: `Not used: ${listText(unused)}. ${needsText(opened)}` });
}

/** Opens the model again from `source`, which has more data files. */
export function reopen(session: Session, source: ModelSource, onOpened?: (opened: OpenModel) => void): void {
  session.open({ sources: [source], wanted: () => ({}), onOpened });
}

/** Whether any of the files is one that the open model names. */
function addsDataFiles(session: Session, files: Files): boolean {
  const { opened } = session;
  if (!opened) return false;
  const wanted = opened.declared.dataFiles.map(({ name }) => name);
  const source = withDataFiles(opened.source, files, wanted);
  const isAdded = [...source.files].some(([path, file]) => opened.source.files.get(path) !== file);
  if (isAdded) reopen(session, source, (now) => remarkOnUnused(session, files, now));
  return isAdded;
}

export function takeDataFiles(session: Session, files: Files): void {
  session.dismiss();
  if (!session.opened || addsDataFiles(session, files)) return;
  const text = `${listText([...files.keys()])} cannot be placed by name. ${needsText(session.opened)}`;
  session.remark({ severity: 'warning', text });
}

function takeConfigs(session: Session, configs: Files): void {
  const [first, ...others] = configs.values();
  if (first && others.length === 0) configure(session, first);
  if (others.length > 0)
    session.remark({ severity: 'note', text: `Not used: ${listText([...configs.keys()])}. Give one .cfg at a time.` });
}

/** The open model comes first, so that dropping its folder stays with it. */
function modelsIn(files: Files, opened: OpenModel | null): ModelSource[] {
  const sources = modelPaths(files).flatMap((path) => localSource(files, path) ?? []);
  const isOpen = (source: ModelSource) => Number(opened !== null && isSameFile(opened.source, source));
  return sources.sort((a, b) => isOpen(b) - isOpen(a));
}

export function takeFiles(session: Session, given: Files): void {
  session.dismiss();
  const { opened, settings } = session;
  const [configs, files] = [only(given, isConfig), only(given, (path) => !isConfig(path))];
  const models = modelsIn(files, opened);
  // Pictures that come with a model, or a single one, are taken for samples only while the user is quantizing.
  const isQuantizing = settings.quantize !== undefined || settings.mode === 'quantize';
  const areSamples = hasSamples(files) && (isQuantizing || (models.length === 0 && files.size > 1));
  const onOpened = (now: OpenModel) => {
    const paths = new Set([now.source, ...models].map(({ path }) => path));
    const others = only(files, (path) => !paths.has(path));
    if (areSamples) takeSamples(session, files);
    else remarkOnUnused(session, others, now);
    takeConfigs(session, configs);
  };
  if (models.length > 0) {
    session.open({ sources: models, onOpened });
  } else if (files.size === 0 || addsDataFiles(session, files)) {
    takeConfigs(session, configs);
  } else if (areSamples && opened) {
    takeSamples(session, files);
  } else {
    // The core tells a model by its content, and says what else the file is.
    const advice = opened ? `It is none of the open model’s data files either: ${needsText(opened)}` : undefined;
    session.open({ sources: [localSource(files) ?? []].flat(), advice, onOpened });
  }
}
