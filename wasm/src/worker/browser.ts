// The worker's entry in a browser.
import type { RangeReply, RangeRequest } from '../http.ts';
import { serve } from './service.ts';
import { openSpool } from './spool.ts';

declare const FileReaderSync: new () => { readAsArrayBuffer(blob: Blob): ArrayBuffer };

function request({ url, method, range }: RangeRequest): RangeReply {
  const http = new XMLHttpRequest();
  http.open(method, url, false);
  http.responseType = 'blob';
  http.setRequestHeader('range', range);
  http.send();
  // Firefox does not throw for a request that fails.
  if (http.status === 0) throw new Error('the request failed');
  const lines = http.getAllResponseHeaders().matchAll(/^([^:\r\n]+): (.*)$/gm);
  const headers = Object.fromEntries([...lines].map(([, name, value]) => [name, value]));
  return { status: http.status, url: http.responseURL, headers, body: http.response ?? new Blob() };
}

const readBlob = (blob: Blob) => new FileReaderSync().readAsArrayBuffer(blob);
const handle = serve({ readBlob, request, openSpool }, (reply, transfer) => self.postMessage(reply, { transfer }));
self.onmessage = ({ data }) => handle(data);
