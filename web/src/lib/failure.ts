import { CircletError } from '../../../wasm/src/index.ts';
import { messageOf } from './text.ts';

/** Whether the worker was lost, which says nothing about what was asked of it. */
export const isCrash = (error: unknown): boolean =>
  error instanceof CircletError && (error.kind === 'crash' || error.kind === 'memory');

export function failureText(error: unknown): string {
  return messageOf(error) + (isCrash(error) ? '\nYour files and settings are kept, and a new worker takes over.' : '');
}
