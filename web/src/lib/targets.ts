// The runtimes that a result can be fitted to, and how what the core says about them reads.
import type { Obstacle, Report, TargetName, TensorInfo } from '../../../wasm/src/index.ts';

interface TargetInfo {
  title: string;
  /** What it runs on, for a user who knows only the device. */
  devices: string;
  /** Where the operators run that are no fallback. */
  accelerator?: string;
  /** A test holds this against the core. */
  needsFixedShapes: boolean;
}

export const targets: Record<TargetName, TargetInfo> = {
  litert: { title: 'LiteRT', devices: 'Phone, Pi or PC', accelerator: 'XNNPACK', needsFixedShapes: false },
  'litert-gpu': { title: 'LiteRT GPU', devices: 'Phone’s GPU', accelerator: 'the GPU', needsFixedShapes: true },
  'tflite-micro': { title: 'TFLite Micro', devices: 'Microcontroller', needsFixedShapes: true },
  onert: { title: 'onert', devices: 'Tizen device', needsFixedShapes: true },
  one: { title: 'ONE compiler', devices: 'NPU toolchain', needsFixedShapes: false },
};

export const targetNames = Object.keys(targets) as TargetName[];

/** No target, for text that names none. */
export const targetNamed = (text: string | null): TargetName | undefined => targetNames.find((name) => name === text);

export function openInputs({ inputs }: Report): TensorInfo[] {
  return inputs.filter(({ shape }) => !shape || shape.some((size) => typeof size !== 'number'));
}

/** Without the advice on the command's options, for which the page has fields. */
export const reasonText = (reason: string): string => reason.replace(/ \(see --[^()]*\)$/, '');

export interface ObstacleGroup {
  reason: string;
  /** Each source node once, though it may have become several operators. Empty if it is about an input or output. */
  nodes: string[];
}

/** The reason with the most nodes comes first. */
export function groupByReason(obstacles: Obstacle[]): ObstacleGroup[] {
  const nodesByReason = new Map<string, Set<string>>();
  for (const { reason, node } of obstacles) {
    const nodes = nodesByReason.get(reason) ?? new Set();
    nodesByReason.set(reason, nodes);
    if (node) nodes.add(node);
  }
  const groups = [...nodesByReason].map(([reason, nodes]) => ({ reason, nodes: [...nodes] }));
  return groups.sort((a, b) => b.nodes.length - a.nodes.length);
}

export function resolverCode(calls: string[]): string {
  const declaration = `tflite::MicroMutableOpResolver<${calls.length}> resolver;`;
  return [declaration, ...calls.map((call) => `resolver.${call}();`)].join('\n');
}
