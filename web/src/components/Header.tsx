import { useStore } from 'zustand';
import { fileName, localSource, modelPaths } from '../lib/files.ts';
import { themes } from '../lib/settings.ts';
import { compact, formatNames, nodesText } from '../lib/text.ts';
import { takeFiles } from '../state/intake.ts';
import type { OpenModel, Session } from '../state/session.ts';
import { CopyButton, FileButton, IconButton } from './controls.tsx';
import { Icon, Logo } from './Icon.tsx';

function ModelTitle({ opened: { source, declared }, session }: { opened: OpenModel; session: Session }) {
  const paths = typeof source.model === 'string' ? [] : modelPaths(source.files);
  return (
    <div className="model-title">
      {paths.length > 1 ? (
        <select
          aria-label="Model"
          value={source.path}
          onChange={({ target }) => session.open({ sources: [localSource(source.files, target.value) ?? source] })}
        >
          {paths.map((path) => (
            <option key={path} value={path}>
              {path}
            </option>
          ))}
        </select>
      ) : (
        <h2>{fileName(source.path)}</h2>
      )}
      <span className="tag">{formatNames[declared.format]}</span>
      <span className="hint clip wide-only">
        {nodesText(declared.operators)} · {compact(declared.parameters)} parameters
      </span>
    </div>
  );
}

export function Header({ session, embedded }: { session: Session; embedded: boolean }) {
  const { opened, settings } = useStore(session.store);
  const { theme } = settings;
  const Brand = embedded ? 'span' : 'h1';
  const nextTheme = themes[(themes.indexOf(theme) + 1) % themes.length];
  return (
    <header className="header">
      <Brand className="brand" title="Circlet">
        <Logo /> <span className={opened ? 'wide-only' : ''}>Circlet</span>
      </Brand>
      {opened && <ModelTitle opened={opened} session={session} />}
      <div className="actions">
        {opened && (
          <FileButton
            name="model"
            label="Open another model"
            className="quiet"
            onFiles={(files) => takeFiles(session, files)}
          >
            <Icon name="folder" /> <span className="wide-only">Open</span>
          </FileButton>
        )}
        {opened && !embedded && (
          <CopyButton icon="link" label="Copy a link to these settings" text={() => location.href} />
        )}
        {!embedded && (
          <IconButton icon={theme} label={`Theme: ${theme}`} onClick={() => session.change({ theme: nextTheme })} />
        )}
        {opened && !embedded && <IconButton icon="close" label="Close the model" onClick={session.close} />}
      </div>
    </header>
  );
}
