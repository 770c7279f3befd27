import { addressesBeside } from '../addresses.ts';
import { asError, CircletError, messageOf } from '../error.ts';
import { isHttp, NoAnswer, Overloaded } from '../http.ts';
import type { ModelRef, SourceRef } from '../protocol.ts';
import type { DataFileRef } from '../sinks/sink.ts';
import { BlobReader } from './blob-reader.ts';
import { openUrl } from './open-url.ts';
import type { Platform, Reader } from './readers.ts';

const baseName = (path: string) => path.slice(path.lastIndexOf('/') + 1);

/** A model's file and the data files that it has asked for. */
export class ModelFiles {
  readonly model: Reader;
  readonly #ref: ModelRef;
  readonly #platform: Platform;
  readonly #dataFiles = new Map<string, Reader>();
  /** The location that each given file serves. */
  readonly #uses = new Map<SourceRef, string>();
  /** Why, by origin. A model may have hundreds of data files there, and each would be tried for seconds. */
  readonly #unreachable = new Map<string, string>();

  constructor(ref: ModelRef, platform: Platform) {
    this.#ref = ref;
    this.#platform = platform;
    const model = this.#openModel(ref.model);
    if (!model) throw new CircletError('read', `Cannot read '${ref.model.name}': there is no such file`);
    this.model = model;
  }

  get isRemote(): boolean {
    return [this.model, ...this.#dataFiles.values()].some((reader) => reader.isRemote);
  }

  /** Text says why it cannot be had. The core has made sure that `location` stays within the model's folder. */
  dataFile(location: string): Reader | string | null {
    const found = this.#dataFiles.get(location) ?? this.#openData(location);
    if (found && typeof found !== 'string') this.#dataFiles.set(location, found);
    return found;
  }

  /** The data files that these outputs must not replace. Those on a server are left out. */
  protectedFrom(outputs: string[]): DataFileRef[] {
    // An ONNX model that is converted onto itself gets its weights back in the new data file.
    const rewritten = outputs[0] === this.#ref.model.name ? outputs[1] : undefined;
    const others = [...this.#dataFiles].filter(([location]) => location !== rewritten);
    return others.flatMap(([, reader]) => reader.blob ?? reader.path ?? []);
  }

  assertUnchanged(): void {
    for (const reader of [this.model, ...this.#dataFiles.values()]) reader.assertUnchanged();
  }

  #openModel(source: SourceRef): Reader | null {
    try {
      return this.#open(source);
    } catch (cause) {
      throw asError('read', `Cannot read '${source.name}'`, cause);
    }
  }

  #openData(location: string): Reader | string | null {
    const given = this.#given(location);
    if (given) return 'url' in given && !('blob' in given) ? this.#fetch(location, [given.url]) : this.#open(given);
    const { model } = this.#ref;
    if ('path' in model) return this.#platform.openPath?.(model.path, location) ?? null;
    return model.url && isHttp(model.url) ? this.#fetch(location, addressesBeside(model.url, location)) : null;
  }

  /** From the first of these addresses that has it. A shape check needs no weights, so a failure is only noted. */
  #fetch(name: string, urls: string[]): Reader | string | null {
    let fault: string | null = null;
    for (const url of urls) {
      const { origin } = new URL(url);
      try {
        const found = this.#unreachable.get(origin) ?? openUrl(name, url, this.#platform);
        if (found) return found;
      } catch (cause) {
        const isSilent = cause instanceof NoAnswer;
        fault = `cannot be fetched: ${messageOf(cause)}${isSilent ? ', or its server does not allow CORS' : ''}`;
        if (isSilent || cause instanceof Overloaded) this.#unreachable.set(origin, fault);
      }
    }
    return fault;
  }

  #open(source: SourceRef): Reader | null {
    if ('blob' in source) return new BlobReader(source.name, source.blob, this.#platform);
    if ('url' in source) return openUrl(source.name, source.url, this.#platform, source.known);
    return this.#platform.openPath?.(source.path) ?? null;
  }

  #given(location: string): SourceRef | undefined {
    const { dataFiles } = this.#ref;
    const exact = dataFiles.filter(({ name }) => name === location);
    const found = exact.length > 0 ? exact : dataFiles.filter(({ name }) => name === baseName(location));
    const [source] = found;
    if (!source) return undefined;
    // Taking the wrong one of two files would give a model that loads and is wrong.
    const earlier = this.#uses.get(source);
    if (found.length > 1 || earlier !== undefined) {
      const clash = earlier ? `could be '${earlier}' or '${location}'` : 'is the name of several data files';
      throw new CircletError('usage', `'${source.name}' ${clash}. Give the data files with their folders.`);
    }
    this.#uses.set(source, location);
    return source;
  }
}
