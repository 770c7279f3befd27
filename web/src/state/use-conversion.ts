import { useEffect } from 'react';
import type { Conversion, OptimizeOptions, Progress } from '../../../wasm/src/index.ts';
import { resultName } from '../lib/files.ts';
import { useTask } from './use-task.ts';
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
  /** What it was made from: the bench's options, and its quantization's key. */
  options: OptimizeOptions;
  quantizationKey: string;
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
  return (await import('../lib/streamed-download.ts')).streamedDownload(name, size);
}

/** The dialog creates the file, which would stay behind empty. */
async function removeIfEmpty(handle: FileSystemFileHandle): Promise<void> {
  if ((await handle.getFile()).size === 0) await handle.remove();
}

export function useConversion(bench: Bench) {
  const { state, start, cancel } = useTask<Converted>();
  const { emit } = bench;
  useEffect(() => {
    if (state.status === 'failed') emit('circlet-error', { message: state.message });
    if (state.status !== 'done') return;
    emit('circlet-convert', { report: state.value.report, files: state.value.files });
    return () => void state.value.release();
  }, [state, emit]);

  const convert = () =>
    start(async (control) => {
      const { model, options, source, settings, quantization } = bench;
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
      const milliseconds = performance.now() - began;
      return {
        ...conversion,
        options,
        quantizationKey: quantization.key,
        savedAs: to && ('name' in to ? to.name : name),
        milliseconds,
      };
    });
  return { state, convert, cancel };
}
