// The requests and reports of the API. The core and `circlet --json` speak the same JSON, and a test
// holds these types against the core's.

export type Format = 'onnx' | 'circle' | 'tflite';

/** A number, an expression in Python's syntax over the input's symbols, or `null` if it depends on data. */
export type Size = number | string | null;

/** Sizes, where a string is a symbol and `null` or -1 is open; or text such as `1x3x224x224` or `[batch, 3, ?, ?]`. */
export type ShapeSpec = readonly Size[] | string;

export interface ShapeOptions {
  /** By input name. The name `''` stands for the only input. */
  inputShapes?: Record<string, ShapeSpec>;
  /** Sizes for named dimensions. */
  dims?: Record<string, number>;
  outputShapes?: Record<string, ShapeSpec>;
}

/** A number, a list, or text such as `0.5, 0.5` or `[[1, 2], [3, 4]]`. Text keeps all 64 bits of an integer. */
export type Numbers = number | boolean | readonly number[] | string;

/** Every name here is the source's, even after `rename`. */
export interface EditOptions {
  /** Cuts the model at these tensors. It is the whole list of the result's inputs, in their order. */
  newInputs?: string[];
  /** The same for the outputs. Without `newInputs`, an input that only the part cut off needs goes with it. */
  newOutputs?: string[];
  /** Makes inputs constants. One number fills the whole shape, and a flat list is folded into it. */
  freeze?: Record<string, Numbers>;
  /** New names of inputs and outputs, by their old ones. */
  rename?: Record<string, string>;
  /**
   * `uint8` for pictures, `int32` for `int64`, `float32` for `float16` and so on. On a quantized model, `int8`, `uint8`
   * or `int16` exposes an input's integers, and `float32` hides them. The name `''` stands for all that the type suits.
   */
  inputTypes?: Record<string, string>;
  /** The same for the outputs. */
  outputTypes?: Record<string, string>;
  /** The result takes raw values, and computes `(x - mean) / std` for each channel. `''` stands for every picture. */
  inputMeans?: Record<string, Numbers>;
  inputStds?: Record<string, Numbers>;
}

export interface InspectOptions extends ShapeOptions, EditOptions {
  /** `false` leaves `tensors` empty, which is quicker for a large graph. */
  tensors?: boolean;
  /** Also finds out what stands in the way on this runtime, and what it would leave to slower kernels. */
  target?: TargetName;
  /** Nothing is quantized. It only tells that 8-bit and 16-bit types at the edges are not to be shown as casts. */
  quantize?: Scheme;
}

export interface TensorInfo {
  name: string;
  dtype: string;
  /** `null` if the rank is unknown. */
  shape: Size[] | null;
  /** Set on weights and other constants. */
  constant?: true;
  /** The source node that computes it. */
  node?: string;
}

export interface Condition {
  /** In Python's syntax: `height % 4 == 0`. */
  holds: string;
  node: string;
  symbols: string[];
}

/** Sizes near the given one that work. */
export interface Suggestion {
  input: string;
  axis: number;
  symbol: string;
  given: number;
  sizes: number[];
}

export interface Problem {
  severity: 'note' | 'warning' | 'error';
  node: string | null;
  operator: string | null;
  message: string;
  /** Set on a warning about a node that cannot be converted. */
  unsupported?: true;
  suggestions?: Suggestion[];
}

/** An ONNX external data file. `size` is `null` if it is missing, or cannot be used. */
export interface DataFile {
  name: string;
  needed: number;
  size: number | null;
  /** Why it cannot, to follow its name: `is a web page, not the weights`. */
  fault?: string;
}

/** `one` is ONE's compiler and quantizer. It and `onert` take Circle, and the others TFLite. */
export type TargetName = 'litert' | 'litert-gpu' | 'tflite-micro' | 'onert' | 'one';

export interface Obstacle {
  /** The source node. Empty if it is about an input or an output. */
  node: string;
  /** The operator of the result that the node has become. */
  operator: string;
  reason: string;
}

export interface TargetReport {
  name: TargetName;
  /** What the runtime would refuse or miscompute. Only `inspect` can list any, since they stop a conversion. */
  obstacles: Obstacle[];
  /** What XNNPACK or the GPU leaves to the CPU's plain kernels. */
  fallback: Obstacle[];
  /** How often each rewrite for the target was chosen. */
  rewrites: Record<string, number>;
  /** For TFLite Micro: an estimate that errs on the high side. */
  arenaBytes?: number;
  /** For TFLite Micro: the methods of `MicroMutableOpResolver` to call. */
  resolverCalls?: string[];
}

/** A runtime that reads the result's format but would not run it, and its first obstacle. */
export interface RuntimeHint {
  target: TargetName;
  reason: string;
}

export interface Report {
  format: Format;
  inputs: TensorInfo[];
  outputs: TensorInfo[];
  tensors: TensorInfo[];
  operators: Record<string, number>;
  conditions: Condition[];
  problems: Problem[];
  parameters: number;
  multiplyAdds: Size;
  dataFiles: DataFile[];
  /** If a target is named, and the model has no errors. */
  target?: TargetReport;
}

/** The first three change only the weights, and need no data. The others quantize activations too. */
export type Scheme = 'fp16' | 'int8-weights' | 'int4-weights' | 'int8' | 'uint8' | 'int16';

export interface QuantizeOptions {
  quantize?: Scheme;
  /** What shares one scale among a layer's weights. The default is the finest that the target has. */
  granularity?: 'channel' | 'layer';
  /** Source nodes to leave in float. */
  keepFloat?: string[];
  /** An error budget: the fewest layers stay in float that give each output this signal-to-noise ratio, in dB. */
  minSnr?: number;
}

/** One output against the float model's, on the held-out samples. */
export interface OutputAccuracy {
  name: string;
  /** The signal-to-noise ratio in dB; 6 dB more is half the error. `null` if there is no error, or no signal. */
  snr: number | null;
  /** `null` if either side is all 0. */
  cosine: number | null;
  /** For scores of classes: the share of the rows whose best class is the same. */
  top1?: number;
}

export interface LayerAccuracy {
  /** The source node, as `keepFloat` takes it. */
  node: string;
  operator: string;
  /** Of its result against the float model's, so with the error of all layers before it. */
  snr: number | null;
  /** The share of the outputs' error that arises in this layer, from 0 to 1. */
  cost: number;
}

export interface FloatLayer {
  node: string;
  operator: string;
  reason: string;
}

export interface QuantizationReport {
  scheme: Scheme;
  /** By the worst output. `unmeasured` if there were no samples. */
  rating: 'good' | 'fair' | 'poor' | 'unmeasured';
  /** The same in a sentence. */
  summary: string;
  calibrationSamples: number;
  /** Those that the figures are from. If there are too few samples to hold any out, 0. */
  heldOutSamples: number;
  outputs: OutputAccuracy[];
  /** In the order in which they run. */
  layers: LayerAccuracy[];
  floatLayers: FloatLayer[];
}

export interface OptimizeOptions extends ShapeOptions, EditOptions, QuantizeOptions {
  /**
   * The default is the target's, or else `circle`. `onnx` is the same graph with the shapes and the edits written in,
   * and needs an ONNX source.
   */
  format?: Format;
  /** The runtime that the result must run on. If it cannot, the error lists every obstacle. */
  target?: TargetName;
  /** The default is 2. */
  level?: 0 | 1 | 2;
  /** As on the command line: `--fuse_instnorm`, `--no-fuse_gelu`, `--change_outputs=a,b`. */
  flags?: string[];
  /** The text of a onecc `.cfg` file, or a circle2circle command line. `level` and `flags` win over it. */
  config?: string;
  ioLayout?: 'nhwc';
}

export interface ConvertOptions extends OptimizeOptions {
  /** The result's file name. An ONNX result names its data file after it. */
  name?: string;
}

/** One way in which an input or output differs from the source's. */
export interface InterfaceChange {
  side: 'input' | 'output';
  position: number;
  name: string;
  /** It is the source's, transposed by this. */
  axisOrder?: number[];
  /** An open size has been given a number. */
  fixedSize?: { axis: number; symbol: string; size: number };
  /** A cut has changed the list of inputs or outputs, and this one is that tensor of the source. */
  sourceTensor?: string;
  /** With `sourceTensor`: its place in the source's list, if it was in it. */
  sourcePosition?: number;
  /** It has been renamed from this. */
  sourceName?: string;
  /** The input takes raw values, and the source's is `(raw - mean) / deviation` for each channel. */
  mean?: number[];
  deviation?: number[];
  /** The element type in the source. The target needs a narrower one, or another was asked for. */
  sourceDtype?: string;
  /** The target needs the shape [1] for what was a scalar. */
  axisAdded?: true;
  /** With `sourceDtype`, for an exposed quantized tensor: `real = scale * (stored - zeroPoint)`. */
  scale?: number;
  zeroPoint?: number;
}

export interface ConvertReport {
  format: Format;
  /** `external` is the layout for more than 2 GB, which onert cannot load. */
  layout: 'inline' | 'external';
  inputs: TensorInfo[];
  outputs: TensorInfo[];
  /** In the order in which they were made. */
  interfaceChanges: InterfaceChange[];
  bytes: { before: number; after: number };
  /** Circle's operators, before and after the rewrites. */
  operators: { before: Record<string, number>; after: Record<string, number> };
  /** How often each rule fired. */
  rules: Record<string, number>;
  /** Those of the result. */
  conditions: Condition[];
  problems: Problem[];
  /** From `circlet convert --verify`. */
  verification?: VerifyReport;
  target?: TargetReport;
  /** Empty if a target is named. */
  unsupportedBy: RuntimeHint[];
  quantization?: QuantizationReport;
}

export interface PassInfo {
  name: string;
  description: string;
  /** The lowest level that includes it, or `null` if it runs only when asked for. */
  level: 1 | 2 | null;
  takesValue: boolean;
  changesResults: boolean;
}

export interface GraphOptions extends OptimizeOptions {
  /** `source` is the file's own graph; `converted` is the one that would be written. */
  stage: 'source' | 'converted';
}

export interface GraphTensor extends TensorInfo {
  bytes?: number;
  /** The first few elements of a constant. */
  preview?: number[];
  quantization?: { scales: number[]; zeroPoints: number[]; axis: number };
}

export interface GraphNode {
  name: string;
  operator: string;
  /** Indices into `tensors`; -1 is an omitted input. What an ONNX node's own graphs read comes last. */
  inputs: number[];
  outputs: number[];
  attributes: Record<string, string>;
  /** The names of the source nodes that it computes. */
  sources: string[];
  /** In the converted graph, the main one of those that the source's graph shows. */
  source?: string;
  /** Set if it only serves the operator that does the source node's work, as a convolution's PAD does. */
  auxiliary?: true;
  /** What the operator calls its first inputs: `input`, `weights`, `bias`. */
  inputRoles?: string[];
  /** Indices into the view's `bodies`. A subgraph that several nodes call is listed at the first. */
  bodies?: number[];
}

/** A branch, or a loop's condition or body. Its indices are into the view's `tensors` too. */
export interface GraphBody {
  /** `then_branch`, `body`. */
  role: string;
  nodes: GraphNode[];
  inputs: number[];
  outputs: number[];
}

export interface GraphView {
  /** In an order in which they can run. */
  nodes: GraphNode[];
  tensors: GraphTensor[];
  inputs: number[];
  outputs: number[];
  bodies: GraphBody[];
  /** Warnings about the options, if there are any. */
  problems?: Problem[];
}

export interface OutputVerdict {
  name: string;
  /** `uninformative` if both sides agree but are constant or NaN, or if `note` says why they cannot be compared. */
  outcome: 'same' | 'differs' | 'uninformative';
  /** The largest difference, as a share of the largest expected magnitude. `null` if it is infinite. */
  error: number | null;
  /** The largest error that passes. */
  tolerance: number;
  /** How far rounding alone moves the source's output, in the same measure. Set only if that had to be found out. */
  noise?: number;
  note?: string;
}

export interface VerifyReport {
  /** `inconclusive` if no output differs, but the comparison does not show that the result is right. */
  verdict: 'verified' | 'differs' | 'inconclusive';
  /** The verdict as a sentence, with its reason. */
  summary: string;
  /** What the two sides are, in words. */
  compared: [string, string];
  /** Whether the outputs of the source, and those of the result, came from something other than Circlet. */
  independent: { source: boolean; result: boolean };
  outputs: OutputVerdict[];
  /** The first layer that is wrong on the reference's inputs: its result, its main source node, and all of those. */
  origin?: { name: string; error: number | null; node: string | null; nodes: string[] };
  /** What the verdict covers, in sentences. */
  checked: string[];
  /** What it does not cover. */
  unchecked: string[];
  /** What was assumed or changed to make the two models comparable, such as a file's layout. */
  adapted: string[];
  /** The source's inputs that were not given. */
  randomInputs: string[];
  /** Warnings about the options, if there are any. */
  problems?: Problem[];
}
