// What the API needs from a browser or from Node. `#host` resolves to host-browser.ts or host-node.ts.
import type { Source } from './api-types.ts';
import type { Call, Reply, SourceRef } from './protocol.ts';
import type { DataFileRef, Sink } from './sinks/sink.ts';

export interface WorkerHandle {
  post(call: Call, transfer: ArrayBuffer[]): void;
  /** An idle worker does not keep Node from exiting. */
  setBusy?(busy: boolean): void;
  end(): void;
}

export interface SampleOnDisk {
  path: string;
  /** Changes whenever the file does. */
  version: string;
}

export interface Host {
  cores: number;
  loadWasm(): Promise<BufferSource>;
  startWorker(onReply: (reply: Reply) => void, onError: (cause: unknown) => void): WorkerHandle;
  locate(source: Source): Promise<Blob | URL | Extract<SourceRef, { path: string }>>;
  paths?: {
    name(path: string): string;
    /** With a `name`, the file of that name beside `path`. */
    sink(path: string, dataFiles: DataFileRef[], name?: string): Promise<Sink>;
    /** That file, or the NumPy files of that folder. */
    sampleFiles(path: string): Promise<SampleOnDisk[]>;
  };
}
