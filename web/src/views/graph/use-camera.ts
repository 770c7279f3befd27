import { useReactFlow } from '@xyflow/react';
import { type KeyboardEvent, type RefObject, useEffectEvent, useLayoutEffect, useRef } from 'react';
import type { Drawing } from './layout.ts';
import type { Explorer, Sight } from './use-graph.ts';

const clamp = (value: number, least: number, most: number) => Math.max(least, Math.min(most, value));

/** Moves the viewport as the drawing changes, so that the user's place in it is kept. */
export function useCamera(
  frame: RefObject<HTMLElement | null>,
  { drawing, sight, viewport, keepViewport }: Explorer,
  isReady: boolean,
) {
  const flow = useReactFlow();
  const last = useRef<{ drawing: Drawing; sight: Sight | null }>(null);

  /** Shows as much as fits at `leastZoom`, from the top. */
  const frameAll = (leastZoom: number) => {
    const { clientWidth: width = 0, clientHeight: height = 0 } = frame.current ?? {};
    const zoom = clamp(Math.min(width / (drawing.width + 32), height / (drawing.height + 16)), leastZoom, 1);
    // Of a drawing that is too wide, the first input is kept in sight.
    const [first] = drawing.boxes;
    const spare = width - drawing.width * zoom;
    const x = spare >= 0 || !first ? spare / 2 : clamp(width / 2 - zoom * (first.x + first.width / 2), spare, 0);
    flow.setViewport({ x, y: Math.max(-16 * zoom, (height - (drawing.height + 26) * zoom) / 2), zoom });
  };

  const follow = useEffectEvent((now: Drawing, wanted: Sight | null) => {
    const before = last.current;
    last.current = { drawing: now, sight: wanted };
    const { x, y, zoom } = flow.getViewport();
    const { clientWidth: width = 0, clientHeight: height = 0 } = frame.current ?? {};
    const boxOf = ({ boxes }: Drawing, id?: string) => boxes.find(({ item }) => item.id === id);
    const box = boxOf(now, wanted?.id);
    if (box && wanted !== before?.sight && wanted?.move === 'center') {
      const near = Math.max(zoom, 0.9);
      const [left, top] = [box.x + box.width / 2, box.y + box.height / 2];
      flow.setViewport({ x: width / 2 - left * near, y: height / 2 - top * near, zoom: near });
    } else if (box && wanted !== before?.sight && wanted?.move === 'uncover') {
      // The node's panel has just taken part of the canvas.
      const [right, bottom] = [(box.x + box.width) * zoom + 24, (box.y + box.height) * zoom + 24];
      flow.setViewport({ x: Math.min(x, width - right), y: Math.min(y, height - bottom), zoom });
    } else if (!before && viewport) {
      flow.setViewport(viewport);
    } else if (!before || (wanted !== before.sight && wanted?.move === 'top')) {
      frameAll(0.85);
    } else {
      const to = box ?? now.boxes[0];
      const from = boxOf(before.drawing, to?.item.id);
      if (!to || !from) return;
      const dx = to.x + to.width / 2 - (from.x + from.width / 2);
      flow.setViewport({ x: x - dx * zoom, y: y - (to.y - from.y) * zoom, zoom });
    }
  });
  useLayoutEffect(() => {
    if (isReady) follow(drawing, sight);
  }, [drawing, sight, isReady]);

  const leave = useEffectEvent(() => isReady && keepViewport(flow.getViewport()));
  useLayoutEffect(() => () => void leave(), []);

  const pan = (dx: number, dy: number) => {
    const { x, y, zoom } = flow.getViewport();
    flow.setViewport({ x: x + dx, y: y + dy, zoom });
  };
  const camera = { zoomIn: () => flow.zoomIn(), zoomOut: () => flow.zoomOut(), fit: () => frameAll(0.02) };
  const keys: Record<string, () => void> = {
    ArrowUp: () => pan(0, 80),
    ArrowDown: () => pan(0, -80),
    ArrowLeft: () => pan(80, 0),
    ArrowRight: () => pan(-80, 0),
    '+': camera.zoomIn,
    '=': camera.zoomIn,
    '-': camera.zoomOut,
    '0': camera.fit,
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const act = keys[event.key];
    if (!act || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    act();
  };
  return { ...camera, onKeyDown };
}
