import { fileName, localSource, modelPaths } from '../lib/files.ts';
import { type ChangeSettings, type Theme, themes } from '../lib/settings.ts';
import { compact, count, formatNames } from '../lib/text.ts';
import type { ModelControls, OpenModel } from '../state/use-model.ts';
import { CopyButton, FileButton, IconButton } from './controls.tsx';
import { Icon, Logo } from './Icon.tsx';

function ModelTitle({ opened: { source, declared }, models }: { opened: OpenModel; models: ModelControls }) {
  const paths = typeof source.model === 'string' ? [] : modelPaths(source.files);
  const nodes = Object.values(declared.operators).reduce((sum, each) => sum + each, 0);
  return (
    <div className="model-title">
      {paths.length > 1 ? (
        <select
          aria-label="Model"
          value={source.path}
          onChange={({ target }) => models.openSource(localSource(source.files, target.value))}
        >
          {paths.map((path) => (
            <option key={path} value={path}>
              {path}
            </option>
          ))}
        </select>
      ) : (
        <h2 className="clip">{fileName(source.path)}</h2>
      )}
      <span className="tag">{formatNames[declared.format]}</span>
      <span className="hint clip wide-only">
        {count(nodes, 'node')} · {compact(declared.parameters)} parameters
      </span>
    </div>
  );
}

interface HeaderProps {
  models: ModelControls;
  theme: Theme;
  change: ChangeSettings;
  embedded: boolean;
}

export function Header({ models, theme, change, embedded }: HeaderProps) {
  const { opened } = models;
  const Brand = embedded ? 'span' : 'h1';
  const nextTheme = themes[(themes.indexOf(theme) + 1) % themes.length];
  return (
    <header className="header">
      <Brand className="brand" title="Circlet">
        <Logo /> <span className={opened ? 'wide-only' : ''}>Circlet</span>
      </Brand>
      {opened && <ModelTitle opened={opened} models={models} />}
      <div className="actions">
        {opened && (
          <FileButton name="model" label="Open another model" className="quiet" onFiles={models.openFiles}>
            <Icon name="folder" /> <span className="wide-only">Open</span>
          </FileButton>
        )}
        {opened && !embedded && (
          <CopyButton icon="link" label="Copy a link to these settings" text={() => location.href} />
        )}
        {!embedded && (
          <IconButton icon={theme} label={`Theme: ${theme}`} onClick={() => change({ theme: nextTheme })} />
        )}
        {opened && !embedded && <IconButton icon="close" label="Close the model" onClick={models.close} />}
      </div>
    </header>
  );
}
