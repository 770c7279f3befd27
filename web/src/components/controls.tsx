// The small controls that the views share.
import { type ComponentProps, type ReactNode, useEffect, useId, useRef, useState } from 'react';
import { chosenFiles, type Files } from '../lib/files.ts';
import { Icon, type IconName } from './Icon.tsx';

export function IconButton({ icon, label, onClick }: { icon: IconName; label: string; onClick(): void }) {
  return (
    <button type="button" className="button quiet square" aria-label={label} title={label} onClick={onClick}>
      <Icon name={icon} />
    </button>
  );
}

export function CopyButton({ icon = 'copy', label, text }: { icon?: IconName; label: string; text(): string }) {
  const [outcome, setOutcome] = useState<'check' | 'error' | null>(null);
  useEffect(() => {
    const timer = outcome ? setTimeout(() => setOutcome(null), 1500) : undefined;
    return () => clearTimeout(timer);
  }, [outcome]);
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text());
      setOutcome('check');
    } catch {
      setOutcome('error');
    }
  };
  const labels = { check: 'Copied', error: 'The browser does not allow copying here' };
  return <IconButton icon={outcome ?? icon} label={outcome ? labels[outcome] : label} onClick={copy} />;
}

interface FileButtonProps {
  name: string;
  pick?: 'one' | 'many' | 'folder';
  accept?: string;
  /** For a button whose text may be hidden. */
  label?: string;
  className?: string;
  onFiles(files: Files): void;
  children: ReactNode;
}

export function FileButton({ name, pick = 'many', accept, label, className = '', onFiles, children }: FileButtonProps) {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <button type="button" className={`button ${className}`} aria-label={label} onClick={() => input.current?.click()}>
        {children}
      </button>
      <input
        ref={input}
        hidden
        type="file"
        name={name}
        accept={accept}
        multiple={pick !== 'one'}
        {...(pick === 'folder' && { webkitdirectory: '' })}
        onChange={({ target }) => {
          if (target.files?.length) onFiles(chosenFiles(target.files));
          // Otherwise choosing the same file again would do nothing.
          target.value = '';
        }}
      />
    </>
  );
}

interface SegmentedProps<T> {
  label: string;
  choices: readonly (readonly [value: T, text: string])[];
  value: T;
  onChange(value: NoInfer<T>): void;
}

export function Segmented<T extends string | number>({ label, choices, value, onChange }: SegmentedProps<T>) {
  const group = useId();
  return (
    <div className="segmented" role="radiogroup" aria-label={label}>
      {choices.map(([choice, text]) => (
        <label key={choice}>
          <input
            type="radio"
            name={group}
            value={choice}
            checked={choice === value}
            onChange={() => onChange(choice)}
          />
          {text}
        </label>
      ))}
    </div>
  );
}

interface SearchFieldProps extends Omit<ComponentProps<'input'>, 'onChange'> {
  label: string;
  onChange(value: string): void;
}

export function SearchField({ label, onChange, ...props }: SearchFieldProps) {
  return (
    <div className="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        spellCheck={false}
        onChange={({ target }) => onChange(target.value)}
        {...props}
      />
    </div>
  );
}

/** A horizontal bar, `share` of its track long. */
export function Bar({ share, muted }: { share: number; muted?: boolean }) {
  return <span className={muted ? 'bar muted' : 'bar'} style={{ width: `${share > 0 ? 100 * share : 0}%` }} />;
}
