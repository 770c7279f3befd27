// Ten times the operators must take at most 15 times as long at -O1. It makes its own chains of CONV_2D, MUL, ADD and
// RELU, or takes a folder that holds conv2000.circle and conv20000.circle.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { nativeCommand } from '../../scripts/cmake.mjs';
import { figure } from './support/figures.mjs';

const CHANNELS = 8;
const ROUNDS = 7;
const command = process.env.CIRCLET ?? nativeCommand;
const scratch = mkdtempSync(join(tmpdir(), 'circlet-bench-'));
const convert = (...words) => execFileSync(command, ['convert', ...words], { encoding: 'utf8' });

// Just enough of Protocol Buffers to write an ONNX chain.
const varint = (n) => (n < 128 ? [n] : [(n % 128) + 128, ...varint(Math.floor(n / 128))]);
const number = (field, n) => Buffer.from([...varint(field * 8), ...varint(n)]);
function message(field, parts) {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([Buffer.from([...varint(field * 8 + 2), ...varint(body.length)]), body]);
}
const text = (field, string) => message(field, [string]);

function chain(operators) {
  let seed = 1;
  const graph = [];
  const weights = (dims) => {
    const name = `w${graph.length}`;
    const elements = Float32Array.from({ length: dims.reduce((a, b) => a * b) }, () => Math.sin(seed++));
    graph.push(message(5, [...dims.map((n) => number(1, n)), number(2, 1), text(8, name), text(9, elements.buffer)]));
    return name;
  };
  const port = (field, name) => {
    const dims = [1, CHANNELS, 4, 4].map((n) => message(1, [number(1, n)]));
    return message(field, [text(1, name), message(2, [message(1, [number(1, 1), message(2, dims)])])]);
  };
  const perChannel = [CHANNELS, 1, 1];
  const block = [['Conv', [CHANNELS, CHANNELS, 1, 1], [CHANNELS]], ['Mul', perChannel], ['Add', perChannel], ['Relu']];
  for (let i = 0; i < operators; i++) {
    const [op, ...operands] = block[i % block.length];
    const inputs = [`t${i}`, ...operands.map(weights)];
    graph.push(message(1, [...inputs.map((name) => text(1, name)), text(2, `t${i + 1}`), text(4, op)]));
  }
  graph.push(port(11, 't0'), port(12, `t${operators}`));
  const [source, result] = ['onnx', 'circle'].map((extension) => join(scratch, `conv${operators}.${extension}`));
  writeFileSync(source, Buffer.concat([number(1, 8), message(7, graph), message(8, [number(2, 13)])]));
  convert(source, '-o', result, '-O0', '--io-layout', 'nhwc');
  return result;
}

function seconds(operators) {
  const source = process.argv[2] ? join(process.argv[2], `conv${operators}.circle`) : chain(operators);
  const times = Array.from({ length: ROUNDS }, () => {
    const start = performance.now();
    const report = convert(source, '-o', join(scratch, 'out.circle'), '-O1', '--json');
    const elapsed = (performance.now() - start) / 1000;
    const left = Object.keys(JSON.parse(report).operators.after);
    if (left.join() !== 'CONV_2D') throw new Error(`The chain was not fused: ${left}`);
    return elapsed;
  });
  return Math.min(...times);
}

try {
  const [short, long] = [2000, 20000].map(seconds);
  figure('2,000 operators at -O1', short, 's');
  figure('20,000 operators at -O1', long, 's');
  figure('20,000 operators against 2,000', long / short, 'x', 15);
} finally {
  rmSync(scratch, { recursive: true });
}
