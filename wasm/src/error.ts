/**
 * - `model`: a problem with the model or the shapes.
 * - `unsupported`: the model is valid, but Circlet or the format cannot express it, or the target would not run it.
 * - `usage`: the request is malformed, whatever the model.
 * - `read`, `write`: a source or the destination failed.
 * - `memory`: the WASM heap is full.
 * - `crash`: a fault in Circlet, or its worker could not start.
 *
 * A model stays usable after any of them.
 */
export type ErrorKind = 'model' | 'unsupported' | 'usage' | 'read' | 'write' | 'memory' | 'crash';

/** Every failure of the API, except that a cancelled call rejects with its signal's reason. */
export class CircletError extends Error {
  override readonly name = 'CircletError';
  readonly kind: ErrorKind;

  constructor(kind: ErrorKind, message: string) {
    super(message);
    this.kind = kind;
  }
}

export function messageOf(cause: unknown): string {
  return cause instanceof Error ? cause.message : String(cause);
}

/** Keeps a CircletError as it is, and explains anything else. */
export function asError(kind: ErrorKind, context: string, cause: unknown): CircletError {
  return cause instanceof CircletError ? cause : new CircletError(kind, `${context}: ${messageOf(cause)}`);
}
