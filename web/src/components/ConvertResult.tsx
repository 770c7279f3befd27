import { download } from '../lib/files.ts';
import { bytesText, durationText, listText } from '../lib/text.ts';
import type { Converted } from '../state/use-conversion.ts';
import type { Bench } from '../state/use-workbench.ts';
import { Notice } from './feedback.tsx';
import { Icon } from './Icon.tsx';
import { addedProblems, ProblemList } from './ProblemList.tsx';

export function ConvertResult({ converted, bench }: { converted: Converted; bench: Bench }) {
  const { report, files, savedAs, milliseconds } = converted;
  return (
    <>
      <ProblemList problems={addedProblems(report.problems, bench.report.problems)} onShowNode={bench.showNode} />
      {files.map((file) => (
        <button
          key={file.name}
          type="button"
          className="button primary large"
          onClick={() => download(file, file.name)}
        >
          <Icon name="download" /> <span>Download {file.name}</span>
        </button>
      ))}
      {savedAs && <Notice severity="check">Saved as {savedAs}</Notice>}
      <p className="hint" role="status">
        {bytesText(report.bytes.before)} → {bytesText(report.bytes.after)} in {durationText(milliseconds)}
      </p>
    </>
  );
}

/** It may have taken minutes, so it stays on offer until the next conversion. */
export function EarlierResult({ converted: { files, savedAs, madeWith } }: { converted: Converted }) {
  return (
    <Notice severity="note">
      <p>
        The settings have changed since {savedAs ?? files[0]?.name} was {savedAs ? 'saved' : 'made'}, with{' '}
        {madeWith.length > 0 ? listText(madeWith) : 'the defaults'}.
      </p>
      {files.map((file) => (
        <button key={file.name} type="button" className="link" onClick={() => download(file, file.name)}>
          Save the earlier {file.name}
        </button>
      ))}
    </Notice>
  );
}
