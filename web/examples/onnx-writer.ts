// Writes small ONNX models, for the page's examples and for tests:
//
//   const g = new OnnxGraph();
//   const x = g.input('x', ['batch', 3]);
//   g.output(g.node('Relu', [x], {}, 'y'), ['batch', 3]);
//   const bytes = g.encode();
import protobuf from 'protobufjs';

// The part of ONNX's wire format that is needed here.
const { root } = protobuf.parse(`
  syntax = "proto2";
  message Model { optional int64 irVersion = 1; optional Graph graph = 7; repeated Opset opsets = 8; }
  message Opset { optional string domain = 1; optional int64 version = 2; }
  message Graph {
    repeated Node nodes = 1; optional string name = 2; repeated Tensor weights = 5;
    repeated Value inputs = 11; repeated Value outputs = 12;
  }
  message Node {
    repeated string inputs = 1; repeated string outputs = 2; optional string name = 3;
    optional string operator = 4; repeated Attribute attributes = 5;
  }
  message Attribute {
    optional string name = 1; optional float f = 2; optional int64 i = 3; optional string s = 4;
    optional Tensor t = 5; optional Graph g = 6; repeated int64 ints = 8; optional int32 kind = 20;
  }
  message Tensor {
    repeated int64 dims = 1; optional int32 dtype = 2; optional string name = 8; optional bytes data = 9;
    repeated Entry external = 13; optional int32 location = 14;
  }
  message Entry { optional string key = 1; optional string value = 2; }
  message Value { optional string name = 1; optional Type type = 2; }
  message Type { optional TensorType tensor = 1; }
  message TensorType { optional int32 dtype = 1; optional Shape shape = 2; }
  message Shape { repeated Dimension dims = 1; }
  message Dimension { optional int64 size = 1; optional string symbol = 2; }
`);

const dtypes = { float32: 1, int8: 3, int64: 7, bool: 9, float16: 10, float64: 11 };

type Dtype = keyof typeof dtypes;
type Shape = (number | string)[];
type Attribute = number | number[] | string | { float: number } | { floats: number[] } | OnnxGraph;

interface Weight {
  name: string;
  dims: number[];
  dtype: number;
  data: Uint8Array;
}

function attribute(name: string, value: Attribute): object {
  if (typeof value === 'number') return { name, kind: 2, i: value };
  if (typeof value === 'string') return { name, kind: 3, s: value };
  if (Array.isArray(value)) return { name, kind: 7, ints: value };
  if (value instanceof OnnxGraph) return { name, kind: 5, g: value.message() };
  if ('float' in value) return { name, kind: 1, f: value.float };
  const data = new Uint8Array(Float32Array.from(value.floats).buffer);
  return { name, kind: 4, t: { dims: [value.floats.length], dtype: dtypes.float32, data } };
}

function declaration(name: string, shape: Shape, dtype: Dtype): object {
  const dims = shape.map((size) => (typeof size === 'number' ? { size } : { symbol: size }));
  return { name, type: { tensor: { dtype: dtypes[dtype], shape: { dims } } } };
}

export class OnnxGraph {
  private readonly nodes: object[] = [];
  private readonly weights: Weight[] = [];
  private readonly inputs: object[] = [];
  private readonly outputs: object[] = [];
  private readonly uses = new Map<string, number>();
  private path = '';
  private seed = 1;

  input(name: string, shape: Shape, dtype: Dtype = 'float32'): string {
    this.inputs.push(declaration(name, shape, dtype));
    return name;
  }

  output(name: string, shape: Shape, dtype: Dtype = 'float32'): void {
    this.outputs.push(declaration(name, shape, dtype));
  }

  /** Names what `build` adds as PyTorch names a module's nodes: `/encoder/block1/Conv`. */
  scope<T>(name: string, build: () => T): T {
    const outer = this.path;
    this.path += `/${name}`;
    const result = build();
    this.path = outer;
    return result;
  }

  /** Adds a node and returns its result's name. If `result` is given, the node is named after it too. */
  node(operator: string, inputs: string[], attributes: Record<string, Attribute> = {}, result?: string): string {
    const name = this.unique(result ? `${result} ${operator}` : `${this.path}/${operator}`);
    const output = result ?? `${name}_output_0`;
    const list = Object.entries(attributes).map(([key, value]) => attribute(key, value));
    this.nodes.push({ name, operator, inputs, outputs: [output], attributes: list });
    return output;
  }

  floats(name: string, dims: number[], values: ArrayLike<number>): string {
    return this.weight(name, dims, 'float32', Float32Array.from(values));
  }

  integers(name: string, values: number[]): string {
    return this.weight(name, [values.length], 'int64', BigInt64Array.from(values, BigInt));
  }

  bytes(name: string, dims: number[], values: ArrayLike<number>): string {
    return this.weight(name, dims, 'int8', Int8Array.from(values));
  }

  /** Weights spread evenly over `center ± spread`, the same on every run. */
  random(name: string, dims: number[], spread: number, center = 0): string {
    const values = Float32Array.from({ length: dims.reduce((a, b) => a * b, 1) }, () => {
      this.seed = (this.seed * 48271) % 2147483647;
      return center + spread * (this.seed / 2 ** 30 - 1);
    });
    return this.floats(name, dims, values);
  }

  encode(): Uint8Array {
    return this.encodeWith(this.weights);
  }

  /** Keeps each float weight in a file of its own, as PyTorch does for a large model. It belongs at `offset` there. */
  encodeExternal(offset = 0): { model: Uint8Array; dataFiles: Map<string, Uint8Array> } {
    const dataFiles = new Map<string, Uint8Array>();
    const weights = this.weights.map(({ data, ...weight }) => {
      if (weight.dtype !== dtypes.float32) return { ...weight, data };
      dataFiles.set(weight.name, data);
      const external = Object.entries({ location: weight.name, offset: String(offset) });
      return { ...weight, location: 1, external: external.map(([key, value]) => ({ key, value })) };
    });
    return { model: this.encodeWith(weights), dataFiles };
  }

  message(weights: object[] = this.weights): object {
    return { name: 'main', nodes: this.nodes, weights, inputs: this.inputs, outputs: this.outputs };
  }

  private encodeWith(weights: object[]): Uint8Array {
    const graph = this.message(weights);
    return root
      .lookupType('Model')
      .encode({ irVersion: 8, opsets: [{ domain: '', version: 17 }], graph })
      .finish();
  }

  private weight(leaf: string, dims: number[], dtype: Dtype, values: Float32Array | Int8Array | BigInt64Array): string {
    const name = this.unique(`${this.path}/${leaf}`.slice(1).replaceAll('/', '.'));
    this.weights.push({ name, dims, dtype: dtypes[dtype], data: new Uint8Array(values.buffer) });
    return name;
  }

  private unique(name: string): string {
    const count = this.uses.get(name) ?? 0;
    this.uses.set(name, count + 1);
    return count ? `${name}_${count}` : name;
  }
}
