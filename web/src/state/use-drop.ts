import { type DragEvent, useState } from 'react';
import { droppedFiles, type Files } from '../lib/files.ts';

interface DropOptions {
  /** Leaves other drops to the elements around this one. */
  only?(file: File): boolean;
  onError?(error: unknown): void;
}

/** Makes an element take dropped files and folders. The innermost such element gets them. */
export function useDrop(onFiles: (files: Files) => void, { only, onError }: DropOptions = {}) {
  const [over, setOver] = useState(false);
  const handlers = {
    onDragOver(event: DragEvent) {
      if (!event.dataTransfer.types.includes('Files')) return;
      setOver(true);
      event.preventDefault();
    },
    onDragLeave(event: DragEvent) {
      if (!event.currentTarget.contains(event.relatedTarget as Node | null)) setOver(false);
    },
    onDrop(event: DragEvent) {
      setOver(false);
      if (event.defaultPrevented || !event.dataTransfer.types.includes('Files')) return;
      if (only && ![...event.dataTransfer.files].every(only)) return;
      event.preventDefault();
      droppedFiles(event.dataTransfer).then(onFiles, onError);
    },
  };
  return { over, handlers };
}
