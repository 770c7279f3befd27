// Requests for a remote file, made with or without waiting, and again after a failure that may pass.
import { abortable } from './abortable.ts';

export interface RangeRequest {
  url: string;
  method: 'GET' | 'HEAD';
  /** The Range header. Browsers turn compression off when there is one, so sizes are those of the file. */
  range: string;
}

export interface RangeReply {
  status: number;
  /** Where any redirects have led. */
  url: string;
  /** By lower-case name. Another origin's server shows only some. */
  headers: Record<string, string>;
  body: Blob;
}

const PAUSES_MILLISECONDS = [250, 500, 1000, 2000];
const LONGEST_PAUSE_MILLISECONDS = 60_000;

/** There was no answer, or only a part of one. A browser does not tell this from a refusal under CORS. */
export class NoAnswer extends Error {}

/** The server has a fault of its own, or too much to do. */
export class Overloaded extends Error {}

const mayPass = ({ status }: RangeReply) => status === 408 || status === 429 || (status >= 500 && status !== 501);

export function isHttp(url: string): boolean {
  return /^https?:\/\//i.test(url);
}

export async function replyOf(response: Response, body = response.blob()): Promise<RangeReply> {
  const { status, url, headers } = response;
  return { status, url, headers: Object.fromEntries(headers), body: await body };
}

export async function fetchRange({ url, method, range }: RangeRequest): Promise<RangeReply> {
  return replyOf(await fetch(url, { method, headers: { range } }));
}

/** The size of the whole file, if the server lets it be seen. */
export function totalOf({ headers }: RangeReply): number | undefined {
  const total = headers['content-range']?.match(/\/(\d+)$/)?.[1];
  return total === undefined ? undefined : Number(total);
}

/** Retry-After is a number of seconds or a date. */
function askedPause({ headers }: RangeReply): number {
  const text = headers['retry-after'] ?? '';
  return (/^\d+$/.test(text) ? 1000 * Number(text) : Date.parse(text) - Date.now()) || 0;
}

export function refusalOf(reply: RangeReply): Error {
  const seconds = Math.ceil(askedPause(reply) / 1000);
  const message = `the server answered ${reply.status}${seconds > 0 ? `, and asks to wait ${seconds} s` : ''}`;
  return mayPass(reply) ? new Overloaded(message) : new Error(message);
}

/** How long to wait before the next try. Nothing if this outcome stands. */
function pauseAfter(outcome: RangeReply | NoAnswer, earlierTries: number): number | undefined {
  const usual = PAUSES_MILLISECONDS[earlierTries];
  if (usual === undefined || outcome instanceof NoAnswer) return usual;
  const pause = Math.max(usual, askedPause(outcome));
  return mayPass(outcome) && pause <= LONGEST_PAUSE_MILLISECONDS ? pause : undefined;
}

const noAnswer = (cause: unknown) => new NoAnswer('the connection failed', { cause });

function settled(outcome: RangeReply | NoAnswer): RangeReply {
  if (outcome instanceof NoAnswer) throw outcome;
  return outcome;
}

export async function retrying(request: () => Promise<RangeReply>, signal?: AbortSignal): Promise<RangeReply> {
  for (let tries = 0; ; tries++) {
    const outcome = await request().catch(noAnswer);
    signal?.throwIfAborted();
    const pause = pauseAfter(outcome, tries);
    if (pause === undefined) return settled(outcome);
    await abortable(new Promise((resume) => setTimeout(resume, pause)), signal);
  }
}

/** Only a shared buffer can be waited on, and without COOP and COEP only WebAssembly hands one out. */
function sleep(milliseconds: number): void {
  const { buffer } = new WebAssembly.Memory({ initial: 1, maximum: 1, shared: true });
  Atomics.wait(new Int32Array(buffer), 0, 0, milliseconds);
}

/** The same in a worker, for the core, which cannot await. */
export function retryingNow(request: () => RangeReply): RangeReply {
  for (let tries = 0; ; tries++) {
    let outcome: RangeReply | NoAnswer;
    try {
      outcome = request();
    } catch (cause) {
      outcome = noAnswer(cause);
    }
    const pause = pauseAfter(outcome, tries);
    if (pause === undefined) return settled(outcome);
    sleep(pause);
  }
}
