import { useEffect, useMemo, useReducer } from 'react';
import type { OptimizeOptions, Report } from '../../../wasm/src/index.ts';
import { cutOptions, editOptions } from '../lib/edits.ts';
import type { Emit } from '../lib/events.ts';
import { type Files, lackingDataFiles } from '../lib/files.ts';
import type { SampleFiles } from '../lib/samples.ts';
import {
  type ChangeSettings,
  filled,
  isSize,
  type Mode,
  rewriteOptions,
  type Settings,
  shapeOptions,
} from '../lib/settings.ts';
import { takeSamples } from './intake.ts';
import type { Sought } from './model-state.ts';
import type { OpenModel, Session } from './session.ts';
import { useEdits } from './use-edits.ts';
import { type Quantization, useQuantization } from './use-quantization.ts';
import { type Reports, useReports } from './use-reports.ts';
import { type TargetCheck, useTargetCheck } from './use-target-check.ts';

export interface BenchProps {
  session: Session;
  opened: OpenModel;
  settings: Settings;
  emit: Emit;
  samples: SampleFiles;
}

/** An open model at the user's settings: what every view draws from. */
export interface Bench extends OpenModel, Reports, Omit<BenchProps, 'opened'> {
  change: ChangeSettings;
  onSamples(files: Files): void;
  /** The report of the file before any cut, at its own shapes. */
  whole: Report;
  /** The request for the shapes alone, and for the shapes, edits and rewrites. Neither quantizes, so both are quick. */
  shapes: OptimizeOptions;
  options: OptimizeOptions;
  /** The same for options that ask for the same. */
  optionsKey: string;
  edits: ReturnType<typeof useEdits>;
  /** Why the model cannot be converted or run as things stand. */
  obstacle: string | null;
  quantization: Quantization;
  targetCheck: TargetCheck;
  /** How often the user has asked to be taken to the first field that is wrong, or that the target needs. */
  fieldRequests: number;
  showFields(): void;
  /** How often a control outside the tabs has led to a view. */
  viewRequests: number;
  showView(mode: Mode): void;
  showInGraph(sought: Sought): void;
  showNode(node: string): void;
}

const increment = (count: number) => count + 1;

function obstacleOf({ report, error, editError }: Reports, settings: Settings): string | null {
  if (lackingDataFiles(report).length > 0) return 'Add the data files first.';
  if (editError !== null) return 'Fix the edits first.';
  const wrong =
    error !== null ||
    filled(settings.dims).some(([, text]) => !isSize(text)) ||
    report.problems.some(({ severity }) => severity === 'error');
  return wrong ? 'Fix the errors beside the shapes first.' : null;
}

export function useWorkbench({ opened, ...props }: BenchProps): Bench {
  const { session, settings, emit, samples } = props;
  const { change } = session;
  const { model, state } = opened;
  const { inputShapes, dims, outputShapes, format, target, level, flags, nhwc } = settings;
  const shapes = useMemo(() => shapeOptions({ inputShapes, dims, outputShapes }), [inputShapes, dims, outputShapes]);
  const { newInputs, newOutputs, freeze, rename, inputTypes, outputTypes, inputMeans, inputStds } = settings;
  const cut = useMemo(() => cutOptions({ newInputs, newOutputs, freeze }), [newInputs, newOutputs, freeze]);
  const allEdits = useMemo(
    () => ({ ...editOptions({ rename, inputTypes, outputTypes, inputMeans, inputStds }), ...cut }),
    [cut, rename, inputTypes, outputTypes, inputMeans, inputStds],
  );
  const options = useMemo(
    () => ({ ...shapes, ...allEdits, ...rewriteOptions({ format, target, level, flags, nhwc }) }),
    [shapes, allEdits, format, target, level, flags, nhwc],
  );
  const reports = useReports(opened, { shapes, cut, edits: allEdits, quantize: settings.quantize });
  const { report, busy, answer } = reports;
  const failure = reports.error ?? reports.editError;
  useEffect(() => {
    if (answer) emit('circlet-report', answer);
  }, [answer, emit]);
  useEffect(() => {
    if (failure) emit('circlet-error', { message: failure });
  }, [failure, emit]);

  const [fieldRequests, showFields] = useReducer(increment, 0);
  const [viewRequests, countViewRequest] = useReducer(increment, 0);
  const showView = (mode: Mode) => {
    change({ mode });
    countViewRequest();
  };
  const showInGraph = (sought: Sought) => {
    state.kept.setState({ sought });
    showView('graph');
  };
  const showNode = (node: string) => showInGraph({ node });

  const obstacle = obstacleOf(reports, settings);
  const quantization = useQuantization({ model, state, options, settings, samples });
  const quantized = quantization.result?.report;
  return {
    ...opened,
    ...props,
    ...reports,
    ...{ change, shapes, options, obstacle, quantization },
    ...{ fieldRequests, showFields, viewRequests, showView, showInGraph, showNode },
    whole: opened.declared,
    optionsKey: JSON.stringify(options),
    edits: useEdits(opened, session),
    targetCheck: useTargetCheck({ model, options, report, busy, obstacle, quantized }),
    onSamples: (files) => takeSamples(session, files),
  };
}
