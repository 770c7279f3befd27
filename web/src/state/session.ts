// What one page or element holds: the settings, the open model, and each model that has been open before.
//
// A model stays open, with its settings, until another has opened. So a bad file or a dead link costs the user nothing.
import { createStore } from 'zustand';
import { type Control, type Model, open, type Report } from '../../../wasm/src/index.ts';
import { dataFilesOf, fileName, isSameFile, type ModelSource, urlOf, urlSource } from '../lib/files.ts';
import { noSamples, type SampleFiles } from '../lib/samples.ts';
import {
  type Changes,
  defaultSettings,
  forAnotherModel,
  hasOwnSettings,
  ownSettings,
  type Settings,
  withChanges,
} from '../lib/settings.ts';
import { messageOf } from '../lib/text.ts';
import { Job } from './job.ts';
import { ModelState } from './model-state.ts';

export interface OpenModel {
  /** Stays the same when the file is opened again, changed or not. */
  key: number;
  source: ModelSource;
  model: Model;
  /** The report at the model's own shapes. */
  declared: Report;
  state: ModelState;
}

/** An answer to the files or the link that came last. */
export interface Remark {
  severity: 'note' | 'warning' | 'error';
  text: string;
}

interface Attempt {
  /** The first that opens is shown. */
  sources: ModelSource[];
  /** Settings that come with it. Without them, the model gets those that it had last time, or none. */
  wanted?(): Partial<Settings>;
  /** Adds to the message if none opens. */
  advice?: string;
  onOpened?(opened: OpenModel): void;
}

type Known = Omit<OpenModel, 'model' | 'declared'> & { inputs: string; settings: Partial<Settings> };

async function load(source: ModelSource, control: Required<Control>) {
  const model = await open(source.model, { ...control, dataFiles: dataFilesOf(source) });
  try {
    const declared = await model.inspect({ signal: control.signal });
    control.signal.throwIfAborted();
    return { source, model, declared };
  } catch (error) {
    model.close();
    throw error;
  }
}

export class Session {
  readonly store = createStore(() => ({
    settings: defaultSettings,
    opened: null as OpenModel | null,
    // They outlast the model, since several models are often tried on the same data.
    samples: noSamples as SampleFiles,
    remarks: [] as Remark[],
    attempt: null as Attempt | null,
  }));
  readonly opening = new Job<void>();
  /** Reading a `.cfg` or a pasted command. Its outcome is what to tell the user. */
  readonly configuring = new Job<string>();
  readonly #known: Known[] = [];

  get opened(): OpenModel | null {
    return this.store.getState().opened;
  }

  get settings(): Settings {
    return this.store.getState().settings;
  }

  readonly change = (changes: Changes): void => {
    const [last, next] = [this.settings, withChanges(this.settings, changes)];
    const hasNewRules = next.level !== last.level || next.flags !== last.flags;
    if (hasNewRules && this.configuring.state.status !== 'running') this.configuring.cancel();
    // Only an ONNX model can be written as ONNX.
    const lacksFormat = next.format === 'onnx' && this.opened && this.opened.declared.format !== 'onnx';
    this.store.setState({ settings: lacksFormat ? { ...next, format: defaultSettings.format } : next });
  };

  remark(...remarks: Remark[]): void {
    this.store.setState((last) => ({ remarks: [...last.remarks, ...remarks] }));
  }

  /** Clears the answers to what the user did before. */
  readonly dismiss = (): void => {
    this.opening.forgetFailure();
    if (this.configuring.state.status !== 'running') this.configuring.cancel();
    this.store.setState({ remarks: [] });
  };

  open(attempt: Attempt): void {
    this.dismiss();
    this.store.setState({ attempt });
    this.opening.start(async (control) => {
      const failures: { path: string; error: unknown }[] = [];
      for (const source of attempt.sources) {
        const loaded = await load(source, control).catch((error) => void failures.push({ path: source.path, error }));
        control.signal.throwIfAborted();
        if (!loaded) continue;
        const opened = this.#show(loaded, attempt.wanted?.());
        for (const { path, error } of failures)
          this.remark({ severity: 'warning', text: `${path} could not be opened: ${messageOf(error)}` });
        return attempt.onOpened?.(opened);
      }
      throw failures[0]?.error;
    });
  }

  /** Goes to the model of a link or of the element's `src`. Its settings wait until that has opened. */
  follow(wanted: () => Partial<Settings> & Pick<Settings, 'src'>): void {
    const { src } = wanted();
    this.opening.cancel();
    if (!src && urlOf(this.opened?.source)) this.close();
    const isAnother = src !== urlOf(this.opened?.source);
    const waits = isAnother && this.opened !== null;
    if (!waits) this.change(wanted());
    if (isAnother) this.open({ sources: [urlSource(src)], wanted: waits ? wanted : () => ({}) });
  }

  /** Goes back to a model that has been open, or to none. */
  revisit(key: number | undefined): void {
    this.opening.cancel();
    const known = this.#known.find((each) => each.key === key);
    if (!known) this.close();
    else if (key !== this.opened?.key) this.open({ sources: [known.source] });
  }

  readonly close = (): void => {
    this.opening.cancel();
    this.dismiss();
    this.#leave();
    this.store.setState({ opened: null });
    this.change({ src: '', ...forAnotherModel(this.settings) });
  };

  #leave(): void {
    const { opened } = this;
    const known = this.#known.find(({ key }) => key === opened?.key);
    if (known) known.settings = ownSettings(this.settings);
    if (opened?.state.conversion.state.status === 'running')
      this.remark({ severity: 'warning', text: `The conversion of ${fileName(opened.source.path)} was stopped.` });
    opened?.state.dropResults();
    opened?.model.close();
  }

  #show(loaded: Omit<OpenModel, 'key' | 'state'>, wanted: Partial<Settings> | undefined): OpenModel {
    // What was set with no model open, as by a link, is meant for this one.
    const isAwaited = !this.opened && hasOwnSettings(this.settings);
    const fresh = isAwaited ? {} : forAnotherModel(this.settings);
    this.#leave();
    const { source, declared } = loaded;
    // Many models are called model.onnx, so the name alone does not tell.
    const inputs = JSON.stringify(declared.inputs.map(({ name, shape }) => [name, shape?.length]));
    const earlier = this.#known.find((each) => each.inputs === inputs && isSameFile(each.source, source));
    const known = earlier ?? { key: this.#known.length, source, inputs, state: new ModelState(), settings: {} };
    if (!earlier) this.#known.push(known);
    known.source = source;
    const opened = { ...loaded, key: known.key, state: known.state };
    this.store.setState({ opened });
    this.change({ ...(wanted ?? (earlier && !isAwaited ? earlier.settings : fresh)), src: urlOf(source) });
    return opened;
  }
}
