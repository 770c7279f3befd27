// Gives a tensor of the source's interface the form that the converted model has there.
import type { InterfaceChange, NamedTensor } from '../../../../wasm/src/index.ts';
import { channelsLast, numbersOf } from './tensors.ts';

/** As a target narrows: int64 to int32, and float16 and float64 to float32. */
function narrowed(tensor: NamedTensor): NamedTensor {
  const values = numbersOf(tensor);
  return tensor.dtype.includes('float')
    ? { ...tensor, dtype: 'float32', data: Float32Array.from(values) }
    : { ...tensor, dtype: 'int32', data: Int32Array.from(values) };
}

export function withChangedInterface(
  tensor: NamedTensor,
  changes: InterfaceChange[],
  side: InterfaceChange['side'],
  position: number,
): NamedTensor {
  let changed = tensor;
  for (const change of changes.filter((each) => each.side === side && each.position === position)) {
    if (change.axisOrder) changed = channelsLast(changed);
    if (change.axisAdded) changed = { ...changed, shape: [1] };
    // An expected output keeps its type, so that a value that the narrow type cannot hold shows as a difference.
    if (change.sourceDtype && side === 'input') changed = narrowed(changed);
  }
  return changed;
}
