import type { FormEvent } from 'react';
import type { DataFile } from '../../../wasm/src/index.ts';
import { type Files, fileName, lackingDataFiles, urlOf, urlSource } from '../lib/files.ts';
import { bytesText, count, listText } from '../lib/text.ts';
import { reopen, takeDataFiles } from '../state/intake.ts';
import type { Bench } from '../state/use-workbench.ts';
import { FileButton } from './controls.tsx';
import { Notice } from './feedback.tsx';

function lackText({ size, needed, fault }: DataFile): string {
  return fault ?? (size === null ? `is missing (${bytesText(needed)})` : `is ${bytesText(needed - size)} too short`);
}

/** Each file of a signed model may have a signature of its own. */
function AddressForm({ bench: { session, source }, lacking }: { bench: Bench; lacking: DataFile[] }) {
  const submit = (event: FormEvent<HTMLFormElement>) => {
    event.preventDefault();
    const url = String(new FormData(event.currentTarget).get('data-url')).trim();
    const { path } = urlSource(url);
    const [file, ...others] = lacking.filter(({ name }) => lacking.length === 1 || fileName(name) === path);
    event.currentTarget.reset();
    session.dismiss();
    if (file && others.length === 0)
      reopen(session, { ...source, dataUrls: new Map(source.dataUrls).set(file.name, url) });
    else session.remark({ severity: 'warning', text: `${path} cannot be placed by name among the data files.` });
  };
  return (
    <form className="row" onSubmit={submit}>
      <input required name="data-url" inputMode="url" aria-label="A data file’s URL" placeholder="Or its URL" />
      <button type="submit" className="button">
        Fetch
      </button>
    </form>
  );
}

/** Names the data files that are missing or wrong, and takes them. */
export function DataFiles({ bench }: { bench: Bench }) {
  const { session, source, declared, whole } = bench;
  const lacking = lackingDataFiles(declared);
  // An exporter may pad the last tensor to a page.
  const longer = whole.dataFiles.filter(({ size, needed }) => size !== null && size > needed + 65536);
  if (lacking.length + longer.length === 0) return null;
  const onFiles = (files: Files) => takeDataFiles(session, files);
  const isRemote = urlOf(source) !== '';
  return (
    <section className="data-files notices">
      {longer.length > 0 && (
        <Notice severity="warning">
          There is more in {listText(longer.map(({ name }) => name))} than this model reads. Make sure that they are
          from the same export.
        </Notice>
      )}
      {lacking.length > 0 && (
        <Notice severity="warning">
          <p>
            <strong>{count(lacking.length, 'data file')} needed.</strong> Until then, only shapes and the graph work.
          </p>
          {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the list scrolls, so the keyboard must reach it. */}
          <ul tabIndex={0} aria-label="Data files needed">
            {lacking.map((file) => (
              <li key={file.name}>
                <code>{file.name}</code> {lackText(file)}
              </li>
            ))}
          </ul>
          <div className="row">
            <FileButton name="data" onFiles={onFiles}>
              Add files
            </FileButton>
            <FileButton name="data-folder" pick="folder" onFiles={onFiles}>
              Add a folder
            </FileButton>
            {isRemote && (
              <button type="button" className="button" onClick={() => reopen(session, source)}>
                Retry
              </button>
            )}
          </div>
          {isRemote && <AddressForm bench={bench} lacking={lacking} />}
        </Notice>
      )}
    </section>
  );
}
