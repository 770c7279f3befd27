import { useCallback, useMemo } from 'react';
import type { EditOptions, OptimizeOptions, Report, Scheme, ShapeOptions } from '../../../wasm/src/index.ts';
import type { OpenModel } from './session.ts';
import { useQuery } from './use-query.ts';

const isEmpty = (options: object) => Object.values(options).every((given) => Object.keys(given).length === 0);

interface Request {
  shapes: ShapeOptions;
  cut: EditOptions;
  /** With the cut. */
  edits: EditOptions;
  quantize: Scheme | undefined;
}

export interface Reports {
  /** The request for the model as it is cut, at the user's shapes. Its inputs and outputs are as in the source. */
  sourceOptions: OptimizeOptions;
  /** Those of the cut model: at its own shapes, and at the user's. */
  declared: Report;
  report: Report;
  /** The same as `report`, once it has come. */
  answer: Report | null;
  /** Why the shapes as typed got no report. `report` is then the last one that there was. */
  error: string | null;
  editError: string | null;
  crashed: boolean;
  busy: boolean;
}

export function useReports({ model, declared: whole }: OpenModel, { shapes, cut, edits, quantize }: Request): Reports {
  const sourceOptions = useMemo(() => ({ ...shapes, ...cut }), [shapes, cut]);
  // A frozen value may need the shapes, and then the fields stay those of the whole model.
  const declared = useQuery(
    useCallback(async () => (isEmpty(cut) ? whole : model.inspect({ ...cut, tensors: false })), [model, whole, cut]),
  );
  const sized = useQuery(
    useCallback(
      async () => (isEmpty(sourceOptions) ? whole : model.inspect(sourceOptions)),
      [model, whole, sourceOptions],
    ),
  );
  const adaptsEdges = Object.keys(edits).length > Object.keys(cut).length;
  const edited = useQuery(
    useCallback(
      async () => (adaptsEdges ? model.inspect({ ...shapes, ...edits, quantize, tensors: false }) : null),
      [model, shapes, edits, quantize, adaptsEdges],
    ),
  );
  const isCutWrong = sized.error !== null && sized.error === declared.error;
  return {
    sourceOptions,
    declared: (!declared.error && declared.value) || whole,
    report: sized.value ?? whole,
    answer: sized.value,
    error: isCutWrong ? null : sized.error,
    editError: isCutWrong ? sized.error : sized.error === null ? edited.error : null,
    crashed: sized.crashed,
    busy: sized.busy || edited.busy,
  };
}
