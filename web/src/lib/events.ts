import type { ConvertReport, Report } from '../../../wasm/src/index.ts';

/** The element's DOM events, with their `detail`. They are public. */
export interface CircletEvents {
  'circlet-report': Report;
  'circlet-convert': { report: ConvertReport; files: File[] };
  'circlet-error': { message: string };
}

export type Emit = <Type extends keyof CircletEvents>(type: Type, detail: CircletEvents[Type]) => void;
