import { useEffect } from 'react';
import type { Conversion, Progress } from '../../../wasm/src/index.ts';
import { appliedSettings } from '../lib/applied.ts';
import { resultName } from '../lib/files.ts';
import { streamedDownload } from '../lib/streamed-download.ts';
import { useJob } from './job.ts';
import type { Bench } from './use-workbench.ts';

declare global {
  interface Window {
    showSaveFilePicker?(options: { suggestedName: string }): Promise<FileSystemFileHandle>;
  }
  interface FileSystemFileHandle {
    remove(): Promise<void>;
  }
}

export interface Converted extends Conversion {
  /** The settings that it was made with, in words. */
  madeWith: string[];
  /** The user's own file, if the result went straight there. */
  savedAs: string | undefined;
  milliseconds: number;
}

/** From this size on, writing straight to the user's file spares a copy in browser storage. */
const directWriteBytes = 500e6;

async function pickDestination({ source, report, settings }: Bench, name: string, size: () => number) {
  const modelBytes = typeof source.model === 'string' ? 0 : source.model.size;
  const bytes = report.dataFiles.reduce((sum, { needed }) => sum + needed, modelBytes);
  // An ONNX result may be two files, and a frame may not open the dialog.
  if (bytes < directWriteBytes || settings.format === 'onnx' || window !== window.top) return undefined;
  if (window.showSaveFilePicker) return window.showSaveFilePicker({ suggestedName: name });
  return streamedDownload(name, size);
}

/** The dialog creates the file, which would stay behind empty. */
async function removeIfEmpty(handle: FileSystemFileHandle): Promise<void> {
  if ((await handle.getFile()).size === 0) await handle.remove();
}

export function useConversion(bench: Bench) {
  const { emit, optionsKey, quantization } = bench;
  const job = bench.state.conversion;
  const key = optionsKey + quantization.key;
  const { state } = useJob(job);
  const { earlier: outdated } = useJob(job, [key]);
  useEffect(() => {
    if (state.status === 'failed') emit('circlet-error', { message: state.message });
    if (state.status === 'done') emit('circlet-convert', { report: state.value.report, files: state.value.files });
  }, [state, emit]);
  // A failure is shown even if the settings changed while it was on its way, and goes with the next change.
  useEffect(() => job.forgetFailure(), [job, key]);

  const convert = () =>
    job.start(
      async (control) => {
        const { model, source, settings, samples } = bench;
        const name = resultName(source.path, settings.format);
        let size = 0;
        const to = await pickDestination(bench, name, () => size);
        const onProgress = (progress: Progress) => {
          if (progress.phase === 'write') size = progress.total;
          control.onProgress(progress);
        };
        const began = performance.now();
        const write = async () =>
          model.convert({ ...(await quantization.prepare(control)), ...control, onProgress, name, to });
        const conversion = await write().catch(async (error) => {
          if (to && 'kind' in to) await removeIfEmpty(to).catch(() => {});
          throw error;
        });
        const applied = appliedSettings(settings, samples);
        const milliseconds = performance.now() - began;
        return {
          ...conversion,
          madeWith: [settings.target, quantization.scheme, ...applied.map(({ text }) => text)].flatMap(
            (each) => each ?? [],
          ),
          savedAs: to && ('name' in to ? to.name : name),
          milliseconds,
        };
      },
      [key],
    );
  return { state, isOutdated: outdated !== null, convert, cancel: job.cancel };
}
