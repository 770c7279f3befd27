import Papa from 'papaparse';
import type { TensorInfo } from '../../../wasm/src/index.ts';
import { shapeText } from './text.ts';

// A spreadsheet runs a cell that starts so as a formula. Papa's own pattern misses cells of several lines.
const formula = /^\s*[=+\-@]|^[\t\r]/;

export function tensorsCsv(tensors: readonly TensorInfo[]): string {
  const data = tensors.map(({ name, dtype, shape, constant, node }) => [
    name,
    dtype,
    shape ? `[${shape.length ? shapeText(shape, ', ') : ''}]` : '',
    constant ? 'yes' : 'no',
    node ?? '',
  ]);
  const fields = ['name', 'type', 'shape', 'constant', 'node'];
  // Every cell is quoted, so that a spreadsheet that splits at `;` does not find a formula inside one.
  return Papa.unparse({ fields, data }, { escapeFormulae: formula, quotes: true });
}
