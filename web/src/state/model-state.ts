// All that the user has done with one model, apart from the settings that a link holds. The views keep nothing of their
// own that it would hurt to lose, so they can come and go.
import { useCallback } from 'react';
import { createStore, useStore } from 'zustand';
import type { GraphOptions, RunResult, VerifyReport } from '../../../wasm/src/index.ts';
import type { NormalizationName } from '../lib/decoding.ts';
import type { Settings } from '../lib/settings.ts';
import type { FieldId } from '../lib/shape-form.ts';
import { Job } from './job.ts';
import type { Converted } from './use-conversion.ts';
import type { Quantized } from './use-quantization.ts';

export type Stage = GraphOptions['stage'];

export interface FileInput {
  file: File;
  normalization: NormalizationName;
  sampleRate: number;
}

/** A file, or numbers as they were typed. */
export type InputChoice = FileInput | { text: string };

/** What the model is run on. An input without a choice gets seeded random values. */
export interface Inputs {
  seed: number;
  choices: ReadonlyMap<string, InputChoice>;
}

export interface VerifyChoices {
  /** Whether another runtime runs the source. Absent until the user chooses. */
  usesRuntime?: boolean;
  wantsLiteRt?: boolean;
  file?: File;
  expected?: File;
}

/** Where the user is in one graph. */
export interface Place {
  /** Absent until a group is opened or closed. */
  open?: ReadonlySet<string>;
  selectedId?: string;
  viewport?: { x: number; y: number; zoom: number };
}

/** A source node to show in the graph; or a tensor, which leads to its producer or else its first user. */
export type Sought = ({ node: string } | { tensor: string }) & {
  /** Otherwise what the converted graph no longer has is shown in the source's. */
  keepsStage?: boolean;
};

/** An outcome, with what was assumed about its inputs. */
export interface Tried<T> {
  outcome: T;
  notes: string[];
}

const initial = {
  lastEdited: null as FieldId | null,
  undoings: [] as Partial<Settings>[],
  inputs: { seed: 0, choices: new Map() } as Inputs,
  graphStage: 'source' as Stage,
  graphQuery: '',
  sourcePlace: {} as Place,
  convertedPlace: {} as Place,
  /** Cleared once it is shown. */
  sought: null as Sought | null,
  tensorQuery: '',
  tensorKind: 'all' as 'all' | 'computed' | 'constant',
  ruleQuery: '',
  configText: '',
  runStage: 'converted' as Stage,
  verify: {} as VerifyChoices,
  /** Cleared once the verification has started. */
  wantsVerifying: false,
  /** The latest, for any settings. */
  quantized: null as Quantized | null,
};

type Kept = typeof initial;

export class ModelState {
  readonly kept = createStore<Kept>(() => initial);
  readonly conversion = new Job<Converted>((converted) => void converted.release());
  readonly quantizing = new Job<unknown>();
  readonly run = new Job<Tried<RunResult>>();
  readonly verification = new Job<Tried<VerifyReport>>();

  /** Results belong to the file as it was opened. The user's choices outlast that. */
  dropResults(): void {
    for (const job of [this.conversion, this.quantizing, this.run, this.verification]) job.cancel();
    this.kept.setState({ quantized: null });
  }
}

type Update<T> = T | ((last: T) => T);

/** As `useState`, but kept with the model. */
export function useKept<Key extends keyof Kept>({ kept }: ModelState, key: Key) {
  const set = useCallback(
    (update: Update<Kept[Key]>) =>
      kept.setState((last) => ({ [key]: typeof update === 'function' ? update(last[key]) : update })),
    [kept, key],
  );
  return [useStore(kept, (all) => all[key]), set] as const;
}
