import { useEffect, useMemo, useState } from 'react';
import type { OptimizeOptions, Report } from '../../../wasm/src/index.ts';
import { cutOptions, editOptions } from '../lib/edits.ts';
import type { Emit } from '../lib/events.ts';
import { type Files, lackingDataFiles } from '../lib/files.ts';
import type { SampleFiles } from '../lib/samples.ts';
import { type ChangeSettings, filled, isSize, rewriteOptions, type Settings, shapeOptions } from '../lib/settings.ts';
import { useConfig } from './use-config.ts';
import { useEdits } from './use-edits.ts';
import { useInputs } from './use-inputs.ts';
import type { OpenModel } from './use-model.ts';
import { type Quantization, useQuantization } from './use-quantization.ts';
import { type Reports, useReports } from './use-reports.ts';
import { type TargetCheck, useTargetCheck } from './use-target-check.ts';

export interface BenchProps {
  opened: OpenModel;
  settings: Settings;
  change: ChangeSettings;
  emit: Emit;
  samples: SampleFiles;
  onSamples(files: Files): void;
}

/** An open model at the user's settings: what every view draws from. */
export interface Bench extends OpenModel, Reports, Omit<BenchProps, 'opened'> {
  /** The report of the file before any cut, at its own shapes. */
  whole: Report;
  /** The request for the shapes alone, and for the shapes, edits and rewrites. Neither quantizes, so both are quick. */
  shapes: OptimizeOptions;
  options: OptimizeOptions;
  edits: ReturnType<typeof useEdits>;
  /** Why the model cannot be converted or run as things stand. */
  obstacle: string | null;
  quantization: Quantization;
  targetCheck: TargetCheck;
  /** How often the user has asked to be taken to the first size that the target needs. */
  openSizeRequests: number;
  showOpenSizes(): void;
  /** The source node to show in the graph. Each request is a new object. */
  focus: { node: string } | null;
  showNode(node: string | null): void;
  inputs: ReturnType<typeof useInputs>;
  config: ReturnType<typeof useConfig>;
}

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
  const { settings, change, emit, samples } = props;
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

  const [focus, setFocus] = useState<Bench['focus']>(null);
  const showNode = (node: string | null) => {
    setFocus(node === null ? null : { node });
    change({ mode: 'graph' });
  };
  const obstacle = obstacleOf(reports, settings);
  const quantization = useQuantization({ model: opened.model, options, settings, samples });
  const quantized = quantization.result?.report;
  const targetCheck = useTargetCheck({ model: opened.model, options, report, busy, obstacle, quantized });
  const [openSizeRequests, setOpenSizeRequests] = useState(0);
  const showOpenSizes = () => setOpenSizeRequests((last) => last + 1);
  const forTarget = { targetCheck, openSizeRequests, showOpenSizes };
  const shared = { inputs: useInputs(), config: useConfig(change), focus, showNode, ...forTarget };
  const edits = useEdits(opened.model, settings, change);
  const whole = opened.declared;
  return { ...opened, ...props, ...reports, ...shared, whole, shapes, options, edits, quantization, obstacle };
}
