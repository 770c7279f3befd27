import type { DataFile } from '../../../wasm/src/index.ts';
import type { Files } from '../lib/files.ts';
import { bytesText, count } from '../lib/text.ts';
import { FileButton } from './controls.tsx';
import { Notice } from './feedback.tsx';

/** Names the data files that are missing or cut short, and takes them. */
export function DataFiles({ lacking, onAdd }: { lacking: DataFile[]; onAdd(files: Files): void }) {
  if (lacking.length === 0) return null;
  return (
    <section className="data-files">
      <Notice severity="warning">
        <p>
          <strong>{count(lacking.length, 'data file')} needed.</strong> Until then, only shapes and the graph work.
        </p>
        {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the list scrolls, so the keyboard must reach it. */}
        <ul tabIndex={0} aria-label="Data files needed">
          {lacking.map(({ name, size, needed }) => (
            <li key={name}>
              <code>{name}</code>{' '}
              {size === null ? `is missing (${bytesText(needed)})` : `is ${bytesText(needed - size)} too short`}
            </li>
          ))}
        </ul>
        <div className="row">
          <FileButton name="data" onFiles={onAdd}>
            Add files
          </FileButton>
          <FileButton name="data-folder" pick="folder" onFiles={onAdd}>
            Add a folder
          </FileButton>
        </div>
      </Notice>
    </section>
  );
}
